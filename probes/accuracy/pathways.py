"""Runs an implementation, either inside the framework or as a program that reads and writes files."""

import re
import shutil
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from matrix.model.plan import CaseJob
from matrix.model.report import Cause
from probes.accuracy.functions import find_custom_op, find_function
from probes.calls.backend import Side
from probes.calls.execution import execute
from probes.calls.steps import preparing
from probes.cases.case import Case, Tensor
from probes.cases.numerics import STAND_INS, carrier, from_bfloat16_bits, to_bfloat16_bits
from probes.cases.recipe import Recipe

_WARM_UPS = 2
_REPEATS = (3, 50)
_SECONDS_OF_TIMING = 0.2


class Failed(Exception):
    """A case failed for a known cause before its values could be compared."""

    def __init__(self, cause: Cause, message: str) -> None:
        super().__init__(message)
        self.cause = cause


def median_milliseconds(once: Callable[[], float]) -> float:
    """Return the median time after warming up. `once` makes one call and returns its time in seconds."""
    for _ in range(_WARM_UPS):
        once()
    times: list[float] = []
    deadline = time.perf_counter() + _SECONDS_OF_TIMING
    while len(times) < _REPEATS[0] or (len(times) < _REPEATS[1] and time.perf_counter() < deadline):
        times.append(once())
    return 1000 * statistics.median(times)


class InFramework:
    def __init__(self, job: CaseJob, side: Side, framework: str) -> None:
        given = job.operator.implementation
        self._side, self._framework = side, {"torch": "PyTorch", "paddle": "Paddle"}[framework]
        self._kind = ".so" if given.library else "API" if given.api else "Python"
        if given.library:
            self._function = find_custom_op(job.folder / given.library, given.op)
        else:
            self._function = find_function(given.api or given.python, job.folder)

    @property
    def name(self) -> str:
        return f"{self._framework}({self._kind})"

    def run(self, case: Case) -> Callable[[list[Tensor]], list[Tensor]]:
        """Run the case, and return a function that gives its outputs.

        That function takes the golden outputs, because `Program` needs their shapes and dtypes to read its files.
        """
        with self._watching_triton():
            outputs = execute(self._side, Recipe(self._function), case).tensors
        return lambda golden: outputs

    def timer(self, case: Case) -> Callable[[], float]:
        with preparing():
            self._side.activate()
            placed = case.map(self._side.place)

        def once() -> float:
            self._side.synchronize()
            started = time.perf_counter()
            self._function(*placed.args, **placed.kwargs)
            self._side.synchronize()
            return time.perf_counter() - started

        return once

    @contextmanager
    def _watching_triton(self) -> Iterator[None]:
        """Watch for launches of Triton kernels, and name the pathway after Triton only if one happens."""
        jit: Any = sys.modules.get("triton.runtime.jit")
        if jit is None:
            yield
            return
        original = jit.KernelInterface.__getitem__

        def launching(kernel: Any, grid: Any) -> Any:
            self._kind = "triton, interpreted" if "Interpreted" in type(kernel).__name__ else "triton"
            return original(kernel, grid)

        jit.KernelInterface.__getitem__ = launching
        try:
            yield
        finally:
            jit.KernelInterface.__getitem__ = original


class Program:
    """An external program that reads and writes raw, row-major `.bin` files in the worker's temporary folder."""

    name = "Bin(exec)"

    def __init__(self, job: CaseJob) -> None:
        self._job = job
        program, *self._arguments = job.operator.implementation.exec
        self._program = shutil.which(job.folder / program) or program

    def run(self, case: Case) -> Callable[[list[Tensor]], list[Tensor]]:
        with preparing():
            for stale in Path().glob("output*.bin"):
                stale.unlink()
            for position, tensor in enumerate(case.tensors()):
                _file_contents(tensor).tofile(f"input{position}.bin")
        self.timer(case)()
        return lambda golden: [_read(Path(f"output{position}.bin"), like) for position, like in enumerate(golden)]

    def timer(self, case: Case) -> Callable[[], float]:
        command = [self._program, *self._expanded_arguments(case)]

        def once() -> float:
            started = time.perf_counter()
            done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
            elapsed = time.perf_counter() - started
            if done.returncode < 0:
                raise Failed(Cause.CRASH, f"killed by {signal.Signals(-done.returncode).name}")
            if done.returncode:
                raise Failed(Cause.ERROR, f"exited with status {done.returncode}: {done.stderr[-300:]}")
            reported = re.search(r"^time_ms=(\d+\.?\d*(?:e[-+]?\d+)?)\s*$", done.stdout, re.MULTILINE)
            return float(reported[1]) / 1000 if reported else elapsed

        return once

    def _expanded_arguments(self, case: Case) -> list[str]:
        """Return the program's arguments, with placeholders such as `{shape}` and `{output}` filled in."""
        inputs = [f"input{position}.bin" for position in range(len(case.tensors()))]
        values = {str(name): _as_argument(value) for name, value in self._job.attrs.items()}
        values |= {"dtype": self._job.dtype, "input": inputs[0], "output": "output0.bin"}
        values |= {f"shape{i}": _as_argument(list(tensor.values.shape)) for i, tensor in enumerate(case.tensors())}
        values["shape"] = values["shape0"]
        trailing = [] if any("{output" in argument for argument in self._arguments) else [*inputs, "output0.bin"]

        def value(match: re.Match[str]) -> str:
            return f"{match[1]}.bin" if re.fullmatch(r"(in|out)put\d+", match[1]) else values.get(match[1], match[0])

        beside_plan = (
            str(self._job.folder / a) if a and (self._job.folder / a).is_file() else a for a in self._arguments
        )
        return [re.sub(r"\{(\w+)\}", value, argument) for argument in beside_plan] + trailing


def _as_argument(value: Any) -> str:
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)


def _file_contents(tensor: Tensor) -> Any:
    if tensor.dtype in STAND_INS and tensor.dtype != "bf16":
        raise TypeError(f"{tensor.dtype} cannot be exchanged as a file")
    return to_bfloat16_bits(tensor.values) if tensor.dtype == "bf16" else np.ascontiguousarray(tensor.values)


def _read(path: Path, like: Tensor) -> Tensor:
    if not path.exists():
        raise Failed(Cause.ERROR, f"the program did not write {path.name}")
    stored = np.dtype(np.uint16) if like.dtype == "bf16" else carrier(like.dtype)
    size, wanted = path.stat().st_size, like.values.size * stored.itemsize
    if size != wanted:
        raise Failed(Cause.SHAPE, f"got {size / stored.itemsize:g} elements, expected {like.values.size}")
    values = np.fromfile(path, stored).reshape(like.values.shape)
    return Tensor(from_bfloat16_bits(values) if like.dtype == "bf16" else values, like.dtype)
