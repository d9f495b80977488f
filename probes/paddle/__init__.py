"""Paddle. Importing this package does not import paddle, so that its switches can be set first."""

from importlib.util import find_spec

from matrix.model.errors import UserError
from matrix.model.protocol import Launch
from probes.devices.device import ONE_THREAD
from probes.paddle.devices import device_named

_VARIABLES: dict[str, str | None] = {
    **ONE_THREAD,
    # Paddle falls back to the CPU in silence. At this level it logs each time that it does.
    "FLAGS_enable_api_kernel_fallback": "1",
    "GLOG_vmodule": "kernel_factory=3",
    "GLOG_logtostderr": "1",
    "GLOG_minloglevel": None,
    "GLOG_v": None,
    "CUSTOM_DEVICE_BLACK_LIST": None,
    "FLAGS_call_stack_level": "0",
    "FLAGS_enable_pir_api": None,
    "FLAGS_check_nan_inf": None,
    "PYTHONWARNINGS": "ignore",
}


def launch(device: str) -> Launch:
    quirks = device_named(device)
    if find_spec("paddle") is None:
        raise UserError("Paddle is not installed. Run `pip install paddlepaddle`, or install your device's build.")
    return Launch(
        backend="probes.paddle.backend:PaddleBackend",
        method_service="probes.paddle.methods.prober:MethodProber",
        variables=_VARIABLES | quirks.variables,
        preload=("probes.worker.prober", "probes.paddle.backend") if quirks.forkable else (),
    )
