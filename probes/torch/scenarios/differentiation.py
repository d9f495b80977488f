"""Scenarios for `torch.autograd`."""

from typing import Any

import torch

from probes.cases.recipe import expect
from probes.torch.checks.registry import put
from probes.torch.scenarios.registry import scenario
from probes.torch.scenarios.small_model import has_values, leaf, raises, square, sum_of_cubes


@scenario("autograd: backward grad", "autograd.grad_mode.set_multithreading_enabled")
def _gradients_are_computed(device: str) -> None:
    import threading

    x = leaf([1, 2], device)
    torch.autograd.backward(sum_of_cubes(x))
    expect(has_values(x.grad, [3, 12], device), "the gradient is stored")
    expect(has_values(torch.autograd.grad(sum_of_cubes(x), x)[0], [3, 12], device), "the gradient is returned")
    threads: list[int] = []
    x.register_hook(lambda _: threads.append(threading.get_ident()))
    with torch.autograd.grad_mode.set_multithreading_enabled(False):
        sum_of_cubes(x).backward()
    expect(threads == [threading.get_ident()], "the backward pass runs on the calling thread")


@scenario("autograd.functional: vjp jvp vhp hvp jacobian hessian")
def _derivatives_of_a_function_are_computed(device: str) -> None:
    functional, x, v = torch.autograd.functional, put([1, 2], device), put([1, 10], device)
    expect(has_values(functional.vjp(square, x, v)[1], [2, 40], device), "it gives the vector-Jacobian product")
    expect(has_values(functional.jvp(square, x, v)[1], [2, 40], device), "it gives the Jacobian-vector product")
    expect(has_values(functional.vhp(sum_of_cubes, x, v)[1], [6, 120], device), "it gives the vector-Hessian product")
    expect(has_values(functional.hvp(sum_of_cubes, x, v)[1], [6, 120], device), "it gives the Hessian-vector product")
    expect(has_values(functional.jacobian(square, x), [[2, 0], [0, 4]], device), "it gives the Jacobian")
    expect(has_values(functional.hessian(sum_of_cubes, x), [[6, 0], [0, 12]], device), "it gives the Hessian")


@scenario("autograd.forward_ad: dual_level make_dual unpack_dual")
def _a_tangent_is_carried_forward(device: str) -> None:
    forward_ad = torch.autograd.forward_ad
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(put([1, 2], device), put([1, 10], device))
        expect(has_values(dual, [1, 2], device), "the dual tensor has the primal's values")
        expect(has_values(forward_ad.unpack_dual(square(dual)).tangent, [2, 40], device), "it gives the tangent")


@scenario("autograd.gradcheck: gradcheck gradgradcheck")
def _gradients_are_checked(device: str) -> None:
    from torch.autograd.gradcheck import gradcheck, gradgradcheck

    def half_detached(x: Any) -> Any:
        return x * x * x.detach()

    # A device may lack float64. A central difference is exact for a square, so a long step loses nothing.
    x, loose = leaf([1, 2], device), {"eps": 0.125, "atol": 0.01, "nondet_tol": 0.01, "raise_exception": False}
    expect(gradcheck(square, x, **loose), "it accepts a right gradient")
    expect(not gradcheck(half_detached, x, **loose), "it rejects a wrong gradient")
    upstream = leaf([1, 1], device)
    expect(gradgradcheck(square, x, upstream, **loose), "it accepts a right second gradient")
    expect(not gradgradcheck(half_detached, x, upstream, **loose), "it rejects a wrong second gradient")


@scenario("autograd.Function: forward backward jvp vmap")
def _a_custom_function_is_differentiated(device: str) -> None:
    # Each rule differs from the true one, so that the result shows that torch used it.
    class Rules(torch.autograd.Function):  # type: ignore[misc]
        forward = staticmethod(lambda x: x * 2)
        setup_context = staticmethod(lambda ctx, inputs, output: None)
        backward = staticmethod(lambda ctx, gradient: gradient * 3)
        jvp = staticmethod(lambda ctx, tangent: tangent * 4)
        vmap = staticmethod(lambda info, dimensions, x: (x * 5, dimensions[0]))

    # torch calls the rules itself. A subclass passes its calls on, so that they are seen.
    class Custom(Rules):
        forward = staticmethod(lambda x: Rules.forward(x))
        backward = staticmethod(lambda ctx, gradient: Rules.backward(ctx, gradient))
        jvp = staticmethod(lambda ctx, tangent: Rules.jvp(ctx, tangent))
        vmap = staticmethod(lambda info, dimensions, x: Rules.vmap(info, dimensions, x))

    x, v = leaf([1, 2], device), put([1, 10], device)
    result = Custom.apply(x)
    expect(has_values(result, [2, 4], device), "applying the function runs its forward rule")
    result.backward(v)
    expect(has_values(x.grad, [3, 30], device), "the gradient comes from its backward rule")
    expect(has_values(torch.func.jvp(Custom.apply, (v,), (v,))[1], [4, 40], device), "the tangent comes from its rule")
    expect(has_values(torch.vmap(Custom.apply)(v), [5, 50], device), "the batch comes from its rule")


