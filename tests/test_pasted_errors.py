"""`show` on errors as people paste them, on one product, and with the evidence that ships."""

import pytest
from msgspec.structs import replace

from matrix.storage.evidence import SHIPPED
from matrix.storage.notes import read_notes
from matrix.storage.runs import open_run
from tests.commands import matrix
from tests.records import cell, row, store, write_notes
from tests.vendor_site import predict

TRACEBACK = """Traceback (most recent call last):
  File "/env/torch/autograd/graph.py", line 9, in _engine_run_backward
    return Variable._execution_engine.run_backward(loss)
"""
ASYNCHRONOUS = "The stacktrace may be inaccurate, so set ASCEND_LAUNCH_BLOCKING=1."
FALLBACK = "CAUTION: The operator 'aten::_linalg_det.result' is not supported and will fall back to run on the CPU."
PREDICTION = "--run=data/predictions/Ascend910B3.json"


def chained(chain, backward="", **evidence):
    return cell("supported", chain=chain, backward=cell("supported", chain=backward) if backward else None, **evidence)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("errors")
    refused = cell("unsupported", message="aclnnGelu refuses `self` in fp64")
    gelu = chained("aten::gelu → aclnnGelu", "aten::gelu_backward → aclnnGeluBackward")
    rows = {
        "torch.nn.functional.gelu": row(fp32=gelu, fp64=refused, fp16="fallback"),
        "torch.add": row(fp32=chained("aten::add.Tensor → aclnnAdd")),
        "torch.Tensor.add_": row(fp32=chained("aten::add_.Tensor → aclnnInplaceAdd")),
        "torch.linalg.det": row(fp32=cell("fallback", host_operators=("aten::_linalg_det.result",))),
        "torch.masked_select": row(),
        "torch.sum": row(fp32=chained("aten::sum → aclnnReduceSum; aten::fill_.Scalar → aclnnInplaceFillScalar")),
        **{f"torch.a{n:02}": row(fp32=chained("aten::add.Scalar → aclnnAdds", "aclnnReduceSum")) for n in range(40)},
    }
    predict(folder, rows)
    write_notes(folder, "- {api: torch.nn.functional.gelu, en: Cast to fp32 first}")
    return folder


@pytest.mark.parametrize(
    ("text", "title", "first"),
    [
        (f"{FALLBACK}\n{TRACEBACK}call aclnnGelu failed", "APIs that reach aclnnGelu:", "nn.functional.gelu"),
        ("\x1b[31m找不到aclnnInplaceAddGetWorkspaceSize函数", "APIs that reach aclnnInplaceAdd:", "Tensor.add_"),
        ("aclnnAdd ran. The current working operator name\nis aclnnReduceSum.", "reach aclnnReduceSum:", "sum"),
        (FALLBACK, "APIs that reach aten::_linalg_det.result:", "linalg.det"),
        ("y = torch.ops.aten.gelu.default(x)", "APIs that reach aten.gelu.default:", "nn.functional.gelu"),
        ("aten::sum.IntList_out", "No stored cell reached aten::sum.IntList_out", "sum"),
        ("aclnnAdds", "named after aclnnAdds or reach it", "add"),
        ("aclnnGeluBackwardV2", "No stored cell names aclnnGeluBackwardV2", "nn.functional.gelu"),
        (f"{TRACEBACK}Function 'GeluBackward0' returned nan", "names GeluBackward0", "nn.functional.gelu"),
        (f"{TRACEBACK}error in gelu_backward", "names gelu_backward", "nn.functional.gelu"),
        ("MaskedSelect", "related to it by name", "masked_select"),
        ("no engine for [MaskedSelect7], optype [MaskedSelectV3]", "names MaskedSelectV3", "masked_select"),
        ("\"GeluKernelImpl\" not implemented for 'Half'", "names GeluKernelImpl", "nn.functional.gelu"),
    ],
    ids=lambda value: value[-20:],
)
def test_each_form_leads_to_its_api_and_says_how(folder, text, title, first):
    lines = matrix("show", text, PREDICTION, cwd=folder).stdout.splitlines()
    assert title in lines[0]
    assert lines[1].split(",")[0] == f"  torch.{first}"


def test_arguments_and_standard_input_give_one_short_answer(folder):
    text = f"{TRACEBACK}call aclnnReduceSum failed\n{ASYNCHRONOUS}"
    shown = matrix("show", "-", PREDICTION, cwd=folder, stdin=text).stdout
    assert shown == matrix("show", *text.split(), PREDICTION, cwd=folder).stdout
    assert "torch.a10, and 29 more" in shown
    assert "may point at a later call" in shown
    assert len(shown.splitlines()) < 15


