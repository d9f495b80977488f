"""What the simulated device is asked to be: JSON in the variable SIMULATED_NPU."""

import json
import os
from dataclasses import dataclass, field


@dataclass
class Fault:
    kernel: str  # `add` for every overload, or `add.Tensor`
    kind: str  # a name in faults.py
    dtypes: list = field(default_factory=list)  # torch's names; empty for all
    size: float = 0.25  # of a wrong result's error
    text: str = ""  # of an error
    when: str = ""  # a name in conditions.py
    bound: object = None  # its parameter
    api: str = ""  # the fault fires only while this API is probed
    once: str = ""  # a path; the fault fires only while that does not exist, and creates it


@dataclass
class Plan:
    faults: list = field(default_factory=list)
    log: str = ""  # a line is appended for each fault that fires
    soc: str = "Ascend910B4"
    cann: str = "8.5.0"
    cards: int = 1
    missing_cann: bool = False
    honours_fallback_switch: bool = True
    down_marker: str = ""  # a path, with {card} or for all; the device is down for every process once it exists
    starts: str = ""  # a path; each process that opens the device adds a line
    refused_dtypes: list = field(default_factory=list)  # cannot be put on the device
    extra_dtypes: dict = field(default_factory=dict)  # kernel -> dtypes that it takes though the CPU does not
    noisy: bool = False  # rounds, sums and breaks ties in its own way
    patches: bool = False  # replaces some of torch's functions, on the CPU too
    compiler_error: str = ""  # what CANN's compiler says as it fails to start
    library_folder: str = ""  # a path; it holds lib/libtorch_npu.so
    variables: str = ""  # a path; a process that opens the device writes its folder and its variables there
    held_marker: str = ""  # a path, with {card}; a hung kernel blocks that card until the file's time


PLAN = Plan(**json.loads(os.environ.get("SIMULATED_NPU", "{}")))
PLAN.faults = [Fault(**fault) for fault in PLAN.faults]
