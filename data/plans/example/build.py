"""Compiles the example's library and program, unless they are newer than their sources and torch."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

HERE = Path(__file__).parent
COMPILER = os.environ.get("CXX", "c++")


def compile_if_stale(source: str, output: str, *flags: str, after: Path | None = None) -> None:
    target = HERE / "build" / output
    newest = max(path.stat().st_mtime for path in (HERE / source, after) if path)
    if target.exists() and target.stat().st_mtime > newest:
        return
    if not shutil.which(COMPILER):
        sys.exit(f"The example needs a C++ compiler, and {COMPILER} was not found.")
    print(f"Compiling {source}", flush=True)
    target.parent.mkdir(exist_ok=True)
    partial = target.with_name(f"{output}.{os.getpid()}")
    if subprocess.run([COMPILER, "-std=c++20", "-O3", HERE / source, "-o", partial, *flags]).returncode:
        sys.exit(1)
    partial.replace(target)


if __name__ == "__main__":
    torch = Path(find_spec("torch").origin).parent
    linking = [f"-I{torch}/include", f"-L{torch}/lib", f"-Wl,-rpath,{torch}/lib", "-lc10", "-ltorch_cpu"]
    compile_if_stale("ops.cpp", "ops.so", "-shared", "-fPIC", *linking, after=torch / "version.py")
    compile_if_stale("sparse_gemm.cpp", "sparse_gemm")
