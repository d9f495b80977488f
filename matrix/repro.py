"""A script that shows one failure, fit for a vendor's bug tracker.

A run stores only the failing call. The rest of the script is copied from the source files in `probes/repro/script`,
and from the probe's own modules. They are read as text, because importing them would import a framework.
"""

import ast
import functools
import re
import symtable
from dataclasses import dataclass, field
from pathlib import Path

from matrix.model.dtypes import LONG_NAMES
from matrix.model.run import Environment
from matrix.wording.catalogue import printable
from matrix.wording.target import product_name, versions

_PACKAGES = Path(__file__).parent.parent
_PARTS = "probes.repro.script"
_COMPARE = re.compile(r'^COMPARE = "(shapes|draws)"$\n?', re.MULTILINE)
# These lines give a torch script the settings that its run recorded.
_TORCH_SETTINGS = {
    ("hf32", "off"): "torch.npu.conv.allow_hf32 = torch.npu.matmul.allow_hf32 = False",
    ("tf32", "off"): "torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False",
    ("xla_matmul_precision", "highest"): 'torch_xla._XLAC._xla_set_mat_mul_precision("highest")',
}


def repro_script(environment: Environment, title: str, dtype: str, message: str, source: str) -> str:
    return "\n\n\n".join(repro_paragraphs(environment, title, dtype, message, source))


def repro_paragraphs(environment: Environment, title: str, dtype: str, message: str, source: str) -> list[str]:
    """Return a script's heading, its stored call and its helpers. Many scripts have the same helpers."""
    framework = environment.framework
    parts = _parts_for(environment)
    # A stored call says in this line what to compare, unless it is the values.
    stated = _COMPARE.search(source)
    compare, source = f"compare_{stated[1] if stated else 'values'}", _COMPARE.sub("", source)
    used = {"main", compare, *re.findall(r"(?<![\w.])[A-Za-z_]\w*", source)} & _script_names(parts).keys()
    imports, helpers = _helpers(framework, parts, frozenset(used))
    facts = [title, f"{product_name(environment, 'en')}; {versions(environment, 'en')}", message]
    settings = [
        f"DEVICE = {environment.device!r}",
        *([f"DTYPE = {LONG_NAMES[dtype]!r}"] if dtype in LONG_NAMES else []),
    ]
    settings += dict.fromkeys(definition.text for definition in _module(f"{_PARTS}.settings").definitions.values())
    if framework == "torch":
        settings += [line for setting, line in _TORCH_SETTINGS.items() if setting in environment.settings.items()]
    heading = [
        *(f"# {printable(line)}" for line in facts if line),
        *imports,
        *_plugin_imports(environment),
        "",
        *settings,
    ]
    return ["\n".join(heading), source.strip(), "\n\n\n".join([*helpers, f"main(call, DEVICE, {compare})"])]


def _plugin_imports(environment: Environment) -> list[str]:
    """Return the lines that load the device's plugin. `import torch` itself loads any other that the run loaded."""
    customary = f"torch_{environment.device}"
    package = environment.settings.get("import", customary if customary in environment.versions else "")
    # A run may come from anybody, so nothing but a name is written into the script.
    lines = [f"import {package}"] if re.fullmatch(r"\w+(\.\w+)*", package) else []
    if runtime := environment.settings.get("pjrt_device"):
        lines.append(f"torch_xla.runtime.set_device_type({runtime!r})")
    return lines


def _parts_for(environment: Environment) -> tuple[str, ...]:
    """Return the script's part for the framework, and then the one for the device if it has any."""
    own = (f"{_PARTS}.for_xla",) if (environment.framework, environment.device) == ("torch", "xla") else ()
    return f"{_PARTS}.for_{environment.framework}", *own


@dataclass(frozen=True)
class _Definition:
    text: str
    uses: tuple[str, ...]  # The global names that it reads.


@dataclass
class _Module:
    definitions: dict[str, _Definition] = field(default_factory=dict)
    imported_from: dict[str, str] = field(default_factory=dict)  # The module of ours that each name comes from.
    library_imports: dict[str, str] = field(default_factory=dict)  # The statement that imports each other name.


@functools.cache
def _module(name: str) -> _Module:
    source = (_PACKAGES / f"{name.replace('.', '/')}.py").read_text(encoding="utf-8")
    lines, module = source.splitlines(), _Module()
    for node in ast.parse(source).body:
        if isinstance(node, ast.ImportFrom) and node.module and node.module.startswith(("probes.", "matrix.")):
            module.imported_from |= {alias.name: node.module for alias in node.names}
        elif isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"from {node.module} " if isinstance(node, ast.ImportFrom) else ""
            module.library_imports |= {a.asname or a.name: f"{prefix}import {ast.unparse(a)}" for a in node.names}
        else:
            first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
            text = "\n".join(lines[first - 1 : node.end_lineno])
            scope = symtable.symtable(text, name, "exec")
            definition = _Definition(text, tuple(sorted(_globals_read(scope))))
            module.definitions |= {
                symbol.get_name(): definition for symbol in scope.get_symbols() if symbol.is_assigned()
            }
    return module


def _globals_read(scope: symtable.SymbolTable) -> set[str]:
    own = {symbol.get_name() for symbol in scope.get_symbols() if symbol.is_global() and symbol.is_referenced()}
    return own.union(*map(_globals_read, scope.get_children()))


@functools.cache
def _script_names(parts: tuple[str, ...]) -> dict[str, str]:
    """Return the names that the script's own parts offer, each with the module in which to look it up."""
    arguments = f"{_PARTS}.arguments"
    offered = {name: part for part in (f"{_PARTS}.main", arguments, *parts) for name in _module(part).definitions}
    return {name: part for part in (arguments, *parts[1:]) for name in _module(part).imported_from} | offered


@functools.cache
def _helpers(framework: str, parts: tuple[str, ...], names: frozenset[str]) -> tuple[list[str], list[str]]:
    """Return the imports and the definitions that these names need. A definition follows those that it uses."""
    imports, definitions = {"import numpy as np", f"import {framework}"}, []
    seen = set(_module(f"{_PARTS}.settings").definitions)

    def include(name: str, home: str) -> None:
        module = _module(home)
        if name in module.imported_from:
            include(name, module.imported_from[name])
        elif name in module.library_imports:
            imports.add(module.library_imports[name])
        elif name in module.definitions and name not in seen:
            seen.add(name)
            for used in module.definitions[name].uses:
                include(used, _script_names(parts).get(used, home))
            definitions.append(module.definitions[name].text)

    for name in sorted(names):
        include(name, _script_names(parts)[name])
    return sorted(imports, key=lambda statement: (statement.startswith("from "), statement)), definitions
