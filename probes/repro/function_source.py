"""The source of one of our functions with all that it uses, so that a repro script need not import this package."""

import ast
import copy
import functools
import inspect
import sys
import textwrap
from dataclasses import replace
from types import ModuleType
from typing import Any

from probes.cases.recipe import Recipe

# What a script has in place of the probe's own machinery.
_STAND_INS = {"preparing": "from contextlib import nullcontext as preparing", "Tensor": ""}


def with_source(recipe: Recipe, api: str, target: Any) -> Recipe:
    """Add how a repro script spells the recipe's function. `target` is the object that the API's name resolves to."""
    if not recipe.source and recipe.function is not target:
        # A property is a new object each time that it is looked up, so the one that the recipe holds is named.
        called = recipe.function.args[-1] if isinstance(recipe.function, functools.partial) else target
        definitions = functools.partial(standalone, "calling_code", recipe.function, {id(called): api})
        recipe = replace(recipe, source="calling_code()", definitions=definitions)
    source = recipe.source or api
    return replace(recipe, source=f"in_place({source})" if recipe.in_place else source)


def standalone(name: str, function: Any, known: dict[int, str]) -> str:
    """Return source that defines `name()`, which returns the function. `known` gives objects' names by their `id`."""
    writer = _Writer(known)
    expression = writer.expression(function)
    body = "\n".join([*filter(None, writer.statements), f"return {expression}"])
    return f"def {name}():\n{textwrap.indent(body, '    ')}\n"


class _Writer:
    def __init__(self, known: dict[int, str]) -> None:
        self.statements: list[str] = []
        self._known = known
        self._bound: set[str] = set()

    def expression(self, value: Any) -> str:
        if id(value) in self._known:
            return self._known[id(value)]
        if isinstance(value, functools.partial):
            self._bind("partial", functools.partial)
            named = (f"{key}={self.expression(item)}" for key, item in value.keywords.items())
            return f"partial({', '.join([*map(self.expression, (value.func, *value.args)), *named])})"
        if type(value) in (list, tuple):
            items = "".join(f"{self.expression(item)}, " for item in value)
            return f"[{items}]" if type(value) is list else f"({items})"
        if type(value) is dict:
            return "{" + ", ".join(f"{self.expression(k)}: {self.expression(v)}" for k, v in value.items()) + "}"
        if isinstance(value, ModuleType):
            return self._imported(value.__name__)
        if not callable(value):
            return repr(value)
        module: str = getattr(value, "__module__", None) or getattr(value, "__objclass__", type(value)).__module__
        if module.startswith("probes."):
            return self._defined(value)
        name: str = value.__name__
        name = name if getattr(sys.modules[module], name, None) is value else value.__qualname__
        return name if module == "builtins" else f"{self._imported(module)}.{name}"

    def _imported(self, module: str) -> str:
        top = module.partition(".")[0]
        statement = f"import {module if getattr(sys.modules.get(module), '__spec__', None) else top}"
        self.statements += [statement] * (statement not in self.statements)
        self._bound.add(top)
        return module

    def _bind(self, name: str, value: Any) -> None:
        if name not in self._bound:
            self._bound.add(name)
            if name in _STAND_INS:
                self.statements.append(_STAND_INS[name])
            elif (expression := self.expression(value)) != name:
                self.statements.append(f"{name} = {expression}")

    def _defined(self, value: Any) -> str:
        plain = inspect.unwrap(value)
        node = _without_annotations(_node_of(plain))
        if not isinstance(node, ast.Lambda):
            self._bound.add(plain.__name__)
            if isinstance(node, ast.FunctionDef) and plain is value:  # Its decorators only register it.
                node.decorator_list = []
        scope = vars(sys.modules[plain.__module__])
        scope = scope | (dict(inspect.getclosurevars(plain).nonlocals) if inspect.isfunction(plain) else {})
        stored = {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
        stored |= {n.arg for n in ast.walk(node) if isinstance(n, ast.arg)}
        for used in sorted({n.id for n in ast.walk(node) if isinstance(n, ast.Name)} & scope.keys() - stored):
            self._bind(used, scope[used])
        if isinstance(node, ast.Lambda):
            return f"({ast.unparse(node)})"
        self.statements.append(ast.unparse(node))
        return str(plain.__name__)


@functools.cache
def _nodes_in(module: str) -> list[ast.AST]:
    return list(ast.walk(ast.parse(inspect.getsource(sys.modules[module]))))


def _node_of(defined: Any) -> ast.AST:
    nodes = _nodes_in(defined.__module__)
    if isinstance(defined, type):
        return next(node for node in nodes if isinstance(node, ast.ClassDef) and node.name == defined.__name__)
    code = defined.__code__
    on_its_line = [
        node
        for node in nodes
        if isinstance(node, ast.FunctionDef | ast.Lambda)
        and getattr(node, "name", "<lambda>") == code.co_name
        and min(part.lineno for part in (node, *getattr(node, "decorator_list", ()))) == code.co_firstlineno
    ]

    def missing_names(node: ast.AST) -> int:
        words = {getattr(n, "id", None) or getattr(n, "attr", None) or getattr(n, "arg", None) for n in ast.walk(node)}
        return len({*code.co_names, *code.co_varnames, *code.co_freevars} - words)

    return min(on_its_line, key=missing_names)


def _without_annotations(node: ast.AST) -> ast.AST:
    node = copy.deepcopy(node)
    for part in ast.walk(node):
        if isinstance(part, ast.arg):
            part.annotation = None
        elif isinstance(part, ast.FunctionDef):
            part.returns = None
        elif isinstance(part, ast.AnnAssign):
            part.annotation = ast.Name("object", ast.Load())
    return node
