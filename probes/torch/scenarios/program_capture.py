"""Scenarios for capturing a model as a program: `torch.jit`, `torch.export`, `torch.compiler` and `torch.onnx`."""

import io
from typing import Any

import torch

from probes.cases.recipe import expect, restoring
from probes.torch.checks.registry import put
from probes.torch.scenarios.registry import scenario
from probes.torch.scenarios.small_model import Scale, has_values, square


@scenario("jit: trace script save load")
def _a_model_becomes_torchscript(device: str) -> None:
    x, file = put([1, 2], device), io.BytesIO()
    traced = torch.jit.trace(Scale(device), put([0, 0], device))
    expect(has_values(traced(x), [2, 6], device), "the traced module agrees with the model")
    torch.jit.save(traced, file)
    expect(file.getvalue().startswith(b"PK"), "it writes an archive")
    expect(has_values(torch.jit.load(io.BytesIO(file.getvalue()))(x), [2, 6], device), "the loaded module agrees")
    expect(has_values(torch.jit.script(square)(x), [1, 4], device), "the scripted function agrees with the plain one")


@scenario(
    "export: export save load ExportedProgram ExportedProgram.module",
    "export.exported_program: ModuleCallEntry ModuleCallSignature",
)
def _a_model_is_exported(device: str) -> None:
    from torch.export.exported_program import ModuleCallEntry, ModuleCallSignature

    x, file = put([1, 2], device), io.BytesIO()
    program = torch.export.export(Scale(device), (put([0, 0], device),), strict=False)
    expect(torch.ops.aten.mul.Tensor in [node.target for node in program.graph.nodes], "the graph has the product")
    expect(has_values(program.module()(x), [2, 6], device), "the exported module agrees with the model")
    specs = program.call_spec
    signature = ModuleCallSignature(inputs=[], outputs=[], in_spec=specs.in_spec, out_spec=specs.out_spec)
    rebuilt = torch.export.ExportedProgram(
        root=program.graph_module,
        graph=program.graph,
        graph_signature=program.graph_signature,
        state_dict={"weight": torch.nn.Parameter(x)},
        range_constraints={},
        module_call_graph=[ModuleCallEntry("", signature)],
    )
    expect(has_values(rebuilt.module()(x), [1, 4], device), "a program made from parts runs with its own weight")
    torch.export.save(program, file)
    expect(file.getvalue().startswith(b"PK"), "it writes an archive")
    loaded = torch.export.load(io.BytesIO(file.getvalue()))
    expect(has_values(loaded.module()(x), [2, 6], device), "the loaded program agrees with the model")


def _functions_to_compile() -> Any:
    """Return a caller, and three functions for it to call. They are defined here so that Dynamo sees plain code."""

    def calling(inner: Any, x: Any) -> Any:
        return x + inner(x)

    def opaque(x: Any) -> Any:
        return x * x

    def skipped(x: Any) -> Any:
        return x * x

    def constant(x: Any) -> Any:
        return next(numbers)

    numbers = iter(range(10, 99))
    return calling, opaque, skipped, constant


@scenario("compiler: compile reset allow_in_graph disable assume_constant_result list_backends")
def _the_compiler_is_steered(device: str) -> None:
    import operator

    def recording(module: Any, inputs: Any) -> Any:
        calls.extend(node.target for node in module.graph.nodes if node.op == "call_function")
        return module.forward

    def captured(inner: Any, values: list[int]) -> list[Any] | None:
        """Return the calls that were newly compiled, or None if the result is wrong."""
        calls.clear()
        return calls if has_values(compiled(inner, x), values, device) else None

    calls: list[Any] = []
    compiler, x = torch.compiler, put([1, 2], device)
    calling, opaque, skipped, constant = _functions_to_compile()
    # The first compilation turns off the distributions' checks of their arguments, for the whole process.
    distribution = torch.distributions.Distribution
    with restoring(lambda: distribution._validate_args, distribution.set_default_validate_args):
        compiled = compiler.compile(calling, backend=recording)
    expect(captured(square, [2, 6]) == [operator.mul, operator.add], "the backend gets the graph, and it runs")
    expect(captured(compiler.allow_in_graph(opaque), [2, 6]) == [opaque, operator.add], "the call is kept whole")
    expect(captured(compiler.disable(skipped), [2, 6]) == [operator.add], "the call is left out of the graph")
    compiler.reset()
    expect(captured(square, [2, 6]) == [operator.mul, operator.add], "the function is compiled again")
    frozen = compiler.assume_constant_result(constant)
    expect(captured(frozen, [11, 12]) and captured(frozen, [11, 12]) == [], "the first result is used each time")
    expect({"eager", "inductor"} <= {*compiler.list_backends(exclude_tags=())}, "it lists torch's own backends")


@scenario("onnx: select_model_mode_for_export register_custom_op_symbolic unregister_custom_op_symbolic")
def _the_onnx_exporter_is_set_up(device: str) -> None:
    from torch import onnx
    from torch.onnx import utils

    def operators() -> list[str]:
        # This is the step of exporting that needs no other package.
        return [node.kind() for node in utils._model_to_graph(model, (put([1, 2], device),))[0].nodes()]

    model = Scale(device)
    with onnx.select_model_mode_for_export(model, onnx.TrainingMode.EVAL):
        was_training = model.training
    expect(not was_training and model.training, "the model is in evaluation mode only inside the block")
    onnx.register_custom_op_symbolic("aten::relu", lambda graph, x: graph.op("Abs", x), 14)
    try:
        expect("onnx::Abs" in operators(), "the given translation is used")
    finally:
        onnx.unregister_custom_op_symbolic("aten::relu", 14)
    expect("onnx::Relu" in operators(), "torch's own translation is used again")
