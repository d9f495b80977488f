"""Scenarios for `torch.fx.experimental.symbolic_shapes`, which reasons about the sizes of a tensor on the device."""

import inspect
from typing import Any

import torch

from probes.cases.recipe import expect
from probes.torch.checks.registry import put
from probes.torch.scenarios.registry import scenario
from probes.torch.scenarios.small_model import raises, square

_MODULE = "fx.experimental.symbolic_shapes"


def _source(name: str) -> Any:
    from torch._dynamo.source import LocalSource

    return LocalSource(name)


def _matrix(device: str, rows: int = 4, columns: int = 6) -> Any:
    return put([[0] * columns] * rows, device)


def _sizes_in(env: Any, device: str) -> Any:
    """Return the two symbolic sizes of a 4 by 6 matrix named x."""
    return env.create_symbolic_sizes_strides_storage_offset(_matrix(device), _source("x"))[0]


@scenario(
    f"{_MODULE}: ShapeEnv ShapeEnvSettings",
    f"{_MODULE}.ShapeEnv: create_symbolic_sizes_strides_storage_offset create_symbol create_symintnode size_hint",
    f"{_MODULE}.ShapeEnv: create_symfloatnode create_symboolnode evaluate_symexpr deserialize_symexpr bound_sympy",
    f"{_MODULE}.ShapeEnv: evaluate_sym_node add_backed_var_to_val",
)
def _symbols_are_made_and_evaluated(device: str) -> None:
    import dataclasses

    import sympy  # type: ignore[import-untyped]
    from torch.fx.experimental import symbolic_shapes as shapes

    env = shapes.ShapeEnv(duck_shape=False)
    expect(not env.guards and not env.duck_shape, "it starts with no guards, and with the given setting")
    settings = shapes.ShapeEnvSettings(**dataclasses.asdict(env.settings) | {"duck_shape": True})
    expect(settings == shapes.ShapeEnv().settings != env.settings, "settings compare by value")
    (rows, columns), strides, _ = env.create_symbolic_sizes_strides_storage_offset(_matrix(device), _source("x"))
    expect((rows.node.hint, strides[0].node.expr) == (4, columns.node.expr), "a row's stride is the other size")
    expect(env.size_hint(rows.node.expr * columns.node.expr) == 24, "it works out the example's value")
    symbol = env.create_symbol(5, _source("n"))
    expect(env.size_hint(symbol) == 5, "the symbol has the example's value")
    number = env.create_symintnode(symbol, hint=5)
    expect((number + 1).node.expr == symbol + 1, "arithmetic on it is symbolic")
    real = env.create_symfloatnode(env.create_symbol(1.5, _source("f")), hint=1.5)
    expect((real * 2).node.hint == 3, "arithmetic on it follows the example")
    expect(env.create_symboolnode(symbol > 3).node.expr == (symbol > 3), "it stands for the condition")
    expect(env.evaluate_symexpr(f"{symbol} * 2") == 10, "it evaluates the text")
    expect(env.deserialize_symexpr(f"{symbol} * 2").node.expr == symbol * 2, "it parses the text")
    expect(env.bound_sympy(symbol + 1).lower == 3, "a symbolic size is at least 2")
    expect(env.evaluate_sym_node((number > 3).node) and len(env.guards) == 1, "it decides, and records a guard")
    added = sympy.Symbol("added", integer=True)
    env.add_backed_var_to_val(added, 7)
    expect(env.size_hint(added + 1) == 8, "the symbol has the given value")


@scenario(
    f"{_MODULE}.ShapeEnv: suppress_guards format_guards get_axioms get_implications replace simplify freeze",
    f"{_MODULE}.ShapeEnv: check_equal create_unbacked_symbool freeze_runtime_asserts cleanup",
)
def _guards_are_recorded(device: str) -> None:
    from torch.fx.experimental import symbolic_shapes as shapes

    env = shapes.ShapeEnv()
    env.check_equal(shapes.ShapeEnv())
    rows, columns = _sizes_in(env, device)
    expect(raises(Exception, "field values", env.check_equal, shapes.ShapeEnv()), "it tells different states apart")
    height, width = rows.node.expr, columns.node.expr
    with env.suppress_guards():
        expect(rows < 9 and not env.guards, "a decision leaves no guard")
    expect(rows < columns and f"{height} < {width}" in env.format_guards(), "it lists the guard")
    expect(env.get_axioms() == (height < width,), "the guard is taken as true")
    expect(dict(env.get_implications(height < width))[height <= width], "less implies less or equal")
    expect(rows == 4 and env.replace(height + width) == width + 4, "it substitutes a size that is known")
    expect(env.simplify((height + 1) * width) == 5 * width, "it simplifies with what is known")
    unknown = env.create_unbacked_symbool()
    expect(raises(shapes.GuardOnDataDependentSymNode, "", bool, unknown), "its value cannot be decided")
    torch._check(unknown)
    (assertion,) = (one for group in env.deferred_runtime_asserts.values() for one in group)
    env.cleanup()
    expect(assertion.stack.tb is None, "the assertion's traceback is released")
    env.freeze_runtime_asserts()
    expect(env.runtime_asserts_frozen, "the assertions are marked as frozen")
    env.freeze()
    expect(columns < 99 and env.counter["ignored_backward_guard"], "a later guard is counted as ignored")


