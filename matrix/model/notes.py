"""Notes: what a person adds to an API's row."""

from dataclasses import dataclass, field
from pathlib import Path

from msgspec import Struct

from matrix.model.run import Environment
from matrix.model.yamlfile import read_yaml, yaml_files


class Note(Struct, frozen=True, forbid_unknown_fields=True):
    api: str
    zh: str = ""
    en: str = ""
    product: str = ""
    version: str = ""

    def __post_init__(self) -> None:
        if not (self.zh.strip() or self.en.strip()):
            raise ValueError("A note needs its text in `zh`, `en` or both")

    def text(self, language: str) -> str:
        return ((self.zh if language == "zh" else self.en) or self.zh or self.en).strip()

    def applies_to(self, environment: Environment) -> bool:
        names = (environment.product, *environment.product.split("/"), environment.chip, environment.device)
        return (not self.product or product_key(self.product) in map(product_key, names)) and (
            not self.version or f"{environment.version}.".startswith(f"{self.version.lstrip('vV')}.")
        )


def product_key(name: str) -> str:
    """Vendors space and capitalise one product name in several ways."""
    return "".join(name.split()).casefold()


@dataclass
class Notes:
    by_api: dict[str, list[Note]] = field(default_factory=dict)
    places: dict[Note, str] = field(default_factory=dict)

    def texts(self, api: str, environment: Environment, language: str) -> list[str]:
        return [note.text(language) for note in self.by_api.get(api, ()) if note.applies_to(environment)]


def read_notes(folder: Path) -> Notes:
    notes = Notes()
    for path in yaml_files(folder):
        file = read_yaml(path)
        for position, note in enumerate(file.convert(list[Note]) if file.document else ()):
            notes.by_api.setdefault(note.api.strip(), []).append(note)
            notes.places[note] = file.place(f"$[{position}]")
    return notes
