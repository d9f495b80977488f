"""`check --save` on a laptop, and `probe --calls` on a device."""

import json
import subprocess
import sys
import textwrap

import pytest

from matrix.model.errors import UserError
from matrix.storage.saved_calls import read_calls
from tests.calls_campaign import Campaign, Score, rows_in
from tests.commands import environment, fault, matrix, walk_through
from tests.test_emulator import emulator  # noqa: F401

HEADER = '{"format":"calls","format_version":1}\n'
AWKWARD = """
    import numpy as np, torch
    from torch.nn import functional as F
    torch.manual_seed(0)
    x, ids = torch.randn(6, 40, requires_grad=True), torch.tensor([[31337, 7, 7], [2, 40503, 9]])
    table = torch.full((50000, 2), 1.0) * torch.tensor([0.7310586, 0.2689414])
    F.embedding(ids, table), table[[27183, 14142]], table[np.array([16180, 3])]
    x.t()[3:, ::2].exp().sum().backward()
    x[:, :1].expand(6, 40).sin(), x[None, ..., 1:3].cos()
    F.cross_entropy(x, torch.tensor([1, 39, -100, 4, 4, 0])).backward()
    F.binary_cross_entropy(x.sigmoid(), torch.rand(6, 40)), x.abs().log(), x.tanh().acos()
    F.batch_norm(x, torch.zeros(40), torch.ones(40), torch.randn(40).requires_grad_(), None, True).sum().backward()
    F.embedding_bag(torch.tensor([1, 2, 4, 5, 4]), x, torch.tensor([0, 2, 3]))
    torch.searchsorted(torch.linspace(-1, 1, 9), x), F.one_hot(torch.tensor([0, 2]), 3), ids // ids, ids % 3
    y = x.detach().clone()
    y[y > 0] = torch.ones(int((y > 0).sum()))
    y[torch.tensor([0, 0, 1]), torch.tensor([1, 2, 1])] = torch.randn(3)
    y.scatter_(1, y.argsort()[:, :5], x.detach()).index_add_(0, torch.tensor([1, 1]), y[:2].clone()).unsqueeze_(0)
    torch.cat([x, x[:2]]).topk(3).values.sum().backward(), torch.einsum("ab,cb->ac", x, x), torch.argmax(input=x)
    F.relu(x * 2, inplace=True).sum().backward(), x.to(torch.float16), x.type_as(ids), 2 - x, x * 1j
    q = torch.randn(2, 2, 8, 16, requires_grad=True)
    F.scaled_dot_product_attention(q, q, q, torch.ones(8, 8).tril().bool(), dropout_p=0.1).sum().backward()
    F.dropout(q, 0.5), torch.randint(100, (500,)), torch.empty(3, 4), q.to(memory_format=torch.channels_last)
    F.max_pool2d(q, 2).sum().backward(), torch.nn.RNN(40, 4)(x)
    with torch.autocast("cuda", torch.bfloat16):
        F.linear(F.linear(x, x), x.t()) + x
    torch.optim.SGD([x], momentum=0.9).step()
"""


def saved(folder, source, *options, status=0):
    (folder / "model.py").write_text(textwrap.dedent(source).lstrip())
    done = matrix("check", "model.py", "--save=model.calls", *(options or ["--trace"]), cwd=folder, status=status)
    return list(read_calls(folder / "model.calls").values()), done.stderr


def measured(folder, *faults, status=0, options=(), **plan):
    arguments = ["probe", "--device=npu", "--calls=model.calls", "--out=out", *options]
    done = matrix(*arguments, cwd=folder, npu={"faults": faults, **plan}, status=status)
    return rows_in(folder / "out"), done.stdout


def listed(rows):
    return {(row["api"], row["direction"], row["status"]) for row in rows if row["status"] != "supported"}


def assert_tells_them_apart(script, faults):
    for plan, passes in (({"noisy": True}, True), ({"faults": faults}, False)):
        done = subprocess.run([sys.executable, script], env=environment(plan), capture_output=True, text=True)
        assert (done.returncode == 0) == passes, done.stderr


