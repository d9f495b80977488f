"""Small made-up runs, for the commands that need no framework."""

from matrix.model.cells import Cell, Depth, Status
from matrix.model.dtypes import DTYPES
from matrix.model.run import Environment, Run
from matrix.storage.runs import write_run

A2 = "Atlas A2 训练系列产品/Atlas A2 推理系列产品"
NPU = Environment("torch", "2.10.0", "npu", "Ascend910B4", A2, {"CANN": "8.5.0", "torch_npu": "2.10.0+simulated"})


def cell(status, depth=Depth.SMOKE, **evidence):
    return Cell(Status(status), depth, **evidence)


def row(rest="supported", **cells):
    given = {dtype: cell(value) if isinstance(value, str) else value for dtype, value in cells.items()}
    return dict.fromkeys(DTYPES, cell(rest)) | given


def store(folder, results, environment=NPU, name="run", **more):
    path = folder / "data" / "runs" / f"{name}.json"
    write_run(path, Run(environment, [environment.framework], results, **more))
    return path


def write_notes(folder, content, name="notes.yaml"):
    path = folder / "data" / "notes" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path
