"""Behavioural checks for the torch APIs that have no dtype.

Each check restores whatever it changes. It tests one API, and uses any other only through `probes.calls.helping`.
"""

from probes.torch.checks import containers, distributions, modes, objects, randomness, settings, training, weights
from probes.torch.checks.registry import REGISTRY

__all__ = [
    "REGISTRY",
    "containers",
    "distributions",
    "modes",
    "objects",
    "randomness",
    "settings",
    "training",
    "weights",
]
