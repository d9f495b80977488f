"""Evaluates C++ expressions on one path. Whatever is not understood has an unknown value."""

import operator
import re
from collections.abc import Callable, Mapping, Sequence

from tree_sitter import Node

from matrix.operators.aclnn import library
from matrix.operators.aclnn.paths import (
    COMPARISONS,
    Aspect,
    Found,
    Map,
    Marker,
    Outcomes,
    Path,
    Record,
    Value,
    compared,
    decided,
    has_aspect,
    merged,
    merged_outcomes,
    negated,
    truth,
)
from matrix.operators.aclnn.sources import Function, Source, child, descendants, text_of

_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_LITERALS = {"true": 1, "false": 0, "null": 0}
_LOGGING = ("OP_LOG", "L2_DFX")
_MAX_CONSTANT_DEPTH = 8

# This runs a function on the values of its arguments. The nodes say which variables were passed.
Inliner = Callable[[Function, Sequence[Node], tuple[Value, ...], Path], Outcomes]


def variable_in(target: Node | None) -> str:
    """Return the variable that changes when an expression such as `a.b[0]` is assigned to."""
    while target and target.type != "identifier":
        target = next(iter(target.named_children), None)
    return text_of(target)


def assigned_in(code: Node) -> set[str]:
    """Return the variables that the code assigns to, or calls a changing method on."""
    names = set()
    for node in descendants(code):
        if node.type in ("assignment_expression", "update_expression") or (
            node.type == "field_expression"
            and node.parent is not None
            and node.parent.type == "call_expression"
            and text_of(child(node, "operator")) == "."
            and not text_of(child(node, "field")).startswith(library.READING_METHODS)
        ):
            names.add(variable_in(node))
    return names


def _container(type_name: str, value: Value) -> Value:
    if "map<" in type_name and isinstance(value, tuple):
        return Map(value) if all(isinstance(entry, tuple) and len(entry) == 2 for entry in value) else None
    if isinstance(value, tuple) and len(value) == 1 and "<" in type_name and isinstance(value[0], tuple):
        # `array<T, 2> a{{x, y}}` has two elements, and `vector<pair<T, T>> v{{x, y}}` has one.
        return value if type_name.count("<") > 1 else value[0]
    return value


def _field(owner: Value, name: str) -> Value:
    if isinstance(owner, Record):
        return dict(owner.fields).get(name)
    return owner.second if isinstance(owner, Found) and name == "second" else None


def _with_field(path: Path, variable: str, name: str, value: Value) -> Path:
    if not isinstance(owner := path.variables.get(variable), Record):
        return path.forgetting([variable])
    return path.binding({variable: Record(tuple((dict(owner.fields) | {name: value}).items()))})


