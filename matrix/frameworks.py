"""Finds a framework's probes through an entry point, so that `matrix` never imports them by name."""

from importlib.metadata import entry_points

from matrix.model.errors import UserError
from matrix.model.protocol import Launch


def launch_for(framework: str, device: str) -> Launch:
    frameworks = entry_points(group="matrix.frameworks")
    if not frameworks:
        raise UserError("npu-support-matrix is not installed. Run `pip install .` in its folder.")
    if framework not in frameworks.names:
        raise UserError(f"unknown framework {framework!r}. Choose from {', '.join(sorted(frameworks.names))}.")
    launch: Launch = frameworks[framework].load()(device)
    return launch
