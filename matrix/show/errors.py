"""Answers a pasted error with the APIs that reach its operator, and with what works there."""

import functools
import re
from collections.abc import Iterator
from itertools import chain

from matrix.model.cells import FAILS
from matrix.model.dtypes import known_dtype
from matrix.model.errors import UserError
from matrix.model.kernels import kernel_dtype
from matrix.reach.index import Answer, OperatorIndex
from matrix.reach.names import MOST_ANSWERED, WORD, operator_of, stem_of, tiers_of_names
from matrix.show.kernels import kernel_lines
from matrix.show.known import Found, Known
from matrix.show.summary import summary
from matrix.tables.table import Table
from matrix.wording.catalogue import aside, labelled, listing, say
from matrix.wording.target import prediction_notices

_MOST_LISTED = 12
_MOST_DESCRIBED = 3
# The first pattern that gives a dtype decides. The last one skips the lists of dtypes that a kernel takes.
_DTYPES = (
    r"not implemented for \\?'?(\w+)",
    r"refuses `\w+` in (\w+)",
    r"(?:not support|unsupported)(?: (?:data ?|d)?type)?:? \[?(?:torch\.)?(\w+)",
    r"\[(DT_\w+)\]|(?<![\[{,])(?<!, )\b(DT_\w+)",
)
_SCALAR_TYPES = {"ComplexHalf": "complex32", "ComplexFloat": "complex64", "ComplexDouble": "complex128"}
_LEAST_WORDS = 4  # A shorter sentence could be part of any error.
_WARNINGS = {"not support double dtype": "torch.Tensor.double"}  # Cells store errors, and no warnings.
_ADVICE = {"fall back to run on": "show.fallback", "ASCEND_LAUNCH_BLOCKING": "show.asynchronous"}


def error_lines(text: str, known: Known, dtype: str, language: str) -> list[str]:
    if not text:
        raise UserError("the text is empty. Give an API, an operator or an error.")
    text = " ".join(text.split())
    advice = [say(language, key) for words, key in _ADVICE.items() if words in text]
    named = tiers_of_names(text)
    if not named and " " in text and (alike := _with_the_same_error(text, known)):
        answer = _Answer("", Answer("same_error", alike), known, dtype or _dtype_in(text), language)
        return _joined([*answer.blocks(), [*advice, *prediction_notices(answer.tables, language)]])
    if not (tiers := named or ([[text]] if re.match(WORD, text, re.ASCII) else [])):
        if " " not in text:
            raise known.missing(text[:200])
        raise UserError(" ".join(["the text names no operator, such as aclnnTopk or aten::topk.", *advice]))
    answered, dtype = tiers[0][:MOST_ANSWERED], dtype or _dtype_in(text)
    index = OperatorIndex(known.all_rows())
    answers = [_Answer(name, _reaching(name, index), known, dtype, language) for name in answered]
    if not any(answer.rows or answer.kernel for answer in answers):
        if apis := next((answer.apis for answer in answers if answer.apis), None):
            raise known.missing(apis[0])
        if not named:
            raise known.missing(text[:200])
        raise UserError(" ".join([f"no API is known to reach {', '.join(answered)}.", *advice]))
    stems = {stem_of(operator_of(name)) for name in answered}
    others = [name for name in dict.fromkeys(chain(*tiers)) if stem_of(operator_of(name)) not in stems]
    closing = [labelled(language, say(language, "show.also"), _abridged(others, language))] if others else []
    closing += [say(language, "show.other_cause", dtype=dtype)] if dtype else []
    tables = (table for answer in answers for table in answer.tables)
    closing += [*advice, *prediction_notices(tables, language)]
    return _joined([*(block for answer in answers for block in answer.blocks()), closing])


def _joined(blocks: list[list[str]]) -> list[str]:
    return [line for block in blocks if block for line in ("", *block)][1:]


