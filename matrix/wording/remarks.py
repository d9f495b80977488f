"""A row's 限制与说明, worked out from its cells."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

from matrix.model.cells import Cell, Depth, Reason, Row, Status
from matrix.model.conditions import LimitKind
from matrix.model.dtypes import DTYPES, NO_DTYPE, in_table_order
from matrix.model.run import Run, SilentKernel
from matrix.wording.catalogue import aside, labelled, listing, say
from matrix.wording.limits import left_out_sentence, limit_sentence

SAME_AS_CPU = "-"
_USUAL = frozenset(DTYPES)
_UNLISTED = (Status.UNSUPPORTED, Status.NOT_APPLICABLE)


def remarks(
    row: Row, run: Run, language: str, added: list[str], of_cell: Callable[[Cell], list[str]] | None = None
) -> list[str]:
    """Return the lines of 限制与说明, ending with the `added` ones. `of_cell` may be a cached `cell_remarks`."""
    of_cell = of_cell or partial(cell_remarks, silent_kernels=run.silent_kernels, language=language)
    if NO_DTYPE in row and row[NO_DTYPE].reason is Reason.NO_PROBE:
        return [say(language, "no_probe"), *added]
    if NO_DTYPE in row:
        return [*of_cell(row[NO_DTYPE]), *added] or [SAME_AS_CPU]
    added = [*_left_out(row, language), *added]
    if not added and run.environment.device != "cpu" and _is_as_on_cpu(row):
        return [SAME_AS_CPU]
    listed = [dtype for dtype, cell in row.items() if cell.listed]
    # If there is a 支持 list, a refused dtype among the usual 12 is simply left out of it.
    refused = [d for d, cell in row.items() if not (listed and d in DTYPES) and cell.status is Status.UNSUPPORTED]
    lines = [
        say(language, key, dtypes=listing(language, ds))
        for key, ds in (("supports", listed), ("refuses", refused))
        if ds
    ]
    nothing_applies = not listed and all(cell.status is Status.NOT_APPLICABLE for cell in row.values())
    dtypes_of: dict[str, list[str]] = {}
    for dtype in row if row.keys() >= _USUAL else in_table_order([*row, *DTYPES]):
        if (cell := row.get(dtype)) is None:
            sentences = [aside(language, say(language, "status.untested"), say(language, "not_probed"))]
        elif nothing_applies or (cell.status not in _UNLISTED and cell.reason is not Reason.DTYPE_UNAVAILABLE):
            sentences = of_cell(cell)
        else:
            continue
        for sentence in sentences:
            dtypes_of.setdefault(sentence, []).append(dtype)
    for sentence, dtypes in dtypes_of.items():
        shared = dtypes == listed or len(dtypes) >= max(len(row), len(DTYPES))
        lines.append(
            sentence if shared else say(language, "for_dtypes", dtypes=listing(language, dtypes), text=sentence)
        )
    return lines + added


def _left_out(row: Row, language: str) -> list[str]:
    """Say what was not tried on an API. The dtype that was taken furthest speaks for the row."""
    # No complex dtype has its extreme values compared, which says nothing about this API.
    real = [cell for dtype, cell in row.items() if cell.listed and not dtype.startswith("complex")]
    listed = real or [cell for cell in row.values() if cell.listed]
    furthest = max(listed, key=lambda cell: (cell.largest.bit_length(), len(cell.left_out)), default=None)
    return [left_out_sentence(furthest.left_out, language)] if furthest and furthest.left_out else []


def cell_remarks(cell: Cell, silent_kernels: Mapping[str, SilentKernel], language: str) -> list[str]:
    """Return the sentences about one cell, other than that its dtype is supported."""
    sentences = [limit_sentence(limit, language) for limit in cell.limits]
    if cell.backward and _falls_short(cell.backward):
        limits = [limit_sentence(limit, language) for limit in cell.backward.limits]
        for said in limits or [say(language, f"status.{cell.backward.status}")]:
            sentences.append(labelled(language, say(language, "backward"), said))
    if cell.status is not Status.SUPPORTED and not cell.limits:
        text = say(language, f"status.{cell.status}")
        if cell.reason:
            text = aside(language, text, say(language, f"reason.{cell.reason}"))
        example = cell.status is Status.LIMITED and cell.case
        sentences.insert(0, say(language, "for_example", text=text, case=cell.case) if example else text)
    if not cell.listed:
        return sentences
    if cell.host_operators and cell.status is not Status.FALLBACK:
        sentences.append(say(language, "status.fallback"))
    for operator in () if cell.host_operators else cell.silent_host_operators:
        kernel = silent_kernels[operator]
        text = say(language, "silent_fallback", source=kernel.source)
        condition = kernel.when.get(language)
        sentences.append(say(language, "when", condition=condition, text=text) if condition else text)
    device_only = "device_only.predicted" if cell.depth is Depth.PREDICTED else "device_only"
    sentences += [say(language, key) for key, on in (("partial", cell.partial), (device_only, cell.device_only)) if on]
    return list(dict.fromkeys(sentences))


def wording_key(cell: Cell) -> tuple[object, ...]:
    """Return a key that is equal for cells that get the same sentences."""
    backward = cell.backward and wording_key(cell.backward)
    limits = tuple((one.condition, one.status, one.case) for one in cell.limits)
    example = cell.status is Status.LIMITED and cell.case
    flags = bool(cell.host_operators), cell.silent_host_operators, cell.partial, cell.device_only
    return cell.status, cell.reason, backward, limits, example, flags, cell.left_out, cell.largest.bit_length()


def device_remarks(run: Run, language: str) -> list[str]:
    """Return the sentences that are true of the whole device. They are shown once, and not in each row."""
    reason = Reason.DTYPE_UNAVAILABLE
    unavailable = {
        dtype: cell.message for row in run.results.values() for dtype, cell in row.items() if cell.reason is reason
    }
    unavailable |= {rule.value: rule.message for rule in run.rules if rule.kind is LimitKind.DTYPE}
    lines = [say(language, "unavailable", dtype=d, message=unavailable[d]) for d in in_table_order(unavailable)]
    lines += [labelled(language, say(language, "device_rule"), said) for said in _rule_sentences(run, language)]
    # The sentence is about how values were compared, and a prediction compares none.
    saturates = run.environment.settings.get("inf_nan") == "saturate" and not run.environment.predicted
    return lines + ([say(language, "saturates")] if saturates else [])


def _rule_sentences(run: Run, language: str) -> Iterator[str]:
    """Word the device's rules. The dtypes that it refuses to cast to share a sentence."""
    casts = [rule for rule in run.rules if rule.kind is LimitKind.CAST]
    yield from (limit_sentence(rule, language) for rule in run.rules if rule.kind is LimitKind.RANK)
    if refused := [rule.value for rule in casts if rule.status is Status.LIMITED]:
        yield say(language, "limit.cast", value=listing(language, refused))
    for rule in (rule for rule in casts if rule.status is not Status.LIMITED):
        said = say(language, f"device_rule.cast.{rule.status}", value=rule.value)
        yield aside(language, said, rule.message) if rule.message else said


def _is_as_on_cpu(row: Row) -> bool:
    return (
        row.keys() >= _USUAL
        and any(cell.listed for cell in row.values())
        and all(
            cell.status in (Status.SUPPORTED, Status.NOT_APPLICABLE)
            and not (cell.device_only or cell.silent_host_operators or _falls_short(cell.backward))
            for cell in row.values()
        )
    )


def _falls_short(backward: Cell | None) -> bool:
    """Say whether backward needs a remark. A gradient that cannot be judged on any device does not."""
    if backward is None or backward.reason is Reason.NO_PROBE:
        return False
    return backward.status not in (Status.SUPPORTED, Status.NOT_APPLICABLE)
