"""Decides whether a fault on a kernel can occur through an API, with none of the probe's cases or code.

It takes torch's own samples, changes them by brute force, and calls the simulated device with the fault off and on.
It reads a JSON request for each kind of fault, and writes the faults that can occur, each with its API.
"""

import json
import os
import signal
import sys
import warnings
from contextlib import suppress
from itertools import islice

import torch
from torch.testing._internal import common_methods_invocations as invocations
from torch.testing._internal.common_modules import module_db
from torch.utils._pytree import tree_flatten, tree_unflatten
from torch_npu import faults, npu
from torch_npu.conditions import CONDITIONS, INDEX_PARAMETERS
from torch_npu.plan import PLAN, Fault

SAMPLES, CANDIDATES, LONG = 30, 5, 48
PLANTED = Fault("*", "unsupported", when="planted")
PLAN.faults.append(PLANTED)


def entries():
    """Return each API's sample generators, with the function to call."""
    found = {}
    lists = [name for name in dir(invocations) if name.startswith("foreach_") and name.endswith("_db")]
    foreach = [op for name in lists for op in getattr(invocations, name)]
    for op in [*invocations.op_db, *foreach]:
        for variant in (op, *op.aliases):
            function = variant.op or op.method_variant
            owner = "torch.Tensor" if "." not in variant.name and op not in foreach else "torch"
            found.setdefault(f"torch.{variant.name}", []).append((op, function))
            for name, method in ((variant.name, variant.method_variant), (f"{variant.name}_", variant.inplace_variant)):
                if method:
                    found.setdefault(f"{owner}.{name}", []).append((op, method))
    return found | {f"torch.nn.{info.module_cls.__name__}": [(info, None)] for info in module_db}


def samples(info, function, dtype):
    """Yield each function with its arguments, on the device."""
    if function is None:
        for sample in info.module_inputs_func(info, "cpu", dtype, False, training=False):
            made, given = sample.constructor_input, sample.forward_input
            yield info.module_cls(*made.args, **made.kwargs).to("npu", dtype), (given.args, given.kwargs)
        return
    for sample in info.sample_inputs_func(info, "cpu", dtype, False):
        kwargs = sample.kwargs | ({"device": "npu"} if "device" in sample.kwargs else {})
        yield function, ((sample.input, *sample.args), kwargs)


