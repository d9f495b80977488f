"""Keeps torch_npu and the stand-in for CANN in a private cache, away from the user's environment.

torch loads an installed torch_npu at every import, and that fails where there is no CANN.
"""

import hashlib
import re
import runpy
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import platformdirs

from matrix.emulator import stand_in
from matrix.model.errors import UserError
from matrix.model.versions import version_order
from matrix.storage.kernels import read_kernel_facts

_OLDEST_TORCH = "2.9.0"  # It is the first that lets Python call a kernel that it has replaced.


def set_up(wheel_file: Path | None = None) -> tuple[Path, Path]:
    """Return the folders of the wheel and of the stand-in, after making whichever is missing."""
    version = torch_version()
    home = platformdirs.user_cache_path("npu-support-matrix") / f"torch-{version}-{sysconfig.get_config_var('SOABI')}"
    documented = sorted(read_kernel_facts().calls)
    recipe = [stand_in.RUNTIME.read_bytes(), Path(stand_in.__file__).read_bytes(), " ".join(documented).encode()]
    wheel = home / "wheel"
    if wheel_file:
        _require_fitting(wheel_file, version, wheel)
    if not wheel.exists():
        stand_in.compiler()  # Without one, the download would be in vain.
        _make(wheel, lambda folder: _install(wheel_file, version, folder))
    cann = home / f"cann-{hashlib.sha256(b''.join(recipe)).hexdigest()[:12]}"
    if not cann.exists():
        _make(cann, lambda folder: stand_in.compile_stand_in(wheel, set(documented), folder))
    return wheel, cann


def torch_version() -> str:
    """Return torch's version without importing it. Raise if torch_npu cannot run beside this build."""
    if sys.platform != "linux":
        raise UserError("torch_npu is built only for Linux. Use a Linux container, or the predictions in data/.")
    spec = find_spec("torch")
    advice = (
        "Install the CPU build: pip install --force-reinstall torch --index-url https://download.pytorch.org/whl/cpu"
    )
    if not (spec and spec.origin):
        raise UserError(f"PyTorch is not installed. {advice}")
    build = runpy.run_path(str(Path(spec.origin).with_name("version.py")))
    if accelerator := next((name for name in ("cuda", "hip", "xpu") if build.get(name)), None):
        raise UserError(f"torch_npu does not run beside this {accelerator.upper()} build of torch. {advice}")
    version = str(build["__version__"]).partition("+")[0]
    if version_order(version) < version_order(_OLDEST_TORCH):
        raise UserError(f"torch {version} is too old: the emulator needs {_OLDEST_TORCH} or newer.")
    return version


def _make(target: Path, fill: Callable[[Path], None]) -> None:
    """Make a folder appear whole or not at all."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        (unfinished := Path(scratch, target.name)).mkdir()
        fill(unfinished)
        if not target.exists():  # Another command may have been faster.
            unfinished.rename(target)


def _install(wheel_file: Path | None, version: str, folder: Path) -> None:
    wanted = ["--no-index", str(wheel_file.absolute())] if wheel_file else [f"torch-npu=={version}.*"]
    print(f"Getting torch_npu for torch {version}.", file=sys.stderr)
    options = ["--quiet", "--no-deps", "--only-binary=:all:", "--no-user", "--target", str(folder)]
    done = subprocess.run([sys.executable, "-m", "pip", "install", *options, *wanted], capture_output=True, text=True)
    if done.returncode:
        raise UserError(
            f"pip could not get torch_npu for torch {version}. Install a torch that has a torch-npu release, or pass "
            f"that wheel to `emulator setup --wheel`. pip said: {' '.join(done.stderr.splitlines()[-1:])}"
        )


def _require_fitting(wheel_file: Path, version: str, cached: Path) -> None:
    if not wheel_file.is_file():
        raise UserError(f"there is no file {wheel_file}.")
    named = re.fullmatch(rf"(torch_npu-{re.escape(version)}(?:[.+r][^-]*)?)-.+\.whl", wheel_file.name)
    if not named:
        raise UserError(f"{wheel_file} is no wheel of torch_npu {version}, which is the version that fits this torch.")
    if cached.exists() and not (cached / f"{named[1]}.dist-info").exists():
        raise UserError(f"the cache has another release of torch_npu. To use this one, delete {cached.parent} first.")
