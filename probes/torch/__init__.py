"""PyTorch. Importing this package does not import torch, so that its switches can be set first."""

from importlib.util import find_spec

from matrix.model.errors import UserError
from matrix.model.protocol import Launch
from probes.devices.device import ONE_THREAD
from probes.torch.devices import find_torch_device

_VARIABLES: dict[str, str | None] = {
    # A vendor's package patches torch, so it is imported by hand once the APIs are listed.
    "TORCH_DEVICE_BACKEND_AUTOLOAD": "0",
    # These would hide fallback warnings, or put stack traces into errors.
    "TORCH_CPP_LOG_LEVEL": None,
    "TORCH_SHOW_CPP_STACKTRACES": None,
    "PYTHONWARNINGS": None,
    **ONE_THREAD,
}


def launch(device: str) -> Launch:
    quirks = find_torch_device(device)
    if find_spec("torch") is None:
        raise UserError("PyTorch is not installed. Install the build for your device (torch 2.7 or newer).")
    return Launch(
        backend="probes.torch.backend:TorchBackend",
        calls_service="probes.torch.saved.replayer:Replayer",
        recorder="probes.torch.checking.tracer:recording",
        variables=_VARIABLES | quirks.variables,
        preload=("probes.worker.prober", "probes.torch.backend") if quirks.forkable else (),
    )
