"""What CANN's sources say that a kernel takes. This answers for kernels that no cell reached, too."""

from collections.abc import Iterator

from matrix.model.kernels import FAMILIES, Answer, Call, Parameter
from matrix.model.products import families, family_product
from matrix.show.known import Known
from matrix.storage.kernels import SHIPPED, read_kernel_facts
from matrix.wording.catalogue import labelled, listing, say


def kernel_lines(name: str, known: Known, dtype: str, language: str) -> Iterator[str]:
    """Describe an aclnn call, or the call that is named after a CANN op type, on each chip family."""
    wanted = [family for family in FAMILIES if not known.product or family in families(known.product)]
    if known.files or "::" in name or not wanted:
        return
    own = known.data / "kernels" / SHIPPED.name
    calls = read_kernel_facts(own if own.exists() else SHIPPED).calls
    if not (kernel := next((one for one in (name, f"aclnn{name}") if one in calls), None)):
        return
    yield say(language, "show.kernel", name=kernel)
    groups: dict[tuple[str, ...], list[str]] = {}
    for family in wanted:
        groups.setdefault(tuple(_on_family(calls[kernel], family, dtype, language)), []).append(family)
    for lines, alike in groups.items():
        yield from (f"  [{family_product(family)}]" for family in alike)
        yield from (f"    {line}" for line in lines or [say(language, "status.untested")])


def _on_family(call: Call, family: str, dtype: str, language: str) -> Iterator[str]:
    if family in (*call.rejected, *call.unsupported):
        yield say(language, "show.kernel_absent")
        return
    tensors = [one for one in call.parameters if one.kind.has_rank]
    inputs = [one for at, one in enumerate(tensors) if not (one.output and at)]  # The first may be changed in place.
    if dtype and inputs:
        answers = {one.name: call.answer(family, one, dtype) for one in inputs}
        if refusing := [f"`{name}`" for name, answer in answers.items() if answer.refused]:
            outcome = say(language, "show.kernel_refuses", parameters=listing(language, refusing))
        else:
            is_known = set(answers.values()) == {Answer.ACCEPTED}
            outcome = say(language, "show.kernel_accepts" if is_known else "status.untested")
        yield labelled(language, dtype, outcome)
    by_dtypes: dict[str, list[str]] = {}
    for one in inputs:
        if taken := listing(language, _taken(one, family)):
            by_dtypes.setdefault(taken, []).append(f"`{one.name}`")
    yield from (labelled(language, listing(language, names), taken) for taken, names in by_dtypes.items())


def _taken(parameter: Parameter, family: str) -> list[str]:
    allowed = parameter.on(family).dtypes
    return [dtype for dtype in allowed.in_code or allowed.on_page or () if not allowed.answer(dtype).refused]
