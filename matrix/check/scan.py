"""Finding a framework's calls in files, folders and notebooks, without running them."""

import ast
import gc
import json
import os
import re
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from matrix.check.against import Against
from matrix.check.names import TRANSFER, Use, uses_in
from matrix.check.report import Report
from matrix.model.calls import Call, is_custom, only_reads
from matrix.model.conditions import Argument, Condition
from matrix.model.errors import UserError
from matrix.storage.files import MEGABYTE, read_text
from matrix.wording.catalogue import say

_MAX_SOURCE, _MAX_NOTEBOOK = 8 * MEGABYTE, 256 * MEGABYTE
_PARALLEL_FROM = 100  # With this many files, several processes read them.
_KEYWORD_ONLY = ("memory_format", "layout", "out")
_PYTHON_MAGICS = ("%%time", "%%capture", "%%prun")


def scan(report: Report, root: Path) -> None:
    against = report.against
    files = list(_files(root)) if root.is_dir() else [root]
    if not root.exists() or not files:
        raise UserError(f"there is no Python file or notebook at {root}.")
    methods = {api.rpartition(".")[2] for table in against.tables for api in table.rows}
    read = partial(_read, against.framework, methods)
    if len(files) < _PARALLEL_FROM:
        results = list(map(read, files))
    else:
        with ProcessPoolExecutor(min(os.cpu_count() or 1, 8), initializer=gc.disable) as pool:
            results = list(pool.map(read, files, chunksize=50))
    is_transferred = any(TRANSFER in use.names for uses, _ in results for use in uses)
    for file, (uses, problems) in zip(files, results, strict=True):
        report.gaps += [say(report.language, "check.skipped", place=f"{file}{problem}") for problem in problems]
        # An unknown name that is not called is a constant, a module or a type.
        used = (use for use in uses if use.called or use.names_cuda or any(map(against.has, use.names)))
        report.add(_call(use, file, against, is_transferred) for use in used)


def _call(use: Use, file: Path, against: Against, is_transferred: bool) -> Call:
    api = next(filter(against.has, use.names), use.names[0])
    conditions = against.conditions(api, use.dtype)

    def is_stated(condition: Condition) -> bool:
        """A scan knows nothing about a call but its literal arguments."""
        if not isinstance(condition, Argument) or condition.name not in use.arguments:
            return False
        return condition.matches(use.arguments[condition.name]) and (not condition.when or is_stated(condition.when))

    def is_cleared(condition: Condition) -> bool:
        """Say whether the call surely lacks the argument that the condition is about, or gives it another value."""
        if condition.when and is_cleared(condition.when):
            return True
        if not isinstance(condition, Argument):
            return False
        if condition.name in use.arguments:
            return not condition.matches(use.arguments[condition.name])
        is_absent = use.keywords is not None and condition.name not in use.keywords
        # Any other value might be the default, which a scan does not know.
        is_not_default = condition.name in _KEYWORD_ONLY or not (condition.value or use.has_options)
        return is_absent and is_not_default and not condition.matches(None)

    beyond = tuple(filter(is_stated, conditions))
    call = Call(api, use.dtype, str(file), use.line, use.cell, beyond=beyond, possible=use.possible)
    call.cleared = tuple(filter(is_cleared, conditions))
    call.work, call.custom = int(use.called and not only_reads(api)), is_custom(api)
    # The vendor's `transfer_to_npu` renames torch's own CUDA calls, and does nothing for other packages.
    call.names_cuda = use.names_cuda and not (is_transferred and api.startswith("torch."))
    return call


def _files(root: Path) -> Iterator[Path]:
    for folder, inner, names in os.walk(root):
        inner[:] = sorted(
            name
            for name in inner
            if name[0] != "." and name != "node_modules" and not Path(folder, name, "pyvenv.cfg").exists()
        )
        yield from (Path(folder, name) for name in sorted(names) if name.lower().endswith((".py", ".ipynb")))


def _read(framework: str, methods: set[str], file: Path) -> tuple[list[Use], list[str]]:
    """Return the API uses in a file, and its parse errors. Each error is written to follow the file's name."""
    trees: list[tuple[str, ast.Module]] = []
    problems = []
    warnings.simplefilter("ignore")  # Parsing warns about invalid escape sequences in the user's code.
    try:
        for cell, source in _sources(file):
            try:
                trees.append((cell, ast.parse(source)))
            except SyntaxError as error:
                problems.append(f":{error.lineno or 1}{cell and f' ({cell})'}: {error.msg}")
        return uses_in(trees, framework, methods), problems
    except (OSError, UserError, ValueError, RecursionError, MemoryError) as error:
        return [], [f": {str(error).removeprefix(str(file)).lstrip(': ') or 'nested too deeply'}"]


def _sources(file: Path) -> Iterator[tuple[str, str | bytes]]:
    if file.suffix.lower() != ".ipynb":
        if file.stat().st_size > _MAX_SOURCE:
            raise ValueError(f"larger than {_MAX_SOURCE // MEGABYTE} MB")
        yield "", file.read_bytes()  # The parser works out the encoding itself.
        return
    try:
        cells = [
            (cell["cell_type"], "".join(cell["source"])) for cell in json.loads(read_text(file, _MAX_NOTEBOOK))["cells"]
        ]
    except (KeyError, TypeError):
        raise ValueError("not a notebook") from None
    for number, (kind, source) in enumerate(cells, 1):
        if kind == "code" and (not source.lstrip().startswith("%%") or source.lstrip().startswith(_PYTHON_MAGICS)):
            source = re.sub(r"(?m)^([ \t]*)%time(?:it)? ", r"\1", source)
            yield f"cell {number}", re.sub(r"(?m)^([ \t]*)(?:\w+ *= *)?(?:%%?[a-z]|![^=]|\?).*", r"\1pass", source)
