"""Scenarios for `torch.distributed.checkpoint` in one process, with no process group."""

import io
import tempfile
from pathlib import Path
from typing import Any

import torch

from probes.calls.steps import preparing
from probes.cases.recipe import expect
from probes.torch.checks.registry import is_on, put, values_of
from probes.torch.scenarios.registry import scenario

_DCP = "distributed.checkpoint"


def _saved_in(folder: str) -> dict[str, Any]:
    """Read a checkpoint's `weight` and `step` on the CPU."""
    import torch.distributed.checkpoint as dcp

    state = {"weight": torch.zeros(2), "step": 0}
    with preparing():
        dcp.load(state, checkpoint_id=folder)
    return state | {"weight": values_of(state["weight"])}


def _plain_writer(folder: str) -> Any:
    """Return a writer that needs none of the device's streams. By default it copies ahead on one."""
    import torch.distributed.checkpoint as dcp

    return dcp.FileSystemWriter(folder, sync_files=False, per_thread_copy_ahead=0)


@scenario(f"{_DCP}.state_dict_saver: save save_state_dict", f"{_DCP}.FileSystemWriter")
def _a_checkpoint_is_saved(device: str) -> None:
    import torch.distributed.checkpoint as dcp

    # A writer copies ahead on the accelerator's stream even for CPU tensors, which the CPU's run must not depend on.
    options = {"per_thread_copy_ahead": 0} if device == "cpu" else {}
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        writer = dcp.FileSystemWriter(first, **options)
        expect(writer.checkpoint_id == Path(first), "the writer has its folder")
        dcp.save({"weight": put([1, 2], device), "step": 3}, storage_writer=writer)
        expect(_saved_in(first) == {"weight": [1, 2], "step": 3}, "the checkpoint holds the values")
        writer = dcp.FileSystemWriter(second, **options)
        dcp.save_state_dict({"weight": put([4, 5], device), "step": 6}, writer, no_dist=True)
        expect(_saved_in(second) == {"weight": [4, 5], "step": 6}, "the writer's folder holds the values")


@scenario(f"{_DCP}: state_dict_loader.load_state_dict FileSystemReader")
def _a_checkpoint_is_loaded(device: str) -> None:
    import torch.distributed.checkpoint as dcp

    state = {"weight": put([0, 0], device)}
    with tempfile.TemporaryDirectory() as folder:
        dcp.save({"weight": torch.tensor([1.0, 2.0])}, storage_writer=_plain_writer(folder))
        dcp.load_state_dict(state, dcp.FileSystemReader(folder), no_dist=True)
    expect(is_on(state["weight"], device) and values_of(state["weight"]) == [1, 2], "it loads onto the device")


@scenario(f"{_DCP}.stateful.Stateful", f"{_DCP}.stateful.Stateful: state_dict load_state_dict")
def _an_object_saves_its_own_state(device: str) -> None:
    import torch.distributed.checkpoint as dcp
    from torch.distributed.checkpoint.stateful import Stateful

    class Progress(Stateful):  # type: ignore[misc]
        def __init__(self, losses: Any) -> None:
            self.losses = losses

        def state_dict(self) -> dict[str, Any]:
            return {"losses": self.losses.clone()}

        def load_state_dict(self, state_dict: dict[str, Any]) -> None:
            self.losses = state_dict["losses"]

    saved, loaded = Progress(put([1, 2], device)), Progress(put([0, 0], device))
    with tempfile.TemporaryDirectory() as folder:
        dcp.save({"progress": saved}, storage_writer=_plain_writer(folder))
        dcp.load({"progress": loaded}, checkpoint_id=folder)
    expect(values_of(loaded.losses) == [1, 2], "a checkpoint carries the object's state")
    loaded.losses = put([0, 0], device)
    loaded.load_state_dict(saved.state_dict())
    expect(values_of(loaded.losses) == [1, 2], "the state passes from one object to another")


@scenario(
    f"{_DCP}: SavePlanner DefaultSavePlanner SavePlan planner.WriteItem planner.WriteItem.tensor_storage_size",
    f"{_DCP}.SavePlanner: set_up_planner create_local_plan create_global_plan finish_plan resolve_data",
    f"{_DCP}.DefaultSavePlanner: lookup_object transform_object",
)
def _a_save_is_planned(device: str) -> None:
    import torch.distributed.checkpoint as dcp
    from torch.distributed.checkpoint.planner import WriteItem

    planner = dcp.DefaultSavePlanner()
    planner.set_up_planner({"model": {"weight": put([1, 2], device)}, "step": 3}, is_coordinator=True)
    expect(list(planner.state_dict) == ["model.weight", "step"], "the planner flattens the state")
    local = planner.create_local_plan()
    weight, step = local.items
    expect([weight.index.fqn, step.index.fqn] == ["model.weight", "step"], "the plan has an item for each value")
    rebuilt = WriteItem(weight.index, weight.type, tensor_data=weight.tensor_data)
    expect(rebuilt == weight, "items for one tensor are equal")
    expect([rebuilt.tensor_storage_size(), step.tensor_storage_size()] == [8, None], "only a tensor has a size")
    plans, metadata = planner.create_global_plan([dcp.SavePlan([rebuilt, step], planner_data=local.planner_data)])
    expect(metadata.state_dict_metadata["model.weight"].size == (2,), "the metadata describes the plan's tensor")
    expect(planner.finish_plan(plans[0]).items == plans[0].items, "the final plan is the coordinator's")
    expect(values_of(planner.lookup_object(weight.index)) == [1, 2], "it finds an item's value")
    expect(torch.load(io.BytesIO(planner.transform_object(step, 7).getvalue())) == 7, "it serializes an object")
    expect(values_of(planner.resolve_data(weight)) == [1, 2], "it gives the data to write")


