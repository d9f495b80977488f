"""Holds one kernel call against the facts about that kernel."""

from collections.abc import Mapping
from typing import NamedTuple

from matrix.model.kernels import HIGH_RANK, Allowed, Answer, Call, Kind, Parameter
from probes.cases.numerics import is_inexact
from probes.emulator.handles import Operand
from probes.emulator.ledger import LEDGER
from probes.limits.bounds import USUAL_MAX_RANK

CAST = "aclnnCast"
CONVERTING = (CAST, "aclnnInplaceCopy")


class Argument(NamedTuple):
    parameter: Parameter
    handle: int
    operands: tuple[Operand, ...]


def arguments_of(call: Call, words: list[int], handles: Mapping[int, tuple[Operand, ...]]) -> list[Argument]:
    in_words = (parameter for parameter in call.parameters if parameter.kind not in (Kind.FLOAT, Kind.DOUBLE))
    pairs = zip(in_words, words, strict=False)
    return [Argument(parameter, word, handles.get(word, ())) for parameter, word in pairs if parameter.kind.has_dtype]


def refusal(kernel: str, call: Call, family: str, arguments: list[Argument]) -> str:
    """Return why CANN would refuse the call, or an empty string. What the facts leave open goes into the ledger."""
    if family in call.rejected:
        return f"{kernel} refuses every call on this chip, by its C++"
    call = call.given(family, {one.parameter.name: one.operands[0].dtype for one in arguments if one.operands})
    parameters = {parameter.name: parameter for parameter in call.parameters}
    arguments = [one._replace(parameter=parameters[one.parameter.name]) for one in arguments]
    is_unlisted = family not in call.supported and not any(one.parameter.on(family).dtypes.in_code for one in arguments)
    for parameter, _, operands in arguments:
        facts = parameter.on(family)
        for operand in operands:
            # torch_npu passes an empty tensor for an index that is left out. The facts are about those with elements.
            if parameter.kind is Kind.TENSOR_LIST and len(operands) > 1 and 0 in (operand.shape or ()):
                continue
            answer = call.answer(family, parameter, operand.dtype)
            # An output's dtype follows from the inputs', and torch passes every number in its widest type. Pages are
            # often too narrow about both, so there only the C++ counts.
            is_data = operand.shape is not None and (not parameter.output or parameter is call.parameters[0])
            if answer is Answer.REFUSED_BY_CODE or (answer.refused and is_data):
                return _refused(kernel, parameter, f"in {operand.dtype}", answer, facts.dtypes)
            if operand.shape is None:
                continue
            is_placeholder = 0 in operand.shape and parameter.name.endswith("Optional")
            is_settled = is_placeholder or (facts.dtypes.cast and _is_widened(operand, family, arguments))
            if answer is Answer.UNKNOWN and (is_data or is_unlisted) and not is_settled:
                LEDGER.cannot_judge(kernel, _unknown(kernel, call, family, parameter, operand.dtype))
            # A page's ranks often describe only the usual case, so only the C++ can refuse one.
            if facts.ranks.answer(str(min(len(operand.shape), HIGH_RANK))) is Answer.REFUSED_BY_CODE:
                given = f"with {len(operand.shape)} dimensions"
                return _refused(kernel, parameter, given, Answer.REFUSED_BY_CODE, facts.ranks)
            LEDGER.record.bounds_rank |= facts.ranks.answer(str(USUAL_MAX_RANK)) is Answer.REFUSED_BY_CODE
    return ""


def cast_refusal(kernel: str, cast: Call, family: str, arguments: list[Argument]) -> str:
    """Return why a kernel that only converts a tensor would fail to, or an empty string.

    `aclnnInplaceCopy` has one list for all chips, and then hands unlike dtypes to the operator behind `aclnnCast`.
    The facts have that operator's dtypes as those of `aclnnCast`'s input.
    """
    source, target = (argument.operands[0] for argument in sorted(arguments, key=lambda one: one.parameter.output))
    if source.dtype == target.dtype or 0 in (target.shape or ()):
        return ""
    for direction, dtype in (("from", source.dtype), ("to", target.dtype)):
        if cast.answer(family, cast.parameters[0], dtype) is Answer.REFUSED_BY_CODE:
            taken = ", ".join(cast.parameters[0].on(family).dtypes.in_code or ())
            return f"{kernel} refuses a cast {direction} {dtype}, by the C++ of {CAST}. It takes {taken}"
    return ""


def _is_widened(operand: Operand, family: str, arguments: list[Argument]) -> bool:
    """Say whether an integer or a flag goes into an output of another dtype, for which the C++ has a list."""
    output = next((argument for argument in arguments if argument.parameter.output and argument.operands), None)
    if output is None or output.parameter.on(family).dtypes.in_code is None or is_inexact(operand.dtype):
        return False
    return output.operands[0].dtype not in (operand.dtype, "bool")


def _refused(kernel: str, parameter: Parameter, given: str, answer: Answer, allowed: Allowed) -> str:
    source = "C++" if answer is Answer.REFUSED_BY_CODE else "page"
    taken = [value for value in allowed.in_code or allowed.on_page or () if not allowed.answer(value).refused]
    listed = f". It takes {', '.join(taken)}" if taken else ""
    return f"{kernel} refuses `{parameter.name}` {given}, by its {source}{listed}"


def _unknown(kernel: str, call: Call, family: str, parameter: Parameter, dtype: str) -> str:
    if family not in call.supported:
        return f"the page of {kernel} does not list this chip"
    if (facts := parameter.on(family).dtypes).cast and facts.on_page:
        return f"the page of {kernel} omits {dtype}, which its C++ casts"
    return f"the dtypes of `{parameter.name}` in {kernel} could not be read"
