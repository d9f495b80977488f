"""What `probe --calls` found: as a list for the terminal, as CSV, and as repro scripts."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import asdict

from matrix.formats.spreadsheet import to_csv
from matrix.model.cells import FAILS, Cell, Status
from matrix.model.run import Environment
from matrix.model.saved_calls import SavedCall
from matrix.repro import repro_script
from matrix.wording.catalogue import aside, labelled, listing, printable, say
from matrix.wording.target import product_name, versions

REPRO_NAME = re.compile(r"repro-\d+-\w+\.py")
_COLUMNS = (
    *("line", "api", "dtype", "direction", "status", "reason", "case", "message", "max_abs_diff", "max_rel_diff"),
    *("host_operators", "at", "repro", "product", "versions"),
)
_FAILING = (*FAILS, Status.LIMITED)
_WORST_FIRST = (
    *(Status.WRONG, Status.DOWNCAST, Status.CRASH, Status.TIMEOUT, Status.UNSUPPORTED, Status.LIMITED),
    *(Status.FALLBACK, Status.UNTESTED),
)
_MOST_PLACES = 3
_LONGEST_CASE = 300


class MeasuredCall(NamedTuple):
    line: int  # This is its line in the file of calls.
    call: SavedCall
    cell: Cell
    direction: str = "forward"

    @property
    def repro_name(self) -> str:
        return f"repro-{self.line}-{self.call.api.rpartition('.')[2].strip('_')}.py" if self.cell.repro else ""


@dataclass
class MeasuredCalls:
    forward: list[MeasuredCall]
    environment: Environment
    folder: Path
    language: str

    @property
    def results(self) -> Iterator[MeasuredCall]:
        """Each call's result, and then that of its backward if it has one."""
        for one in self.forward:
            yield one
            if one.cell.backward:
                yield one._replace(cell=one.cell.backward, direction="backward")

    @property
    def exit_status(self) -> int:
        statuses = {one.cell.status for one in self.results}
        return 1 if statuses.intersection(_FAILING) else 2 if statuses == {Status.UNTESTED} else 0

    def repro_scripts(self) -> dict[Path, str]:
        return {
            self.folder / one.repro_name: repro_script(
                self.environment,
                f"{one.call.api} {one.call.dtype} {one.direction} {one.cell.status}",
                one.call.dtype,
                one.cell.message,
                one.cell.repro,
            )
            for one in self.results
            if one.repro_name
        }

    def csv(self) -> str:
        target = product_name(self.environment, "en"), versions(self.environment, "en")

        def row(one: MeasuredCall) -> tuple[object, ...]:
            cell = one.cell
            what = one.line, one.call.api, one.call.dtype, one.direction, cell.status, cell.reason or ""
            sizes = (cell.difference.max_abs, cell.difference.max_rel) if cell.difference else ("", "")
            where = " ".join(cell.host_operators), "; ".join(one.call.at), one.repro_name
            return *what, cell.case, cell.message, *sizes, *where, *target

        return to_csv(_COLUMNS, map(row, self.results))

    def text(self) -> str:
        """List what did not simply pass. The calls of one API that end alike share an entry, which shows the first."""
        blocks = []
        for status in _WORST_FIRST:
            own = [one for one in self.results if one.cell.status is status]
            alike: dict[tuple[object, ...], list[MeasuredCall]] = {}
            for one in own:
                alike.setdefault((one.call.api, one.call.dtype, one.direction, one.cell.reason), []).append(one)
            title = aside(self.language, say(self.language, f"status.{status}"), len(own))
            blocks += [[title, *(line for same in alike.values() for line in self._entry(same))]] if own else []
        return "\n\n".join("\n".join(map(printable, block)) for block in [*blocks, self._summary()]) + "\n"

    def _entry(self, same: list[MeasuredCall]) -> Iterator[str]:
        first, language = same[0], self.language
        cell, direction = first.cell, say(language, "backward") * (first.direction == "backward")
        yield "  " + "  ".join(filter(None, (first.call.api, first.call.dtype, direction, f"×{len(same)}")))
        facts = {
            "case": textwrap.shorten(cell.case, _LONGEST_CASE, placeholder=" …"),
            "message": cell.message,
            "error_size": say(language, "difference", **asdict(cell.difference)) if cell.difference else "",
            "on_host": listing(language, cell.host_operators),
            "calls.repro": first.repro_name and str(self.folder / first.repro_name),
        }
        places = list(dict.fromkeys(place for one in same for place in one.call.at))
        lines = [say(language, f"reason.{cell.reason}")] if cell.reason else []
        lines += [labelled(language, say(language, key), said) for key, said in facts.items() if said]
        lines += places[:_MOST_PLACES] + [f"… +{len(places) - _MOST_PLACES}"] * (len(places) > _MOST_PLACES)
        yield from (f"      {line}" for line in lines)

    def _summary(self) -> list[str]:
        counts = Counter(one.cell.status for one in self.results)
        failing = sum(counts[status] for status in _FAILING)
        summary = say(
            self.language,
            "calls.summary",
            calls=len(self.forward),
            backward=counts.total() - len(self.forward),
            target=f"{product_name(self.environment, self.language)}; {versions(self.environment, self.language)}",
            passed=counts[Status.SUPPORTED],
            fallback=counts[Status.FALLBACK],
            failed=failing,
            untested=counts[Status.UNTESTED],
        )
        return [summary, say(self.language, "calls.scope")]
