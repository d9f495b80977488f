"""Which names in a syntax tree are the framework's, and which values are surely its tensors."""

import ast
from collections import Counter
from typing import NamedTuple

from matrix.model.dtypes import known_dtype

_FACTORIES = """
    tensor as_tensor to_tensor from_numpy zeros ones empty full rand randn randint arange linspace eye
    zeros_like ones_like empty_like full_like rand_like randn_like
""".split()  # noqa: SIM905
_DEFAULT_DTYPES = dict.fromkeys(("zeros", "ones", "empty", "rand", "randn", "eye"), "fp32") | {"randint": "int64"}
_CASTS = {name: known_dtype(name) or "" for name in ("half", "bfloat16", "float", "double", "int", "long", "bool")}
TRANSFER = "torch_npu.contrib.transfer_to_npu"
# The kernels of these packages are written for CUDA.
_CUDA_PACKAGES = ("flash_attn", "xformers", "apex", "bitsandbytes", "triton", "cupy", "pycuda", "transformer_engine")
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_LEAVES = (ast.Constant, ast.expr_context, ast.operator, ast.cmpop, ast.boolop, ast.unaryop)


class Use(NamedTuple):
    names: tuple[str, ...]  # After `import *`, a name may come from several modules.
    line: int
    cell: str
    called: bool
    dtype: str
    arguments: dict[str, object]  # The keyword arguments whose values are literals.
    possible: bool = False
    names_cuda: bool = False
    keywords: tuple[str, ...] | None = None  # All the keywords that are given, or None if `**` hides some.
    has_options: bool = True  # Something besides the first operand is given by position.


class _Tensor(NamedTuple):
    dtype: str


Scope = dict[str, str | _Tensor | None]  # A variable holds a dotted name, a tensor, or something else.


def uses_in(trees: list[tuple[str, ast.Module]], framework: str, methods: set[str]) -> list[Use]:
    """Return the uses of the framework in one file's tree, or in the trees of a notebook's cells."""
    reader = _Reader(framework, methods)
    reader.read_scope([(cell, node) for cell, tree in trees for node in tree.body], {}, [])
    return sorted(reader.uses, key=lambda use: (len(use.cell), use.cell, use.line))


