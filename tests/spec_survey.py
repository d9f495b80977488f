"""Prints what the specs of one framework say, as JSON. It runs in its own process, as a worker's backend does."""

import importlib
import json
import pkgutil
import sys
import warnings

from matrix.model.conditions import LimitKind
from probes.cases.recipe import Recipe


def main(framework):
    warnings.simplefilter("ignore")
    backend = pkgutil.resolve_name(f"probes.{framework}.backend:{framework.title()}Backend")("cpu")
    exceptions, inventory = (
        importlib.import_module(f"probes.{framework}.{name}") for name in ("exceptions", "inventory")
    )
    survey = backend.survey()
    specs = [spec for spec in map(backend.spec, survey.probes) if isinstance(spec.probe, Recipe)]
    in_use = {name for spec in specs for name in spec.sources if inventory.resolve(name) is not None}
    stated = {*exceptions.JUDGES, *exceptions.RESTRICTIONS, *getattr(exceptions, "FIRST_RESULT_ONLY", ())}
    described = {
        spec.name: {
            "left_out": [kind for kind in LimitKind if not spec.allows(kind)],
            "uncompared": [kind for kind in LimitKind if not spec.compares(kind)],
            "work": spec.work,
            "random": spec.probe.judge.statistical,
        }
        for spec in specs
    }
    names = {"spellings": survey.inventory.spellings, "name_lists": survey.name_lists}
    json.dump({"unused": sorted(stated - in_use), "specs": described, **names}, sys.stdout)


if __name__ == "__main__":
    main(sys.argv[1])