def _reaching(name: str, index: OperatorIndex) -> Answer:
    operator, overload = operator_of(name), name.replace("aten.", "aten::").removesuffix(".default")
    found = index.reaching(operator) or index.related(stem_of(operator))
    is_other_overload = found.how == "direct" and overload not in {operator, *index.overloads}
    return found._replace(how="overload") if is_other_overload else found


def _with_the_same_error(text: str, known: Known) -> list[str]:
    """Return the APIs with a stored error whose first sentence the text holds. The shortest names come first."""

    @functools.cache
    def is_quoted(message: str) -> bool:
        sentence = re.sub(r"^\w+Error: ", "", message).partition(". ")[0].rstrip(".")
        return sentence.count(" ") >= _LEAST_WORDS and sentence in text

    apis = {api for words, api in _WARNINGS.items() if words in text}
    for rows in known.all_rows():
        for api, row in rows.items():
            cells = [cell for cell in row.values() if cell.listed or cell.status in FAILS]
            messages = [cell.message for cell in cells] + [limit.message for cell in cells for limit in cell.limits]
            if any(map(is_quoted, messages)):
                apis.add(api)
    return sorted(apis, key=lambda api: (len(api), api))


class _Answer:
    """What is known about one operator, or about one error that names none."""

    def __init__(self, name: str, found: Answer, known: Known, dtype: str, language: str) -> None:
        self._name, self._dtype, self._language = name, dtype, language
        self._how, self.apis = found
        self.kernel = list(kernel_lines(name, known, dtype, language)) if name else []
        # Other devices say nothing about CANN's kernels, unless they were asked for.
        ascend_only = (name.startswith("aclnn") or self.kernel) and not (known.product or known.files)
        self.rows: dict[str, list[Found]] = {}
        own = next((api for api in self.apis if known.has_own_row(api)), None)  # It is described wherever it ranks.
        for api in dict.fromkeys([*self.apis[:_MOST_LISTED], *filter(None, [own])]):
            if len(self.rows) < _MOST_DESCRIBED or api == own:
                rows = [one for one in known.rows(api) if one.is_about_ascend or not ascend_only]
                self.rows |= {api: rows} if rows else {}

    @property
    def tables(self) -> list[Table]:
        return [found.table for rows in self.rows.values() for found in rows]

    def blocks(self) -> Iterator[list[str]]:
        language = self._language
        title = say(language, f"reach.{self._how}", name=self._name)
        yield [labelled(language, title, "").rstrip(), f"  {_abridged(self.apis, language)}"] if self.apis else [title]
        is_backward = bool(re.search(r"[Bb]ackward|Backprop|Grad", self._name))
        described: dict[tuple[str, ...], list[str]] = {}  # The forms of an API mostly say the same.
        for api, rows in self.rows.items():
            lines = [*summary(rows, language, self._dtype, is_backward), *_notes(rows, language)]
            described.setdefault(tuple(lines), []).append(api)
        yield from ([listing(language, apis), *lines] for lines, apis in described.items())
        yield self.kernel


def _notes(rows: list[Found], language: str) -> Iterator[str]:
    """Yield each note once. One that does not apply to every row names its products."""
    products: dict[str, list[str]] = {}
    for found in rows:
        for note in dict.fromkeys(found.note_texts(language)):
            products.setdefault(note, []).append(f"{found.table.target.product} {found.table.target.version}".strip())
    for note, own in products.items():
        label = say(language, "explorer.notes")
        label = aside(language, label, listing(language, dict.fromkeys(own))) if len(own) < len(rows) else label
        yield from (f"  {line}" for line in labelled(language, label, note).splitlines())


def _abridged(names: list[str], language: str) -> str:
    more = [say(language, "show.more", count=len(names) - _MOST_LISTED)] if names[_MOST_LISTED:] else []
    return listing(language, [*names[:_MOST_LISTED], *more])


def _dtype_in(text: str) -> str:
    spellings = (found[1] or found[2] for pattern in _DTYPES for found in re.finditer(pattern, text, re.ASCII))
    dtypes = (_SCALAR_TYPES.get(one) or known_dtype(one) or kernel_dtype(one) for one in spellings)
    return next(filter(None, dtypes), "")
