"""Growing one axis of one operand, together with whatever has to be as long."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from probes.cases.case import Case, Tensor, leaves
from probes.cases.growing import stretched
from probes.cases.operands import own_tensors

Place = tuple[Tensor, int]  # An operand, and one of its axes.


@dataclass(frozen=True)
class Stretch:
    """One guess at what has to grow together. The CPU decides whether it is valid."""

    case: Case
    places: tuple[Place, ...]  # The axis that is being tested comes first.
    with_integers: bool  # Integer arguments that equal the axis' length grow too, since they may state a shape.
    refit: Callable[[Case], Case]

    @property
    def length(self) -> int:
        tensor, axis = self.places[0]
        return int(tensor.values.shape[axis])

    def to(self, length: int) -> Case:
        def grown(leaf: object) -> object:
            if self.with_integers and type(leaf) is int and leaf == self.length:
                return length
            if not isinstance(leaf, Tensor) or not (axes := [axis for one, axis in self.places if one is leaf]):
                return leaf
            original = leaf.values
            shape = [length if axis in axes else size for axis, size in enumerate(original.shape)]
            values = stretched(original, original.shape, shape)
            return replace(leaf, values=values, grown_from=(original, stretched.__name__))

        return self.refit(self.case.map(grown)) if self.with_integers else self.case.map(grown)


def stretches(case: Case, tensor: Tensor, axis: int, refit: Callable[[Case], Case]) -> Iterator[Stretch]:
    """Yield the ways to grow an axis, the most likely first."""
    length, from_last = tensor.values.shape[axis], axis - tensor.values.ndim
    others = [other for other in dict.fromkeys(own_tensors(case)) if other is not tensor]
    alike = {other: [at for at, size in enumerate(other.values.shape) if size == length] for other in others}
    choices: tuple[Callable[[Tensor, list[int]], list[int]], ...] = (
        lambda other, axes: [at for at in axes if at - other.values.ndim == from_last],
        lambda other, axes: [],
        lambda other, axes: [at for at in axes if at == axis],
        lambda other, axes: axes[-1:],
        lambda other, axes: axes[:1],
        lambda other, axes: axes,
    )
    groups = dict.fromkeys(
        tuple((other, at) for other, axes in alike.items() for at in choose(other, axes)) for choose in choices
    )
    # An integer 1 is more likely a stride or an axis than a length.
    has_integers = length > 1 and any(type(leaf) is int and leaf == length for leaf in leaves((case.args, case.kwargs)))
    for with_integers in (False, True)[: 1 + has_integers]:
        for group in groups:
            yield Stretch(case, ((tensor, axis), *group), with_integers, refit)
