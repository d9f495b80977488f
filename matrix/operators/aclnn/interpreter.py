"""Runs a `GetWorkspaceSize` function on every possible dtype and rank at once, to see which can pass its checks.

A condition that is not understood takes both branches. So the result can allow too much, but refuses only what every
path refuses.
"""

import itertools
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from tree_sitter import Node

from matrix.model.kernels import Kind
from matrix.operators.aclnn import library
from matrix.operators.aclnn.expressions import Evaluator, assigned_in, variable_in
from matrix.operators.aclnn.paths import (
    Argument,
    Aspect,
    Knowledge,
    Marker,
    Outcomes,
    Path,
    Value,
    compared,
    has_aspect,
    merged,
    merged_outcomes,
    truth,
)
from matrix.operators.aclnn.sources import RETURN, Function, child, declared_name, descendants, text_of

_MAX_DEPTH = 8
_MAX_STEPS = 20_000  # After this many statements, helper functions are no longer entered.
_ASPECTS = {
    Kind.TENSOR: Aspect.ITSELF,
    Kind.SCALAR: Aspect.ITSELF,
    Kind.TENSOR_LIST: Aspect.LIST,
    Kind.SCALAR_LIST: Aspect.LIST,
}


def passing_arguments(
    function: Function, kinds: Sequence[Kind], family: str, alike: Collection[Argument] = ()
) -> Knowledge | None:
    """Return what is known of the arguments for which the function can succeed, or None if it never does.

    The dtypes in `alike` are assumed to be equal.
    """
    assumed = Knowledge(equal=frozenset(itertools.permutations(alike, 2)))
    values = tuple(Argument(index, _ASPECTS[kind]) if kind in _ASPECTS else None for index, kind in enumerate(kinds))
    passing = None
    for path, status in _Run(family).inline(function, [], values, Path(assumed, {})):
        if status is not Marker.POSITIVE and not (isinstance(status, int) and status):
            passing = passing.joined(path.knowledge) if passing else path.knowledge
    return passing


@dataclass
class _Run:
    family: str
    depth: int = 0
    steps: int = 0

    def inline(self, function: Function, passed: Sequence[Node], values: tuple[Value, ...], caller: Path) -> Outcomes:
        """Run a function, and copy what it wrote through references back to the caller's variables."""
        written = {
            variable_in(passed[index]): function.names[index] if passed[index].type == "identifier" else ""
            for index in function.writable
            if index < len(passed) and variable_in(passed[index]) in caller.variables
        }
        is_lambda = function.node.type == "lambda_expression"
        if is_lambda:
            caller = caller.forgetting(assigned_in(function.node))
        body = function.node.child_by_field_name("body")
        if not body or _is_unreadable(body) or self.depth >= _MAX_DEPTH or self.steps > _MAX_STEPS:
            return [(caller.forgetting(written), None)]
        variables = dict(caller.variables) if is_lambda else {}
        variables |= dict.fromkeys(function.names) | dict(zip(function.names, values, strict=False))
        frame = _Frame(self, Evaluator(function.source, library.PLATFORMS[self.family], self.inline))
        self.depth += 1
        ended = frame.run(body, [Path(caller.knowledge, variables)])
        self.depth -= 1
        outcomes: Outcomes = []
        for path, value in frame.returned + [(path, None) for path in ended]:
            changes = {outer: path.variables.get(inner) for outer, inner in written.items()}
            outcomes.append((Path(path.knowledge, caller.variables).binding(changes), value))
        if text_of(function.node.child_by_field_name("type")) == "bool":
            outcomes = [converted for outcome in outcomes for converted in truth(*outcome)]
        return merged_outcomes(outcomes)


def _is_unreadable(body: Node) -> bool:
    return body.has_error or (b"goto" in (body.text or b"") and _holds(body, "goto_statement"))


def _holds(code: Node, node_type: str) -> bool:
    return any(node.type == node_type for node in descendants(code))


