"""Whether a cell's fallback to the CPU, which may be that of only some of its cases, is that of one call."""

import re
from collections.abc import Iterable, Iterator

from matrix.check.findings import Outcome, Severity
from matrix.model.calls import Call
from matrix.model.cells import Cell, Row
from matrix.tables.reconcile import falls_back
from matrix.tables.table import Table
from matrix.wording.catalogue import labelled, say


def fallback_outcomes(call: Call, cell: Cell, row: Row, table: Table, language: str) -> Iterator[Outcome]:
    def doubted(text: str, chain: str) -> Outcome:
        return Outcome(Severity.UNVERIFIED, say(language, "check.may_hit", text=text), chain)

    if falls_back(cell):
        text, chain = say(language, "status.fallback"), ", ".join(filter(None, cell.host_operators))
        on_host, reached = _overloads(filter(None, cell.host_operators)), _overloads(call.operators or ())
        listed = _overloads(operator for one in row.values() for operator in one.operators)
        siblings = {one for one in listed if _family(one) in map(_family, on_host)}
        on_device = (_overloads(re.findall(r"aten::[\w.]+", cell.chain)) | siblings) - on_host
        if not (on_host and on_device) or reached & on_host:
            yield Outcome(Severity.FALLBACK, text, chain)
        # A kernel may call the operator that falls back, which a trace on the CPU cannot see. A view has no kernel.
        elif call.operators is None or (call.work and not set(map(_family, on_host)) <= set(map(_family, reached))):
            yield doubted(text, chain)
        return
    for operator in cell.silent_host_operators:
        if call.operators is None or operator in (one.partition(".")[0] for one in call.operators):
            kernel = table.silent_kernels[operator]
            text = say(language, "silent_fallback", source=kernel.source)
            if when := kernel.when.get(language):
                yield doubted(labelled(language, when, text), operator)
            else:
                yield Outcome(Severity.FALLBACK, text, operator) if call.operators else doubted(text, operator)
            return


def _overloads(operators: Iterable[str]) -> set[str]:
    """Give an overload one name for its plain, in-place and `out` forms, since the device runs one by another."""
    parts = (operator.partition(".") for operator in operators)
    return {f"{name.removesuffix('_')}.{re.sub('_?out$|^default$', '', overload)}" for name, _, overload in parts}


def _family(overload: str) -> str:
    return overload.partition(".")[0]
