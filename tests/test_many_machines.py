"""Many cards, shards and Ray write the bytes that one worker does."""

import contextlib
import importlib.util
import json
import subprocess
import sys

import pytest

from matrix.storage.runs import read_run
from tests.commands import command_line, environment, eventually, fault, matrix, probe, selecting, statuses

APIS = ["abs", "cos", "erf", "exp", "log_", "logsumexp", "manual_seed", "sin", "tan", "topk"]
FAULTS = [
    fault("cos", "segfault", "float32"),
    fault("erf", "unsupported"),
    fault("log_", "fallback"),
    fault("sin", "wrong"),
]
PROBE = ["probe", "--max-elements=5000", *selecting(APIS, ["fp32", "int32"])]
PLAN = {"faults": FAULTS, "cards": 3}


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("alone")
    matrix(*PROBE, "--device=npu", "--jobs=1", "--out=run.json", cwd=folder, npu=PLAN)
    return folder / "run.json"


@pytest.mark.slow
def test_a_card_that_dies_hands_its_work_to_the_others(alone, tmp_path):
    (tmp_path / "down0").touch()
    dying = fault("exp", "device_down", once=str(tmp_path / "once"))
    plan = PLAN | {"faults": [*FAULTS, dying], "down_marker": str(tmp_path / "down{card}")}
    said = matrix(*PROBE, "--device=npu:all", "--jobs=3", "--out=run.json", cwd=tmp_path, npu=plan).stderr
    assert said.count("takes over its work") == len(list(tmp_path.glob("down*"))) == 2
    assert (tmp_path / "run.json").read_bytes() == alone.read_bytes()
    assert "there is no npu:7" in matrix(*PROBE, "--device=npu:1,7", cwd=tmp_path, npu=PLAN, status=2).stderr


@pytest.mark.slow
def test_one_worker_moves_on_to_whichever_cards_are_left(tmp_path):
    for card in range(4):
        (tmp_path / f"down{card}").touch()
    dying = fault("exp", "device_down", once=str(tmp_path / "once"))
    plan = {"cards": 6, "faults": [dying], "down_marker": str(tmp_path / "down{card}")}
    assert statuses(probe(tmp_path, ["exp"], ["fp32"], "--device=npu:all", npu=plan)) == {
        ("torch.exp", "fp32"): "supported"
    }
    assert (tmp_path / "down4").exists()
    (tmp_path / "down5").touch()
    assert "507015" in matrix("probe", "--device=npu:all", cwd=tmp_path, npu=plan, status=2).stderr


@pytest.mark.slow
def test_a_cell_that_kills_two_cards_is_not_given_a_third(tmp_path):
    plan = {"cards": 3, "faults": [fault("exp", "device_down")], "down_marker": str(tmp_path / "down{card}")}
    run = probe(tmp_path, ["exp", "sin"], ["fp32"], "--device=npu:0,1,2", "--jobs=3", "--api=torch.tan", npu=plan)
    assert statuses(run) == {
        ("torch.exp", "fp32"): "untested",
        **{(f"torch.{a}", "fp32"): "supported" for a in ("sin", "tan")},
    }


@pytest.mark.slow
def test_shards(alone, tmp_path):
    for index in (1, 2):
        matrix(*PROBE, "--device=npu", f"--shard={index}/2", f"--out={index}.json", cwd=tmp_path, npu=PLAN)
    probe(tmp_path, ["abs"], ["fp32"], "--shard=2/2", npu=PLAN, out="foreign.json")
    for files, complaint in (("1", "2/2 is missing"), ("1 1 2", "twice"), ("1 foreign", "another selection")):
        refused = matrix("merge", *(f"{name}.json" for name in files.split()), "--out=all.json", cwd=tmp_path, status=2)
        assert complaint in refused.stderr
    matrix("merge", "2.json", "1.json", "--out=all.json", cwd=tmp_path)
    assert (tmp_path / "all.json").read_bytes() == alone.read_bytes()


