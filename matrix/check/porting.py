"""Findings on calls that belong to one kind of device: CUDA's, torch_npu's, and other packages' operators."""

from matrix.check.against import Against
from matrix.check.findings import Outcome, Severity
from matrix.model.calls import Call
from matrix.tables.table import Fact
from matrix.wording.catalogue import say


def porting_advice(call: Call, against: Against, language: str) -> Outcome:
    """Say what a call that names CUDA must become."""
    if call.api.partition(".")[0] != against.framework:
        return Outcome(Severity.PORTING, say(language, "check.cuda_package"))
    if ".cuda" not in call.api and not call.api.endswith("is_cuda"):
        return Outcome(Severity.PORTING, say(language, "check.cuda_argument"))
    renamed = call.api.replace("cuda", "npu").replace("CUDAGraph", "NPUGraph")
    if lacks(renamed, against):
        return Outcome(Severity.PORTING, say(language, "check.cuda_only", name=renamed), source=Fact.PREDICTED)
    return Outcome(Severity.PORTING, say(language, "check.cuda_name", name=renamed))


def about_custom_operator(call: Call, said: list[Outcome], language: str) -> Outcome:
    """Return the one finding on a custom operator that nothing else has found fault with."""
    is_vendors = call.api.startswith(("torch_npu.", "torch.ops.npu."))
    key = "check.vendor_operator" if is_vendors else "check.custom_operator"
    lead = say(language, f"{key}.emulated" if call.emulated else key)
    chain = "; ".join(filter(None, (one.chain for one in said)))
    source = next((one.source for one in said), Fact.PREDICTED if call.emulated else "")
    return Outcome(Severity.CUSTOM, " ".join([lead, *(f"{one.reason}." for one in said)]), chain, source)


def lacks(api: str, against: Against) -> bool:
    """Say whether the name is known to be missing from `torch_npu` or `torch.npu`."""
    for module in ("torch_npu.npu", "torch_npu", "torch.npu"):
        if api.startswith(f"{module}."):
            names = against.names_in(module.replace("torch_npu.npu", "torch.npu"))
            name = api.removeprefix(f"{module}.").partition(".")[0]
            return names is not None and name not in names and not name.startswith("_")
    return False
