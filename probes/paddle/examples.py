"""Records calls from the examples in the installed Paddle's docstrings."""

import ast
import contextlib
import inspect
import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import paddle

from matrix.model.dtypes import LONG_NAMES, known_dtype
from probes.cases.case import Case, DType, leaves
from probes.paddle.side import PaddleSide, dtype_name

# These statements are not run, because they would change process-wide state or reach outside the process.
_UNSAFE = re.compile(
    r"static|set_(?:device|default|flags|grad_enabled|printoptions)|enable_|disable_|compat|\bjit\b|pir_utils|Guard"
    r"|download|datasets|pretrained|\bhub\b|distributed|\bdist\.|\bfleet\b|\bsave\(|\bopen\(|cuda|CUDA"
    r"|^\s*(?:import|from) (?!paddle|numpy|math)",
    re.MULTILINE,
)
_MAX_ELEMENTS = 1 << 18
_HOST = PaddleSide("cpu")


def shows_call(function: Any, name: str) -> bool:
    """Return whether `function` works with tensors and its examples call it."""
    code, names = "\n".join(_statements(function)), "|".join(_names(function, name))
    about_tensors = re.search(r"\bTensor\b", str(function.__doc__).partition(">>>")[0]) or "to_tensor" in code
    return bool(about_tensors and re.search(rf"\b(?:{names})\(", code))


def record_calls(function: Any, name: str) -> list[Case]:
    """Run the examples of `function`, and return the arguments of each call to it that succeeds."""
    calls: list[Case] = []

    def recording(called: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        owner = getattr(called, "__self__", None)
        is_method = isinstance(owner, paddle.Tensor)
        case = None
        if is_method or called is function or str(getattr(called, "__module__", "")).startswith("paddle"):
            case = _as_case(function, (owner, *args) if is_method else args, kwargs)
        result = called(*args, **kwargs)
        calls.extend([case] if case else [])
        return result

    _HOST.activate()
    _HOST.seed(0)
    np.random.seed(0)
    scope = {"paddle": paddle, "np": np, "print": lambda *_, **__: None, "__record__": recording}
    for code in _statements(function):
        with contextlib.suppress(Exception):  # Later statements may work without this one.
            tree = _Recorder(_names(function, name)).visit(ast.parse(code))
            exec(compile(ast.fix_missing_locations(tree), "<example>", "exec"), scope)
    return calls


def _names(function: Any, name: str) -> set[str]:
    return {name, getattr(function, "__name__", name)}


def _statements(function: Any) -> Iterator[str]:
    statements: list[str] = []
    for prompt, line in re.findall(r"^\s*(>>>|\.\.\.) (.*)", str(function.__doc__), re.MULTILINE):
        if statements and (prompt == "..." or line.startswith((" ", ")", "]"))):
            statements[-1] += f"\n{line}"
        else:
            statements.append(line)
    return (code for code in statements if not _UNSAFE.search(re.sub(r"#.*", "", code)))


class _Recorder(ast.NodeTransformer):
    """Rewrites each call `f(...)` of the given names as `__record__(f, ...)`."""

    def __init__(self, names: set[str]) -> None:
        self._names = names

    def visit_Call(self, node: ast.Call) -> ast.Call:
        self.generic_visit(node)
        if getattr(node.func, "attr", getattr(node.func, "id", None)) in self._names:
            return ast.Call(ast.Name("__record__", ast.Load()), [node.func, *node.args], node.keywords)
        return node


def _as_case(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Case | None:
    if any(
        isinstance(leaf, paddle.Tensor) and (leaf.is_sparse() or leaf.size > _MAX_ELEMENTS)
        for leaf in leaves((args, kwargs))
    ):
        return None
    kwargs = {name: value for name, value in kwargs.items() if name not in ("place", "device", "name", "out")}
    if kwargs and not args:  # A method must get its first argument by position.
        first = next(iter(kwargs))
        with contextlib.suppress(ValueError):
            first = next((name for name in inspect.signature(function).parameters if name in kwargs), first)
        args = (kwargs.pop(first),)
    return Case(args, kwargs).map(_framework_independent)


def _framework_independent(leaf: Any) -> Any:
    """Return a tensor or a dtype in our framework-independent form, and any other value as it is."""
    if isinstance(leaf, paddle.Tensor):
        return _HOST.read(leaf.detach().clone())  # Copy it, because an in-place call is about to change it.
    if isinstance(leaf, np.dtype) or (isinstance(leaf, type) and issubclass(leaf, np.generic)):
        leaf = np.dtype(leaf).name
    name = known_dtype(leaf) if isinstance(leaf, str) and leaf in LONG_NAMES.values() else dtype_name(leaf)
    return DType(name) if name else leaf
