"""Limits are found on any API that torch calls elementwise, whatever its name, and on the modules that call one."""

import random

import pytest

from tests.campaign import logged
from tests.commands import fault, probe

FAULTS = {
    "value!=NaN": {"kind": "unsupported", "when": "nan"},
    "abs<=500": {"kind": "unsupported", "when": "abs_above", "bound": 500},
    "numel<=1000000": {"kind": "unsupported", "when": "size_above", "bound": 1_000_000},
}


@pytest.fixture(scope="module")
def subjects():
    """Return each API that is one elementwise kernel of one operand, with the name of that kernel."""
    import torch

    found = {}
    for namespace in (torch, torch.special, torch.nn.functional, torch.nn):
        for name in dir(namespace):
            kernel = "special_" * (namespace is torch.special) + name.lower()
            operator = getattr(getattr(torch.ops.aten, kernel, None), "default", None) if name[0] != "_" else None
            if not isinstance(operator, torch._ops.OpOverload) or torch.Tag.pointwise not in operator.tags:
                continue
            required = [argument for argument in operator._schema.arguments if not argument.has_default_value()]
            has_kernel = not operator.has_kernel_for_dispatch_key(torch._C.DispatchKey.CompositeImplicitAutograd)
            if len(required) == 1 and has_kernel and not name.endswith("_"):
                try:
                    result = operator(torch.tensor([1000.0, 0.5]))
                except RuntimeError:  # It takes no floats.
                    continue
                if result.isfinite().all():  # Otherwise no range can be tried.
                    found[f"{namespace.__name__}.{name}"] = kernel
    return found


def missed(folder, subjects, count):
    """Plant each kind of fault on a third of the kernels, and return the APIs that do not show their limit."""
    kernels = sorted(set(subjects.values()) - {"clone"})  # The probe's backward needs `clone` itself.
    drawn = random.Random(count).sample(kernels, min(count, len(kernels)))
    planted = {kernel: list(FAULTS)[number % len(FAULTS)] for number, kernel in enumerate(drawn)}
    expected = {api: planted[kernel] for api, kernel in subjects.items() if kernel in planted}
    faults = [fault(kernel, **FAULTS[limit]) for kernel, limit in planted.items()]
    # The simulated device decomposes a few operators, so it logs whether any call at all reaches each kernel.
    plan = {"faults": faults + [fault(kernel, "harmless") for kernel in planted], "log": str(folder / "reached.log")}
    run = probe(folder, expected, ["fp32"], "--depth=full", npu=plan)
    reached = {api for (api, _), calls in logged(folder / "reached.log").items() if calls}
    cells = {api: row["fp32"] for api, row in run.results.items() if "fp32" in row and api in reached}
    assert len(cells) >= 0.9 * len(drawn)
    found = {api: [limit.condition.compact for limit in cell.limits] for api, cell in cells.items()}
    return len(cells), {api: (expected[api], limits) for api, limits in found.items() if limits != [expected[api]]}


def test_slice(tmp_path, subjects):
    assert missed(tmp_path, subjects, 9)[1] == {}


def test_a_range_is_found_though_ordinary_cases_give_nans(tmp_path, subjects):
    """Half of its sample values are negative, where it is not defined."""
    api = "torch.special.modified_bessel_k0"
    plan = {"faults": [fault(subjects[api], **FAULTS["abs<=500"])]}
    cell = probe(tmp_path, [api], ["fp32"], "--depth=full", npu=plan).results[api]["fp32"]
    assert [limit.condition.compact for limit in cell.limits] == ["abs<=500"]


@pytest.mark.whole
def test_whole(tmp_path, subjects, capsys):
    count, misses = missed(tmp_path, subjects, len(subjects))
    with capsys.disabled():
        print(f"\n{count - len(misses)} of {count} limits found exactly; missed {misses}")
    assert {"torch.relu", "torch.nn.functional.gelu", "torch.nn.SiLU", "torch.isinf"} <= subjects.keys()
    assert misses == {}
