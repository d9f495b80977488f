"""Opening a file that may hold either a run or claims."""

import re
from pathlib import Path

from matrix.model.claims import Claims
from matrix.model.run import Run
from matrix.storage.claims import FORMAT_VERSION
from matrix.storage.files import parse_json, read_bytes
from matrix.storage.runs import RunFile


def read_source(path: Path) -> Run | Claims:
    source = open_source(read_bytes(path), str(path))
    return source.run() if isinstance(source, RunFile) else source


def open_source(content: bytes, name: str) -> RunFile | Claims:
    is_claims = re.search(rb'"editions"\s*:', content)
    return parse_json(content, name, Claims, "claims", FORMAT_VERSION) if is_claims else RunFile(content, name)
