"""Reads the YAML files in which people write notes."""

from pathlib import Path
from typing import Any

from matrix.model.notes import Note, Notes, PullRequestRule
from matrix.storage.yaml_file import read_yaml, yaml_files


def read_notes(*folders: Path) -> Notes:
    notes = Notes()
    for path in (path for folder in folders for path in yaml_files(folder)):
        file = read_yaml(path)
        for position, fields in enumerate(file.convert(list[dict[str, Any]]) if file.document else ()):
            entry: Note | PullRequestRule
            if "pr" in fields:
                notes.rules.append(entry := file.convert(PullRequestRule, position))
            else:
                entry = file.convert(Note, position)
                notes.by_api.setdefault(entry.api.strip(), []).append(entry)
            notes.places[entry] = file.place(f"$[{position}]")
    return notes
