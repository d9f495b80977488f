"""A torch plugin that the product has never heard of, installed as pip would install it."""

import json
import os
import subprocess
import sys

import pytest

from matrix.storage.runs import read_run
from tests.commands import SIMULATED, environment, fault, matrix, selecting, statuses

AUTOLOAD = "[torch.backends]\nacme = acme_backend:autoload\n"
QUIRKS = "[matrix.torch_devices]\nacme = acme_quirks:amend\n"
FAULTS = [fault("sin", "wrong"), fault("cos", "unsupported", text="ACME-7"), fault("uniform_", "wrong")]


def install(folder, entry_points=AUTOLOAD, plan=None, **modules):
    """Return the variables with which the plugin is installed."""
    info = folder / "site/acme_backend-1.2.dist-info"
    info.mkdir(parents=True, exist_ok=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: acme-backend\nVersion: 1.2\n")
    (info / "entry_points.txt").write_text(entry_points)
    for name, source in modules.items():
        (info.parent / f"{name}.py").write_text(source)
    path = os.pathsep.join(map(str, (info.parent, SIMULATED / "plugin")))
    return {"PYTHONPATH": path, "SIMULATED_NPU": json.dumps(plan or {})}


def probe_with(variables, folder, apis, device="acme", status=0):
    options = [f"--device={device}", "--depth=smoke", "--jobs=1", "--out=run.json", *selecting(apis, ["fp32"])]
    return matrix("probe", *options, cwd=folder, status=status, **variables)


def run_repro(variables, folder, api):
    script = matrix("show", api, "--run=run.json", "--repro", cwd=folder).stdout
    command = [sys.executable, "-c", script]
    return subprocess.run(command, cwd=folder, env=environment(**variables), capture_output=True, text=True)


@pytest.fixture(scope="module")
def probed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("acme")
    apis = ["torch.ad[dj][eo]*", "torch.special.erf", "torch.Tensor.uniform_", "torch.Tensor.item"]
    probe_with(
        install(folder, plan={"faults": FAULTS}), folder, [*apis, "add", "sin", "cos", "lgamma", "digamma", "erf"]
    )
    return folder, read_run(folder / "run.json")


def test_a_plugin_is_found_through_autoload(probed):
    _, run = probed
    measured = run.environment
    assert (measured.device, measured.chip, measured.versions["acme_backend"]) == ("acme", "Acme 1", "1.2")
    found = [statuses(run)[f"torch.{api}", "fp32"] for api in ("add", "sin", "cos", "Tensor.item")]
    assert found == ["supported", "wrong", "unsupported", "supported"]


def test_the_apis_are_listed_before_the_plugin_loads(probed):
    assert "torch.added_by_acme" not in probed[1].results


@pytest.mark.parametrize("api", ["torch.erf", "torch.special.erf"])
def test_a_fallback_with_no_warning_is_seen_in_the_trace(probed, api):
    cell = probed[1].results[api]["fp32"]
    assert (cell.status, cell.host_operators) == ("fallback", ("aten::erf",))


@pytest.mark.parametrize("api", ["torch.lgamma", "torch.digamma"])
def test_a_lazy_devices_refusal_is_no_crash(probed, api):
    """The device fails for as long as the result lives, whether a traceback or a cycle holds it."""
    cell = probed[1].results[api]["fp32"]
    assert (cell.status, cell.message) == ("unsupported", "RuntimeError: the graph cannot be compiled")
    assert cell.failed == cell.cases > 1


@pytest.mark.slow
@pytest.mark.parametrize("api", ["torch.sin", "torch.Tensor.uniform_"])
def test_a_repro_runs_as_printed(probed, api):
    folder, _ = probed
    assert "AssertionError" in run_repro(install(folder, plan={"faults": FAULTS}), folder, api).stderr
    assert "agrees" in run_repro(install(folder), folder, api).stdout


@pytest.mark.slow
def test_a_plugin_without_autoload_is_imported_by_its_customary_name(tmp_path):
    package = "import acme_backend\nacme_backend.autoload()\n__version__ = '0.9'\n"
    variables = install(tmp_path, "", torch_acme=package)
    probe_with(variables, tmp_path, ["lgamma"])
    assert read_run(tmp_path / "run.json").environment.versions["torch_acme"] == "0.9"
    assert "the graph cannot be compiled" in run_repro(variables, tmp_path, "torch.lgamma").stderr


@pytest.mark.slow
def test_a_vendor_supplies_its_quirks(tmp_path):
    quirks = """
from dataclasses import replace

def amend(device):
    def open_card(index):
        import acme_setup
        return replace(device.open(index), settings={"import": "acme_setup"})

    return replace(device, open=open_card, broken_install="ACME-7")
"""
    setup = "import acme_backend\nacme_backend.autoload()\n"
    variables = install(tmp_path, QUIRKS, {"faults": FAULTS}, acme_quirks=quirks, acme_setup=setup)
    probe_with(variables, tmp_path, ["cos", "sin"])
    assert read_run(tmp_path / "run.json").results["torch.cos"]["fp32"].reason == "broken_install"
    assert "AssertionError" in run_repro(variables, tmp_path, "torch.sin").stderr


@pytest.mark.parametrize(
    ("device", "told"),
    [
        ("mlu", "unknown device 'mlu': no installed torch plugin provides it"),
        ("cdua", "Did you mean cuda?"),
        pytest.param("xla", "torch_xla is not installed", marks=pytest.mark.slow),
    ],
)
def test_a_device_with_no_plugin(tmp_path, device, told):
    assert told in probe_with({}, tmp_path, ["add"], device, status=2).stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("device", "installed", "told"),
    [
        ("acne", {}, "Did you mean acme?"),
        ("nn", {}, "unknown device 'nn'"),
        ("acme:1", {}, "there is no acme:1"),
        ("acme", {"plan": {"cards": 0}}, "no acme device is available"),
        ("acme", {"acme_backend": "raise ImportError('libacme.so')"}, "cannot be loaded: ImportError: libacme.so"),
        ("acme", {"entry_points": QUIRKS}, "No module named 'acme_quirks'"),
        ("acme", {"entry_points": QUIRKS, "acme_quirks": "amend = print"}, "must return the device"),
        ("acme", {"entry_points": QUIRKS, "acme_quirks": "import torch\namend = print"}, "import torch as they load"),
    ],
)
def test_a_plugin_that_cannot_serve(tmp_path, device, installed, told):
    assert told in probe_with(install(tmp_path, **installed), tmp_path, ["add"], device, status=2).stderr
    assert not (tmp_path / "run.json").exists()
