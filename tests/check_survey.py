"""Runs each of a framework's checks on the CPU, and prints the other checked APIs for which it would take the blame."""

import importlib
import json
import multiprocessing
import sys

from probes.calls.steps import preparing
from probes.cases.registry import resolve_in

OUR_CHECKS = ("probes.torch.checks", "probes.paddle.checks", "probes.cases.recipe")
HELPING = {preparing.__enter__.__code__: 1, preparing.__exit__.__code__: -1}


def names_called_by(check):
    """Return the names of the framework's functions that a check calls itself, outside `preparing`."""
    called, depth = set(), 0

    def is_ours(frame):
        return frame.f_globals.get("__name__", "").startswith(OUR_CHECKS)

    def notice(frame, event, function):
        nonlocal depth
        if event == "call" and frame.f_code in HELPING:
            depth += HELPING[frame.f_code]
        elif not depth and event == "call" and is_ours(frame.f_back) and not is_ours(frame):
            name = frame.f_code.co_name
            called.add(type(frame.f_locals.get("self")).__name__ if name == "__init__" else name)
        elif not depth and event == "c_call" and is_ours(frame) and not isinstance(function.__self__, list | dict):
            called.add(function.__name__)

    sys.setprofile(notice)
    try:
        check.function("cpu")
    finally:
        sys.setprofile(None)
    return called


def names_called_alone_by(check):
    forking = multiprocessing.get_context("fork")
    reading, writing = forking.Pipe(duplex=False)
    forking.Process(target=lambda: writing.send(names_called_by(check))).start()
    writing.close()
    return reading.recv()


def main(name):
    framework = importlib.import_module(name)
    checks = importlib.import_module(f"probes.{name}.checks").REGISTRY.checks
    checks = {api: check for api, check in checks.items() if resolve_in(framework, api) is not None}
    checked = {api.rpartition(".")[2] for api in checks}
    borrowed = {}
    for api, check in checks.items():
        target = resolve_in(framework, api)
        own = {api.rpartition(".")[2], getattr(target, "__name__", "")}
        if isinstance(target, type):  # A class is used through its members, and an abstract one through a subclass.
            own |= {*dir(target), *(subclass.__name__ for subclass in target.__subclasses__())}
        elif not callable(target):
            own |= set(dir(target))
        try:
            others = sorted((names_called_alone_by if check.alone else names_called_by)(check) & checked - own)
        except Exception as error:
            others = [repr(error.__cause__ or error)]
        if others:
            borrowed[api] = others
    print(json.dumps({"ran": len(checks), "borrowed": borrowed}))


if __name__ == "__main__":
    main(sys.argv[1])
