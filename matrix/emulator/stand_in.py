"""Compiles the stand-in for CANN: `runtime.c`, and one line for each other function that a wheel names."""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Collection
from pathlib import Path

from matrix.model.emulation import CANN_LIBRARIES
from matrix.model.errors import UserError

RUNTIME = Path(__file__).with_name("runtime.c")
_FIRST_STEP = "GetWorkspaceSize"
_CANN_NAME = re.compile(rb"\0((?:acl[A-Za-z]|Hccl|rt[A-Z]|Msprof)\w+)(?=\0)")
_FORWARDED = (
    r"aclCreate(Tensor|Scalar|\w+Array|\w+List)|aclGetViewShape|aclopCompileAndExecute(V2)?"
    r"|Hccl(GetRootInfo|CommInitRootInfo(Config)?|AllReduce|Reduce(ScatterV?)?|Broadcast|Scatter|AllGatherV?)"
    r"|Hccl(AlltoAll(VC?)?|Send|Recv|BatchSendRecv)"
)
_MACROS = {
    "FORWARD": _FORWARDED,
    "WHILE_TRANSFERRING": r"aclrt(RecordEvent|StreamWaitEvent|SynchronizeDevice(WithTimeout)?)",
    "SUCCEED": r"\w+",
}
# torch_npu asks whether these exist, and manages without them. Doing nothing in them would lose data or ranks.
_LEFT_OUT = re.compile(
    r"aclrtPointerGetAttributes|aclrtMemcpyBatch\w*|acl(nn|shmem|sk)\w+|Hccl\w+Scalable|HcclCommInitClusterInfoConfig"
    r"|HcclCreateSubCommConfig"
)


def compiler() -> list[str]:
    command = shlex.split(os.environ.get("CC") or "cc")
    if not shutil.which(command[0]):
        raise UserError(f"there is no C compiler `{command[0]}`. Install gcc or clang, or name one in the variable CC.")
    return command


def compile_stand_in(wheel: Path, documented: Collection[str], folder: Path) -> None:
    """Write CANN's libraries into `folder`. The first holds all the code, and the others only depend on it."""
    libraries = folder / "lib64"
    for name in (libraries.name, "opp", "runtime", "compiler"):  # torch_npu checks that these folders exist.
        (folder / name).mkdir()
    main, *others = CANN_LIBRARIES
    _compile(_source(wheel, documented), libraries / main)
    for name in others:
        _compile("", libraries / name, "-Wl,--no-as-needed", f"-L{libraries}", f"-l:{main}")


def _source(wheel: Path, documented: Collection[str]) -> str:
    runtime = RUNTIME.read_text(encoding="utf-8")
    named = {name.decode() for library in wheel.rglob("*.so") for name in _CANN_NAME.findall(library.read_bytes())}
    kernels = {name.removesuffix(_FIRST_STEP) for name in named if name.endswith(_FIRST_STEP)}
    lines = [f"FORWARD({name}{_FIRST_STEP}) SUCCEED({name})" for name in kernels if _is_offered(name, documented)]
    for name in named - kernels - set(re.findall(r"(\w+)\(", runtime)):
        if not (name.endswith(_FIRST_STEP) or _LEFT_OUT.fullmatch(name)):
            lines.append(next(f"{macro}({name})" for macro, names in _MACROS.items() if re.fullmatch(names, name)))
    return "\n".join([runtime, *sorted(lines), ""])


def _is_offered(kernel: str, documented: Collection[str]) -> bool:
    """torch_npu prefers the newest version of a kernel that exists, so one that CANN has not published is hidden."""
    return kernel in documented or re.sub(r"V\d+$", "", kernel) not in documented


def _compile(source: str, library: Path, *options: str) -> None:
    command = [*compiler(), "-shared", "-fPIC", "-o", str(library), f"-Wl,-soname,{library.name}", "-xc", "-", *options]
    done = subprocess.run(command, input=source, capture_output=True, text=True)
    if done.returncode:
        raise UserError(f"the stand-in for CANN does not compile. Name another compiler in CC.\n{done.stderr[-2000:]}")
