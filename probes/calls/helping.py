"""Lets a check use other APIs than its own. If one of those fails, the API under test is untested, and not blamed."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

from probes.calls.steps import preparing
from probes.cases.recipe import expect


def aided(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call a function that only serves the check."""
    with preparing():
        return function(*args, **kwargs)


def assume(holds: object, expectation: str) -> None:
    """Require that a helper had its effect, so that its silent failure is not laid on the API under test."""
    with preparing():
        expect(holds, expectation)


@contextmanager
def within(manager: Callable[..., AbstractContextManager[Any]], *args: Any) -> Iterator[None]:
    """Enter a context that only serves the check."""
    with ExitStack() as stack:
        with preparing():
            stack.enter_context(manager(*args))
        yield
