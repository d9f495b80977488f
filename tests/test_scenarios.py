"""Scenarios give a verdict only to the APIs that they used, and blame only the one that failed."""

import random
from abc import ABC

import pytest

from probes.calls.scenarios import Scenario
from probes.calls.steps import Unavailable, Unprepared
from probes.cases.recipe import expect
from tests.commands import probe


class Gadget:
    def __init__(self, device):
        self.device, self.count = device, 0

    def add(self):
        if self.device == "refusing":
            raise RuntimeError("not here")
        if self.device == "aborting":
            raise BaseException("not an Exception")
        self.count += 2 if self.device == "miscounting" else 1

    def reset(self):
        self.count = 0

    def unused(self):
        pass


def use_a_gadget(device):
    if device == "unprepared":
        int("a helper fails")
    gadget = Gadget(device)
    expect(gadget.count == 0, "it starts empty")
    assert gadget.unused
    gadget.add()
    expect(vars(gadget)["count"] == 1, "it counts")
    gadget.reset()
    expect(gadget.count == 0, "it starts again")


MEMBERS = ("", ".count", ".add", ".reset", ".unused")


def outcome(scenario, api, device):
    try:
        scenario.check_for(api).function(device)
    except Unavailable:
        return "unavailable"
    except Unprepared:
        return "untested"
    except Exception as error:
        return type(error).__name__
    return "works"


@pytest.mark.parametrize(
    ("device", "expected"),
    [
        ("sound", ["works", "works", "works", "works", "untested"]),
        ("refusing", ["works", "works", "RuntimeError", "untested", "untested"]),
        ("aborting", ["works", "works", "RuntimeError", "untested", "untested"]),
        ("miscounting", ["works", "works", "Misbehaved", "untested", "untested"]),
        ("unprepared", ["untested"] * 5),
    ],
)
def test_only_the_call_that_failed_is_blamed(device, expected):
    scenario = Scenario(use_a_gadget, tuple(f"{__name__}.Gadget{member}" for member in MEMBERS))
    assert [outcome(scenario, api, device) for api in scenario.apis] == expected


class Gizmo(Gadget):
    def __init__(self, device):
        super().__init__(device)
        self.count = int(device == "miscounting")


def make_a_gizmo(device):
    expect(Gizmo(device).count == 0, "it starts empty")


@pytest.mark.parametrize(
    ("device", "expected"), [("sound", ["works"] * 3), ("miscounting", ["untested", "untested", "Misbehaved"])]
)
def test_making_an_object_uses_its_bases_and_initializer_and_blames_its_class(device, expected):
    scenario = Scenario(make_a_gizmo, tuple(f"{__name__}.{name}" for name in ("Gadget", "Gizmo.__init__", "Gizmo")))
    assert [outcome(scenario, api, device) for api in scenario.apis] == expected


def test_a_missing_name_or_package_is_no_verdict():
    api = f"{__name__}.Gadget"
    assert outcome(Scenario(use_a_gadget, (f"{api}2",)), f"{api}2", "sound") == "unavailable"
    assert outcome(Scenario(use_a_gadget, (api,), needs=("no_such_package",)), api, "sound") == "unavailable"


class Countable(ABC):  # noqa: B024
    pass


Countable.register(Gadget)


def derive_from_a_gadget(device):
    class Derived(Gadget):
        pass

    gadget = Derived(device)
    gadget.add()
    expect(gadget.count == 1, "it counts")


def test_a_base_class_and_an_abstract_class_are_used_through_their_subclasses():
    scenario = Scenario(derive_from_a_gadget, (f"{__name__}.Gadget", f"{__name__}.Countable.add"))
    assert [outcome(scenario, api, "sound") for api in scenario.apis] == ["works", "works"]


def test_a_profiler_is_not_started_inside_the_one_that_traces_fallbacks(tmp_path):
    api = "torch.autograd.profiler.emit_itt"
    cell = probe(tmp_path, [api], npu={"noisy": True}).results[api][""]
    assert {cell.status, cell.reason} & {"supported", "unavailable"}, cell.message


@pytest.mark.parametrize("count", [3, pytest.param(None, marks=pytest.mark.slow)])
@pytest.mark.parametrize("npu", [None, {"noisy": True}])
def test_every_scenario_uses_its_apis_and_raises_no_false_alarm(tmp_path, npu, count):
    from probes.torch.scenarios import SCENARIOS

    scenarios = list(dict.fromkeys(SCENARIOS.values()))
    drawn = random.Random(0).sample(scenarios, min(count or len(scenarios), len(scenarios)))
    run = probe(tmp_path, [api for scenario in drawn for api in scenario.apis], npu=npu)
    cells = {api: row[""] for api, row in run.results.items()}
    # The simulated device lacks much of what a real one has, so it may refuse a call or leave it untested.
    allowed = ("supported", "unavailable", *(("unsupported", "input_failed") if npu else ()))
    assert {api: cell.message for api, cell in cells.items() if not {cell.status, cell.reason} & {*allowed}} == {}


def test_a_cuda_name_speaks_for_the_devices_own_module(tmp_path):
    apis = ["torch.cuda.device_count", "torch.cuda.memory_usage"]
    (tmp_path / "cpu").mkdir()
    on_cpu, on_npu = probe(tmp_path / "cpu", apis).results, probe(tmp_path, apis, npu={"noisy": True}).results
    assert [on_cpu[api][""].reason for api in apis] == ["unavailable"] * 2
    assert [on_npu[api][""].status for api in apis] == ["supported", "unsupported"]
    assert "there is no torch.npu.memory_usage" in on_npu[apis[1]][""].message