@pytest.mark.parametrize(
    ("said", "outcome"),
    [
        ("takes [DT_FLOAT, DT_INT8,DT_BOOL] and not DT_DOUBLE", "fp64: Not supported (aclnnGelu refuses `self`"),
        ("not implemented for 'Half'", "fp16: May fall back"),
        ("not implemented for 'ComplexFloat'", "complex64: Supported"),
        ("not implemented for DT_UINT16", "uint16: Unverified"),
    ],
)
def test_the_errors_dtype_is_answered_with_the_note(folder, said, outcome):
    shown = matrix("show", f"call aclnnGelu failed: {said}", PREDICTION, cwd=folder).stdout
    assert f"predicted, not measured]\n    {outcome}" in shown
    assert "Fallback: fp16 | Unsupported: fp64\n  Note: Cast to fp32 first" in shown


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        ([f"{TRACEBACK}{ASYNCHRONOUS}"], "names no operator, such as aclnnTopk or aten::topk. The traceback may"),
        ([f"{FALLBACK} call aclnnNovel failed"], "no API is known to reach aclnnNovel"),
        ([" "], "the text is empty"),
        (["torch.add", "--product=Z80"], "nothing is known about torch.add on 'Z80'. Choose from"),
        (["aclnnAdd", "--product=Z80"], "nothing is known about torch.add on 'Z80'"),
        (["torch.add", "--data=dta"], "there is no folder dta"),
    ],
)
def test_what_cannot_be_answered_is_an_error(folder, arguments, told):
    assert told in matrix("show", *arguments, cwd=folder, status=2).stderr


def test_a_kernel_that_no_api_reaches_is_answered_from_canns_sources(tmp_path):
    shown = matrix("show", "aclnnAddRmsNorm", "--dtype=fp64", "--product=910B", cwd=tmp_path).stdout
    assert "No API is known to reach aclnnAddRmsNorm" in shown
    assert "not measured)\n  [Atlas A2 训练系列产品/Atlas A2 推理系列产品]\n    fp64: refused for `x1`" in shown
    assert "A3" not in shown


def titles(shown):
    return [line for line in shown.splitlines() if "[torch 2." in line]


@pytest.mark.parametrize("text", ["torch.expm1", "aclnnExpm1"])
def test_a_product_has_its_measured_then_predicted_then_published_tables(tmp_path, text):
    store(tmp_path, {"torch.expm1": row()})
    measured, predicted, published, *_ = found = titles(matrix("show", text, "--product=A2", cwd=tmp_path).stdout)
    assert ("Ascend910B4" in measured, "predicted" in predicted, "published" in published) == (True, True, True)
    assert not [title for title in found if "A3" in title or "950" in title or "H100" in title]
    assert "Ascend910B4" not in matrix("show", text, "--product=A3", cwd=tmp_path).stdout


def test_the_users_run_comes_first_and_the_shipped_tables_are_brief(tmp_path):
    assert "chain: aten::expm1" in matrix("show", "expm1", cwd=tmp_path).stdout
    store(tmp_path, {"torch.expm1": row()})
    own, shipped = matrix("show", "expm1", cwd=tmp_path).stdout.split("Shipped with the tool")
    assert ["Ascend910B4" in title for title in titles(own)] == [True]
    assert "predicted, not measured" in shipped
    assert "chain" not in shipped


def test_a_shipped_retraction_leaves_the_users_own_measurement_alone(tmp_path):
    note = read_notes(SHIPPED / "notes").retractions[0]
    theirs = open_run(next(SHIPPED.glob("runs/*H100*.json"))).run([]).environment
    store(tmp_path, {note.api: row("unsupported")}, replace(theirs, settings={}))
    assert "retracted" not in matrix("show", note.api, cwd=tmp_path).stdout
    (tmp_path / "model.py").write_text(f"import torch\n{note.api}(x)\n")
    matrix("check", "model.py", f"--product={theirs.product}", cwd=tmp_path, status=1)


def test_an_error_that_names_no_operator_is_found_among_the_stored_ones(tmp_path):
    refused = cell("unsupported", message="RuntimeError: Only one layout is taken here. ERR01007")
    store(tmp_path, {"torch.clone": row(fp16=refused), "torch.sin": row()})
    said = matrix("show", "--run=data/runs/run.json", "Error: Only one layout is taken here.", cwd=tmp_path).stdout
    assert said.startswith("APIs that have given this error:\n  torch.clone\n")