@scenario(
    f"{_MODULE}.ShapeEnv: produce_guards_expression evaluate_guards_expression evaluate_guards_for_args",
    f"{_MODULE}.ShapeEnv: bind_symbols produce_guards_verbose",
    f"{_MODULE}.EqualityConstraint",
)
def _guards_judge_new_inputs(device: str) -> None:
    from torch.fx.experimental import symbolic_shapes as shapes

    env = shapes.ShapeEnv()
    sizes = rows, columns = _sizes_in(env, device)
    bool(rows < columns)
    wide, tall = _matrix(device, 2, 3).shape, _matrix(device, 3, 2).shape
    code = env.produce_guards_expression(sizes)
    expect("L['t0'] < L['t1']" in code, "the expression has the guard")
    expect([env.evaluate_guards_expression(code, one) for one in (wide, tall)] == [True, False], "only wide passes")
    expect([env.evaluate_guards_for_args(sizes, one) for one in (wide, tall)] == [True, False], "only wide passes")
    expect(env.bind_symbols(sizes, wide) == {rows.node.expr: 2, columns.node.expr: 3}, "each symbol gets its size")
    a, b, c = map(_source, "abc")
    expect("L['a'] < L['b']" in env.produce_guards_verbose(sizes, [a, b])[0].exprs, "the guard names the sources")
    equal = shapes.EqualityConstraint(
        warn_only=False, source_pairs=[(a, b)], derived_equalities=[], phantom_symbols=[], relaxed_sources=set()
    )
    expect(equal.is_equal(b, a) and not equal.is_equal(a, c), "only the paired sources are equal")


@scenario(
    f"{_MODULE}: DimDynamic StatelessSymbolicContext StatefulSymbolicContext SubclassSymbolicContext",
    f"{_MODULE}: StrictMinMaxConstraint StrictMinMaxConstraint.render",
)
def _a_context_chooses_the_dynamic_sizes(device: str) -> None:
    from torch.fx.experimental import symbolic_shapes as shapes
    from torch.utils._sympy.value_ranges import ValueRanges

    def symbolic(context: Any) -> list[bool]:
        made = shapes.ShapeEnv().create_symbolic_sizes_strides_storage_offset(x, source, symbolic_context=context)
        return [isinstance(size, torch.SymInt) for size in made[0]]

    x, source = _matrix(device), _source("x")
    kinds = [shapes.DimDynamic.DYNAMIC, shapes.DimDynamic.STATIC]
    expect(symbolic(shapes.StatelessSymbolicContext(kinds)) == [True, False], "only the first size is symbolic")
    stateful = shapes.StatefulSymbolicContext(kinds, tensor_source=source)
    expect(symbolic(stateful) == [True, False] and stateful.shape_env_to_source_to_symbol_cache, "it keeps the symbols")
    nested = shapes.SubclassSymbolicContext(kinds, tensor_source=source, inner_contexts={"inner": stateful})
    expect(symbolic(nested) == [True, False], "only the outer tensor's first size is symbolic")
    constraint, env = shapes.StrictMinMaxConstraint(warn_only=False, vr=ValueRanges(3, 9)), shapes.ShapeEnv()
    bounds = env.bound_sympy(env.create_symbol(4, source, kinds[0], constraint))
    expect((bounds.lower, bounds.upper) == (3, 9), "the symbol has the constraint's range")
    expect(constraint.render(source) == "3 <= L['x'] <= 9", "it writes the range")


