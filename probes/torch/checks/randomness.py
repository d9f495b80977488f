"""Checks seeds, random number generators and their state."""

from typing import Any

import torch

from probes.calls.steps import preparing
from probes.cases.recipe import expect
from probes.torch.checks.registry import check, values_of


def _draw(device: str, generator: Any = None) -> Any:
    with preparing():
        return values_of(torch.rand(8, device=device, generator=generator))


def _draw_on_cpu(device: str) -> Any:
    """Return random values drawn on the CPU and moved to the device, since the default generator is the CPU's."""
    with preparing():
        return values_of(torch.rand(8).to(device))


@check("manual_seed", "initial_seed")
def _manual_seed(device: str) -> None:
    draws = []
    for seed in (7, 7, 8):
        torch.manual_seed(seed)
        expect(torch.initial_seed() == seed, "the seed reads back")
        draws.append(_draw(device))
    expect(draws[0] == draws[1] != draws[2], "the seed decides the device's draws")


@check("seed")
def _seed(device: str) -> None:
    seed = torch.seed()
    first = _draw(device)
    torch.manual_seed(seed)
    expect(_draw(device) == first, "the returned seed reproduces the device's draws")


@check("get_rng_state", "set_rng_state")
def _rng_state(device: str) -> None:
    state = torch.get_rng_state()
    first = _draw_on_cpu(device)
    torch.set_rng_state(state)
    expect(_draw_on_cpu(device) == first != _draw_on_cpu(device), "a restored state repeats the draws")


@check("default_generator")
def _default_generator(device: str) -> None:
    draws = []
    for _ in range(2):
        torch.default_generator.manual_seed(7)
        draws.append(_draw_on_cpu(device))
    expect(draws[0] == draws[1], "seeding it decides the draws")


@check("Generator", "Generator.device")
def _generator(device: str) -> None:
    generator = torch.Generator(device)
    expect(generator.device.type == torch.device(device).type, "the generator is on the device")
    expect(_draw(device, generator) != _draw(device, generator), "drawing advances it")


@check("Generator.manual_seed", "Generator.initial_seed")
def _generator_manual_seed(device: str) -> None:
    generators = [torch.Generator(device).manual_seed(seed) for seed in (7, 7, 8)]
    expect(generators[0].initial_seed() == 7, "the seed reads back")
    first, same, other = (_draw(device, generator) for generator in generators)
    expect(first == same != other, "the seed decides the draws")


@check("Generator.seed")
def _generator_seed(device: str) -> None:
    generator = torch.Generator(device)
    seed = generator.seed()
    first = _draw(device, generator)
    expect(_draw(device, generator.manual_seed(seed)) == first, "the returned seed reproduces the draws")


@check("Generator.get_state", "Generator.set_state")
def _generator_state(device: str) -> None:
    generator = torch.Generator(device)
    state = generator.get_state()
    first = _draw(device, generator)
    generator.set_state(state)
    expect(_draw(device, generator) == first != _draw(device, generator), "a restored state repeats the draws")
