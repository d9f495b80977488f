"""Scenarios for gathering, staging and converting the state that `torch.distributed.checkpoint` saves."""

import tempfile
from typing import Any

import torch

from probes.calls.steps import preparing
from probes.cases.recipe import expect
from probes.torch.checks.registry import is_on, put, values_of
from probes.torch.scenarios.registry import scenario

_DCP = "distributed.checkpoint"


def _with_momentum(value: float, device: str) -> tuple[Any, Any]:
    """Return a model and its optimizer. The weight is this value, and its momentum is the negative."""
    with preparing():
        model = torch.nn.ParameterDict({"weight": put([value], device)})
        optimizer = torch.optim.SGD(model.parameters(), lr=0.5, momentum=0.5)
        optimizer.state[model["weight"]]["momentum_buffer"] = put([-value], device)
    return model, optimizer


@scenario(
    f"{_DCP}.state_dict: get_state_dict get_model_state_dict get_optimizer_state_dict StateDictOptions",
    f"{_DCP}.state_dict: set_state_dict set_model_state_dict set_optimizer_state_dict",
)
def _state_passes_between_models(device: str) -> None:
    from torch.distributed.checkpoint import state_dict as states

    def held_by(model: Any, optimizer: Any) -> Any:
        return values_of(model["weight"]) + values_of(optimizer.state[model["weight"]]["momentum_buffer"])

    source, target = _with_momentum(1, device), _with_momentum(2, device)
    weights = states.get_model_state_dict(source[0])
    expect(values_of(weights["weight"]) == [1], "it gives the weights")
    momenta = states.get_optimizer_state_dict(*source)
    expect(values_of(momenta["state"]["weight"]["momentum_buffer"]) == [-1], "it gives the state by parameter name")
    states.set_model_state_dict(target[0], weights)
    expect(held_by(*target) == [1, -2], "it sets the weights")
    states.set_optimizer_state_dict(*target, momenta)
    expect(held_by(*target) == [1, -1], "it sets the optimizer's state")
    weights, momenta = states.get_state_dict(*_with_momentum(3, device))
    expect(values_of(weights["weight"]) == [3] and list(momenta["state"]) == ["weight"], "it gives both states")
    states.set_state_dict(*target, model_state_dict=weights, optim_state_dict=momenta)
    expect(held_by(*target) == [3, -3] and is_on(target[0]["weight"], device), "it sets both states")
    lenient = states.StateDictOptions(strict=False)
    loaded = states.set_model_state_dict(target[0], weights | {"spare": weights["weight"]}, options=lenient)
    expect(loaded.unexpected_keys == ["spare"], "a spare key is reported, and is no error")


@scenario(
    f"{_DCP}.staging: AsyncStager BlockingAsyncStager",
    f"{_DCP}.staging.BlockingAsyncStager: stage synchronize_staging",
    f"{_DCP}.staging.AsyncStager: stage synchronize_staging should_synchronize_after_execute",
)
def _state_is_staged_on_the_host(device: str) -> None:
    from torch.distributed.checkpoint.staging import BlockingAsyncStager

    stager, weight = BlockingAsyncStager(), put([1, 2], device)
    expect(stager.should_synchronize_after_execute is False, "a blocking stager leaves nothing to wait for")
    staged = stager.stage({"weight": weight})["weight"]
    expect(is_on(staged, "cpu") and values_of(staged) == [1, 2], "the staged copy is on the host")
    stager.synchronize_staging()
    weight.copy_(put([3, 4], device))
    expect(values_of(staged) == [1, 2], "later training does not change the staged copy")


# Its `read_data` broadcasts, and so needs a process group.
@scenario(
    f"{_DCP}.format_utils: BroadcastingTorchSaveReader DynamicMetaLoadPlanner",
    f"{_DCP}.format_utils.BroadcastingTorchSaveReader: validate_checkpoint_id reset read_metadata",
    f"{_DCP}.format_utils.BroadcastingTorchSaveReader: set_up_storage_reader prepare_local_plan prepare_global_plan",
)
def _loading_a_plain_file_is_planned(device: str) -> None:
    from torch.distributed.checkpoint.format_utils import BroadcastingTorchSaveReader, DynamicMetaLoadPlanner

    with tempfile.TemporaryDirectory() as folder:
        torch.save({"weight": torch.ones(2)}, file := f"{folder}/model.pt")
        reader = BroadcastingTorchSaveReader(coordinator_rank=1)
        expect(reader.coordinator_rank == 1, "it keeps the rank that will read")
        expect(reader.validate_checkpoint_id(file) and not reader.validate_checkpoint_id(folder), "it takes only files")
        reader.reset(file)
        expect(reader.checkpoint_id == file, "the reader moves to the file")
        metadata = reader.read_metadata()
        expect(metadata.state_dict_metadata == {}, "it leaves the metadata to the planner")
        reader.set_up_storage_reader(metadata, False)
        expect(reader.is_coordinator is False, "the reader learns its role")
        planner = DynamicMetaLoadPlanner()
        planner.set_up_planner({"weight": put([0, 0], device)}, metadata, False)
        plan = planner.create_local_plan()
        expect([item.lengths for item in plan.items] == [(2,)], "the planner takes the sizes from the state")
        expect(reader.prepare_local_plan(plan).items == plan.items, "the rank keeps its items")
        expect([one.items for one in reader.prepare_global_plan([plan])] == [plan.items], "each rank keeps its items")