def write(folder, *calls):
    (folder / "model.calls").write_text(HEADER + "".join(json.dumps({"dtype": "fp32"} | one) + "\n" for one in calls))


def tensor(*shape, **more):
    return {"is": "tensor", "dtype": "fp32", "shape": shape, **more}


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    folder = tmp_path_factory.mktemp("awkward")
    calls, said = saved(folder, AWKWARD)
    assert "warning" not in said
    return folder, calls


def test_the_file_holds_forms_and_no_data_or_folder(awkward):
    folder, calls = awkward
    text = (folder / "model.calls").read_text()
    for secret in ("31337", "40503", "27183", "14142", "16180", "7310", "2689", str(folder.parent), '"/'):
        assert secret not in text
    by_api = {call.api: call for call in calls}
    exp = by_api["torch.Tensor.exp"]
    assert (exp.args[0].shape, exp.args[0].strides, exp.args[0].offset) == ((37, 3), (1, 80), 3)
    assert (exp.backward, exp.at) == (True, ("model.py:7",))
    assert (by_api["torch.Tensor.sin"].args[0].strides, by_api["torch.Tensor.sin"].backward) == ((40, 0), False)
    linear = [call for call in calls if call.api.endswith(".linear")]
    assert {one.dtype for call in linear for one in (call, *call.operands)} == {"bf16"}
    assert ["bf16", "fp32"] in [[one.dtype for one in call.operands] for call in calls if call.api.endswith(".add")]
    assert by_api["torch.optim.SGD"].kwargs["foreach"] is True


def test_saving_again_gives_the_same_bytes(awkward, tmp_path):
    saved(tmp_path, AWKWARD)
    assert (tmp_path / "model.calls").read_bytes() == (awkward[0] / "model.calls").read_bytes()


def test_generated_inputs_are_valid_and_a_sound_device_raises_no_alarm(awkward):
    folder, _ = awkward
    matrix("probe", "--calls=model.calls", cwd=folder)
    (on_cpu,) = (folder / "data/calls").iterdir()
    assert [path.name for path in (folder / "data").iterdir()] == ["calls"]
    for rows in (rows_in(on_cpu), measured(folder, noisy=True)[0]):
        unjudged = {
            (row["api"], row["message"])
            for row in rows
            if row["status"] != "supported" and "too few random" not in row["message"]
        }
        assert unjudged == set()


@pytest.mark.slow
def test_faults_are_listed_with_the_users_line_and_a_repro_that_tells(awkward):
    folder, _ = awkward
    faults = [
        fault("sin", "wrong", when="strided"),
        fault("exp", "wrong", when="rank_above", bound=2),  # The model does not hit this one.
        fault("nll_loss_backward", "wrong"),
        fault("embedding", "unsupported"),
        fault("acos", "segfault"),
        fault("native_batch_norm_backward", "late_error"),
        fault("searchsorted", "fallback"),
        fault("topk", "wrong"),
    ]
    rows, report = measured(folder, *faults, status=1)
    failing = [row for row in rows if row["status"] not in ("supported", "untested")]
    assert {(row["api"].rpartition(".")[2], row["direction"], row["status"], row["at"]) for row in failing} == {
        ("sin", "forward", "wrong", "model.py:8"),
        ("cross_entropy", "backward", "wrong", "model.py:9"),
        ("embedding", "forward", "unsupported", "model.py:6"),
        ("acos", "forward", "crash", "model.py:10"),
        ("batch_norm", "backward", "crash", "model.py:11"),
        ("searchsorted", "forward", "fallback", "model.py:13"),
        ("topk", "forward", "wrong", "model.py:18"),
    }
    assert "tensor[6, 40] strides [40, 0]" in report
    assert "model.py:8" in report
    for row in (row for row in failing if row["status"] in ("wrong", "unsupported")):
        script = folder / "out" / row["repro"]
        assert script.stat().st_size < 20_000
        assert_tells_them_apart(script, faults)


