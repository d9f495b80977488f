"""Scenarios for building and editing `torch.fx` graphs."""

import contextlib
import io
import operator
import runpy
import tempfile
from pathlib import Path
from typing import Any

import torch

from probes.cases.recipe import expect
from probes.torch.checks.registry import put
from probes.torch.scenarios.registry import scenario
from probes.torch.scenarios.small_model import Scale, has_values, raises, square


def _computes(graph: Any, values: list[int], device: str) -> bool:
    """Say whether the graph turns [1, 2] into these values, with the parts of a `Scale`."""
    return has_values(torch.fx.GraphModule(Scale(device), graph)(put([1, 2], device)), values, device)


@scenario(
    "fx.Graph",
    "fx.Graph: placeholder get_attr call_function call_module call_method create_node output nodes find_nodes",
    "fx.Graph: output_node lint",
)
def _a_graph_is_built(device: str) -> None:
    graph = torch.fx.Graph()
    expect(not graph.nodes, "a new graph is empty")
    x = graph.placeholder("x")
    expect((x.op, x.target) == ("placeholder", "x"), "it adds an input")
    weight = graph.get_attr("weight")
    expect((weight.op, weight.target) == ("get_attr", "weight"), "it adds a read of an attribute")
    product = graph.call_function(torch.mul, (x, weight))
    expect(product in x.users, "the call uses its arguments")
    active = graph.call_module("act", (product,))
    expect((active.op, active.target) == ("call_module", "act"), "it adds a call of a module")
    total = graph.call_method("add", (active, x))
    expect((total.op, total.target) == ("call_method", "add"), "it adds a call of a method")
    doubled = graph.create_node("call_function", operator.add, (total, total), name="doubled")
    expect(doubled.name == "doubled", "the node has the given name")
    end = graph.output(doubled)
    expect(_computes(graph, [6, 16], device), "the graph computes what was put in it")
    expect(list(graph.nodes) == [x, weight, product, active, total, doubled, end], "the nodes are in order")
    expect(graph.find_nodes(op="call_function", target=torch.mul) == [product], "it finds the product")
    graph.lint()
    x.append(doubled)
    expect(raises(RuntimeError, "before it has been defined", graph.lint), "it rejects a use before the definition")
    expect(graph.output_node() is end, "it finds the output")


@scenario("fx.Graph: inserting_after inserting_before erase_node eliminate_dead_code graph_copy node_copy")
def _a_graph_is_edited_and_copied(device: str) -> None:
    graph = torch.fx.symbolic_trace(square).graph
    x, product, end = graph.nodes
    with graph.inserting_after(x):
        early = graph.call_function(torch.neg, (x,))
    expect(list(graph.nodes) == [x, early, product, end], "the node goes after the given one")
    with graph.inserting_before(end):
        late = graph.call_function(torch.neg, (x,))
    expect(list(graph.nodes) == [x, early, product, late, end], "the node goes before the given one")
    graph.erase_node(early)
    expect(list(graph.nodes) == [x, product, late, end], "the node is gone")
    graph.eliminate_dead_code()
    expect(late not in graph.nodes and _computes(graph, [1, 4], device), "only the unused node is gone")
    copy = torch.fx.Graph()
    squared = copy.graph_copy(graph, {})
    expect([node.target for node in copy.nodes] == ["x", operator.mul], "it copies all but the output")
    copy.output(copy.node_copy(product, lambda _: squared))
    expect(_computes(copy, [1, 16], device), "the copied node squares its new input")


@scenario("fx.Graph: __init__ python_code on_generate_code set_codegen process_inputs process_outputs")
def _a_graph_generates_code(device: str) -> None:
    class Squaring(torch.fx.Graph):  # type: ignore[misc]
        def __init__(self) -> None:
            torch.fx.Graph.__init__(self)
            self.output(self.call_function(torch.mul, (self.placeholder("x"),) * 2))

    class Boxing(torch.fx.graph.CodeGen):  # type: ignore[misc]
        def process_inputs(self, *inputs: Any) -> Any:
            return inputs[0]["in"]

        def process_outputs(self, outputs: Any) -> Any:
            return {"out": outputs}

    graph, x = Squaring(), put([1, 2], device)
    expect(_computes(graph, [1, 4], device), "a subclass is a working graph")
    expect("torch.mul(x, x)" in graph.python_code("self").src, "the code has the graph's call")
    with graph.on_generate_code(lambda _: lambda body: ["x = x + x\n", *body]):
        expect(_computes(graph, [4, 16], device), "the added line runs")
    graph.set_codegen(Boxing())
    expect(graph.process_inputs({"in": x}) is x, "the new generator unpacks the inputs")
    expect(graph.process_outputs(x)["out"] is x, "the new generator packs the outputs")


@scenario("fx.Graph.print_tabular", needs="tabulate")
def _a_graph_is_printed(device: str) -> None:
    graph = torch.fx.symbolic_trace(Scale(device)).graph
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        graph.print_tabular()
    opcodes = [line.split()[0] for line in printed.getvalue().splitlines()[2:]]
    expect(opcodes == [node.op for node in graph.nodes], "it prints a row for each node")