class _Reader:
    def __init__(self, framework: str, methods: set[str]) -> None:
        self._framework, self._methods = framework, methods
        self._starred: list[str] = []
        self._knows_default_dtype = framework == "torch"
        self.uses: list[Use] = []

    def read_scope(self, body: list[tuple[str, ast.AST]], outer: Scope, parameters: list[ast.arg]) -> None:
        found: dict[type, list[tuple[str, ast.AST]]] = {}
        for cell, top in body:
            pending = [top]
            while pending:
                node = pending.pop()
                found.setdefault(type(node), []).append((cell, node))
                if type(node) in _FUNCTIONS:  # Its body is read later, as a scope of its own.
                    pending += [*getattr(node, "decorator_list", ()), *node.args.defaults]  # type: ignore[attr-defined]
                else:
                    for name in node._fields:
                        child = getattr(node, name, None)
                        if type(child) is list:
                            pending += [item for item in child if isinstance(item, ast.AST)]
                        elif isinstance(child, ast.AST) and not isinstance(child, _LEAVES) and name != "annotation":
                            pending.append(child)
        attributes = {getattr(node, "attr", "") for _, node in found.get(ast.Attribute, ())}
        self._knows_default_dtype &= attributes.isdisjoint(("set_default_dtype", "set_default_tensor_type"))
        scope = self._bind(found, outer, parameters)
        called = {id(node.func) for _, node in found.get(ast.Call, ()) if isinstance(node, ast.Call)}
        inner = {id(node.value) for _, node in found.get(ast.Attribute, ()) if isinstance(node, ast.Attribute)}
        for cell, node in found.get(ast.Call, ()):
            assert isinstance(node, ast.Call)
            self._call(node, cell, scope)
        for cell, node in (*found.get(ast.Attribute, ()), *found.get(ast.Name, ())):
            assert isinstance(node, ast.Attribute | ast.Name)
            is_read = id(node) not in called and id(node) not in inner and isinstance(node.ctx, ast.Load)
            if is_read and (names := self._names(node, scope)):
                self.uses.append(Use(names, node.lineno, cell, False, "", {}, False, _is_cuda_name(names[0])))
        for cell, node in (*found.get(ast.Import, ()), *found.get(ast.ImportFrom, ())):
            assert isinstance(node, ast.Import | ast.ImportFrom)
            self.uses += _notable_imports(node, cell)
        for cell, node in (item for kind in _FUNCTIONS for item in found.get(kind, ())):
            assert isinstance(node, _FUNCTIONS)
            own = node.body if isinstance(node.body, list) else [node.body]
            given = node.args
            arguments = [*given.posonlyargs, *given.args, *given.kwonlyargs, *filter(None, (given.vararg, given.kwarg))]
            self.read_scope([(cell, statement) for statement in own], scope, arguments)

    def _bind(self, found: dict[type, list[tuple[str, ast.AST]]], outer: Scope, parameters: list[ast.arg]) -> Scope:
        """Work out what each name holds. That is known only if it is imported, or bound once in its scope."""
        nodes = {kind: [node for _, node in own] for kind, own in found.items()}
        bound = Counter(
            n.id for n in nodes.get(ast.Name, ()) if isinstance(n, ast.Name) and not isinstance(n.ctx, ast.Load)
        )
        bound.update(parameter.arg for parameter in parameters)
        # A method's name belongs to its class, so it hides no name in this scope.
        members = {id(item) for node in nodes.get(ast.ClassDef, ()) for item in getattr(node, "body", ())}
        defined = (
            node for kind in (*_FUNCTIONS[:2], ast.ClassDef) for node in nodes.get(kind, ()) if id(node) not in members
        )
        bound.update(getattr(node, "name", "") for node in defined)
        scope = outer | dict.fromkeys(bound)
        for node in (*nodes.get(ast.Import, ()), *nodes.get(ast.ImportFrom, ())):
            assert isinstance(node, ast.Import | ast.ImportFrom)
            self._import(node, scope)
        for parameter in parameters:
            if parameter.annotation and bound[parameter.arg] == 1:
                named = self._names(parameter.annotation, outer)
                scope[parameter.arg] = _Tensor("") if named and named[0].endswith("Tensor") else None
        for node in nodes.get(ast.Assign, ()):
            assert isinstance(node, ast.Assign)
            if isinstance(target := node.targets[0], ast.Name) and bound[target.id] == 1:
                names = self._names(node.value, scope)
                scope[target.id] = names[0] if len(names) == 1 else self._tensor(node.value, scope)
        return scope

    def _import(self, node: ast.Import | ast.ImportFrom, scope: Scope) -> None:
        for alias in node.names:
            if isinstance(node, ast.Import):
                name = alias.name if alias.asname else alias.name.partition(".")[0]
                scope[alias.asname or name] = name
            elif alias.name != "*":
                scope[alias.asname or alias.name] = "." * node.level + f"{node.module}.{alias.name}"
            elif not node.level and (node.module or "").partition(".")[0] == self._framework:
                self._starred.insert(0, node.module or "")

    def _dotted(self, node: ast.expr, scope: Scope) -> str:
        if isinstance(node, ast.Attribute):
            return (owner := self._dotted(node.value, scope)) and f"{owner}.{node.attr}"
        return value if isinstance(node, ast.Name) and isinstance(value := scope.get(node.id), str) else ""

    def _names(self, node: ast.expr, scope: Scope) -> tuple[str, ...]:
        if isinstance(node, ast.Name) and node.id not in scope:
            return tuple(f"{module}.{node.id}" for module in self._starred if node.id in self._methods)
        dotted = self._dotted(node, scope)
        return (dotted,) if dotted.startswith((f"{self._framework}.", f"{self._framework}_npu.")) else ()

    def _stated_dtype(self, nodes: list[ast.expr], scope: Scope) -> str:
        spelt = (
            node.value if isinstance(node, ast.Constant) else "".join(self._names(node, scope)[:1]) for node in nodes
        )
        return next((dtype for name in spelt if isinstance(name, str) and (dtype := known_dtype(name))), "")

    def _tensor(self, node: ast.expr, scope: Scope) -> _Tensor | None:
        if isinstance(node, ast.Name):
            return value if isinstance(value := scope.get(node.id), _Tensor) else None
        if not isinstance(node, ast.Call):
            return None
        stated = _dtype_keywords(node)
        if names := self._names(node.func, scope):
            factory = names[0].rpartition(".")[2]
            is_default = self._knows_default_dtype and all(k.arg not in (None, "dtype", "out") for k in node.keywords)
            dtype = _DEFAULT_DTYPES.get(factory, "") if is_default else self._stated_dtype(stated, scope)
            return _Tensor(dtype) if factory in _FACTORIES else None
        if isinstance(node.func, ast.Attribute) and node.func.attr in ("cuda", "npu", "contiguous"):
            return self._tensor(node.func.value, scope)
        if isinstance(node.func, ast.Attribute) and node.func.attr in ("to", "astype", *_CASTS):
            dtype = _CASTS.get(node.func.attr) or self._stated_dtype([*stated, *node.args], scope)
            return self._tensor(node.func.value, scope) and _Tensor(dtype)
        return None

    def _call(self, node: ast.Call, cell: str, scope: Scope) -> None:
        names, data, possible = self._names(node.func, scope), node.args[0] if node.args else None, False
        has_options = len(node.args) > bool(names) or any(isinstance(one, ast.Starred) for one in node.args)
        if not names:
            if not isinstance(node.func, ast.Attribute) or self._dotted(node.func, scope):
                return
            names, data = (f"{self._framework}.Tensor.{node.func.attr}",), node.func.value
            # Only a tensor or a module has a `cuda` method, is sent `to` a CUDA device, or takes a memory format.
            is_sent = node.func.attr == "cuda" or (node.func.attr == "to" and _has_cuda_literal(node))
            is_sent |= any(one.arg == "memory_format" for one in node.keywords)
            if (possible := not (is_sent or self._tensor(data, scope))) and node.func.attr not in self._methods:
                return
        last = names[0].rpartition(".")[2]
        source = node if last in _FACTORIES else None if last in ("where", "embedding", "embedding_bag") else data
        tensor = source and self._tensor(source, scope)
        if last in ("to", "astype") and (target := self._stated_dtype([*node.args, *_dtype_keywords(node)], scope)):
            tensor = _Tensor(target)
        arguments: dict[str, object] = {
            keyword.arg: (
                keyword.value.value if isinstance(keyword.value, ast.Constant) else self._names(keyword.value, scope)[0]
            )
            for keyword in node.keywords
            if keyword.arg and (isinstance(keyword.value, ast.Constant) or self._names(keyword.value, scope))
        }
        is_cuda = not possible and (_is_cuda_name(names[0]) or _has_cuda_literal(node))
        given = tuple(keyword.arg or "" for keyword in node.keywords)
        use = Use(names, node.lineno, cell, True, tensor.dtype if tensor else "", arguments, possible, is_cuda)
        self.uses.append(use._replace(keywords=given if all(given) else None, has_options=has_options))