def test_what_cannot_be_judged_says_why(tmp_path):
    write(
        tmp_path,
        {"api": "torch.mm", "args": [tensor(2, 3), tensor(2, 3)]},
        {"api": "torch.of_a_later_version"},
        {"api": "torch.abs", "args": [tensor(1 << 40)]},
        {"api": "torch.abs", "args": [tensor(2, strides=[1 << 40])]},
    )
    rows, report = measured(tmp_path, status=2)
    assert {row["status"] for row in rows} == {"untested"}
    assert "the CPU refuses" in report
    assert "--max-elements" in report


def test_a_masks_extreme_values_hide_no_error_beside_them(tmp_path):
    write(tmp_path, {"api": "torch.minimum", "args": [tensor(8, 8, low=-1, marker="lowest"), tensor(8, 8)]})
    assert listed(measured(tmp_path, noisy=True)[0]) == set()
    faults = [fault("minimum", "wrong", size=-0.01)]
    (row,) = measured(tmp_path, *faults, status=1)[0]
    assert (row["status"], float(row["max_abs_diff"]) < 1) == ("wrong", True)
    assert_tells_them_apart(tmp_path / "out" / row["repro"], faults)


def test_a_dtype_that_only_the_device_takes_is_compared_in_a_wider_one(tmp_path):
    write(tmp_path, {"api": "torch.special.bessel_j0", "dtype": "fp16", "args": [tensor(30, dtype="fp16")]})
    takes = {"extra_dtypes": {"special_bessel_j0": ["float16"]}}
    assert measured(tmp_path, **takes)[0][0]["status"] == "supported"
    assert measured(tmp_path, status=1)[0][0]["status"] == "unsupported"


@pytest.mark.slow
def test_a_hang_costs_one_call_and_its_script_goes_once_it_is_mended(tmp_path):
    write(tmp_path, *({"api": "torch.cos", "args": [shape], "at": ["=a\x1b[2J"]} for shape in (tensor(3), tensor(9))))
    rows, report = measured(
        tmp_path, fault("cos", "hang", when="size_above", bound=5), status=1, options=["--timeout=2"]
    )
    assert [(row["status"], row["at"][:2]) for row in rows] == [("supported", "'="), ("timeout", "'=")]
    assert "\x1b" not in report
    assert len(list((tmp_path / "out").glob("repro-*.py"))) == 1
    (tmp_path / "out/repro-mine.py").touch()
    measured(tmp_path)
    assert [path.name for path in (tmp_path / "out").glob("*.py")] == ["repro-mine.py"]


def test_a_loop_whose_shapes_grow_gives_a_bounded_file_with_the_large_shapes(tmp_path):
    source = """
        import torch
        cache = torch.ones(1, 4)
        for step in range(2000):
            cache = torch.cat([cache, cache[-1:] * (1 / (step + 3.7))])
        torch.ops.aten.tan(cache)
    """
    calls, said = saved(tmp_path, source)
    lengths = [call.operands[0].shape[0] for call in calls if call.api == "torch.cat"]
    assert len(calls) < 200
    assert max(lengths) > 1500
    assert "so many forms" in said
    assert "will not measure them: torch.ops.aten.tan" in said


def test_saving_replaces_only_calls_and_keeps_what_a_failed_script_did(tmp_path):
    calls, _ = saved(tmp_path, "import torch; torch.ones(3).tan(); exit(3)", status=2)
    assert [call.api for call in calls] == ["torch.Tensor.tan", "torch.ones"]
    assert (
        "would be replaced" in matrix("check", "model.py", "--trace", "--save=model.py", cwd=tmp_path, status=2).stderr
    )
    assert "--save needs" in matrix("check", "model.py", "--save=x", cwd=tmp_path, status=2).stderr
    assert "--api" in matrix("probe", "--calls=model.calls", "--api=torch.tan", cwd=tmp_path, status=2).stderr
    assert saved(tmp_path, "import torch", status=2)[0] == calls


