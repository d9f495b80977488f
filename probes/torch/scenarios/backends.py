"""Scenarios for `torch.backends`: what torch was built with, and the switches that programs set on any device."""

import sys
from importlib.util import find_spec
from typing import Any

import torch

from probes.calls.helping import aided
from probes.cases.recipe import expect
from probes.torch.checks.registry import put, values_of
from probes.torch.scenarios.registry import scenario


@scenario(
    "backends.cpu.get_cpu_capability",
    "backends.cuda.is_built",
    "backends.mps: is_built is_available",
    *(f"backends.{library}.is_available" for library in ("cudnn", "mkl", "mkldnn", "openmp", "opt_einsum")),
)
def _the_build_is_described(device: str) -> None:
    backends, build, agrees = torch.backends, torch.__config__.show(), "it agrees with the build's configuration"
    expect(f"CPU capability usage: {backends.cpu.get_cpu_capability()}" in build, agrees)
    expect(backends.cuda.is_built() == bool(torch.version.cuda or torch.version.hip), agrees)
    expect(backends.cudnn.is_available() == hasattr(torch._C, "_cudnn"), agrees)
    expect(backends.mkl.is_available() == ("Math Kernel Library" in build), agrees)
    expect(backends.mkldnn.is_available() == ("MKL-DNN" in build or "oneDNN" in build), agrees)
    expect(backends.openmp.is_available() == ("- OpenMP" in build), agrees)
    expect(not backends.mps.is_built() or sys.platform == "darwin", "only macOS has MPS")
    expect(backends.mps.is_available() == (torch.mps.device_count() > 0), "it says whether there is an MPS device")
    expect(backends.opt_einsum.is_available() == bool(find_spec("opt_einsum")), "it says whether that is installed")


def _read_while_set(holder: Any, name: str, value: Any, read: Any) -> Any:
    """Return what `read` gives while a switch has this value. torch's sample generators forbid a plain assignment."""
    before = getattr(holder, name)
    with torch.backends.__allow_nonbracketed_mutation():
        setattr(holder, name, value)
        try:
            return read()
        finally:
            setattr(holder, name, before)


def _keeps_both_values(holder: Any, name: str, read: Any) -> bool:
    return [_read_while_set(holder, name, value, read) for value in (True, False)] == [True, False]


@scenario("backends.cuda.matmul.allow_tf32", "backends.cudnn: enabled allow_tf32 deterministic benchmark")
def _cudas_switches_are_kept(device: str) -> None:
    matmul, cudnn, kept = torch.backends.cuda.matmul, torch.backends.cudnn, "the value that was set is read back"
    expect(_keeps_both_values(matmul, "allow_tf32", lambda: matmul.allow_tf32), kept)
    expect(_keeps_both_values(cudnn, "enabled", lambda: cudnn.enabled), kept)
    expect(_keeps_both_values(cudnn, "allow_tf32", lambda: cudnn.allow_tf32), kept)
    expect(_keeps_both_values(cudnn, "deterministic", lambda: cudnn.deterministic), kept)
    expect(_keeps_both_values(cudnn, "benchmark", lambda: cudnn.benchmark), kept)


@scenario("backends.opt_einsum: get_opt_einsum enabled strategy", needs="opt_einsum")
def _einsum_is_planned(device: str) -> None:
    planner, row = torch.backends.opt_einsum, put([1, 2], device)
    expect(planner.get_opt_einsum() is sys.modules["opt_einsum"], "it gives the package")
    expect(_keeps_both_values(planner, "enabled", lambda: planner.enabled), "the value that was set is read back")
    chosen, product = _read_while_set(
        planner, "strategy", "greedy", lambda: (planner.strategy, aided(torch.einsum, "i,i,i->i", row, row, row))
    )
    expect((chosen, values_of(product)) == ("greedy", [1, 8]), "einsum works under the strategy that was set")


def _attention_kernels() -> list[bool]:
    return [
        torch._C._get_flash_sdp_enabled(),
        torch._C._get_mem_efficient_sdp_enabled(),
        torch._C._get_math_sdp_enabled(),
    ]


@scenario(
    "backends.cuda: enable_flash_sdp flash_sdp_enabled enable_mem_efficient_sdp mem_efficient_sdp_enabled",
    "backends.cuda: enable_math_sdp math_sdp_enabled sdp_kernel",
)
def _attention_kernels_are_switched(device: str) -> None:
    cuda, before = torch.backends.cuda, _attention_kernels()
    with cuda.sdp_kernel(enable_flash=False, enable_mem_efficient=False, enable_math=True):
        expect(_attention_kernels() == [False, False, True], "only the chosen kernel is on")
        cuda.enable_flash_sdp(True)
        expect(_attention_kernels() == [True, False, True], "it switches its kernel")
        expect(cuda.flash_sdp_enabled() is True, "it reads its kernel's switch")
        expect(cuda.mem_efficient_sdp_enabled() is False, "it reads its kernel's switch")
        cuda.enable_mem_efficient_sdp(True)
        expect(_attention_kernels() == [True, True, True], "it switches its kernel")
        cuda.enable_math_sdp(False)
        expect(_attention_kernels() == [True, True, False], "it switches its kernel")
        expect(cuda.math_sdp_enabled() is False, "it reads its kernel's switch")
    expect(_attention_kernels() == before, "the block's end restores the switches")
