"""Scenarios for tracing, interpreting and transforming with `torch.fx`."""

import operator
from typing import Any

import torch

from probes.cases.recipe import expect
from probes.torch.checks.registry import put
from probes.torch.scenarios.registry import scenario
from probes.torch.scenarios.small_model import Scale, has_values


@scenario("fx.Tracer", "fx.Tracer: trace call_module getattr create_args_for_root is_leaf_module path_of_module")
def _a_tracer_is_customised(device: str) -> None:
    class Watching(torch.fx.Tracer):  # type: ignore[misc]
        def create_args_for_root(self, *args: Any) -> Any:
            function, inputs = torch.fx.Tracer.create_args_for_root(self, *args)
            expect(inputs[1].node.op == "placeholder", "the input becomes a placeholder")
            return function, inputs

        def getattr(self, name: str, *args: Any) -> Any:
            found = torch.fx.Tracer.getattr(self, name, *args)
            expect(isinstance(found, torch.fx.Proxy) == (name == "weight"), "only a parameter becomes a proxy")
            return found

        def call_module(self, *args: Any) -> Any:
            result = torch.fx.Tracer.call_module(self, *args)
            expect(result.node.target == "act", "the call of a leaf module is recorded")
            return result + result

    model, x = Scale(device), put([1, 2], device)
    tracer = torch.fx.Tracer()
    graph = tracer.trace(model)
    expect(has_values(torch.fx.GraphModule(model, graph)(x), [2, 6], device), "the graph agrees with the model")
    expect(tracer.path_of_module(model.act) == "act", "it gives the submodule's name")
    expect(tracer.is_leaf_module(model.act, "act") and not tracer.is_leaf_module(model, ""), "torch's own are leaves")
    doubled = torch.fx.GraphModule(model, Watching().trace(model))
    expect(has_values(doubled(x), [4, 12], device), "the graph has what the subclass added")


@scenario("fx.Proxy", "fx.Tracer: create_node proxy create_proxy create_arg keys")
def _a_tracer_records_by_hand(device: str) -> None:
    model, tracer = Scale(device), torch.fx.Tracer()
    tracer.trace(model)
    tracer.graph = torch.fx.Graph()
    node = tracer.create_node("placeholder", "x", (), {})
    expect(list(tracer.graph.nodes) == [node], "the node is in the graph")
    x = tracer.proxy(node)
    expect(x.node is node, "the proxy stands for the node")
    weight = tracer.create_arg(model.weight)
    expect((weight.op, weight.target) == ("get_attr", "weight"), "a parameter becomes a read of it")
    total = torch.fx.Proxy(weight, tracer) + x
    expect(total.node.target is operator.add, "an operation on a proxy is recorded")
    tracer.graph.output(tracer.create_proxy("call_function", torch.mul, (total, x), {}).node)
    result = torch.fx.GraphModule(model, tracer.graph)(put([1, 2], device))
    expect(has_values(result, [3, 10], device), "the graph computes what was recorded")
    expect(tracer.keys(x).node.target == "keys", "asking for a proxy's keys is recorded")


@scenario("fx.Tracer: to_bool iter")
def _a_tracer_decides_control_flow(device: str) -> None:
    class Deciding(torch.fx.Tracer):  # type: ignore[misc]
        def to_bool(self, proxy: Any) -> bool:
            return True

        def iter(self, proxy: Any) -> Any:
            return iter([proxy[0], proxy[1]])

    # torch calls these hooks itself. A second subclass passes its calls on, so that they are seen.
    class Passing(Deciding):
        def to_bool(self, proxy: Any) -> bool:
            return Deciding.to_bool(self, proxy)

        def iter(self, proxy: Any) -> Any:
            return Deciding.iter(self, proxy)

    x = put([1, 2], device)
    branched = torch.fx.GraphModule({}, Passing().trace(lambda x: x + x if x.ndim else x))
    expect(has_values(branched(x), [2, 4], device), "the branch that the tracer chose is recorded")
    looped = torch.fx.GraphModule({}, Passing().trace(lambda x: sum(item for item in x)))
    expect(has_values(looped(x), 3, device), "the loop runs over the items that the tracer gave")


@scenario(
    "fx.Interpreter",
    "fx.Interpreter: run run_node placeholder get_attr fetch_attr call_function call_method call_module output",
    "fx.Interpreter: fetch_args_kwargs_from_env map_nodes_to_values",
)
def _a_graph_is_interpreted(device: str) -> None:
    traced, x = torch.fx.symbolic_trace(Scale(device)), put([1, 2], device)
    first, _, product, *_ = traced.graph.nodes
    interpreter = torch.fx.Interpreter(traced, garbage_collect_values=False)
    expect(has_values(interpreter.run(x), [2, 6], device), "it agrees with the model")
    expect(has_values(interpreter.run_node(product), [2, 6], device), "it runs one node")
    expect(interpreter.fetch_attr("weight") is traced.weight, "it finds the parameter")
    expect(interpreter.get_attr("weight", (), {}) is traced.weight, "it reads the parameter")
    expect(has_values(interpreter.call_function(torch.add, (x, x), {}), [2, 4], device), "it calls the function")
    expect(has_values(interpreter.call_method("mul", (x, x), {}), [1, 4], device), "it calls the method")
    expect(has_values(interpreter.call_module("act", (put([-1, 2], device),), {}), [0, 2], device), "it calls ReLU")
    expect(interpreter.fetch_args_kwargs_from_env(product)[0][0] is x, "it gives the node's inputs")
    expect(interpreter.map_nodes_to_values([first], product)[0] is x, "it gives the node's value")
    expect(interpreter.output("output", (x,), {}) is x, "it returns its argument")
    interpreter.args_iter = iter([x])
    expect(interpreter.placeholder("x", (), {}) is x, "it takes the next input")


