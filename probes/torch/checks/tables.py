"""Registers one-line checks. Each takes a prepared object, and returns whether the API behaved as documented."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from probes.calls.helping import aided
from probes.calls.steps import preparing
from probes.cases.recipe import expect
from probes.torch.checks.registry import check, put


def checks_on(
    prepare: Callable[[str], Any], owner: str, table: dict[str, Callable[[Any], object]], alone: bool = False
) -> None:
    """Register each function in `table` as a check of the object that `prepare` makes for a device.

    A key names the member of `owner` that its function checks. An empty key means `owner`
    itself. `alone` runs each check in a worker of its own.
    """

    def run(behaves: Callable[[Any], object], device: str) -> None:
        with preparing():
            subject = prepare(device)
        expect(behaves(subject), "it has its documented effect")

    for name, behaves in table.items():
        check(f"{owner}.{name}" if name else owner, alone=alone)(partial(run, behaves))


def after(*steps: object) -> object:
    """Return the last argument. Python evaluates arguments in order, so a lambda can use this to run several steps."""
    return steps[-1]


def fires(register: Callable[[Callable[..., None]], Any], trigger: Callable[[], object]) -> bool:
    """Return whether `trigger` calls a hook added with `register`. The hook is then removed, as some are global."""
    calls: list[object] = []
    handle = register(lambda *arguments: calls.append(arguments))
    try:
        aided(trigger)
    finally:
        aided(handle.remove)
    return bool(calls)


def parameter(device: Any, *values: Any) -> Any:
    return torch.nn.Parameter(put(values or [1, 2], device))
