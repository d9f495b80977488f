"""Scenarios for a device's caching allocator and its statistics."""

import gc
from typing import Any

import torch

from probes.calls.helping import aided, assume
from probes.cases.recipe import expect
from probes.torch.scenarios.on_accelerator import accelerator, accelerator_scenario, index_of, own_module

_SIZE = 32 * 2**20  # A block of this many bytes gets a segment to itself.
_ALLOCATED, _RESERVED = "allocated_bytes.all", "reserved_bytes.all"


def _block(device: str) -> Any:
    return aided(torch.empty, _SIZE, dtype=torch.uint8, device=device)


def _counted(device: str, statistic: str) -> int:
    return int(aided(own_module(device).memory_stats)[statistic])


def _leave_a_peak(device: str) -> None:
    _block(device)
    assume(_has_peak(device), "a freed block leaves a peak")


def _has_peak(device: str) -> bool:
    return _counted(device, f"{_ALLOCATED}.peak") > _counted(device, f"{_ALLOCATED}.current")


_STATISTICS = "memory_stats memory_allocated max_memory_allocated memory_reserved max_memory_reserved"


@accelerator_scenario(f"cuda: {_STATISTICS} empty_cache reset_peak_memory_stats memory_summary")
def _memory_is_counted(device: str) -> None:
    own = own_module(device)
    gc.collect()  # Nothing else may be freed between two readings.
    _block(device)
    before = own.memory_stats()[f"{_ALLOCATED}.current"]
    block = _block(device)
    held = own.memory_stats()[f"{_ALLOCATED}.current"]
    expect(held >= before + _SIZE, "a new tensor is counted")
    expect(own.memory_allocated() == held, "it gives the bytes in tensors")
    reserved = own.memory_reserved()
    expect(reserved >= held, "tensors lie in reserved memory")
    del block
    expect(own.max_memory_allocated() >= held, "the peak outlasts the tensor")
    own.empty_cache()
    expect(_counted(device, f"{_RESERVED}.current") < reserved, "it gives back the freed block")
    expect(own.max_memory_reserved() >= reserved, "the peak outlasts the block")
    own.reset_peak_memory_stats()
    expect(not _has_peak(device), "the peak starts again")
    expect("Allocated memory" in own.memory_summary(), "the summary has a row for the bytes in tensors")


@accelerator_scenario("cuda: memory_cached max_memory_cached reset_max_memory_allocated reset_max_memory_cached")
def _memory_is_counted_under_older_names(device: str) -> None:
    own = own_module(device)
    _leave_a_peak(device)
    expect(own.memory_cached() == _counted(device, f"{_RESERVED}.current"), "it gives the reserved bytes")
    expect(own.max_memory_cached() == _counted(device, f"{_RESERVED}.peak"), "it gives the most reserved bytes")
    own.reset_max_memory_allocated()
    expect(not _has_peak(device), "the peak starts again")
    _leave_a_peak(device)
    aided(own.empty_cache)
    own.reset_max_memory_cached()
    expect(_counted(device, f"{_RESERVED}.peak") == _counted(device, f"{_RESERVED}.current"), "the peak starts again")


@accelerator_scenario(
    f"accelerator.memory: {_STATISTICS} empty_cache reset_peak_memory_stats reset_accumulated_memory_stats"
)
def _the_accelerators_memory_is_counted(device: str) -> None:
    memory = accelerator(device).memory
    _leave_a_peak(device)
    peak, reserved = _counted(device, f"{_ALLOCATED}.peak"), _counted(device, f"{_RESERVED}.current")
    agrees = "it agrees with the device's own module"
    expect(memory.memory_stats().get(f"{_ALLOCATED}.peak") == peak, agrees)
    expect(memory.memory_allocated() == _counted(device, f"{_ALLOCATED}.current"), agrees)
    expect(memory.max_memory_allocated() == peak, agrees)
    expect(memory.memory_reserved() == reserved, agrees)
    expect(memory.max_memory_reserved() == _counted(device, f"{_RESERVED}.peak"), agrees)
    memory.empty_cache()
    expect(_counted(device, f"{_RESERVED}.current") < reserved, "it gives back the freed block")
    memory.reset_peak_memory_stats()
    expect(not _has_peak(device), "the peak starts again")
    memory.reset_accumulated_memory_stats()
    expect(_counted(device, f"{_ALLOCATED}.allocated") == 0, "the running total starts again")


@accelerator_scenario("cuda: caching_allocator_alloc caching_allocator_delete get_allocator_backend")
def _raw_memory_is_borrowed(device: str) -> None:
    own = own_module(device)
    freed, taken = (_counted(device, f"{_ALLOCATED}.{total}") for total in ("freed", "allocated"))
    address = own.caching_allocator_alloc(_SIZE)
    expect(address and _counted(device, f"{_ALLOCATED}.allocated") >= taken + _SIZE, "the block is counted")
    own.caching_allocator_delete(address)
    expect(_counted(device, f"{_ALLOCATED}.freed") >= freed + _SIZE, "the block is freed")
    expect(own.get_allocator_backend() in ("native", "cudaMallocAsync"), "it names a built-in allocator")


@accelerator_scenario("cuda.set_per_process_memory_fraction")
def _memory_is_capped(device: str) -> None:
    own, is_refused = own_module(device), False
    before = aided(getattr(own, "get_per_process_memory_fraction", lambda: 1.0))
    aided(own.empty_cache)
    own.set_per_process_memory_fraction(1e-6)
    try:
        torch.empty(8 * _SIZE, dtype=torch.uint8, device=device)
    except RuntimeError as error:
        is_refused = "out of memory" in str(error)
    finally:
        own.set_per_process_memory_fraction(before)
    expect(is_refused, "a tensor beyond the cap is refused")


@accelerator_scenario("cuda.mem_get_info", needs_hardware=True)
def _free_memory_is_reported(device: str) -> None:
    own, block = own_module(device), _block(device)
    free, total = own.mem_get_info(index_of(device))
    expect(0 <= free <= total - block.nbytes, "a tensor's memory is not free")


@accelerator_scenario("accelerator.memory.get_memory_info", needs_hardware=True)
def _the_accelerators_free_memory_is_reported(device: str) -> None:
    memory, block = accelerator(device).memory, _block(device)
    free, total = memory.get_memory_info(index_of(device))
    expect(0 <= free <= total - block.nbytes, "a tensor's memory is not free")


def _pinned_block() -> Any:
    return aided(torch.empty, _SIZE, dtype=torch.uint8, pin_memory=True)


def _pinned(device: str, statistic: str) -> int:
    return int(aided(own_module(device).host_memory_stats)[f"allocated_bytes.{statistic}"])


@accelerator_scenario(
    "cuda: host_memory_stats host_memory_stats_as_nested_dict",
    "cuda: reset_peak_host_memory_stats reset_accumulated_host_memory_stats",
    "accelerator.memory.empty_host_cache",
)
def _pinned_memory_is_counted(device: str) -> None:
    own, block = own_module(device), _pinned_block()
    held = own.host_memory_stats()["allocated_bytes.current"]
    expect(held >= block.nbytes, "a pinned tensor is counted")
    expect(own.host_memory_stats_as_nested_dict()["allocated_bytes"]["current"] == held, "it gives the same count")
    own.reset_accumulated_host_memory_stats()
    expect(_pinned(device, "allocated") == 0, "the running total starts again")
    own.reset_peak_host_memory_stats()
    expect(_pinned(device, "peak") == _pinned(device, "current"), "the peak starts again")
    del block
    accelerator(device).memory.empty_host_cache()
    expect(_pinned(device, "current") < held, "it gives back the freed block")
