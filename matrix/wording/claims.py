"""A claim's facts as sentences, in the forms that the readers of published pages understand."""

from matrix.model.claims import Claim, ClaimedLimit, Claims, Verdict
from matrix.wording.catalogue import labelled, listing, say
from matrix.wording.limits import limit_sentence


def _for_dtypes(dtypes: tuple[str, ...], sentence: str, language: str) -> str:
    return say(language, "for_dtypes", dtypes=listing(language, dtypes), text=sentence) if dtypes else sentence


def fallback_sentence(dtypes: tuple[str, ...], language: str) -> str:
    return _for_dtypes(dtypes, say(language, "published.fallback"), language)


def claimed_limit_sentence(claimed: ClaimedLimit, language: str) -> str:
    return _for_dtypes(claimed.dtypes, limit_sentence(claimed.limit, language), language)


def claim_remarks(claim: Claim, language: str) -> list[str]:
    if claim.verdict is Verdict.NO:  # Beside a ✘, the lists and limits are about the other products.
        return list(claim.sentences_in(language))
    lists = (("supports", claim.dtypes), ("refuses", claim.refuses))
    return [
        *(say(language, key, dtypes=listing(language, dtypes)) for key, dtypes in lists if dtypes),
        *([] if claim.fallback is None else [fallback_sentence(claim.fallback, language)]),
        *(claimed_limit_sentence(limit, language) for limit in claim.limits),
        *claim.sentences_in(language),
    ]


def provenance(claims: Claims, language: str) -> str:
    details = listing(language, filter(None, (claims.credit, claims.date)))
    said = say(language, "claim.banner")
    return f"{said} {labelled(language, say(language, 'claim.source'), details)}" if details else said