@dataclass
class _Frame:
    """Runs the statements of one function. Each method returns the paths that reach the next statement."""

    whole: _Run
    evaluator: Evaluator
    returned: Outcomes = field(default_factory=list)
    broken: list[Path] = field(default_factory=list)
    continued: list[Path] = field(default_factory=list)

    def run(self, node: Node | None, paths: list[Path]) -> list[Path]:
        if node is None or not paths:
            return paths
        self.whole.steps += len(paths)
        statement: Callable[[Node, list[Path]], list[Path]] = getattr(self, f"_{node.type}", self._other)
        return merged(statement(node, paths))

    def _other(self, node: Node, paths: list[Path]) -> list[Path]:
        """Take each part of a statement such as `try` or `#if` as optional."""
        for part in node.named_children:
            paths = merged(paths + self.run(part, paths))
        return paths

    def _in_order(self, nodes: Sequence[Node], paths: list[Path]) -> list[Path]:
        for node in nodes:
            paths = self.run(node, paths)
        return paths

    def _else_clause(self, node: Node, paths: list[Path]) -> list[Path]:
        return self._in_order(node.named_children, paths)

    _init_statement = _else_clause

    def _compound_statement(self, node: Node, paths: list[Path]) -> list[Path]:
        outer = set(paths[0].variables)
        declarations = [part for part in node.named_children if part.type == "declaration"]
        inner = {declared_name(one) for part in declarations for one in part.children_by_field_name("declarator")}
        # A variable that was hidden by one of the same name is forgotten.
        hidden = inner & outer

        def leaving(inside: list[Path]) -> list[Path]:
            return [
                Path(
                    path.knowledge, {name: one for name, one in path.variables.items() if name not in inner - outer}
                ).forgetting(hidden)
                for path in inside
            ]

        breaks, continues = len(self.broken), len(self.continued)
        paths = self._in_order(node.named_children, paths)
        if not inner:
            return paths
        self.broken[breaks:] = leaving(self.broken[breaks:])
        self.continued[continues:] = leaving(self.continued[continues:])
        return leaving(paths)

    def _evaluated(self, node: Node | None, paths: list[Path]) -> Outcomes:
        if node is None:
            return [(path, None) for path in paths]
        return [outcome for path in paths for outcome in self.evaluator.values(node, path)]

    def _declaration(self, node: Node, paths: list[Path]) -> list[Path]:
        type_name = text_of(node.child_by_field_name("type"))
        for declarator in node.children_by_field_name("declarator"):
            name, initialiser = declared_name(declarator), declarator.child_by_field_name("value")
            outcomes = self._evaluated(initialiser, paths)
            if unpacked := re.match(r"[& ]*\[([^]]*)\]", text_of(declarator)):
                paths = [path.binding(dict.fromkeys(re.findall(r"\w+", unpacked[1]))) for path, _ in outcomes]
                continue
            paths = [
                path.binding({name: self.evaluator.initialised(type_name, initialiser, value)})
                for path, value in outcomes
            ]
        return paths

    def _return_statement(self, node: Node, paths: list[Path]) -> list[Path]:
        self.returned += self._evaluated(next(iter(node.named_children), None), paths)
        return []

    def _break_statement(self, node: Node, paths: list[Path]) -> list[Path]:
        self.broken += paths
        return []

    def _continue_statement(self, node: Node, paths: list[Path]) -> list[Path]:
        self.continued += paths
        return []

    def _expression_statement(self, node: Node, paths: list[Path]) -> list[Path]:
        expression = next(iter(node.named_children), None)
        if expression and expression.type == "call_expression":
            name, arguments = text_of(child(expression, "function")), child(expression, "arguments").named_children
            if name in library.RETURNS_SECOND_ARGUMENT and len(arguments) > 1:
                return self._check(name, arguments, arguments[1], paths)
            if arguments and text_of(arguments[-1]).startswith(RETURN) and arguments[-1].type == "call_expression":
                result = next(iter(child(arguments[-1], "arguments").named_children), None)
                return self._check(name, arguments, result, paths)
        return [path for path, _ in self._evaluated(expression, paths)]

    def _check(self, macro: str, arguments: list[Node], result: Node | None, paths: list[Path]) -> list[Path]:
        check = library.CHECKS.get(macro, library.UNKNOWN_CHECK)
        if check.operands >= len(arguments):
            check = library.UNKNOWN_CHECK
        outcomes = [
            outcome
            for path in paths
            for after, operands in self.evaluator.all_values(arguments[: check.operands], path)
            for outcome in check.passes(after, *operands)
        ]
        self.returned += self._evaluated(result, merged([path for path, passed in outcomes if passed != 1]))
        return [path for path, passed in outcomes if passed != 0]

    def _branches(self, condition: Node | None, paths: list[Path]) -> tuple[list[Path], list[Path]]:
        if condition is None:
            return paths, []
        if condition.type == "condition_clause":
            paths = self.run(condition.child_by_field_name("initializer"), paths)
            condition = child(condition, "value")
        return self.evaluator.branches(condition, paths)

    def _if_statement(self, node: Node, paths: list[Path]) -> list[Path]:
        true, false = self._branches(child(node, "condition"), paths)
        return self.run(child(node, "consequence"), true) + self.run(node.child_by_field_name("alternative"), false)

    def _switch_statement(self, node: Node, paths: list[Path]) -> list[Path]:
        cases = [part for part in child(node, "body").named_children if part.type == "case_statement"]
        labels = [case.child_by_field_name("value") for case in cases]
        unmatched = self._evaluated(child(child(node, "condition"), "value"), paths)
        entering: list[list[Path]] = []
        for label in labels:
            results = [
                (after, subject, equal)
                for path, subject in (unmatched if label else ())
                for labelled, value in self._evaluated(label, [path])
                for after, equal in compared(labelled, "==", subject, value)
            ]
            entering.append([after for after, _, equal in results if equal != 0])
            if label:
                unmatched = merged_outcomes([(after, subject) for after, subject, equal in results if equal != 1])
        rest = [path for path, _ in unmatched]
        outer, self.broken, paths = self.broken, [], []
        for case, label, matched in zip(cases, labels, entering, strict=True):
            statements = case.named_children[1 if label else 0 :]
            paths = self._in_order(statements, merged(paths + (matched if label else rest)))
        paths, self.broken = paths + self.broken, outer
        return paths + (rest if all(labels) else [])

    def _iteration(self, body: Node, paths: list[Path]) -> tuple[list[Path], list[Path]]:
        """Run a loop's body once. Return the paths that go on to the next iteration, and those that break."""
        outer = self.broken, self.continued
        self.broken, self.continued = [], []
        paths = self.run(body, paths)
        result = merged(paths + self.continued), self.broken
        self.broken, self.continued = outer
        return result

    def _later_iterations(self, loop: Node, paths: list[Path], changing: set[str]) -> list[Path]:
        """Stand for any number of further iterations, by running the body until its variables stop changing."""
        changing = changing | assigned_in(loop)
        paths = merged([path.forgetting(changing) for path in paths])
        going_on, broken = self._iteration(child(loop, "body"), paths)
        before = {name: [path.variables.get(name) for path in paths] for one in paths for name in one.variables}
        changed = {name for name in before for path in going_on if path.variables.get(name) not in before[name]}
        if changed - changing:
            return self._later_iterations(loop, paths + going_on, changing | changed)
        return [path.forgetting(changing) for path in paths + going_on + broken]

    def _for_statement(self, node: Node, paths: list[Path]) -> list[Path]:
        start = node.child_by_field_name("initializer")
        if start and start.type != "declaration":
            paths = [path for path, _ in self._evaluated(start, paths)]
        else:
            paths = self.run(start, paths)
        entering, skipping = self._branches(node.child_by_field_name("condition"), paths)
        going_on, broken = self._iteration(child(node, "body"), entering)
        counters = assigned_in(update) if (update := node.child_by_field_name("update")) else set()
        ended = skipping + broken + self._later_iterations(node, going_on, set())
        return [path.forgetting(counters) for path in ended]

    _while_statement = _for_statement

    def _do_statement(self, node: Node, paths: list[Path]) -> list[Path]:
        going_on, broken = self._iteration(child(node, "body"), paths)
        again, ended = self._branches(child(node, "condition"), going_on)
        return broken + ended + self._later_iterations(node, again, set())

    def _for_range_loop(self, node: Node, paths: list[Path]) -> list[Path]:
        name, ended = declared_name(child(node, "declarator")), []
        is_unpacked = "[" in text_of(child(node, "declarator"))
        for path, items in self._evaluated(child(node, "right"), paths):
            is_whole = isinstance(items, tuple) and not is_unpacked
            first = [library.element(items, 0)] if has_aspect(items, Aspect.LIST) else []
            going_on = [path.binding({name: None})]
            for item in items if is_whole else first:
                going_on, broken = self._iteration(child(node, "body"), [one.binding({name: item}) for one in going_on])
                ended += broken
            ended += going_on if is_whole else self._later_iterations(node, going_on, {name})
        return [path.forgetting([name]) for path in ended]
