"""Real models under `check --emulate`, and the things that they do which small scripts do not."""

import json
import re
import subprocess
import sys

import pytest

from tests.commands import ROOT, matrix
from tests.test_check_answers import brief, findings, written
from tests.test_emulator import emulator  # noqa: F401

pytestmark = pytest.mark.usefixtures("emulator")

FAMILIES = ROOT / "tests/models/families.py"
AS_MODELS_DO = """
    import weakref, torch
    from torch.nn import functional as F
    from torch.utils.checkpoint import checkpoint

    def gradient(run):
        torch.manual_seed(0)
        layer = torch.nn.TransformerEncoderLayer(16, 2, 16, dropout=0.3, batch_first=True).cuda()
        x, calls = torch.randn(2, 4, 16).cuda().requires_grad_(), []
        layer.register_forward_pre_hook(lambda *_: calls.append(1))
        run(layer, x)[..., 0].sum().backward()
        return x.grad.tolist(), len(calls)

    plain, _ = gradient(lambda layer, x: layer(x))
    for reentrant in (True, False):
        assert gradient(lambda layer, x: checkpoint(layer, x, use_reentrant=reentrant)) == (plain, 2)

    x, huber = torch.ones(2, device="cuda", requires_grad=True), torch.nn.HuberLoss()
    loss = checkpoint(huber, x, x * 2, use_reentrant=True)  # fallback torch.nn.functional.huber_loss fp32
    loss.backward()  # fallback torch.nn.functional.huber_loss fp32

    assert torch.randn(64, device="cuda", generator=torch.Generator("cuda")).std() > 0.5

    query = torch.ones(1, 1, 4, 16, device="cuda", requires_grad=True) * 2
    loss, held = F.scaled_dot_product_attention(query, query, query).sum(), weakref.ref(query)
    del query
    loss.backward(retain_graph=True), loss.backward()
    assert held() is None, "a loss that is kept holds its activations"

    window = torch.hann_window(8, device="cuda")  # blocker torch.hann_window fp32
    assert window.tolist() == torch.hann_window(8).tolist()
    narrow = window.to(torch.float8_e4m3fn)  # blocker torch.Tensor.to float8_e4m3fn
    narrow.clone(), window.bfloat16(), window.long().to(torch.bfloat16)
    assert narrow.float()[4] == 1  # blocker torch.Tensor.float float8_e4m3fn
    open("finished", "w").close()
"""


def test_checkpoints_generators_and_refused_calls_keep_their_values(tmp_path):
    expected = written(tmp_path, AS_MODELS_DO)
    rows = findings(tmp_path, "model.py", "--emulate=A2")
    assert brief(rows) == expected
    assert (tmp_path / "finished").exists()
    assert {row["kernel"] for row in rows if "float8" in row["dtype"]} == {"aten::copy_ → aclnnInplaceCopy"}


@pytest.mark.slow
def test_the_newest_chip_casts_to_fp8(tmp_path):
    written(tmp_path, "import torch\ntorch.ones(4).cuda().to(torch.float8_e4m3fn).float()")
    assert "Nothing found" in matrix("check", "model.py", "--emulate=950", cwd=tmp_path).stdout


def printed(output):
    return {one.pop("family"): one for one in map(json.loads, re.findall(r'(?m)^\{"family".*', output))}


@pytest.fixture(scope="module")
def on_the_cpu():
    for library in ("transformers", "diffusers"):
        pytest.importorskip(library)
    return printed(subprocess.run([sys.executable, FAMILIES, "cpu"], capture_output=True, text=True, check=True).stdout)


@pytest.mark.whole
@pytest.mark.parametrize(("chip", "status"), [("A2", 0), ("A3", 0), ("950", 1)])
def test_eight_families_are_judged_and_give_the_cpus_results(on_the_cpu, tmp_path, chip, status):
    done = matrix("check", FAMILIES, f"--emulate={chip}", "--", "cuda", cwd=tmp_path, status=status)
    emulated = printed(done.stderr)
    assert len(emulated) == len(on_the_cpu) == 8
    for family, expected in on_the_cpu.items():
        found = emulated[family]
        assert found["exact"] == pytest.approx(expected["exact"], rel=0.01), family
        assert found.get("greedy") == expected.get("greedy"), family
        assert found.get("image", []) == pytest.approx(expected.get("image", []), abs=0.02)
        # Dropout draws other masks on the device, so training only has to help about as much.
        gain = expected["exact"][0] - expected["trained"]
        assert found["exact"][0] - found["trained"] == pytest.approx(gain, rel=0.15), family
    assert "gave zeros" not in done.stdout
    judged, calls = map(int, re.search(r"(\d+) of (\d+) distinct calls", done.stdout).groups())
    by_table = int(match[1]) if (match := re.search(r"A table decided (\d+)", done.stdout)) else 0
    assert judged - by_table >= 0.98 * calls
    # The facts about attention are older than A3 and 950. The vendor's table has it on the first, and not the second.
    found_in = set(re.findall(r"(?m)^  (torch\S+)", done.stdout))
    assert found_in == (set() if chip == "A2" else {"torch.nn.functional.scaled_dot_product_attention"})
    assert bool(by_table) == (chip != "A2")
