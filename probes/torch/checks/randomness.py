"""Checks seeds, random number generators and their state."""

from functools import partial
from typing import Any

import torch

from probes.calls.helping import aided, assume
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


def _generator_on(device: str, seed: int) -> Any:
    with preparing():
        return torch.Generator(device).manual_seed(seed)


@check("manual_seed")
def _manual_seed(device: str) -> None:
    draws = []
    for seed in (7, 7, 8):
        torch.manual_seed(seed)
        draws.append(_draw(device))
    expect(draws[0] == draws[1] != draws[2], "the seed decides the device's draws")


@check("initial_seed")
def _initial_seed(device: str) -> None:
    for seed in (7, 8):
        aided(torch.default_generator.manual_seed, seed)
        expect(torch.initial_seed() == seed, "the seed reads back")


@check("seed")
def _seed(device: str) -> None:
    aided(_manual_seed, device)
    seed = torch.seed()
    first = _draw(device)
    aided(torch.manual_seed, seed)
    expect(_draw(device) == first, "the returned seed reproduces the device's draws")


def _restores_draws(get_state: Any, set_state: Any, draw: Any) -> None:
    state = get_state()
    first = draw()
    set_state(state)
    expect(draw() == first != draw(), "a restored state repeats the draws")


@check("get_rng_state")
def _get_rng_state(device: str) -> None:
    set_state = partial(aided, torch.default_generator.set_state)
    _restores_draws(torch.get_rng_state, set_state, partial(_draw_on_cpu, device))


@check("set_rng_state")
def _set_rng_state(device: str) -> None:
    get_state = partial(aided, torch.default_generator.get_state)
    _restores_draws(get_state, torch.set_rng_state, partial(_draw_on_cpu, device))


@check("default_generator")
def _default_generator(device: str) -> None:
    draws = []
    for _ in range(2):
        torch.default_generator.manual_seed(7)
        draws.append(_draw_on_cpu(device))
    expect(draws[0] == draws[1], "seeding it decides the draws")


@check("Generator")
def _generator(device: str) -> None:
    generator = torch.Generator(device)
    expect(_draw(device, generator) != _draw(device, generator), "drawing advances it")


@check("Generator.device")
def _generator_device(device: str) -> None:
    expect(aided(torch.Generator, device).device.type == torch.device(device).type, "the generator is on the device")


@check("Generator.manual_seed")
def _generator_manual_seed(device: str) -> None:
    first, same, other = (_draw(device, aided(torch.Generator, device).manual_seed(seed)) for seed in (7, 7, 8))
    expect(first == same != other, "the seed decides the draws")


@check("Generator.initial_seed")
def _generator_initial_seed(device: str) -> None:
    aided(_generator_manual_seed, device)
    expect(_generator_on(device, 7).initial_seed() == 7, "the seed reads back")


@check("Generator.seed")
def _generator_seed(device: str) -> None:
    aided(_generator_manual_seed, device)
    generator = aided(torch.Generator, device)
    seed = generator.seed()
    expect(_draw(device, generator) == _draw(device, _generator_on(device, seed)), "the seed reproduces the draws")


@check("Generator.get_state")
def _generator_get_state(device: str) -> None:
    generator = aided(torch.Generator, device)
    before = generator.get_state().tolist()
    assume(_draw(device, generator) != _draw(device, generator), "drawing advances the generator")
    expect(before != generator.get_state().tolist() == generator.get_state().tolist(), "the state follows the draws")


@check("Generator.set_state")
def _generator_set_state(device: str) -> None:
    aided(_generator_get_state, device)
    generator = aided(torch.Generator, device)
    _restores_draws(partial(aided, generator.get_state), generator.set_state, partial(_draw, device, generator))
