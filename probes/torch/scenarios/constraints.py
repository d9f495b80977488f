"""Scenarios for the constraints of `torch.distributions`, its registries, and the shapes of its transforms."""

import torch
from torch import distributions
from torch.distributions import constraints

from probes.cases.recipe import expect, restoring
from probes.torch.checks.registry import put, values_of
from probes.torch.scenarios.registry import scenario


@scenario("distributions.constraints: greater_than less_than multinomial cat stack dependent_property")
def _constraints_tell_values_apart(device: str) -> None:
    values = put([-1, 2], device)
    above = constraints.greater_than(0)
    expect(values_of(above.check(values)) == [False, True], "only the larger value passes")
    below = constraints.less_than(0)
    expect(values_of(below.check(values)) == [True, False], "only the smaller value passes")
    counts = put([[1, 2], [3, 3]], device)
    expect(values_of(constraints.multinomial(4).check(counts)) == [True, False], "counts may not pass their total")
    joined = constraints.cat([below, above], lengths=[1, 2])
    expect(values_of(joined.check(put([-1, -1, 2], device))) == [True, False, True], "each part has its constraint")
    expect(values_of(constraints.stack([below, below]).check(values)) == [True, False], "each row has its constraint")

    class Bounded:
        low = put(1, device)
        support = constraints.dependent_property(lambda self: type(above)(self.low))

    expect(constraints.is_dependent(Bounded.support), "on the class it stands for a constraint that is not yet known")
    expect(values_of(Bounded().support.check(values)) == [False, True], "on an instance it gives the constraint")


@scenario(
    "distributions.constraint_registry.ConstraintRegistry",
    "distributions.constraint_registry.ConstraintRegistry: register",
)
def _a_registry_finds_a_transform(device: str) -> None:
    registry = distributions.constraint_registry.ConstraintRegistry()
    refused = False
    try:
        registry(constraints.positive)
    except NotImplementedError:
        refused = True
    expect(refused, "a new registry knows no constraint")
    registry.register(constraints.greater_than, lambda bound: distributions.AffineTransform(bound.lower_bound, 1))
    shifted = registry(constraints.greater_than(3))(put([1, 2], device))
    expect([round(value) for value in values_of(shifted)] == [4, 5], "it makes the transform that was registered")


@scenario("distributions.Transform: forward_shape inverse_shape")
def _a_transform_knows_its_shapes(device: str) -> None:
    transform, given = distributions.ExpTransform(), put([[0, 1, 2]], device)
    made = transform(given)
    expect(transform.forward_shape(given.shape) == made.shape, "it is the shape of the result")
    expect(transform.inverse_shape(made.shape) == given.shape, "it is the shape of the argument")


@scenario("distributions.Distribution: set_default_validate_args")
def _validation_is_switched(device: str) -> None:
    base, negative, refusals = distributions.Distribution, put([-1], device), []
    with restoring(lambda: base._validate_args, base.set_default_validate_args):
        for validates in (True, False):
            base.set_default_validate_args(validates)
            try:
                distributions.Exponential(negative)
            except ValueError:
                refusals.append(validates)
    expect(refusals == [True], "a negative rate is refused only while validation is on")


@scenario("distributions.Multinomial: total_count")
def _counts_add_up_to_the_total(device: str) -> None:
    trials = torch.distributions.Multinomial(7, put([1, 3], device), validate_args=False)
    expected = round(sum(values_of(trials.mean)))
    expect(trials.total_count == expected, "the expected counts add up to it")
