"""What `probe` does to an existing file, and with bad input."""

import pytest
from msgspec.structs import replace

from matrix.model.cells import Depth
from matrix.storage.runs import read_run, write_run
from tests.commands import fault, matrix, probe, snapshot, statuses
from tests.records import cell


@pytest.mark.parametrize(
    ("options", "told"),
    [
        (["--device=npu"], "torch_npu is not installed"),
        (["--device=mps:1"], "mps"),
        (["--device=cuda:99"], "cuda"),
        (["--device=xpu:99"], "xpu"),
        (["--device=gpu"], "unknown device 'gpu'"),
        (["--dtype=fp17"], "unknown dtype 'fp17'"),
        (["--api=torch.masked_selct"], "Did you mean torch.masked_select"),
        (["--framework=jax"], "unknown framework"),
        (["--jobs=0"], "--jobs"),
        (["--out=corrupt.json"], "corrupt.json:2: not valid JSON"),
    ],
)
def test_bad_input_changes_nothing(tmp_path, options, told):
    (tmp_path / "corrupt.json").write_text('{\n"format_version":')
    before = snapshot(tmp_path)
    assert told in matrix("probe", *options, cwd=tmp_path, status=2).stderr
    assert snapshot(tmp_path) == before


@pytest.mark.slow
def test_a_partial_probe_updates_its_cells_and_keeps_the_rest(tmp_path):
    run = probe(tmp_path, ["sin", "cos"], ["half", "DT_FLOAT", "torch.float64"], npu={})
    run.results["torch.sin"]["fp64"] = cell("limited", Depth.FULL)
    write_run(tmp_path / "run.json", run)
    run = probe(tmp_path, ["sin"], ["FLOAT32", "double"], npu={"faults": [fault("sin", "unsupported", "float32")]})
    assert statuses(run) == {
        **{("torch.cos", dtype): "supported" for dtype in ("fp16", "fp32", "fp64")},
        ("torch.sin", "fp16"): "supported",
        ("torch.sin", "fp32"): "unsupported",
        ("torch.sin", "fp64"): "limited",  # a smoke pass never replaces a full-depth finding
    }


@pytest.mark.slow
def test_cells_of_another_chip_or_version_are_never_mixed_in(tmp_path):
    run = probe(tmp_path, ["sin", "cos"], ["fp32"], npu={})
    before = snapshot(tmp_path)
    partial = ["probe", "--device=npu", "--api=torch.sin", "--dtype=fp32", "--out=run.json"]
    assert "Ascend910B1" in matrix(*partial, cwd=tmp_path, npu={"soc": "Ascend910B1"}, status=2).stderr
    assert "CANN 8.5.0, not 9.0.0" in matrix(*partial, cwd=tmp_path, npu={"cann": "9.0.0"}, status=2).stderr
    assert snapshot(tmp_path) == before
    upgraded = probe(tmp_path, ["sin", "cos"], ["fp32"], npu={"cann": "9.0.0"})
    assert upgraded.environment == replace(run.environment, versions=run.environment.versions | {"CANN": "9.0.0"})


def test_a_torch_whose_version_has_no_suffix_is_probed(tmp_path):
    """conda-forge builds torch that way."""
    (tmp_path / "sitecustomize.py").write_text("import torch\ntorch.__version__ = type(torch.__version__)('2.13.0')\n")
    matrix("probe", "--api=torch.abs", "--dtype=fp32", "--depth=smoke", cwd=tmp_path, PYTHONPATH=str(tmp_path))
    assert read_run(tmp_path / "data/runs/torch-2.13.0-cpu.json").environment.versions == {"torch": "2.13.0"}
    assert (tmp_path / "data/inventory/torch-2.13.0.json").exists()


def test_an_api_is_selected_by_any_of_its_spellings(tmp_path):
    run = probe(tmp_path, ["torch.distributions.normal.Normal.cdf", "torch.nn.modules.activation.ReLU"], ["fp32"])
    assert list(run.results) == ["torch.distributions.Normal.cdf", "torch.nn.ReLU"]
