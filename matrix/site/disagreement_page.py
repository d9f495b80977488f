"""The two pages that set a vendor's table against our predictions: the disagreements, and the mere omissions."""

import re
from collections.abc import Iterator
from urllib.parse import quote

from matrix.audit.findings import Kind
from matrix.formats.markdown import anchored_name, page, table, text
from matrix.model.cells import Cell
from matrix.model.conditions import LimitKind
from matrix.model.dtypes import in_table_order
from matrix.site.disagreements import Comparison, Disagreement, Harm, disagreements, evidence_of, ranked
from matrix.site.links import link, path_of, switch
from matrix.site.publications import Publication
from matrix.site.published_page import published_banner
from matrix.site.support_table import banner
from matrix.site.vendor_words import said_once, shared_remarks
from matrix.tables.reconcile import falls_back
from matrix.wording.catalogue import aside, labelled, listing, say
from matrix.wording.limits import limit_sentence
from matrix.wording.target import prediction_notices

DISAGREEMENTS, OMISSIONS = "disagreements", "omissions"
_OMISSIONS = (Harm.OTHER_CHIP, Harm.HOST_ONLY, Harm.UNLISTED, Harm.MISSING)
_MOST_STEPS = 2  # The most steps of a chain that a row shows. Its link opens the whole chain.


class DisagreementPages:
    def __init__(self, publication: Publication, compared: list[Comparison]) -> None:
        self._publication, self._compared = publication, compared
        self._homes = {api: name for name, apis in publication.pages.items() for api in apis}
        parts: dict[str, dict[str, list[Disagreement]]] = {DISAGREEMENTS: {}, OMISSIONS: {}}
        for api, own in disagreements(compared).items():
            for one in own:
                parts[OMISSIONS if one.harm in _OMISSIONS else DISAGREEMENTS].setdefault(api, []).append(one)
        self._sections: dict[str, dict[Harm, dict[str, list[Disagreement]]]] = {part: {} for part in parts}
        for part, found in parts.items():
            for api, own in ranked(found).items():
                self._sections[part].setdefault(own[0].harm, {})[api] = own

    def stem(self, part: str) -> str:
        return f"{part}/{self._publication.slug}"

    def label(self, part: str, language: str) -> str:
        target = self._publication.tables[0].target
        return f"{say(language, f'{part}.title')} · {target.framework} {target.version}"

    def summary(self, part: str, language: str) -> str:
        counts = (
            aside(language, say(language, f"harm.{harm}"), len(own)) for harm, own in self._sections[part].items()
        )
        return listing(language, counts) or say(language, "disagreements.none")

    def page(self, part: str, language: str) -> str:
        here, chips = path_of(language, self.stem(part)), listing(language, map(_chip, self._compared))
        notices = prediction_notices((one.predicted.table for one in self._compared), language)
        contents = (
            f"1. {link(say(language, f'harm.{harm}'), here, path_of(language, self.stem(other)), anchor=harm)}"
            f" · {len(own)}"
            for other, sections in self._sections.items()
            for harm, own in sections.items()
        )
        blocks = [
            switch(language, self.stem(part)),
            text(say(language, "disagreements.lead", chips=chips)),
            banner("\n".join(notices)),
            published_banner(self._publication, language),
            "\n".join(contents),
            "" if self._sections[part] else say(language, "disagreements.none"),
        ]
        header = [say(language, key) for key in ("column.api", "disagreements.published", "disagreements.predicted")]
        header[1] = f'<span class="versus">{header[1]}</span>'
        for harm, own in self._sections[part].items():
            blocks += [
                f"## {aside(language, say(language, f'harm.{harm}'), len(own))} {{ #{harm} }}",
                text(say(language, f"harm.{harm}.meaning")),
                table(header, (self._row(api, found, here, language) for api, found in own.items())),
            ]
        return page(self.label(part, language), *blocks, unsearched=True)

    def _row(self, api: str, found: list[Disagreement], here: str, language: str) -> list[str]:
        return [
            anchored_name(api),
            self._published(api, found, here, language),
            "<br>".join(self._predicted(found, here, language)),
        ]

    def _published(self, api: str, found: list[Disagreement], here: str, language: str) -> str:
        """Say what the edition that was compared says, for the chips in question."""
        tables = {_chip(one.compared): self._publication.targets[one.compared.family] for one in found}
        tables = {chip: own for chip, own in tables.items() if api in own.entries}
        if not tables:
            return say(language, "explorer.absent")
        verdicts = [
            (chip, [say(language, f"verdict.{own.claim(api, own.target.product).verdict}")])
            for chip, own in tables.items()
        ]
        lines = [*said_once(verdicts, language), *shared_remarks(tables.items(), api, language)]
        row = path_of(language, self._publication.stem(self._homes[api]))
        places = dict.fromkeys(own.entries[api].place for own in tables.values())
        return "<br>".join([*lines, *(link(place, here, row, anchor=api) for place in places)])

    def _predicted(self, found: list[Disagreement], here: str, language: str) -> Iterator[str]:
        """Give each prediction once, with the chips and dtypes that it holds for and the evidence of the first."""
        by_sentence: dict[str, dict[str, list[Disagreement]]] = {}
        for one in found:
            by_sentence.setdefault(_sentence(one, language), {}).setdefault(_chip(one.compared), []).append(one)
        for sentence, by_chip in by_sentence.items():
            by_dtypes: dict[tuple[str, ...], list[str]] = {}
            for chip, own in by_chip.items():
                by_dtypes.setdefault(tuple(in_table_order(one.dtype for one in own if one.dtype)), []).append(chip)
            first = next(iter(by_chip.values()))[0]
            query = f"target={first.compared.predicted.slug}&open={quote(first.name)}+{first.dtype}"
            scopes = (self._scope(chips, dtypes, language) for dtypes, chips in by_dtypes.items())
            yield "<br>".join([link(sentence, here, path_of(language, "explorer"), query), *filter(None, scopes)])
            if first.harm not in _OMISSIONS and (reasons := _reasons(first)):
                yield f"<small>{text(reasons)}</small>"

    def _scope(self, chips: list[str], dtypes: tuple[str, ...], language: str) -> str:
        """Name the dtypes, and the chips unless it is all of them."""
        named, listed = f"<b>{text(listing(language, chips))}</b>", listing(language, dtypes)
        if len(chips) == len(set(map(_chip, self._compared))):
            return listed
        return labelled(language, named, listed) if dtypes else named


