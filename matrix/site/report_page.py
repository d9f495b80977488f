"""An accuracy report's page, with a plot of each case's error against its threshold."""

import html
import math

from matrix.accuracy.report import report_blocks
from matrix.formats.markdown import page
from matrix.model.report import CaseResult, Report, Rule
from matrix.wording.catalogue import say

_DECADES = range(-5, 3)  # The axis runs over these powers of ten of the threshold.
_LABELS, _STEP, _ROW, _TOP = 230, 62, 28, 30


def report_page(report: Report, title: str, language: str, switch: str) -> str:
    return page(title, switch, *report_blocks(report, language, _figure(report, language)))


def _x(share: float | None) -> float:
    """Place an error on the plot. Zero is one step left of the axis, and a missing figure one step right of it."""
    if share is None:
        decade: float = _DECADES[-1] + 1
    else:
        decade = min(max(math.log10(share), _DECADES[0]), _DECADES[-1]) if share > 0 else _DECADES[0] - 1
    return round(_LABELS + 20 + _STEP * (decade - _DECADES[0] + 1), 1)


def _figure(report: Report, language: str) -> str:
    groups = report.by_operator()
    bottom, width = _TOP + _ROW * len(groups), _x(None) + 45
    ticks = {_x(0): "0", _x(None): say(language, "plot.no_figure")} | {_x(10.0**d): f"{10.0**d:g}" for d in _DECADES}
    shapes = [
        f'<line class="grid" x1="{x}" x2="{x}" y1="{_TOP}" y2="{bottom}"/>'
        f'<text x="{x}" y="{bottom + 18}" text-anchor="middle">{label}</text>'
        for x, label in ticks.items()
    ]
    shapes.append(
        f'<line class="limit" x1="{_x(1)}" x2="{_x(1)}" y1="{_TOP - 6}" y2="{bottom}"/>'
        f'<text x="{_x(1)}" y="{_TOP - 12}" text-anchor="middle">{say(language, "plot.threshold")}</text>'
    )
    for row, ((op, dtype), cases) in enumerate(groups.items()):
        y = _TOP + _ROW * row + _ROW / 2
        shapes.append(f'<text x="{_LABELS}" y="{y + 4}" text-anchor="end">{_plain(f"{op[-24:]} ({dtype})")}</text>')
        # The cases are spread over the row's height, so that equal ones do not hide each other.
        shapes += [_mark(case, y + round(16 * ((i + 0.5) / len(cases) - 0.5), 1)) for i, case in enumerate(cases)]
    caption = say(language, "plot.caption")
    svg = f'<svg viewBox="0 0 {width} {bottom + 28}" role="img" aria-label="{caption}">{"".join(shapes)}</svg>'
    return f'<figure class="error-plot">\n<div>{svg}</div>\n<figcaption>{caption}</figcaption>\n</figure>'


def _mark(case: CaseResult, y: float) -> str:
    share = case.outcome.of_threshold
    x, title = _x(share), f"<title>{_plain(f'{case.case_id} {case.shape} {case.result}')}</title>"
    if case.result == "FAIL":
        return f'<path class="fail" d="M{x - 5} {y - 5}l10 10m0 -10l-10 10">{title}</path>'
    excused = case.outcome.rule in (Rule.SMALL_VALUE, Rule.CPU_ERROR)
    return f'<circle class="{"excused" if excused else "pass"}" cx="{x}" cy="{y}" r="4">{title}</circle>'


def _plain(words: str) -> str:
    return html.escape(" ".join(words.split()))