@scenario(
    "autograd.Function",
    "autograd.function.FunctionCtx: save_for_backward mark_dirty mark_non_differentiable set_materialize_grads",
)
def _a_custom_function_uses_its_context(device: str) -> None:
    received: list[Any] = []

    class Scaling(torch.autograd.Function):  # type: ignore[misc]
        @staticmethod
        def forward(ctx: Any, x: Any, factor: Any) -> Any:
            constant = factor.clone()
            ctx.save_for_backward(factor)
            ctx.mark_dirty(x.mul_(factor))
            ctx.mark_non_differentiable(constant)
            ctx.set_materialize_grads(False)
            return x, constant

        @staticmethod
        def backward(ctx: Any, gradient: Any, unused: Any) -> Any:
            received.append(unused)
            return gradient * ctx.saved_tensors[0], None

    x = leaf([1, 2], device)
    changed = x.clone()
    result, constant = Scaling.apply(changed, put([2, 3], device))
    result.backward(put([1, 10], device))
    is_marked = result is changed and not constant.requires_grad and received == [None]
    expect(is_marked and has_values(x.grad, [2, 30], device), "autograd follows all that the context was told")


@scenario(
    "autograd.graph.Node: name next_functions register_prehook register_hook",
    "autograd.graph.register_multi_grad_hook",
)
def _the_backward_graph_is_hooked(device: str) -> None:
    x, y, ones = leaf([1, 2], device), leaf([3, 4], device), put([1, 1], device)
    product = x * y

    def gradient() -> Any:
        return torch.autograd.grad(product, (x, y), ones, retain_graph=True)[0]

    node = product.grad_fn
    expect(node.name() == "MulBackward0", "it names the operation")
    expect(node.next_functions[1][0].variable is y, "it leads to the inputs")
    node.register_prehook(lambda incoming: (incoming[0] * 2,))
    expect(has_values(gradient(), [6, 8], device), "the hook changes the incoming gradient")
    node.register_hook(lambda outgoing, _: (outgoing[0] * 10, outgoing[1]))
    expect(has_values(gradient(), [60, 80], device), "the hook changes the outgoing gradient")
    heard: list[Any] = []
    torch.autograd.graph.register_multi_grad_hook((x, y), heard.append)
    (x * y).backward(ones)
    expect(len(heard) == 1 and has_values(heard[0][1], [1, 2], device), "the hook gets all the gradients at once")


@scenario("autograd.graph: saved_tensors_hooks save_on_cpu disable_saved_tensors_hooks allow_mutation_on_saved_tensors")
def _saved_tensors_are_intercepted(device: str) -> None:
    graph, x, ones = torch.autograd.graph, leaf([1, 2], device), put([1, 1], device)

    def gradient(result: Any) -> Any:
        return torch.autograd.grad(result, x, ones)[0]

    with graph.saved_tensors_hooks(lambda saved: saved.detach() * 2, lambda packed: packed * 5):
        result = square(x)
    expect(has_values(gradient(result), [20, 40], device), "the saved tensors pass through both hooks")
    offloading = graph.save_on_cpu()
    with offloading:
        result = square(x)
    expect(has_values(gradient(result), [2, 4], device), "the saved tensors come back to the device")
    with graph.disable_saved_tensors_hooks("planted"):
        expect(raises(RuntimeError, "planted", offloading.__enter__), "hooks are refused with the given message")
    with graph.allow_mutation_on_saved_tensors():
        copy = x.clone()
        result = square(copy)
        copy.mul_(10)
        expect(has_values(gradient(result), [2, 4], device), "the gradient uses the values from before the change")


@scenario("autograd: detect_anomaly set_detect_anomaly")
def _a_nan_gradient_is_detected(device: str) -> None:
    def is_detected() -> bool:
        return raises(RuntimeError, "returned nan", square(leaf([1], device)).backward, put([float("nan")], device))

    with torch.autograd.detect_anomaly():
        expect(is_detected(), "a NaN gradient raises an error")
        with torch.autograd.set_detect_anomaly(False):
            expect(not is_detected(), "a NaN gradient passes when detection is off")