def _chip(compared: Comparison) -> str:
    return compared.predicted.table.target.chip


def _sentence(found: Disagreement, language: str) -> str:
    if found.limit:
        return limit_sentence(found.limit, language)
    if found.kind is Kind.FAILING:
        return say(language, f"status.{found.cell.status}")
    if falls_back(found.cell):
        return say(language, "status.fallback")
    is_whole = not found.cell.limits and not found.cell.failed
    return say(language, "disagreements.works" if is_whole else "disagreements.works_in_part")


def _reasons(found: Disagreement) -> str:
    """Return the failing call, its message, and the steps of the chain that the message is about."""
    if found.kind is Kind.UNCLAIMED and not found.dtype:
        return ""  # The chain of a check of behaviour is mostly that of its set-up.
    if found.kind is Kind.FALLBACK:
        return "; ".join(f"{operator} → CPU" for operator in found.cell.host_operators)
    evidence = evidence_of(found.cell, found.limit)
    steps = (evidence if isinstance(evidence, Cell) else found.cell).chain.split("; ")
    message, case = ("", "") if found.kind is Kind.UNCLAIMED else (evidence.message, evidence.case)
    kernels = set(re.findall(r"acl\w+", message))
    steps = [step for step in steps if not message or kernels.intersection(re.findall(r"acl\w+", step))]
    chain = "; ".join([*steps[:_MOST_STEPS], *["…"] * (len(steps) > _MOST_STEPS)])
    # The sentence about a limit with no condition already has the call.
    call = (
        f"({case})"
        if case and found.limit and not (found.limit.case and found.limit.kind is LimitKind.UNEXPLAINED)
        else ""
    )
    return "\n".join(filter(None, (message, chain, call)))