class Evaluator:
    """Evaluates the expressions of one file for one chip family."""

    def __init__(self, source: Source, platform: Mapping[str, int], inline: Inliner, depth: int = 0) -> None:
        self._source, self._platform, self._inline, self._depth = source, platform, inline, depth

    def values(self, node: Node, path: Path) -> Outcomes:
        evaluate: Callable[[Node, Path], Outcomes] | None = getattr(self, f"_{node.type}", None)
        return evaluate(node, path) if evaluate else [(path, _LITERALS.get(node.type))]

    def all_values(self, nodes: Sequence[Node], path: Path) -> Outcomes:
        """Evaluate expressions in order. Each outcome's value is the tuple of theirs."""
        outcomes: Outcomes = [(path, ())]
        for node in nodes:
            longer = [(after, (*done, value)) for one, done in outcomes for after, value in self.values(node, one)]
            outcomes = [(one, done or (None,) * len(longer[0][1])) for one, done in merged_outcomes(longer)]
        return outcomes

    def initialised(self, type_name: str, initialiser: Node | None, value: Value) -> Value:
        """Return a variable's first value, which its type can make different from the value of the initialiser."""
        if (fields := self._source.fields(type_name)) and (initialiser is None or isinstance(value, tuple)):
            return Record(tuple(zip(fields, value or (), strict=False)))
        return _container(type_name, value) if initialiser and initialiser.type != "argument_list" else None

    def branches(self, condition: Node, paths: list[Path]) -> tuple[list[Path], list[Path]]:
        """Return the paths on which a condition can hold, and those on which it can fail."""
        results = [one for path in paths for outcome in self.values(condition, path) for one in truth(*outcome)]
        true, false = ([path for path, value in results if value != opposite] for opposite in (0, 1))
        return merged(true), merged(false)

    def _number_literal(self, node: Node, path: Path) -> Outcomes:
        whole = re.fullmatch(r"(0|-?[1-9]\d{0,18})[uUlL]*", text_of(node))
        return [(path, int(whole[1]) if whole else None)]

    def _identifier(self, node: Node, path: Path) -> Outcomes:
        if (name := text_of(node)) in path.variables:
            return [(path, path.variables[name])]
        name = name.rpartition("::")[2].strip()
        constant = self._source.constant(name)
        if constant is None or self._depth > _MAX_CONSTANT_DEPTH:
            return [(path, library.named_value(name))]
        evaluator = Evaluator(constant.source, self._platform, self._inline, self._depth + 1)
        outcomes = evaluator.values(constant.value, Path(path.knowledge, {}))
        return [(path, evaluator.initialised(constant.type_name, constant.value, value)) for _, value in outcomes]

    _qualified_identifier = _identifier

    def _parenthesized_expression(self, node: Node, path: Path) -> Outcomes:
        return [(after, values[-1] if values else None) for after, values in self.all_values(node.named_children, path)]

    _comma_expression = _parenthesized_expression

    def _cast_expression(self, node: Node, path: Path) -> Outcomes:
        return self.values(child(node, "value"), path)

    def _initializer_list(self, node: Node, path: Path) -> Outcomes:
        return self.all_values(node.named_children, path)

    def _lambda_expression(self, node: Node, path: Path) -> Outcomes:
        return [(path.forgetting(assigned_in(node)), Function(node, self._source))]

    def _pointer_expression(self, node: Node, path: Path) -> Outcomes:
        outcomes = self.values(argument := child(node, "argument"), path)
        if text_of(child(node, "operator")) == "&":  # Whoever holds the address can change the variable.
            return [(after.forgetting([variable_in(argument)]), None) for after, _ in outcomes]
        return [(after, value if has_aspect(value, Aspect.LIST, Aspect.ITSELF) else None) for after, value in outcomes]

    def _field_expression(self, node: Node, path: Path) -> Outcomes:
        name = text_of(child(node, "field"))
        return [(after, _field(owner, name)) for after, owner in self.values(child(node, "argument"), path)]

    def _subscript_expression(self, node: Node, path: Path) -> Outcomes:
        operands = self.all_values([child(node, "argument"), *child(node, "indices").named_children], path)
        return [(after, library.element(values[0], values[-1])) for after, values in operands]

    def _unary_expression(self, node: Node, path: Path) -> Outcomes:
        sign, outcomes = text_of(child(node, "operator")), self.values(child(node, "argument"), path)
        if sign in ("!", "not"):
            return negated([one for outcome in outcomes for one in truth(*outcome)])
        return [(after, -value if sign == "-" and isinstance(value, int) else None) for after, value in outcomes]

    def _conditional_expression(self, node: Node, path: Path) -> Outcomes:
        true, false = self.branches(child(node, "condition"), [path])
        choices = [(node.named_children[-2], true), (child(node, "alternative"), false)]
        return merged_outcomes([out for choice, paths in choices for one in paths for out in self.values(choice, one)])

    def _binary_expression(self, node: Node, path: Path) -> Outcomes:
        left, sign, right = child(node, "left"), text_of(child(node, "operator")), child(node, "right")
        if sign in ("&&", "and"):
            true, false = self.branches(left, [path])
            both, only_left = self.branches(right, true)
            return decided(both, merged(false + only_left))
        if sign in ("||", "or"):
            true, false = self.branches(left, [path])
            only_right, neither = self.branches(right, false)
            return decided(merged(true + only_right), neither)
        outcomes: Outcomes = []
        for after, (first, second) in self.all_values([left, right], path):
            if sign in COMPARISONS and first is None and left.type == "identifier" and "_SUCCESS" in text_of(right):
                # A status that is returned after this test must be known to be an error.
                for status in (0, Marker.POSITIVE):
                    outcomes += compared(after.binding({text_of(left): status}), sign, status, second)
            elif sign in COMPARISONS:
                outcomes += compared(after, sign, first, second)
            else:
                known = sign in _ARITHMETIC and isinstance(first, int) and isinstance(second, int)
                outcomes.append((after, _ARITHMETIC[sign](first, second) if known else None))
        return outcomes

    def _assignment_expression(self, node: Node, path: Path) -> Outcomes:
        target, outcomes = child(node, "left"), self.values(child(node, "right"), path)
        if target.type == "identifier" and text_of(child(node, "operator")) == "=":
            return [(after.binding({text_of(target): value}), value) for after, value in outcomes]
        if (member := re.fullmatch(r"(\w+)\.(\w+)", text_of(target))) and text_of(child(node, "operator")) == "=":
            return [(_with_field(after, member[1], member[2], value), value) for after, value in outcomes]
        changed = [text_of(part) for part in descendants(target) if part.type == "identifier"]
        is_tie = target.type == "call_expression"
        return [(after.forgetting(changed if is_tie else [variable_in(target)]), None) for after, _ in outcomes]

    def _update_expression(self, node: Node, path: Path) -> Outcomes:
        return [(path.forgetting([variable_in(node)]), None)]

    def _call_expression(self, node: Node, path: Path) -> Outcomes:
        callee, arguments = child(node, "function"), child(node, "arguments").named_children
        is_method = callee.type == "field_expression"
        qualified = text_of(child(callee, "field") if is_method else callee).partition("<")[0]
        name = qualified.rpartition("::")[2].strip()
        if name in self._platform:
            return [(path, self._platform[name])]
        if name.startswith(_LOGGING):
            return [(path, None)]
        if is_method:
            return self._method(child(callee, "argument"), name, arguments, path)
        # A kernel launcher can have the name of a local helper.
        function = None if qualified.startswith(("l0op::", "std::")) else self._source.function(name, len(arguments))
        function = path.variables.get(name, function)
        outcomes: Outcomes = []
        for after, values in self.all_values(arguments, path):
            if isinstance(function, Function):
                outcomes += self._inline(function, arguments, values, after)
            elif known := library.FUNCTIONS.get((name, len(values))):
                outcomes += known(after, *values)
            elif qualified.startswith("l0op::"):
                outcomes.append((after, None))
            else:
                is_check = "check" in name.lower()
                after = library.after_unread_check(after, values) if is_check else after
                outcomes.append((_forgetting_passed(after, arguments), None))
        return outcomes

    def _method(self, owner: Node, name: str, arguments: list[Node], path: Path) -> Outcomes:
        outcomes: Outcomes = []
        for after, (value, *values) in self.all_values([owner, *arguments], path):
            if name.startswith(library.READING_METHODS) or has_aspect(value, Aspect.ITSELF, Aspect.LIST):
                outcomes += library.method(after, value, name, tuple(values))
            elif name in ("push_back", "emplace_back") and isinstance(value, tuple) and owner.type == "identifier":
                outcomes.append(
                    (after.binding({text_of(owner): (*value, values[0] if len(values) == 1 else None)}), None)
                )
            else:
                outcomes.append((_forgetting_passed(after, arguments).forgetting([variable_in(owner)]), None))
        return outcomes


def _forgetting_passed(path: Path, arguments: Sequence[Node]) -> Path:
    """Forget the variables that a function could have changed through a reference. Arguments of the call are kept."""
    names = [text_of(argument) for argument in arguments if argument.type == "identifier"]
    kept = (Aspect.ITSELF, Aspect.LIST, Aspect.DTYPE, Aspect.RANK)
    return path.forgetting(name for name in names if not has_aspect(path.variables.get(name), *kept))
