"""Scenarios for choosing, describing and seeding a device, through its own module and `torch.accelerator`."""

from importlib.util import find_spec
from typing import Any

import torch

from probes.calls.helping import aided
from probes.calls.steps import Unavailable
from probes.cases.recipe import expect, restoring
from probes.torch.checks.registry import put, values_of
from probes.torch.scenarios.on_accelerator import accelerator, accelerator_scenario, index_of, own_module


@accelerator_scenario(
    "cuda: is_available device_count current_device is_initialized set_device init", needs_hardware=True
)
def _the_device_is_found(device: str) -> None:
    own, index = own_module(device), index_of(device)
    tensor = put([1], device)
    expect(own.is_available(), "a device that holds a tensor is available")
    expect(own.device_count() > index, "the card in use is counted")
    expect(own.is_initialized(), "a device that holds a tensor is initialised")
    own.set_device(index)
    expect(put([1], tensor.device.type).device == tensor.device, "new tensors go to the chosen card")
    expect(own.current_device() == tensor.device.index, "new tensors go to the current card")
    own.init()
    expect(values_of(tensor) == [1], "initialising again keeps the tensors")


@accelerator_scenario("cuda: device device_of", needs_hardware=True)
def _a_card_is_chosen_for_a_block(device: str) -> None:
    own, tensor = own_module(device), put([1], device)
    with own.device(index_of(device)):
        expect(put([1], tensor.device.type).device == tensor.device, "new tensors go to the chosen card")
    with own.device_of(tensor):
        expect(put([1], tensor.device.type).device == tensor.device, "new tensors go to the tensor's card")


@accelerator_scenario("cuda: get_device_name get_device_properties", needs_hardware=True)
def _the_card_is_described(device: str) -> None:
    own, index = own_module(device), index_of(device)
    name = own.get_device_name(index)
    expect(isinstance(name, str) and name.strip(), "the card has a name")
    properties = own.get_device_properties(index)
    expect(properties.name == name and properties.total_memory > 2**20, "they give the card's name and memory")


def _monitor(device: str) -> Any:
    if device.startswith("cuda") and not find_spec("pynvml"):
        raise Unavailable("its scenario needs a package: pip install nvidia-ml-py")
    return own_module(device)


@accelerator_scenario("cuda.utilization", needs_hardware=True)
def _the_load_is_a_percentage(device: str) -> None:
    expect(0 <= _monitor(device).utilization(index_of(device)) <= 100, "it gives a percentage")


@accelerator_scenario("cuda.memory_usage", needs_hardware=True)
def _the_memorys_load_is_a_percentage(device: str) -> None:
    expect(0 <= _monitor(device).memory_usage(index_of(device)) <= 100, "it gives a percentage")


@accelerator_scenario("cuda: get_sync_debug_mode set_sync_debug_mode")
def _the_debug_mode_is_kept(device: str) -> None:
    own = own_module(device)
    before = own.get_sync_debug_mode()
    expect(before in (0, 1, 2), "it gives one of the three modes")
    try:
        own.set_sync_debug_mode("warn")
        expect(aided(own.get_sync_debug_mode) == 1, "the mode that was set is read back")
    finally:
        own.set_sync_debug_mode(before)


@accelerator_scenario("cuda.comm: scatter gather")
def _a_tensor_is_scattered_and_gathered(device: str) -> None:
    comm, index = own_module(device).comm, index_of(device)
    parts = comm.scatter(put([1, 2], device), [index, index])
    expect(list(map(values_of, parts)) == [[1], [2]], "each place gets its part")
    expect(values_of(comm.gather(parts, destination=index)) == [1, 2], "the parts are joined")


def _seed_of(device: str) -> int:
    return int(aided(own_module(device).initial_seed))


@accelerator_scenario("cuda: initial_seed manual_seed manual_seed_all seed seed_all")
def _the_generator_is_seeded(device: str) -> None:
    own = own_module(device)
    with restoring(own.get_rng_state, own.set_rng_state):
        aided(own.manual_seed, 5)
        expect(own.initial_seed() == 5, "it gives the seed that was set")
        own.manual_seed(6)
        expect(_seed_of(device) == 6, "it sets the seed")
        own.manual_seed_all(7)
        expect(_seed_of(device) == 7, "it sets the seed")
        own.seed()
        chosen = _seed_of(device)
        expect(chosen != 7, "it chooses a new seed")
        own.seed_all()
        expect(_seed_of(device) != chosen, "it chooses a new seed")


def _state_of(device: str) -> list[int]:
    return list(aided(own_module(device).get_rng_state, device).tolist())


@accelerator_scenario("cuda: get_rng_state set_rng_state set_rng_state_all")
def _the_generator_is_rewound(device: str) -> None:
    own = own_module(device)
    state = own.get_rng_state(device)
    aided(torch.rand, 8, device=device)
    expect(_state_of(device) != state.tolist(), "the state moves on with each draw")
    own.set_rng_state(state, device)
    expect(_state_of(device) == state.tolist(), "it restores the state")
    states = aided(own.get_rng_state_all)
    aided(torch.rand, 8, device=device)
    own.set_rng_state_all(states)
    expect(_state_of(device) == state.tolist(), "it restores the state")


@accelerator_scenario("accelerator.current_accelerator")
def _the_accelerator_is_named(device: str) -> None:
    expect(accelerator(device).current_accelerator().type == put([1], device).device.type, "it names the device in use")


@accelerator_scenario("accelerator: is_available device_count", needs_hardware=True)
def _the_accelerator_is_found(device: str) -> None:
    generic = accelerator(device)
    expect(generic.is_available(), "a device in use is available")
    expect(generic.device_count() == own_module(device).device_count(), "it agrees with the device's own module")


@accelerator_scenario(
    "accelerator: current_device_index current_device_idx set_device_index set_device_idx device_index",
    needs_hardware=True,
)
def _the_accelerators_card_is_chosen(device: str) -> None:
    generic, index, place = accelerator(device), index_of(device), put([1], device).device
    expect(generic.current_device_index() == place.index, "new tensors go to the current card")
    expect(generic.current_device_idx() == place.index, "new tensors go to the current card")
    generic.set_device_index(index)
    expect(put([1], place.type).device == place, "new tensors go to the chosen card")
    generic.set_device_idx(index)
    expect(put([1], place.type).device == place, "new tensors go to the chosen card")
    with generic.device_index(index):
        expect(put([1], place.type).device == place, "new tensors go to the chosen card")


@accelerator_scenario("accelerator.get_device_capability")
def _the_accelerator_lists_its_dtypes(device: str) -> None:
    listed = accelerator(device).get_device_capability(index_of(device))["supported_dtypes"]
    expect(put([1], device).dtype in listed, "it lists a dtype that the device holds")
