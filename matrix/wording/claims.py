"""A claim's facts as sentences, in the forms that the readers of published pages understand."""

from matrix.model.claims import Claim, ClaimedLimit, Claims, Edition, Verdict
from matrix.tables.published import PublishedTable
from matrix.tables.table import Table
from matrix.wording.catalogue import labelled, listing, say
from matrix.wording.limits import limit_sentence


def _for_dtypes(dtypes: tuple[str, ...], sentence: str, language: str) -> str:
    return say(language, "for_dtypes", dtypes=listing(language, dtypes), text=sentence) if dtypes else sentence


def fallback_sentence(dtypes: tuple[str, ...], language: str) -> str:
    return _for_dtypes(dtypes, say(language, "published.fallback"), language)


def claimed_limit_sentence(claimed: ClaimedLimit, language: str) -> str:
    return _for_dtypes(claimed.dtypes, limit_sentence(claimed.limit, language), language)


def claim_remarks(table: PublishedTable, api: str, label: str, language: str) -> list[str]:
    """Word everything that is published about one part of a row. The label is a key of `parts`."""
    claim = table.claim(api, label)
    # Beside a ✘, the lists and limits are about the other products.
    stated = [] if claim.verdict is Verdict.NO else fact_sentences(claim, language)
    return [*stated, *own_sentences(table, api, label, language), *side_facts(table, api, language)]


def fact_sentences(claim: Claim, language: str) -> list[str]:
    lists = (("supports", claim.dtypes), ("refuses", claim.refuses))
    return [
        *(say(language, key, dtypes=listing(language, dtypes)) for key, dtypes in lists if dtypes),
        *([] if claim.fallback is None else [fallback_sentence(claim.fallback, language)]),
        *(claimed_limit_sentence(limit, language) for limit in claim.limits),
    ]


def own_sentences(table: Table, api: str, label: str, language: str) -> tuple[str, ...]:
    """Return the source's sentences that did not become data or, if they were not kept, where to read them."""
    if not isinstance(table, PublishedTable):
        return ()
    claim = table.claim(api, label)
    if claim.omitted:
        return (say(language, f"claim.omitted.{claim.omitted}", place=table.entries[api].place),)
    return claim.sentences_in(language)


def side_facts(table: Table, api: str, language: str) -> list[str]:
    """Word what the list of dtypes is about, the API's name on the NPU, and what the vendor's side lists say of it."""
    facts = {}
    if entry := table.entries.get(api) if isinstance(table, PublishedTable) else None:
        subjects = (claim.subject for claim in entry.claims.values() if claim.subject not in ("input", "self"))
        facts = {"claim.subject": next(filter(None, subjects), ""), "claim.npu_name": entry.npu_name}
    named = [labelled(language, say(language, key), fact) for key, fact in facts.items() if fact]
    return [*named, *(say(language, f"trait.{trait}") for trait in table.traits(api))]


def provenance(claims: Claims, language: str, edition: Edition | None = None) -> str:
    credit, date = (edition and edition.credit) or claims.credit, (edition and edition.date) or claims.date
    details = listing(language, filter(None, (credit, date)))
    said = say(language, "claim.banner")
    return f"{said} {labelled(language, say(language, 'claim.source'), details)}" if details else said
