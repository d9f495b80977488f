"""Starts recording in every Python process of a checked script, as soon as that process has imported torch.

`check` puts this folder on `PYTHONPATH`. So the script runs unchanged, and so do the processes that it starts.
"""

import importlib.util
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType


class _AfterTorch:
    """Finds no module of its own. It only adds a step to the loading of torch."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name != "torch":
            return None
        sys.meta_path.remove(self)
        spec = importlib.util.find_spec(name)
        sys.meta_path.insert(0, self)  # Libraries look for torch before they import it.
        if spec and spec.loader:
            load = spec.loader.exec_module

            def load_and_record(module: ModuleType) -> None:
                load(module)
                if self in sys.meta_path:
                    sys.meta_path.remove(self)
                    importlib.import_module("matrix.check.script").start_recording()

            spec.loader.exec_module = load_and_record  # type: ignore[method-assign]
        return spec


def _run_the_hidden_one() -> None:
    """Run the `sitecustomize` that the user's environment may have, since this one takes its place."""
    others = [folder for folder in sys.path if folder != os.path.dirname(__file__)]  # noqa: PTH120
    if (spec := PathFinder.find_spec("sitecustomize", others)) and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


_run_the_hidden_one()
if all(map(importlib.util.find_spec, ("matrix", "probes"))):  # The script may start another Python, which lacks them.
    # These are imported before the script's folder is on the path, so that none of its modules can hide them.
    importlib.import_module("matrix")
    importlib.import_module("probes")
    sys.meta_path.insert(0, _AfterTorch())