def test_on_the_emulated_device_only_its_own_calls_are_saved(emulator, tmp_path):  # noqa: F811
    source = """
        import torch, torch_npu
        x = torch.randn(4, 8).tan().npu().requires_grad_()
        with torch.autocast("npu", torch.bfloat16):
            y = torch.nn.functional.linear(x, x)
        (y.float()[torch.tensor([0, 2])].sum()).backward()
        torch.zeros(3, device="npu")
    """
    calls = {call.api.rpartition(".")[2]: call for call in saved(tmp_path, source, "--emulate=A2")[0]}
    assert calls.keys() == {"linear", "float", "__getitem__", "sum", "zeros"}
    assert (calls["linear"].dtype, calls["linear"].operands[0].dtype, calls["linear"].backward) == (
        "bf16",
        "bf16",
        True,
    )
    assert [one.on_host for one in calls["__getitem__"].operands] == [False, True]
    assert listed(measured(tmp_path)[0]) == set()


@pytest.mark.parametrize(
    "call",
    [
        {"api": "os.getcwd"},
        {"api": "torch.hub.list"},
        {"api": "torch.abs()"},
        {"api": "torch.abs", "dtype": "fp31"},
        {"api": "torch.abs", "kwargs": {"a=1, b": 1}},
        {"api": "torch.abs", "args": ["a/path"]},
        {"api": "torch.abs", "args": [{"is": "constant", "name": "torch.load"}]},
        {"api": "torch.abs", "args": [tensor(-1)]},
        {"api": "torch.abs", "args": [tensor(2, 2, strides=[1])]},
        {"api": "torch.abs", "args": [[[[1]]]]},
    ],
)
def test_the_reader_refuses_a_line_that_is_no_plain_call(tmp_path, call):
    write(tmp_path, {"api": "torch.abs"}, call)
    with pytest.raises(UserError, match=r"model\.calls:3: not a valid call"):
        read_calls(tmp_path / "model.calls")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [("", ":1: not a file of calls"), (HEADER.replace("1", "2"), "is newer"), (HEADER + '{"api', ":2: not a valid")],
)
def test_the_reader_refuses_another_kind_of_file(tmp_path, text, complaint):
    (tmp_path / "model.calls").write_text(text)
    with pytest.raises(UserError, match=complaint):
        read_calls(tmp_path / "model.calls")


def test_only_operators_may_be_named(tmp_path):
    from probes.torch.saved.allowed import is_allowed

    others = "save load from_file compile manual_seed set_default_dtype Tensor.apply_ Tensor.__class__ Tensor.type"
    others += " Tensor.register_hook nn.functional.torch nn.functional.handle_torch_function _unsafe_index Tensor"
    assert [name for name in others.split() if is_allowed(f"torch.{name}")] == []
    write(tmp_path, {"api": "torch.abs", "args": [tensor(2)]}, {"api": "torch.save", "args": [tensor(2), "saved"]})
    assert "model.calls:3: torch.save is not" in matrix("probe", "--calls=model.calls", cwd=tmp_path, status=2).stderr


@pytest.mark.slow
def test_the_manuals_example(tmp_path):
    assert "0 fail" in walk_through("calls.md", tmp_path, environment())


@pytest.mark.slow
def test_seeded_faults_slice(tmp_path):
    score = Campaign(tmp_path, ["small"]).play(1, 10, Score())
    assert (score.missed, score.others) == ([], [])
    assert score.named


@pytest.mark.whole
def test_seeded_faults_on_real_models(tmp_path, capsys):
    campaign, score = Campaign(tmp_path, ["qwen", "moe", "bert", "vit", "resnet", "whisper", "t5", "flux"]), Score()
    for seed in range(11, 16):
        campaign.play(seed, 12, score)
    with capsys.disabled():
        print(f"\n{score}")
    assert (score.missed, score.others) == ([], [])
