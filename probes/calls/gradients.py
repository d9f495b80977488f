"""Taking the gradients of one call. The probe and its repro scripts both use this."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from probes.calls.steps import preparing
from probes.cases.case import leaves, map_leaves


class Autograd(Protocol):
    def is_differentiable(self, value: Any) -> bool:
        """Say whether the value is one of the framework's float or complex tensors."""

    def as_input(self, tensor: Any) -> Any:
        """Return a leaf with the same values, which takes a gradient."""

    def gradients(self, outputs: list[tuple[Any, Any]], inputs: list[Any]) -> Any:
        """Take each output with its upstream gradient, and return the inputs' gradients. Raise if there is none."""


@dataclass
class InPlace:
    """A function whose result is its first argument."""

    function: Callable[..., Any]

    def __call__(self, first: Any, /, *args: Any, **kwargs: Any) -> Any:
        self.function(first, *args, **kwargs)
        return first


def output_leaves(value: Any) -> list[Any]:
    """Flatten a result. Unlike `leaves`, this also opens named tuples."""
    return [leaf for item in value for leaf in output_leaves(item)] if isinstance(value, list | tuple) else [value]


def gradients_of(
    autograd: Autograd,
    function: Callable[..., Any],
    /,
    *args: Any,
    upstream: list[Any],
    only: list[int] | None = None,
    **kwargs: Any,
) -> Any:
    """Return the gradients of the float arguments, given an upstream gradient for each float result.

    `only` has the positions, among the float arguments, of those that take a gradient. By default all do.
    """

    def forward(floats: list[Any]) -> tuple[list[Any], list[Any]]:
        inputs = {id(tensor): autograd.as_input(tensor) for tensor in floats}

        def tracked(leaf: Any) -> Any:
            if id(leaf) not in inputs:
                return leaf
            return inputs[id(leaf)].clone() if isinstance(function, InPlace) else inputs[id(leaf)]

        with preparing():  # The forward call has a verdict of its own.
            results = output_leaves(function(*map_leaves(tracked, args), **map_leaves(tracked, kwargs)))
        return list(inputs.values()), [result for result in results if autograd.is_differentiable(result)]

    floats = [leaf for leaf in leaves((args, kwargs)) if autograd.is_differentiable(leaf)]
    floats = floats if only is None else [floats[position] for position in only]
    try:
        inputs, outputs = forward(floats)
    except Exception:  # Running statistics and class weights take no gradient.
        inputs, outputs = forward(floats[:1])
    return autograd.gradients(list(zip(outputs, upstream, strict=True)), inputs)
