"""One letter for each cell, which the home page counts and the explorer draws."""

from matrix.model.cells import Cell, Depth, Row, Status
from matrix.model.dtypes import DTYPES, LONG_NAMES, NO_DTYPE

AS_NATIVE, ABSENT = "a", " "
# Each status has a mark beside its letter, so that readers need not tell colours apart.
LETTERS = {
    Status.SUPPORTED: ("s", "✓"),
    Status.LIMITED: ("l", "◐"),
    Status.FALLBACK: ("f", "↩"),
    Status.DOWNCAST: ("d", "↓"),
    Status.WRONG: ("w", "≠"),
    Status.CRASH: ("c", "!"),
    Status.TIMEOUT: ("t", "…"),
    Status.UNSUPPORTED: ("x", "✕"),
    Status.NOT_APPLICABLE: ("n", "–"),
    Status.UNTESTED: ("u", "?"),
}
MARKS = {letter: (str(status), mark) for status, (letter, mark) in LETTERS.items()} | {AS_NATIVE: ("as_native", "=")}
_LETTER = {status: letter for status, (letter, _) in LETTERS.items()}


def row_letters(row: Row) -> str:
    """Return a letter for each dtype, or one letter for a row without dtypes. A capital means it runs on the host."""
    rest = _letter(row[NO_DTYPE]) if NO_DTYPE in row else _LETTER[Status.UNTESTED]
    if rest == _LETTER[Status.SUPPORTED] and row[NO_DTYPE].depth is Depth.CLAIMED:
        rest = AS_NATIVE  # A bare 是 promises no dtype in particular.
    if row.keys() == {NO_DTYPE}:
        return rest
    letters = dict.fromkeys(LONG_NAMES, ABSENT) | dict.fromkeys(DTYPES, rest)
    letters |= {dtype: _letter(cell) for dtype, cell in row.items() if dtype}
    return "".join(letters.values()).rstrip()


def backward_letters(row: Row) -> str:
    own = {dtype: _letter(cell.backward) if cell.backward else ABSENT for dtype, cell in row.items()}
    return "".join((dict.fromkeys(LONG_NAMES, own.pop(NO_DTYPE, ABSENT)) | own).values()).rstrip()


def _letter(cell: Cell) -> str:
    letter = _LETTER[cell.status]
    return letter.upper() if cell.host_operators else letter