def _dtype_keywords(call: ast.Call) -> list[ast.expr]:
    return [keyword.value for keyword in call.keywords if keyword.arg == "dtype"]


def _is_cuda_name(api: str) -> bool:
    return api.startswith("torch.cuda.") or api in ("torch.Tensor.cuda", "torch.Tensor.is_cuda")


def _has_cuda_literal(call: ast.Call) -> bool:
    """Say whether an argument is the name of a CUDA device or of NCCL, or chooses between that and another."""
    given = [*call.args, *(keyword.value for keyword in call.keywords)]
    given += [branch for one in given if isinstance(one, ast.IfExp) for branch in (one.body, one.orelse)]
    given += [one.values[0] for one in given if isinstance(one, ast.JoinedStr) and one.values]
    texts = (one.value for one in given if isinstance(one, ast.Constant) and isinstance(one.value, str))
    return any(text.partition(":")[0] in ("cuda", "nccl") for text in texts)


def _notable_imports(node: ast.Import | ast.ImportFrom, cell: str) -> list[Use]:
    """Return the imports of packages that need CUDA, and of the vendor's `transfer_to_npu`."""
    prefix = f"{'.' * node.level}{node.module}." if isinstance(node, ast.ImportFrom) else ""
    names = [prefix + alias.name for alias in node.names]
    packages = dict.fromkeys(package for name in names if (package := name.partition(".")[0]) in _CUDA_PACKAGES)
    transfers = [Use((TRANSFER,), node.lineno, cell, False, "", {})] * (TRANSFER in names)
    return transfers + [Use((package,), node.lineno, cell, False, "", {}, names_cuda=True) for package in packages]
