"""Holds one kernel call against the facts about that kernel."""

from collections.abc import Mapping
from typing import NamedTuple

from matrix.model.kernels import HIGH_RANK, Allowed, Answer, Call, Kind, Parameter
from probes.emulator.handles import Operand
from probes.emulator.ledger import LEDGER
from probes.limits.bounds import MAX_RANK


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
    is_unlisted = family not in call.supported and not any(one.parameter.on(family).dtypes.in_code for one in arguments)
    for parameter, _, operands in arguments:
        facts = parameter.on(family)
        for operand in operands:
            answer = call.answer(family, parameter, operand.dtype)
            # An output's dtype follows from the inputs', and torch passes every number in its widest type. Pages are
            # often too narrow about both, so there only the C++ counts.
            is_data = operand.shape is not None and (not parameter.output or parameter is call.parameters[0])
            # The C++ may cast an operand that it lets through, either past a check of its own or into the output.
            if (
                answer is Answer.REFUSED_BY_PAGE
                and is_data
                and (facts.dtypes.excluded or _is_converted(operand, family, arguments))
            ):
                LEDGER.record.unknown.append(f"{kernel}'s page omits {operand.dtype}, which its C++ may convert")
            elif answer is Answer.REFUSED_BY_CODE or (answer.refused and is_data):
                return _refused(kernel, parameter, f"in {operand.dtype}", answer, facts.dtypes)
            if operand.shape is None:
                continue
            if answer is Answer.UNKNOWN and (is_data or is_unlisted):
                LEDGER.record.unknown.append(_unknown(kernel, call, family, parameter))
            # A page's ranks often describe only the usual case, so only the C++ can refuse one.
            if facts.ranks.answer(str(min(len(operand.shape), HIGH_RANK))) is Answer.REFUSED_BY_CODE:
                given = f"with {len(operand.shape)} dimensions"
                return _refused(kernel, parameter, given, Answer.REFUSED_BY_CODE, facts.ranks)
            LEDGER.record.bounds_rank |= facts.ranks.answer(str(MAX_RANK)) is Answer.REFUSED_BY_CODE
    return ""


def _is_converted(operand: Operand, family: str, arguments: list[Argument]) -> bool:
    """Say whether the C++ has a list for the first output only, and that output has another dtype than the operand."""
    output = next((argument for argument in arguments if argument.parameter.output and argument.operands), None)
    if output is None or output.parameter.on(family).dtypes.in_code is None:
        return False
    return output.operands[0].dtype not in (operand.dtype, "bool")


def _refused(kernel: str, parameter: Parameter, given: str, answer: Answer, allowed: Allowed) -> str:
    source = "C++" if answer is Answer.REFUSED_BY_CODE else "page"
    taken = [value for value in allowed.in_code or allowed.on_page or () if not allowed.answer(value).refused]
    listed = f". It takes {', '.join(taken)}" if taken else ""
    return f"{kernel} refuses `{parameter.name}` {given}, by its {source}{listed}"


def _unknown(kernel: str, call: Call, family: str, parameter: Parameter) -> str:
    if family not in call.supported:
        return f"the page of {kernel} does not list this chip"
    return f"the dtypes of `{parameter.name}` in {kernel} could not be read"
