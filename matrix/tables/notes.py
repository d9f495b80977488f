"""The notes that apply to one table."""

from matrix.model.notes import Note, Notes
from matrix.model.products import product_key
from matrix.tables.table import Table, Target


def applies_to(note: Note, target: Target) -> bool:
    """Say whether the target is within the product and version that the note is limited to."""
    names = (target.product, *target.product.split("/"), target.chip, target.device)
    return (not note.product or product_key(note.product) in map(product_key, names)) and (
        not note.version or f"{target.version}.".startswith(f"{note.version.lstrip('vV')}.")
    )


class TableNotes:
    """Finds the notes on an API, however the note and the table spell its name."""

    def __init__(self, notes: Notes, table: Table) -> None:
        self._by_api: dict[str, list[Note]] = {}
        for api, written in notes.by_api.items():
            if applying := [note for note in written if applies_to(note, table.target)]:
                for spelling in table.spellings.of(api):
                    self._by_api.setdefault(spelling, []).extend(applying)

    def __contains__(self, api: str) -> bool:
        return api in self._by_api

    def texts(self, api: str, language: str) -> list[str]:
        return [note.text(language) for note in self._by_api.get(api, ())]
