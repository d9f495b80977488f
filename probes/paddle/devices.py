"""Describes Paddle's devices: the built-in CPU, GPU and XPU, Ascend's plugin, and any other plugin by its name."""

import contextlib
import importlib
from dataclasses import replace
from functools import partial

from matrix.model.cells import Reason, Status
from matrix.model.errors import UserError
from matrix.model.products import product_of
from matrix.model.protocol import KnownExit
from matrix.model.run import UNKNOWN_CHIP
from probes.devices import ascend, ascend_runtime, nvidia
from probes.devices.device import CPU, CardInfo, Device, require_card, split_device

_FALLBACK = (r"missing \S+ kernel: (\w+)",)


def _open_gpu(index: int) -> CardInfo:
    import paddle

    count = paddle.device.cuda.device_count() if paddle.is_compiled_with_cuda() else 0
    cards = require_card(
        "gpu", index, count, "Install paddlepaddle-gpu, and check the driver and CUDA_VISIBLE_DEVICES."
    )
    versions = {"CUDA": str(paddle.version.cuda()), "cuDNN": str(paddle.version.cudnn())}
    return CardInfo(
        cards=cards, chip=paddle.device.cuda.get_device_name(index), versions=versions, settings={"tf32": "off"}
    )


def _open_xpu(index: int) -> CardInfo:
    import paddle

    count = paddle.base.core.get_xpu_device_count() if paddle.is_compiled_with_xpu() else 0
    cards = require_card("xpu", index, count, "Install paddlepaddle-xpu, the build for Kunlunxin cards.")
    generation = str(paddle.base.core.get_xpu_device_version(index)).rpartition(".")[2]
    return CardInfo(cards=cards, chip=f"Kunlunxin {generation}")


def _open_plugin(kind: str, index: int) -> CardInfo:
    import paddle

    loaded = paddle.device.get_all_custom_device_type() or []
    if kind not in loaded:
        raise UserError(
            f"Paddle has no {kind} plugin (loaded: {', '.join(loaded) or 'none'}; built in: cpu, gpu, xpu). "
            f"Install it (`pip install paddle-custom-{kind}`), or point CUSTOM_DEVICE_ROOT at its folder."
        )
    cards = require_card(kind, index, paddle.base.core.get_custom_device_count(kind), "Its plugin finds no card.")
    versions = {}
    # A plugin may be only a library, with no Python package to report its version.
    with contextlib.suppress(ImportError, AttributeError):
        reported = importlib.import_module(f"paddle_custom_device.{kind}").version()
        names = {"version": "plugin", "cann": "built_with_CANN"}
        versions = {name: str(reported[key]) for key, name in names.items() if key in reported}
    return CardInfo(cards=cards, chip=UNKNOWN_CHIP, product=kind, versions=versions)


def _open_npu(index: int) -> CardInfo:
    facts = _open_plugin("npu", index)
    versions = facts.versions | {"CANN": ascend_runtime.cann_version() or "unknown"}
    facts = replace(facts, versions=versions, settings={"jit_compile": "off"})
    # The plugin reports every chip as Ascend910, so ask CANN's own Python binding for the real name.
    with contextlib.suppress(ImportError, AttributeError):
        if soc := importlib.import_module("acl").get_soc_name():
            return replace(facts, chip=soc, product=product_of(soc))
    return facts


_ASCEND = ascend.device(_open_npu)
_DEVICES = {
    "cpu": replace(CPU, variables={**CPU.variables, "CUSTOM_DEVICE_ROOT": ""}),
    "gpu": replace(nvidia.device(_open_gpu), fallback_notices=_FALLBACK),
    "xpu": Device(open=_open_xpu, fallback_notices=_FALLBACK),
    "npu": replace(
        _ASCEND,
        variables={
            **_ASCEND.variables,
            "FLAGS_npu_blocking_run": "1",
            "FLAGS_npu_jit_compile": "0",
            "FLAGS_npu_storage_format": "0",
        },
        # The plugin does not check the status of an aclnn call, so a refused call returns unwritten memory.
        take_ignored_error=ascend_runtime.take_aclnn_error,
        # The plugin prints this and exits when any call to CANN's runtime fails. Codes from 200000 are about resources.
        known_exits=(
            KnownExit(
                r"Call (?:aclrtMalloc.* failed : 2\d{5}|.* failed : 207001)\b", Status.UNTESTED, Reason.OUT_OF_MEMORY
            ),
            KnownExit(rf"Call .* failed : {ascend.TIMEOUT_CODES}", Status.TIMEOUT),
        ),
        fallback_notices=_FALLBACK,
    ),
}


def device_named(name: str) -> Device:
    kind, _ = split_device(name)
    return _DEVICES.get(kind) or Device(open=partial(_open_plugin, kind), fallback_notices=_FALLBACK)