@scenario(
    f"{_MODULE}: has_free_symbols is_concrete_int is_concrete_bool is_concrete_float statically_known_true sym_eq",
    f"{_MODULE}: canonicalize_bool_expr check_consistent constrain_range constrain_unify compute_unbacked_bindings",
    f"{_MODULE}: is_accessor_node guard_size_oblivious is_symbolic",
)
def _sizes_are_questioned(device: str) -> None:
    from torch.fx.experimental import symbolic_shapes as shapes

    env, x = shapes.ShapeEnv(), _matrix(device)
    rows, columns = _sizes_in(env, device)
    height, width = rows.node.expr, columns.node.expr
    expect(shapes.has_free_symbols(rows) and not shapes.has_free_symbols(x), "a real tensor has no symbols")
    expect(shapes.is_concrete_int(rows - rows) and not shapes.is_concrete_int(rows), "only the difference is fixed")
    expect(shapes.is_concrete_bool(True) and not shapes.is_concrete_bool(rows > 3), "the comparison is not fixed")
    expect(shapes.is_concrete_float(0.5) and not shapes.is_concrete_float(rows / 3), "the quotient is not fixed")
    expect(shapes.statically_known_true(rows > 0) and not shapes.statically_known_true(rows > 3), "it does not guess")
    expect(shapes.sym_eq((rows, 1), (columns, 1)).node.expr == (rows == columns).node.expr, "it compares each pair")
    expect(shapes.canonicalize_bool_expr(height > width) == (width < height), "it turns greater into less")
    shapes.check_consistent(x, _matrix(device))
    expect(raises(RuntimeError, "!=", shapes.check_consistent, x, _matrix(device, 5)), "it rejects another shape")
    count = env.create_unbacked_symint()
    expect(list(shapes.compute_unbacked_bindings(env, (1, count))) == [count.node.expr], "it finds the new symbol")
    shapes.constrain_range(count, min=3, max=9)
    expect(count > 2 and count < 10, "the range decides comparisons")
    other = env.create_unbacked_symint()
    shapes.constrain_unify(other, count)
    expect(env.replacements[count.node._expr] == other.node.expr, "one symbol is replaced by the other")
    graph = torch.fx.Graph()
    size = graph.call_function(torch.ops.aten.sym_size.int, (graph.placeholder("x"), 0))
    expect(shapes.is_accessor_node(size) and not shapes.is_accessor_node(size.prev), "only the size is an accessor")
    expect(shapes.guard_size_oblivious(rows > 3) and not shapes.guard_size_oblivious(rows > 5), "it decides as for 4")
    expect(shapes.is_symbolic(rows) and not shapes.is_symbolic(x.shape[0]), "a real tensor's size is not symbolic")


@scenario(f"{_MODULE}: CallMethodKey CallMethodKey.get DivideByKey DivideByKey.get ConvertIntKey ConvertIntKey.get")
def _keys_lead_to_sizes(device: str) -> None:
    from torch.fx.experimental import symbolic_shapes as shapes

    rows, _ = _sizes_in(shapes.ShapeEnv(), device)
    expect(shapes.CallMethodKey("stride").get(_matrix(device)) == (6, 1), "it calls the method")
    expect(shapes.DivideByKey(2).get(rows) == 2, "it divides the size")
    expect(repr(shapes.ConvertIntKey().get(True)) == "1", "it turns a truth value into a number")


@scenario(f"{_MODULE}.DimConstraints: solve forced_specializations prettify_results rewrite_with_congruences")
def _constraints_are_solved(device: str) -> None:
    import sympy
    from torch._dynamo.source import TensorProperty, TensorPropertySource
    from torch.fx.experimental import symbolic_shapes as shapes
    from torch.utils._sympy.functions import FloorDiv

    size = sympy.Symbol("s", positive=True, integer=True)
    source = TensorPropertySource(_source("x"), TensorProperty.SIZE, 0)
    example, names = {size: sympy.Integer(len(_matrix(device)))}, {"L['x'].size()[0]": "batch"}
    halving = shapes.DimConstraints({size: [source]}, example, {size}, names)
    expect(halving.rewrite_with_congruences(size, FloorDiv(size, 2)) == size / 2, "an even size divides exactly")
    constraints = shapes.DimConstraints({size: [source]}, example, {size}, names)
    constraints.add(sympy.Eq(size * 2, 8))
    constraints.solve()
    forced = constraints.forced_specializations()
    expect(forced == {"batch = L['x'].size()[0]": 4}, "the equation fixes the size")
    dynamic = {"x": {0: torch.export.Dim("batch")}}
    advice = constraints.prettify_results(inspect.signature(square), dynamic, ValueError(), forced)
    expect("batch = 4" in advice, "it suggests the fixed size")