@scenario(
    "fx.Node: args kwargs all_input_nodes next prev format_node is_impure normalized_arguments stack_trace",
    "fx.node: map_arg map_aggregate _type_repr",
)
def _nodes_are_read(device: str) -> None:
    tracer = torch.fx.Tracer()
    tracer.record_stack_traces = True
    x, weight, product, active, _, end = tracer.trace(Scale(device)).nodes
    expect(product.args == (x, weight), "it gives the positional arguments")
    expect(product.kwargs == {}, "the call has no keyword arguments")
    expect(product.all_input_nodes == [x, weight], "it gives the nodes that are used")
    expect(product.next is active, "it gives the next node")
    expect(product.prev is weight, "it gives the previous node")
    expect("call_function[target=torch.mul]" in product.format_node(), "it describes the call")
    expect(end.is_impure() and not product.is_impure(), "only the output has an effect")
    named = product.normalized_arguments(None, (torch.Tensor, torch.Tensor), normalize_to_only_use_kwargs=True)
    expect(named.kwargs == {"input": x, "other": weight}, "it names the arguments")
    expect("in forward" in product.stack_trace, "it says where the call was made")
    expect(list(torch.fx.node.map_arg([x, 1], lambda node: node.name)) == ["x", 1], "it maps only the nodes")
    expect(list(torch.fx.node.map_aggregate([x, 1], str)) == ["x", "1"], "it maps each item")
    expect(torch.fx.node._type_repr(torch.Tensor) == "torch.Tensor", "it spells the type")


@scenario(
    "fx.Node",
    "fx.Node: prepend append update_arg update_kwarg insert_arg replace_input_with replace_all_uses_with",
    "fx.graph.map_arg",
)
def _nodes_are_rewired(device: str) -> None:
    graph = torch.fx.symbolic_trace(square).graph
    x, product, end = graph.nodes
    total = torch.fx.Node(graph, "total", "call_function", torch.add, (product,), {})
    expect(total in product.users, "a new node uses its arguments")
    with graph.inserting_after(x):
        total = graph.call_function(torch.add, total.args)
    end.prepend(total)
    expect(list(graph.nodes) == [x, product, total, end], "the node moves before the given one")
    total.insert_arg(1, x)
    expect(total.args == (product, x), "the argument is added")
    end.update_arg(0, total)
    expect(_computes(graph, [2, 6], device), "the graph returns the sum")
    total.update_kwarg("alpha", 2)
    expect(_computes(graph, [3, 8], device), "the sum takes the keyword argument")
    total.replace_input_with(product, x)
    expect(_computes(graph, [3, 6], device), "the sum takes the other input")
    x.append(total)
    expect(list(graph.nodes) == [x, total, product, end], "the node moves after the given one")
    product.args = torch.fx.graph.map_arg(product.args, lambda _: total)
    expect(product.args == (total, total), "it maps each node")
    total.replace_all_uses_with(x)
    expect(_computes(graph, [1, 2], device), "the graph returns its input")


@scenario(
    "fx: symbolic_trace GraphModule replace_pattern",
    "fx.GraphModule: __init__ graph code recompile print_readable add_submodule delete_submodule",
    "fx.GraphModule: delete_all_unused_submodules",
)
def _a_traced_module_is_edited(device: str) -> None:
    class Rebuilt(torch.fx.GraphModule):  # type: ignore[misc]
        def __init__(self, source: Any) -> None:
            torch.fx.GraphModule.__init__(self, source, source.graph)

    model, x = Scale(device), put([1, 2], device)
    traced = torch.fx.symbolic_trace(model)
    expect(has_values(traced(x), [2, 6], device), "the traced module agrees with the model")
    expect([node.name for node in traced.graph.nodes][:3] == ["x", "weight", "mul"], "it gives the traced graph")
    expect(has_values(Rebuilt(traced)(x), [2, 6], device), "a subclass runs the graph")
    module = torch.fx.GraphModule(model, traced.graph)
    expect(has_values(module(x), [2, 6], device), "it runs the graph")
    expect("torch.mul(x, weight)" in module.code, "the code has the model's call")
    expect("torch.mul(x, weight)" in module.print_readable(print_output=False), "the text has the model's call")
    for name in ("spare", "idle"):
        module.add_submodule(name, torch.nn.Identity())
    expect([*dict(module.named_children())] == ["act", "spare", "idle"], "the submodules are added")
    module.delete_submodule("spare")
    expect([*dict(module.named_children())] == ["act", "idle"], "the named submodule is gone")
    module.delete_all_unused_submodules()
    expect([*dict(module.named_children())] == ["act"], "only the unused submodule is gone")
    module.graph.find_nodes(op="call_function", target=torch.mul)[0].target = torch.add
    module.recompile()
    expect(has_values(module(x), [3, 5], device), "the module runs the edited graph")
    torch.fx.replace_pattern(module, lambda a, b: torch.add(a, b), lambda a, b: torch.sub(b, a))
    expect(has_values(module(x), [1, 1], device), "the module runs the replacement")


@scenario("fx.GraphModule.to_folder")
def _a_traced_module_is_written_as_code(device: str) -> None:
    traced = torch.fx.symbolic_trace(square)
    with tempfile.TemporaryDirectory() as folder:
        traced.to_folder(folder, "Written")
        written = runpy.run_path(str(Path(folder, "module.py")))["Written"]()
    expect(has_values(written(put([1, 2], device)), [1, 4], device), "the written module agrees with the traced one")
