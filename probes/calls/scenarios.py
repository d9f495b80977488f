"""Scenarios: a short real use of several APIs, with checked results. Each API gets a verdict from its own calls.

A scenario is plain code. It runs in a rewritten form in which each of its calls and attribute reads passes through a
`_Witness`, which so knows the APIs that were really used, and the one that raised.
"""

import ast
import functools
import importlib
import inspect
import pkgutil
import textwrap
from abc import ABCMeta
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from matrix.model.protocol import Stage
from probes.calls.steps import STEPS, Unavailable, Unprepared, cause, without_frames
from probes.cases.recipe import Check, Misbehaved, RankCase, expect
from probes.devices.error_text import describe

_WITNESS = "_witness_"


@dataclass(frozen=True)
class Scenario:
    function: Callable[[str], None]  # It takes a device's name.
    apis: tuple[str, ...]  # It may give a verdict to these, and does so only if it uses them.
    needs: tuple[str, ...] = ()  # The optional packages that it imports.
    alone: bool = False  # It changes what cannot be restored, so each of its APIs gets a worker to itself.
    profiles: bool = False  # It starts the framework's profiler.
    # Only a scenario that needs an accelerator has this. It gives the name of an API on a device.
    name_on: Callable[[str, str], str] | None = None
    needs_hardware: bool = False
    on_ranks: bool = False  # Every rank of a process group runs it, each with its own card.

    def check_for(self, api: str) -> Check:
        verdict = functools.partial(_give_verdict, self, api)
        return Check(verdict, self.alone, self.function, self.profiles, not self.name_on, self.needs_hardware)

    def rank_case_for(self, api: str) -> RankCase:
        return RankCase(functools.partial(_give_verdict, self, api), shown=self.function, spoils_group=self.alone)


class FailedLater(Exception):
    """The API worked on this rank, which then left its scenario early. The other ranks may still wait for it."""


def _give_verdict(scenario: Scenario, api: str, device: str) -> None:
    """Raise unless the scenario shows the API to work on the device. Only the API's own failure is laid on it."""
    if missing := [package for package in scenario.needs if not find_spec(package)]:
        raise Unavailable(f"its scenario needs a package: pip install {' '.join(missing)}")
    # A worker that confirms a crash must say which call it is making, so it does not reuse a run.
    witness = _run(scenario, device, api) if STEPS.listener else _remembered_run(scenario, device)
    if api == witness.blamed and witness.error:
        raise witness.error
    if api in witness.confirmed:
        if scenario.on_ranks and witness.error:
            raise FailedLater
        return
    if api not in witness.objects:
        if scenario.name_on and _located(api):
            raise NotImplementedError(f"there is no {scenario.name_on(api, device)}")
        raise Unavailable("this version of the framework has no such name")
    if witness.error:
        raise Unprepared(f"its scenario failed in {witness.blamed or 'another call'}: {describe(cause(witness.error))}")
    raise Unprepared("its scenario did not use it, or checked nothing afterwards")


@functools.cache
def _remembered_run(scenario: Scenario, device: str) -> "_Witness":
    return _run(scenario, device, "")


def _run(scenario: Scenario, device: str, watched: str) -> "_Witness":
    names = {api: scenario.name_on(api, device) if scenario.name_on else api for api in scenario.apis}
    witness, asked = _Witness(names, watched), STEPS.current
    witness.announce_call = functools.partial(STEPS.announce, asked.stage, lambda: watched, lambda: asked.repro)
    STEPS.announce(Stage.INPUT)
    try:
        scope: dict[str, Any] = scenario.function.__globals__ | {_WITNESS: witness}
        exec(_rewritten(scenario.function), scope)
        scope[scenario.function.__name__](device)
    except Exception as error:
        witness.failed(error)
    return witness


