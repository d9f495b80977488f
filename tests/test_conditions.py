"""A condition means the same to the probe, to a trace, and in each form in which it is written."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from matrix.model import conditions as kinds
from matrix.model.cells import Cell, Depth, Limit, Status, Tried
from matrix.model.claims import ClaimedLimit
from matrix.model.conditions import Argument, Broadcast, IndexDtype, Layout, NotFinite, Range, Rank, from_compact
from matrix.model.operands import WAYS_OF_INDEXING
from matrix.published.sentences import read_line
from matrix.wording.claims import claimed_limit_sentence
from probes.cases.arguments import REQUIRED, Arguments, python_signatures
from probes.cases.case import Draw, Tensor, call, exactly
from probes.cases.operands import CaseOperands

ARGUMENTS = [Argument("dim", value) for value in ("", "None", "-1")] + [Argument("side", '"left"')]
UNCONDITIONAL = [
    *(kind(bound) for kind in (Rank, Range, kinds.Size) for bound in (1, 2, 8)),
    *(kinds.ZeroDim(), kinds.Empty(), kinds.Unaligned(), Layout(), kinds.Out(), kinds.Unexplained(), kinds.Backward()),
    *(Broadcast(), Broadcast("0d"), NotFinite("NaN"), NotFinite("Inf"), IndexDtype("int32"), IndexDtype("bool")),
    *(kinds.Length(bound, name, axis) for bound in (1, 8) for name, axis in (("self", "-1"), ("other", "0"))),
    *(kinds.ShapeForm("other", form) for form in ("[]", "[*,1]")),
    *(Layout("channels_last"), kinds.BroadcastCount(1), kinds.HeldDtype("int32"), kinds.Cast("fp64")),
    *map(kinds.Indexing, WAYS_OF_INDEXING),
    *ARGUMENTS,
]
EVERY = [replace(condition, when=when) for condition in UNCONDITIONAL for when in (None, *ARGUMENTS)]


def test_every_kind_is_among_those_tested():
    assert {condition.kind for condition in EVERY} == set(kinds.LimitKind)


def test_the_compact_form_and_the_stored_fields_read_back():
    assert [from_compact(condition.compact) for condition in EVERY] == EVERY
    assert [Limit.of(condition, Status.LIMITED).condition for condition in EVERY] == EVERY


@pytest.mark.parametrize("language", ["zh", "en"])
@pytest.mark.parametrize("dtypes", [(), ("fp16", "int8")])
def test_the_sentence_reads_back(language, dtypes):
    for condition in EVERY:
        claimed = replace(ClaimedLimit.of(condition, Status.WRONG), dtypes=dtypes)
        assert [clause.limit for clause in read_line(claimed_limit_sentence(claimed, language)).clauses] == [claimed]


@st.composite
def operand(draw, dtypes):
    shape = draw(st.lists(st.sampled_from([0, 1, 1, 2, 3, 2051]), max_size=3).filter(lambda s: s.count(2051) < 2))
    made = Draw(draw(st.sampled_from(dtypes)), 0)(*shape, low=-1, high=draw(st.sampled_from([1, 9])))
    values = np.array(made.values)
    if made.dtype == "fp32" and values.size:
        values.flat[-1] = draw(st.sampled_from([0.5, 0.5, np.nan, np.inf]))
    if len(shape) == 3 and draw(st.booleans()):
        return Tensor(values[..., None], made.dtype, layout="channels_last")
    return Tensor(values, made.dtype, layout=draw(st.sampled_from(["", "transposed", "strided"] if shape else [""])))


options = st.fixed_dictionaries(
    {}, optional={"dim": st.sampled_from([None, -1, 0]), "side": st.sampled_from(["left", "right"])}
)
cases = st.builds(
    lambda first, second, named: call(first, second, **named),
    *(operand(["fp32"]), operand(["fp32", "int32", "bool"]), options),
)


@given(cases)
def test_the_probe_and_a_trace_agree_on_what_is_beyond_each_condition(case):
    from probes.torch.checking.operands import TorchOperands
    from probes.torch.side import TorchSide
    from probes.torch.signatures import signatures

    placed = case.map(TorchSide("cpu").place)
    traced = TorchOperands("torch.add", placed.args, placed.kwargs)
    probed = CaseOperands(case, Arguments(signatures("torch.add")), "fp32")
    assert [one for one in EVERY if one.is_beyond(traced)] == [one for one in EVERY if one.is_beyond(probed)]


@given(cases, st.sampled_from(EVERY))
def test_a_call_beyond_a_condition_is_beyond_each_one_that_covers_it(case, narrower):
    operands = CaseOperands(case, Arguments([]), "fp32")
    wider = [condition for condition in EVERY if condition.covers(narrower)]
    assert narrower in wider
    assert not narrower.is_beyond(operands) or all(condition.is_beyond(operands) for condition in wider)


@pytest.mark.parametrize(
    ("shapes", "expected"),
    [
        ([(2, 3), (2, 3)], []),
        ([(2, 3), (3, 4)], []),
        ([(2, 3), ()], [Broadcast()]),
        ([(2, 3), (3,)], [Broadcast(), Broadcast("0d")]),
        ([(2, 1), (1, 3)], [Broadcast(), Broadcast("0d")]),
    ],
)
def test_only_shapes_that_broadcast_count_as_a_broadcast(shapes, expected):
    operands = CaseOperands(call(*(Draw("fp32", 0)(*shape) for shape in shapes)), Arguments([]), "fp32")
    assert [one for one in (Broadcast(), Broadcast("0d")) if one.is_beyond(operands)] == expected


def test_an_index_is_told_from_data_of_the_same_dtype_by_its_name():
    case = call(exactly([1, 2], "int64"), exactly([5000], "int64"))
    operands = CaseOperands(case, Arguments([{"self": None, "index": None}]), "int64")
    assert (IndexDtype("int64").is_beyond(operands), Range(100).is_beyond(operands)) == (True, False)


def test_a_keyword_never_hides_an_operand_that_is_given_by_position():
    def meshgrid(*tensors, indexing=None):
        pass

    first = Draw("fp32", 0)(3)
    assert Arguments(python_signatures(meshgrid)).by_name(call(first)) == {"args[0]": first}
    overloads = Arguments([{"repeats": REQUIRED}, {"self": REQUIRED, "repeats": REQUIRED}])
    assert overloads.by_name(call(first, repeats=2)) == {"self": first, "repeats": 2}


def test_a_cell_clears_only_what_a_passing_case_was_beyond():
    cell = Cell(Status.SUPPORTED, Depth.FULL, largest=2, tried=Tried(2, 8, (Layout(), Broadcast("0d"), ARGUMENTS[0])))
    cleared = [condition.compact for condition in EVERY if cell.clears(condition)]
    assert cleared == [
        *("rank<=1", "abs<=1", "abs<=2", "numel<=1"),
        *("contiguous", "no-broadcast", "no-broadcast-except-0d", "dim=None"),
    ]