# Their results, or those of inputs derived for them, hold whatever the memory did.
LEFTOVERS = {"torch": ["*empty*"], "paddle": ["*empty*", "*.solve", "*.resize_", "*.gammaincc_"]}


@pytest.mark.slow
@pytest.mark.parametrize("framework", LEFTOVERS)
@pytest.mark.parametrize("everything", [False, pytest.param(True, marks=pytest.mark.whole)])
def test_neither_leftover_memory_nor_sharding_shows_in_a_run(tmp_path, framework, everything):
    apis = [] if everything else [f"--api={pattern}" for pattern in LEFTOVERS[framework]]
    command = ["probe", f"--framework={framework}", *apis]
    matrix(*command, "--out=whole.json", cwd=tmp_path)
    for index, byte in ((1, "128"), (2, "195")):  # glibc fills new memory with its complement
        matrix(*command, f"--shard={index}/2", f"--out={index}.json", cwd=tmp_path, MALLOC_PERTURB_=byte)
    matrix("merge", "1.json", "2.json", "--out=merged.json", cwd=tmp_path)
    assert (tmp_path / "merged.json").read_text().splitlines() == (tmp_path / "whole.json").read_text().splitlines()


@pytest.mark.slow
def test_probing_again_only_what_matters(alone, tmp_path):
    again = probe(tmp_path, [], [], "--failed", "--from", alone, npu={})
    assert {api for api, _ in statuses(again)} == {f"torch.{api}" for api in ("cos", "erf", "log_", "logsumexp", "sin")}
    assert statuses(again)["torch.cos", "fp32"] == "supported"
    reaching = probe(tmp_path, [], ["fp32"], "--operator=log_", "--from", alone, npu={}, out="reaching.json")
    assert list(reaching.results) == ["torch.log_", "torch.logsumexp"]


def test_refusals_cost_no_restart(tmp_path):
    refused = [fault(api, "unsupported") for api in ("abs", "cos", "erf", "exp")]
    refused.append(fault("sin", "no_binary_for_dtype"))
    run = probe(tmp_path, APIS, [], "--jobs=1", npu={"faults": refused, "starts": str(tmp_path / "starts")})
    assert list(statuses(run).values()).count("unsupported") > 50
    assert len((tmp_path / "starts").read_text().split()) == 1


@pytest.mark.slow
def test_the_default_number_of_workers_leaves_memory_for_cann_s_compiler(tmp_path):
    with_5_gib = (
        "import psutil, sys, types; psutil.virtual_memory = lambda: types.SimpleNamespace(available=5 << 30); "
        "from matrix.cli import main; sys.exit(main())"
    )
    arguments = ["probe", "--depth=smoke", "--device=npu:all", *selecting(["abs", "cos", "exp", "sin"], ["fp32"])]
    plan = {"cards": 4, "starts": str(tmp_path / "starts"), "faults": [fault("abs", "slow", size=1)]}
    subprocess.run([sys.executable, "-c", with_5_gib, *arguments], cwd=tmp_path, env=environment(plan), check=True)
    assert len((tmp_path / "starts").read_text().split()) == 2


def hanging_beside_slow_cells(folder):
    """Return the options and the plan of a probe in which one kernel blocks its card while another is at work."""
    options = ["--depth=smoke", "--jobs=2", "--timeout=5", *selecting(["cos", "sin"], ["fp32", "fp64"])]
    faults = [fault("sin", "hold_card", "float64", size=8), fault("cos", "slow", size=0.4)]
    plan = {"faults": [*faults, fault("sin", "slow", size=0.15)], "held_marker": str(folder / "held{card}")}
    return ["probe", "--device=npu", "--out=run.json", *options], plan


def failed_cells(folder):
    return {key: status for key, status in statuses(read_run(folder / "run.json")).items() if status != "supported"}


@pytest.mark.slow
def test_a_hung_kernel_is_not_blamed_on_its_neighbours(tmp_path):
    arguments, plan = hanging_beside_slow_cells(tmp_path)
    matrix(*arguments, cwd=tmp_path, npu=plan)
    assert failed_cells(tmp_path) == {("torch.sin", "fp64"): "timeout"}