class _Witness:
    def __init__(self, names: dict[str, str], watched: str) -> None:
        self.objects = {api: found for api, name in names.items() if (found := _located(name))}
        self.confirmed: set[str] = set()  # Each of these returned, and then an expectation held.
        self.blamed = ""
        self.error: Exception | None = None
        self.announce_call: Callable[[], None] = lambda: None
        self._watched = watched
        self._unconfirmed: dict[str, str] = {}  # One call may use several APIs. Each has the first of them here.
        self._raised: dict[int, tuple[Exception, str]] = {}  # The innermost call that each error came out of.

    def read(self, holder: Any, name: str) -> Any:
        """Read an attribute. Reading a property or a setting is its use, and only naming a function is not."""
        apis = [api for api in self._members(holder, name) if not _is_routine(self.objects[api][2])]
        return self._witnessed(apis, getattr, holder, name)

    def called(self, function: Any) -> Any:
        if function is expect:
            return self._expect
        apis = [api for api, (_, _, value) in self.objects.items() if value is function]
        if inspect.isclass(function):  # Making an object is also the use of its base classes and of `__init__`.
            bases = [api for base in function.__mro__[1:] for api, found in self.objects.items() if found[2] is base]
            apis += [*bases, *self._members(function, "__init__")]
        return functools.partial(self._witnessed, apis, function)

    def base(self, base: Any) -> Any:
        """Deriving a class is a use of its base, and the only one that some classes have."""
        self._unconfirmed |= {api: api for api, (_, _, value) in self.objects.items() if value is base}
        return base

    def method(self, holder: Any, name: str) -> Any:
        function = self.read(holder, name)
        if not inspect.isclass(function) and (apis := self._members(holder, name)):
            return functools.partial(self._witnessed, apis, function)
        return self.called(function)

    def _members(self, holder: Any, name: str) -> list[str]:
        def is_of(owner: Any) -> bool:
            kind = holder if inspect.isclass(holder) else type(holder)
            if type(owner) is ABCMeta:  # Classes that are written in C++ belong to it without inheriting from it.
                return issubclass(kind, owner)
            return holder is owner or (inspect.isclass(owner) and owner in kind.__mro__)

        return [api for api, (owner, member, _) in self.objects.items() if member == name and is_of(owner)]

    def _witnessed(self, apis: list[str], function: Any, /, *args: Any, **kwargs: Any) -> Any:
        first = next(iter(apis), "")
        if self._watched in apis:
            self.announce_call()
        try:
            result = function(*args, **kwargs)
        except Exception as error:
            self._raised.setdefault(id(error), (error, first))
            raise
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # Such is torch's CheckpointException. Its last line is the error that it wraps.
            last_line = str(error).strip().rpartition("\n")[2]
            plain = RuntimeError(f"{type(error).__name__}: {last_line}")
            self._raised[id(plain)] = plain, first
            raise plain from None
        finally:
            if self._watched in apis:
                STEPS.announce(Stage.INPUT)
        self._unconfirmed |= dict.fromkeys(apis, first)
        return result

    def _expect(self, holds: object, expectation: str) -> None:
        expect(holds, expectation)
        self.confirmed.update(self._unconfirmed)
        self._unconfirmed.clear()

    def failed(self, error: Exception) -> None:
        """Blame the call that raised. A wrong result is blamed only if just one API can have caused it."""
        if isinstance(error, Unavailable):
            raise error
        self.error, suspects = without_frames(error), list(dict.fromkeys(self._unconfirmed.values()))
        if id(error) in self._raised:
            self.blamed = "" if isinstance(error, Unprepared) else self._raised[id(error)][1]
        elif isinstance(error, Misbehaved) and len(suspects) == 1:
            self.blamed = suspects[0]
        self.confirmed -= {*self._unconfirmed} if isinstance(error, Misbehaved) else set()


_PER_INSTANCE = object()


def _located(api: str) -> tuple[Any, str, Any] | None:
    """Return the API's module or class, its name there, and its object. A class's instances may add attributes."""
    home, _, name = api.rpartition(".")
    try:
        owner = _resolved(home)
    except (ImportError, AttributeError):
        return None
    if inspect.isclass(owner):
        return owner, name, inspect.getattr_static(owner, name, _PER_INSTANCE)
    return (owner, name, getattr(owner, name)) if hasattr(owner, name) else None


def _resolved(name: str) -> Any:
    try:
        return pkgutil.resolve_name(name)
    except AttributeError:  # A package may hide its own submodule behind a function of the same name.
        return importlib.import_module(name)


def _is_routine(value: Any) -> bool:
    """Say whether the value is used by calling it. An enumeration is used by reading its members."""
    is_enumeration = hasattr(value, "__members__")
    return (callable(value) or isinstance(value, classmethod | staticmethod)) and not is_enumeration


@functools.cache
def _rewritten(function: Any) -> Any:
    """Compile the function's definition with its calls and reads going through the witness."""
    tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
    ast.increment_lineno(tree, function.__code__.co_firstlineno - 1)
    definition = tree.body[0]
    assert isinstance(definition, ast.FunctionDef)
    definition.decorator_list = []
    return compile(ast.fix_missing_locations(_Rewriter().visit(tree)), function.__code__.co_filename, "exec")


class _Rewriter(ast.NodeTransformer):
    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        self.generic_visit(node)
        return _asking("read", node.value, ast.Constant(node.attr)) if isinstance(node.ctx, ast.Load) else node

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        self.generic_visit(node)
        node.bases = [_asking("base", base) for base in node.bases]
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        function = node.func
        node.args = [self.visit(argument) for argument in node.args]
        node.keywords = [self.visit(keyword) for keyword in node.keywords]
        if isinstance(function, ast.Attribute):
            node.func = _asking("method", self.visit(function.value), ast.Constant(function.attr))
        elif not (isinstance(function, ast.Name) and function.id == "super"):  # It looks at the calling frame.
            node.func = _asking("called", self.visit(function))
        return node


def _asking(method: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Attribute(ast.Name(_WITNESS, ast.Load()), method, ast.Load()), list(arguments), [])