@scenario(
    f"{_DCP}.StorageWriter",
    f"{_DCP}.StorageWriter: validate_checkpoint_id reset storage_meta set_up_storage_writer prepare_local_plan",
    f"{_DCP}.StorageWriter: prepare_global_plan write_data finish",
)
def _a_writer_is_driven_step_by_step(device: str) -> None:
    import torch.distributed.checkpoint as dcp

    planner = dcp.DefaultSavePlanner()
    planner.set_up_planner({"weight": put([1, 2], device), "step": 3}, is_coordinator=True)
    with tempfile.TemporaryDirectory() as folder:
        writer, target = dcp.FileSystemWriter(folder, per_thread_copy_ahead=0), Path(folder, "new")
        expect(writer.validate_checkpoint_id(folder) and not writer.validate_checkpoint_id("no://x"), "it takes paths")
        writer.reset(target)
        expect(writer.storage_meta().checkpoint_id == target, "the writer moves to the new folder")
        writer.set_up_storage_writer(True)
        plan = writer.prepare_local_plan(planner.create_local_plan())
        expect(target.is_dir(), "the writer makes its folder")
        plans, metadata = planner.create_global_plan([plan])
        first, second = writer.prepare_global_plan(plans * 2)
        expect(first.storage_data != second.storage_data, "each rank gets files of its own")
        results = writer.write_data(planner.finish_plan(first), planner).wait()
        written = sum(file.stat().st_size for file in target.iterdir())
        expect(len(results) == 2 and sum(one.size_in_bytes for one in results) == written, "it reports what it wrote")
        writer.finish(metadata, [results])
        expect(_saved_in(str(target)) == {"weight": [1, 2], "step": 3}, "the checkpoint holds the values")


@scenario(
    f"{_DCP}: LoadPlanner DefaultLoadPlanner LoadPlan ReadItem",
    f"{_DCP}.LoadPlanner: set_up_planner create_local_plan create_global_plan finish_plan load_bytes",
    f"{_DCP}.LoadPlanner: resolve_tensor commit_tensor",
    f"{_DCP}.DefaultLoadPlanner: lookup_tensor transform_tensor",
)
def _a_load_is_planned(device: str) -> None:
    import torch.distributed.checkpoint as dcp

    with tempfile.TemporaryDirectory() as folder:
        metadata = dcp.save({"weight": torch.ones(3), "step": 3}, storage_writer=_plain_writer(folder))
    state, planner = {"weight": put([1, 2, 3], device), "step": 0}, dcp.DefaultLoadPlanner()
    planner.set_up_planner(state, metadata, True)
    expect(planner.metadata is metadata, "the planner keeps the metadata")
    weight, step = planner.create_local_plan().items
    expect(weight.lengths == (3,) and step.dest_index.fqn == "step", "the plan has an item for each value")
    tail = dcp.ReadItem(weight.type, weight.dest_index, (1,), weight.storage_index, (1,), (2,))
    plans = planner.create_global_plan([dcp.LoadPlan([tail, step])])
    expect([plan.items for plan in plans] == [[tail, step]], "each rank keeps its items")
    expect(planner.finish_plan(plans[0]).items == [tail, step], "the final plan is the coordinator's")
    expect(values_of(planner.lookup_tensor(weight.dest_index)) == [1, 2, 3], "it finds an item's tensor")
    expect(values_of(planner.transform_tensor(tail, state["weight"])) == [2, 3], "it narrows to the item's part")
    target = planner.resolve_tensor(tail)
    target.copy_(torch.tensor([8.0, 9.0]))
    planner.commit_tensor(tail, target)
    expect(values_of(state["weight"]) == [1, 8, 9], "what is read into the resolved tensor reaches the state")
    torch.save(7, serialized := io.BytesIO())
    planner.load_bytes(step, io.BytesIO(serialized.getvalue()))
    expect(state["step"] == 7, "an object is put into the state")


@scenario(
    f"{_DCP}.StorageReader",
    f"{_DCP}.StorageReader: validate_checkpoint_id reset read_metadata set_up_storage_reader prepare_local_plan",
    f"{_DCP}.StorageReader: prepare_global_plan read_data",
)
def _a_reader_is_driven_step_by_step(device: str) -> None:
    import torch.distributed.checkpoint as dcp

    state, planner = {"weight": put([0, 0], device)}, dcp.DefaultLoadPlanner()
    with tempfile.TemporaryDirectory() as folder:
        dcp.save({"weight": torch.tensor([1.0, 2.0])}, storage_writer=_plain_writer(folder))
        reader = dcp.FileSystemReader(f"{folder}/elsewhere")
        expect(reader.validate_checkpoint_id(folder) and not reader.validate_checkpoint_id("no://x"), "it takes paths")
        reader.reset(folder)
        expect(reader.checkpoint_id == Path(folder), "the reader moves to the new folder")
        metadata = reader.read_metadata()
        expect(metadata.state_dict_metadata["weight"].size == (2,), "the metadata describes the tensor")
        reader.set_up_storage_reader(metadata, True)
        expect(reader.storage_data == metadata.storage_data, "the reader learns where each value is")
        planner.set_up_planner(state, metadata, True)
        plan = planner.create_local_plan()
        expect(reader.prepare_local_plan(plan).items == plan.items, "the rank keeps its items")
        expect([one.items for one in reader.prepare_global_plan([plan])] == [plan.items], "each rank keeps its items")
        reader.read_data(plan, planner).wait()
        expect(values_of(state["weight"]) == [1, 2], "the values reach the device")
