"""Faults that show only in the calls that models make, or on one operand, come back as exact limits."""

import pytest

from tests.commands import assert_repro_tells_them_apart, fault, probe

ATTENTION = "torch.nn.functional.scaled_dot_product_attention"


def refusing(kernel, when, bound=None):
    return fault(kernel, "unsupported", when=when, bound=bound)


def on_attention(when, bound, kind="unsupported"):
    return fault("scaled_dot_product_attention", kind, when=when, bound=bound)


def limits(folder, planted, dtype):
    """Probe each API with its own fault, and return the limits that it shows."""
    faults = [one | {"api": api} for api, one in planted.items()]
    run = probe(folder, planted, [dtype], "--depth=full", npu={"faults": faults})
    return {api: [limit.condition.compact for limit in row[dtype].limits] for api, row in run.results.items()}


EXPECTED = {
    ATTENTION: (on_attention("mask_form", [0, 1, 1, 0]), "attn_mask.shape!=[*,1,1,*]"),
    "torch.nn.Conv2d": (refusing("convolution", "channels_last"), "no-layout-channels_last"),
    "torch.nn.Conv1d": (refusing("convolution", "argument", ["groups", 4]), "groups!=4"),
    "torch.nn.functional.conv2d": (refusing("convolution", "nan"), "value!=NaN"),
    "torch.nn.Conv3d": (refusing("convolution", "abs_above", 500), "abs<=500"),
    "torch.nn.Embedding": (refusing("embedding", "nan"), "value!=NaN"),
    "torch.nn.MaxPool2d": (refusing("max_pool2d_with_indices", "argument", ["ceil_mode", True]), "ceil_mode!=True"),
    "torch.nn.SiLU": (refusing("silu", "size_above", 5_000_000), "numel<=5000000"),
    "torch.scatter": (refusing("scatter", "abs_above", 500), "abs<=500"),
    "torch.Tensor.__getitem__": (refusing("index", "index_mask"), "no-indexing-by-mask"),
    "torch.Tensor.__setitem__": (refusing("index_put_", "index_mask"), "no-indexing-by-mask"),
    "torch.Tensor.__pow__": (refusing("pow", "second_zero_dim"), "other.shape!=[]"),
    "torch.addcmul": (refusing("addcmul", "several_broadcast"), "broadcast<=1"),
    "torch.index_select": (refusing("index_select", "int32_index"), "index!=int32"),
    "torch.softmax": (refusing("_softmax", "length_above", 1000), "self.shape[-1]<=1000"),
    "torch.sin": (refusing("sin", "rank_above", 8), "rank<=8"),
}


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    return limits(tmp_path_factory.mktemp("models"), {api: one for api, (one, _) in EXPECTED.items()}, "fp32")


@pytest.mark.parametrize("api", EXPECTED)
def test_the_limit_is_exact(found, api):
    assert found[api] == [EXPECTED[api][1]]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("planted", "limit"),
    [
        (on_attention("masked_keys_above", 512, "wrong"), "key.shape[-2]<=512 if attn_mask"),
        (on_attention("argument", ["enable_gqa", True]), "enable_gqa!=True"),
        (on_attention("head_size", 80), "unexplained"),
    ],
)
def test_attention(tmp_path, planted, limit):
    assert limits(tmp_path, {ATTENTION: planted}, "bf16") == {ATTENTION: [limit]}
    assert_repro_tells_them_apart(tmp_path, ATTENTION, [planted])


@pytest.mark.slow
def test_indexing_by_a_tensor_is_told_from_slicing(tmp_path):
    planted = {"torch.Tensor.__getitem__": refusing("index", "index_tensor")}
    assert limits(tmp_path, planted, "complex64")["torch.Tensor.__getitem__"][0] == "no-indexing-by-tensor"


@pytest.mark.slow
def test_a_recurrent_layer_is_given_a_batch(tmp_path):
    planted = refusing("tanh", "batch_above", 1)
    cell = probe(tmp_path, ["torch.nn.RNN"], ["fp32"], npu={"faults": [planted]}).results["torch.nn.RNN"]["fp32"]
    assert cell.status == "limited"