def stretched(tensor, axis, length):
    return tensor.index_select(axis, (torch.arange(length) * tensor.shape[axis] // length).to(tensor.device))


def holding(tensor, value):
    changed = tensor.clone(memory_format=torch.contiguous_format)
    changed.view(-1)[tensor.numel() // 2] = value
    return changed


def changes(name, bound):
    """Return the ways to change one tensor that may bring a kind of fault about."""

    def growing(length):
        return [lambda t, axis=axis: stretched(t, axis, length) for axis in (0, -1, -2, 1)]

    def of_data(value):
        return [lambda t: holding(t, value) if t.is_floating_point() or isinstance(value, int) else t]

    cuts = [lambda t, axis=axis: t.narrow(axis, 0, 1) for axis in (0, -1)]
    to_0d = [lambda t: t.flatten()[0].clone()]
    return {
        "rank": [
            lambda t: t.reshape([1] * (bound + 1 - t.dim()) + [*t.shape]),
            lambda t: t.reshape([*t.shape] + [1] * (bound + 1 - t.dim())),
        ],
        **dict.fromkeys(("size", "length"), growing(LONG)),
        "tail": growing(1001),
        **dict.fromkeys(("nan", "nan_lost"), of_data(float("nan"))),
        "range": of_data(2.0 * bound if name == "range" else 0),
        "through_float32": of_data(2**24 + 1),
        **dict.fromkeys(("zero_dim", "second_zero_dim"), to_0d),
        "empty": [lambda t: t[:0]],
        "strided": [lambda t: t.repeat_interleave(2, -1)[..., ::2]],
        "channels_last": [lambda t: t.movedim(1, -1).contiguous().movedim(-1, 1)],
        **dict.fromkeys(("broadcast", "several_broadcast"), cuts),
        "index_dtype": [lambda t: t.int() if t.dtype is torch.int64 else t],
    }.get(name, [])


def changed_leaves(leaves, name, bound):
    """Yield the arguments with each change made to each tensor alone, to those like the first, and to all."""
    places = [at for at, leaf in enumerate(leaves) if isinstance(leaf, torch.Tensor)]
    alike = [at for at in places if leaves[at].dim() == leaves[places[0]].dim()]
    for group in dict.fromkeys(map(tuple, (places, alike, places[1:], *([at] for at in places[:3])))):
        for change in changes(name, bound) if group else ():
            with suppress(Exception):
                yield [change(leaf) if at in group else leaf for at, leaf in enumerate(leaves)]


def copy_of(leaf):
    if not isinstance(leaf, torch.Tensor) or leaf.layout is not torch.strided:
        return leaf
    return torch.empty_strided(leaf.shape, leaf.stride(), dtype=leaf.dtype, device="npu").copy_(leaf)


def outcome(function, leaves, tree, name, faulty):
    """Return the results of one call, or None if it raises."""
    try:
        own = [copy_of(leaf) for leaf in leaves]
        floats = [leaf for leaf in own if isinstance(leaf, torch.Tensor) and leaf.is_floating_point()]
        if name == "backward":
            floats[0].requires_grad_()
        args, kwargs = tree_unflatten(own, tree)
        if name == "out":
            shapes, result_tree = tree_flatten(function(*args, **kwargs))
            kwargs["out"] = tree_unflatten([torch.zeros_like(tensor) for tensor in shapes], result_tree)
            kwargs["out"] = tuple(kwargs["out"]) if len(shapes) > 1 else kwargs["out"]
        npu.manual_seed(0)
        faults.enabled = faulty
        results = [t for t in tree_flatten((function(*args, **kwargs), args[:1]))[0] if isinstance(t, torch.Tensor)]
        if name == "backward":
            results = torch.autograd.grad(results[0], floats[0], torch.rand(results[0].shape).to(results[0]))
        faults.enabled = False
        return [result.detach().cpu().to_dense().cdouble() for result in results]
    except Exception:
        return None
    finally:
        faults.enabled = False


def shows(function, leaves, tree, name):
    """Say whether the call is valid, and the fault changes what it does."""
    results = []
    for faulty in (False, False, True):
        torch.manual_seed(0)
        results.append(outcome(function, leaves, tree, name, faulty))
        if results[0] is None:
            return False
    sound, again, faulty = results
    return is_same(sound, again) and not is_same(sound, faulty)


def is_same(first, second):
    def close(a, b):
        return a.shape == b.shape and torch.allclose(a, b, rtol=1e-8, atol=1e-4, equal_nan=True)

    return second is not None and len(first) == len(second) and all(map(close, first, second))


def can_occur(generators, request, kernel, bound):
    """The fault must show for some input. Some sample must also reach the kernel without it, or all would fail."""
    name, reached = request["name"], []

    def condition(call, _):
        if call.kernel.name != kernel:
            return False
        reached.append(CONDITIONS[request["when"]](call, PLANTED.bound))
        return reached[-1]

    CONDITIONS["planted"], PLANTED.kind = condition, request["fault"]
    has_shown, has_passed = False, name in ("out", "backward", "tail", "through_float32")
    for info, function in generators:
        for called, arguments in islice(samples(info, function, getattr(torch, request["dtype"])), SAMPLES):
            leaves, tree = tree_flatten(arguments)
            leaves = [copy_of(leaf) for leaf in leaves]
            largest = max((leaf.numel() for leaf in leaves if isinstance(leaf, torch.Tensor)), default=0)
            # Whether a kernel's input can grow at all is decided at a small size.
            PLANTED.bound = {"size": 2 * largest, "length": LONG - 8}.get(name, bound)
            reached.clear()
            has_shown |= largest < 10_000 and shows(called, leaves, tree, name) and name not in ("size", "length")
            has_passed |= bool(reached) and not any(reached)
            if largest < 10_000 and not has_shown and (name not in ("size", "length") or not any(reached)):
                has_shown = any(shows(called, own, tree, name) for own in changed_leaves(leaves, name, bound))
            if has_shown and has_passed:
                return True
    return False


def in_own_process(function, *arguments):
    """A kernel that checks nothing may crash or hang on a changed sample."""
    if not (child := os.fork()):
        signal.alarm(20)
        os.dup2(2, 1)  # LAPACK prints its complaints.
        with suppress(Exception):
            os._exit(0 if function(*arguments) else 1)
        os._exit(1)
    return os.waitpid(child, 0)[1] == 0


def arguments_of(kernel):
    packet = getattr(torch.ops.aten, kernel)
    return [argument for name in packet.overloads() for argument in getattr(packet, name)._schema.arguments]


def bounds_to_try(name, kernel, bound):
    """Return nothing if the kernel's schema already rules the fault out."""
    arguments = arguments_of(kernel)
    if name == "argument":
        flags = dict.fromkeys(one.name for one in arguments if str(one.type) == "bool")
        return [(flag, value) for flag in flags for value in (True, False)]
    tensors = {one.name for one in arguments if "Tensor" in str(one.type) and not one.is_out}
    if name == "index_dtype":
        return [bound] * bool(tensors & {*INDEX_PARAMETERS})
    return [bound] * (len(tensors) > 1 or name not in ("broadcast", "several_broadcast", "second_zero_dim"))


def occurring_faults(known, request):
    found = []
    for kernel, apis, bound in request["kernels"]:
        bounds = bounds_to_try(request["name"], kernel, bound)
        pairs = ((api, one) for api in [api for api in apis if api in known][:CANDIDATES] for one in bounds)
        occurring = (pair for pair in pairs if in_own_process(can_occur, known[pair[0]], request, kernel, pair[1]))
        found += [(kernel, *pair) for pair in islice(occurring, 1)]
        if len(found) == request["count"]:
            break
    return found


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    faults.enabled = False
    by_api = entries()
    json.dump([occurring_faults(by_api, request) for request in json.load(sys.stdin)], sys.stdout)
