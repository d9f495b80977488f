"""Scenarios for the parts of torch that are used in several steps. Every module in this package is loaded.

A module imports the part of torch that it tests inside its scenarios, so that listing the APIs stays quick.
"""

import importlib
import pkgutil

from probes.torch.scenarios.registry import SCENARIOS

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")

__all__ = ["SCENARIOS"]
