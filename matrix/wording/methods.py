"""What a method table says of one member of one class."""

from matrix.model.cells import Cell, Reason, Row, Status
from matrix.wording.catalogue import aside, labelled, say

MARKS = ("works", "absent", "raises", "differs", "unverified")


def mark(cell: Cell) -> str:
    if cell.reason is Reason.ABSENT:
        return "absent"
    known = {Status.SUPPORTED: "works", Status.WRONG: "differs", Status.UNTESTED: "unverified"}
    return known.get(cell.status, "raises")


def differs(row: Row) -> bool:
    """Say whether the classes differ in this member. An unverified cell counts as one that works."""
    marks = {mark(cell).replace("unverified", "works") for cell in row.values()}
    return len(marks) > 1 or any(cell.signature for cell in row.values())


def explanations(cell: Cell, language: str) -> list[str]:
    """Explain a cell's mark. A broken old IR is left out, because the page explains it once above the table."""
    why = ""
    if mark(cell) == "differs" and cell.reason:
        why = say(language, f"reason.{cell.reason}")
        why = labelled(language, why, cell.message) if cell.message else why
    elif mark(cell) == "raises" and cell.reason is not Reason.OLD_IR_BROKEN:
        why = cell.message
    signature = cell.signature and say(language, "methods.signature", changes=cell.signature)
    return [text for text in (why, signature) if text]


def method_summary(cell: Cell, language: str) -> str:
    named = [say(language, f"reason.{cell.reason}")] if cell.reason in (Reason.ABSENT, Reason.OLD_IR_BROKEN) else []
    details = "; ".join(named + explanations(cell, language))
    shown = say(language, f"mark.{mark(cell)}")
    return aside(language, shown, details) if details else shown


def class_title(class_name: str, language: str) -> str:
    known = class_name in ("Tensor", "Variable", "OpResult", "Value")
    return say(language, f"class.{class_name}") if known else class_name
