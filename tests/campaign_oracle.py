"""Says which cells' results a value fault changes, by calling the device with the fault on and off.

It uses the product's cases, and none of its comparison. Reads and writes JSON lists of [api, dtype].
"""

import json
import sys
import warnings

import numpy as np
from torch_npu import faults

from probes.calls.execution import execute
from probes.judge.properties import UNINITIALISED
from probes.torch.backend import TorchBackend
from probes.trial.trial import Trial


def outcome(backend, recipe, case, faulty):
    faults.enabled = faulty
    backend.device.seed(0)
    try:
        return [tensor.values for tensor in execute(backend.device, recipe, case).tensors]
    except Exception:
        return []


def is_changed(backend, api, dtype):
    spec = backend.spec(api)
    recipe = spec.probe
    if recipe.judge is UNINITIALISED:
        return False
    trial = Trial(spec, dtype, recipe, backend.host, backend.device)
    for attempt in trial.accepted_by_cpu(trial.candidates()):
        sound, faulty = (outcome(backend, recipe, attempt.case, on) for on in (False, True))
        if len(sound) != len(faulty) or not all(map(is_same, sound, faulty)):
            return True
    return False


def is_same(sound, faulty):
    """Equal but for rounding: a fault may cancel, as when it scales both sides of a quotient."""
    rounding = 16 * np.finfo(sound.dtype).eps if sound.dtype.kind in "fc" and sound.itemsize > 2 else 0
    return sound.shape == faulty.shape and np.allclose(sound, faulty, rtol=rounding, atol=0, equal_nan=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    npu = TorchBackend("npu")
    npu.open()
    json.dump([cell for cell in json.load(sys.stdin) if is_changed(npu, *cell)], sys.stdout)