@scenario(
    "fx.experimental.symbolic_shapes.PropagateUnbackedSymInts: call_module get_attr fetch_attr",
    "fx.experimental.symbolic_shapes.PropagateUnbackedSymInts: fetch_args_kwargs_from_env map_nodes_to_values",
)
def _the_propagating_interpreter_takes_single_steps(device: str) -> None:
    from torch.fx.experimental.symbolic_shapes import PropagateUnbackedSymInts

    traced, x = torch.fx.symbolic_trace(Scale(device)), put([-1, 2], device)
    first, weight, product, *_ = traced.graph.nodes
    stepper = PropagateUnbackedSymInts(traced)
    expect(stepper.fetch_attr("weight") is traced.weight, "the parameter is found")
    stepper.env = {first: x, weight: stepper.get_attr("weight", (), {})}
    expect(stepper.env[weight] is traced.weight, "the parameter is read")
    expect(stepper.map_nodes_to_values([first], product)[0] is x, "the node's value is given")
    args, kwargs = stepper.fetch_args_kwargs_from_env(product)
    expect(args[0] is x and args[1] is traced.weight and not kwargs, "the node's inputs are given")
    expect(has_values(stepper.call_module("act", (torch.mul(*args),), {}), [0, 6], device), "the module is called")


@scenario("fx.Transformer", "fx.Transformer: transform placeholder get_attr call_function call_module")
def _a_graph_is_transformed(device: str) -> None:
    class Adding(torch.fx.Transformer):  # type: ignore[misc]
        def placeholder(self, *args: Any) -> Any:
            return torch.fx.Transformer.placeholder(self, *args) * 2

        def get_attr(self, *args: Any) -> Any:
            return torch.fx.Transformer.get_attr(self, *args) * 10

        def call_function(self, target: Any, *args: Any) -> Any:
            return torch.fx.Transformer.call_function(self, torch.add, *args)

        def call_module(self, *args: Any) -> Any:
            return torch.fx.Transformer.call_module(self, *args) + 100

    traced, x = torch.fx.symbolic_trace(Scale(device)), put([1, 2], device)
    expect(has_values(torch.fx.Transformer(traced).transform()(x), [2, 6], device), "by default nothing changes")
    expect(has_values(Adding(traced).transform()(x), [122, 134], device), "each of the subclass's changes is made")


@scenario("fx.experimental.proxy_tensor: make_fx get_proxy_mode")
def _operators_are_traced(device: str) -> None:
    from torch.fx.experimental import proxy_tensor

    def function(x: Any) -> Any:
        return x + x if proxy_tensor.get_proxy_mode() else x

    traced = proxy_tensor.make_fx(lambda x: x * x)(put([0, 0], device))
    expect(has_values(traced(put([1, 2], device)), [1, 4], device), "the graph agrees with the function")
    traced, x = proxy_tensor.make_fx(function)(put([0, 0], device)), put([1, 2], device)
    expect(has_values(traced(x), [2, 4], device) and function(x) is x, "there is a mode only while tracing")


@scenario("fx.experimental.proxy_tensor: handle_sym_dispatch maybe_enable_thunkify maybe_disable_thunkify")
def _sizes_are_traced(device: str) -> None:
    from torch.fx.experimental import proxy_tensor

    def scaled(x: Any) -> Any:
        return x * proxy_tensor.handle_sym_dispatch(operator.add, (x.shape[0], 1), {})

    def unused_sizes(x: Any) -> Any:
        graph = proxy_tensor.get_proxy_mode().tracer.graph
        with proxy_tensor.maybe_enable_thunkify():
            _ = x.shape[0] * 7
            expect(not graph.find_nodes(op="call_function", target=operator.mul), "an unused size is not recorded")
            with proxy_tensor.maybe_disable_thunkify():
                _ = x.shape[0] * 9
            expect(graph.find_nodes(op="call_function", target=operator.mul), "an unused size is recorded at once")
        return x

    traced = proxy_tensor.make_fx(scaled, tracing_mode="symbolic")(put([0, 0], device))
    expect(has_values(traced(put([1, 2, 3], device)), [4, 8, 12], device), "the graph follows the size")
    proxy_tensor.make_fx(unused_sizes, tracing_mode="symbolic")(put([0, 0], device))