@pytest.mark.whole
def test_a_card_that_is_held_for_long_is_waited_for(tmp_path):
    holding = fault("sin", "hold_card", size=80, once=str(tmp_path / "once"))  # longer than two ordinary canaries
    plan = {"faults": [holding], "held_marker": str(tmp_path / "held")}
    assert statuses(probe(tmp_path, ["sin"], ["fp32"], "--timeout=4", npu=plan)) == {("torch.sin", "fp32"): "supported"}


def test_a_ray_that_cannot_assign_npus_is_refused(tmp_path):
    (tmp_path / "ray.py").write_text("__version__ = '2.9.3'")
    said = matrix("probe", "--device=npu", "--executor=ray", cwd=tmp_path, status=2, PYTHONPATH=str(tmp_path)).stderr
    assert "Ray 2.10 or newer" in said


@contextlib.contextmanager
def ray_cluster(folder, monkeypatch, plan):
    """Yield a cluster on this machine, and a function that adds a node with simulated NPUs."""
    if not importlib.util.find_spec("ray"):
        pytest.skip("ray is not installed")
    # Without this file in the home folder, Ray's head asks the clouds' metadata services where it runs.
    (folder / "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
    local = {"HOME": str(folder), "RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    for name, value in environment(plan, **local).items():
        monkeypatch.setenv(name, value)
    from ray.cluster_utils import Cluster

    small = {"object_store_memory": 100 << 20, "node_ip_address": "127.0.0.1"}
    cluster = Cluster(initialize_head=True, head_node_args={"num_cpus": 0, "include_dashboard": False, **small})
    monkeypatch.setenv("RAY_ADDRESS", cluster.address)
    try:
        yield cluster, lambda cores, cards: cluster.add_node(num_cpus=cores, resources={"NPU": cards}, **small)
    finally:
        cluster.shutdown()


@pytest.mark.whole
def test_ray_with_a_node_killed_in_mid_run(alone, tmp_path, monkeypatch):
    hanging = tmp_path / "hanging"
    plan = PLAN | {"faults": [*FAULTS, fault("tan", "hang", once=str(hanging))]}
    with ray_cluster(tmp_path, monkeypatch, plan) as (cluster, add_node):
        nodes = {}
        for name in "ab":
            monkeypatch.setenv("SIMULATED_NODE", name)
            nodes[name] = add_node(cores=1, cards=1)
        command = command_line(*PROBE, "--device=npu", "--executor=ray", "--out=run.json")
        with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE) as parent:
            eventually(lambda: parent.poll() is not None or (hanging.exists() and hanging.read_text()))
            assert parent.poll() is None, parent.stderr.read().decode()
            cluster.remove_node(nodes[hanging.read_text()], allow_graceful=False)
            said = parent.communicate(timeout=240)[1].decode()
    assert parent.returncode == 0, said
    assert "its machine was lost" in said
    assert read_run(tmp_path / "run.json").results["torch.tan"]["fp32"].listed
    assert (tmp_path / "run.json").read_bytes() == alone.read_bytes()


@pytest.mark.whole
def test_ray_confirms_a_timeout_alone_on_the_card_that_it_assigned(tmp_path, monkeypatch):
    arguments, plan = hanging_beside_slow_cells(tmp_path)
    plan["variables"] = str(tmp_path / "variables.json")
    monkeypatch.setenv("ASCEND_RT_VISIBLE_DEVICES", "4,5")
    monkeypatch.setenv("RAY_EXPERIMENTAL_NOSET_ASCEND_RT_VISIBLE_DEVICES", "1")
    with ray_cluster(tmp_path, monkeypatch, plan) as (_, add_node):
        add_node(cores=2, cards=1)
        matrix(*arguments, "--executor=ray", cwd=tmp_path)
    assert failed_cells(tmp_path) == {("torch.sin", "fp64"): "timeout"}
    assert json.loads((tmp_path / "variables.json").read_text())[1]["ASCEND_RT_VISIBLE_DEVICES"] == "4"
