"""Checks that fit on a line: a function of a prepared object that says whether the API behaved."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from probes.calls.steps import preparing
from probes.cases.recipe import expect
from probes.torch.checks.registry import check, put


def checks_on(
    prepare: Callable[[str], Any], owner: str, table: dict[str, Callable[[Any], object]], alone: bool = False
) -> None:
    """Keys are the members of `owner` that a line checks, separated by spaces. An empty one is the owner."""

    def run(behaves: Callable[[Any], object], device: str) -> None:
        with preparing():
            subject = prepare(device)
        expect(behaves(subject), "it has its documented effect")

    for names, behaves in table.items():
        check(*([f"{owner}.{name}" for name in names.split()] or [owner]), alone=alone)(partial(run, behaves))


def after(*steps: object) -> object:
    """The last of several expressions, which Python evaluates in order."""
    return steps[-1]


def fires(register: Callable[[Callable[..., None]], Any], trigger: Callable[[], object]) -> bool:
    """Whether a hook is called. It is removed again, since some are global."""
    calls: list[object] = []
    handle = register(lambda *arguments: calls.append(arguments))
    try:
        trigger()
    finally:
        handle.remove()
    return bool(calls)


def parameter(device: Any, *values: Any) -> Any:
    return torch.nn.Parameter(put(values or [1, 2], device))
