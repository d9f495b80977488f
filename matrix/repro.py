"""A script that shows one failure, fit for a vendor's bug tracker."""

from matrix.model.dtypes import LONG_NAMES
from matrix.model.run import Environment
from matrix.wording.catalogue import printable
from matrix.wording.target import product_name, versions

_FRAMEWORKS = {
    "torch": """
def dtype(name):
    return getattr(torch, ON_CPU.get(name, name) if device == "cpu" else name)


def put(values, name, on_host):
    return torch.tensor(values).to(dtype(name)).to("cpu" if on_host else device)


def fetch(result):
    return result.detach().cpu().to(torch.complex128 if result.is_complex() else torch.float64 if result.is_floating_point() else result.dtype).numpy(force=True)


def transposed(stored):
    return stored.permute(*reversed(range(stored.dim())))


def is_float(value):
    return isinstance(value, torch.Tensor) and (value.is_floating_point() or value.is_complex())


def grad(outputs, inputs, upstream):
    return torch.autograd.grad(outputs, inputs, upstream, allow_unused=True)


def track(value):
    return value.requires_grad_()


def is_tracked(value):
    return value.requires_grad


def run():
    result = call()
    if device != "cpu":
        getattr(torch, device).synchronize()
    return result
""",
    "paddle": """
def dtype(name):
    return ON_CPU.get(name, name) if device == "cpu" else name


def put(values, name, on_host):
    paddle.set_device("cpu")
    made = paddle.to_tensor(values).astype(dtype(name)).numpy()
    paddle.set_device(device)
    return paddle.to_tensor(made, place=paddle.CPUPlace() if on_host else None)


def fetch(result):
    values = result.numpy()
    return (values.astype("uint32") << np.uint32(16)).view("float32") if values.dtype == "uint16" else values


def transposed(stored):
    return stored.transpose(list(reversed(range(stored.ndim))))


def is_float(value):
    return isinstance(value, paddle.Tensor) and (value.is_floating_point() or value.is_complex())


def grad(outputs, inputs, upstream):
    return paddle.grad(list(outputs), inputs, list(upstream), allow_unused=True)


def track(value):
    value.stop_gradient = False
    return value


def is_tracked(value):
    return not value.stop_gradient


def run():
    paddle.set_device(device)
    return call()
""",
}
_TENSOR = '''
def tensor(values, shape, name, layout="", on_host=False):
    """The values repeat until they fill the shape."""
    values = np.resize(np.array(values), shape)
    if layout == "transposed":
        return transposed(put(values.T.copy(), name, on_host))
    return put(values.repeat(2, -1), name, on_host)[..., ::2] if layout else put(values, name, on_host)


def flat(value):
    value = list(value.values()) if isinstance(value, dict) else value
    return [leaf for item in value for leaf in flat(item)] if isinstance(value, (list, tuple)) else [value]
'''
_HELPERS = {
    "in_place(": """
def in_place(function):
    def changed(first, *args, **kwargs):
        first = first.clone() if is_float(first) and is_tracked(first) else first
        function(first, *args, **kwargs)
        return first

    return changed
""",
    "gradients(": """
def gradients(function):
    def of_inputs(*args, upstream, **kwargs):
        inputs = [track(value) for value in flat([args, kwargs]) if is_float(value)]
        outputs = [value for value in flat(function(*args, **kwargs)) if is_float(value)]
        outputs, upstream = zip(*[pair for pair in zip(outputs, upstream) if is_tracked(pair[0])])
        return grad(outputs, inputs, upstream)

    return of_inputs
""",
    "module(": """
def module(kind, training):
    def forward(*args, init, state, **kwargs):
        layer = getattr(torch.nn, kind.__name__ + "Layer", None) if "num_layers" in init[1] else None
        made = kind(*([layer(*init[0], dropout=0.0)] if layer else init[0]), **init[1])
        return torch.func.functional_call(made.train(training), state, args, kwargs)

    return forward
""",
    "steps(": """
def steps(kind):
    def take(parameters, gradients, **options):
        optimizer = kind([parameter.requires_grad_() for parameter in parameters], **options)
        for of_step in gradients:
            for parameter, gradient in zip(parameters, of_step):
                parameter.grad = gradient
            optimizer.step(lambda: 1.0)
        return parameters

    return take
""",
    "drawn_rows(": """
def drawn_rows(values, shape):
    rows = np.reshape(values, [-1, *shape[1:]])
    return rows[np.random.default_rng(0).integers(len(rows), size=min(shape[0], 1_000_003))]
""",
    "sorted_rows(": """
def sorted_rows(values, shape):
    rows = np.reshape(values, [-1, *shape[1:]])
    return rows[np.arange(shape[0]) * len(rows) // shape[0]]
""",
    "judged(": '''
@dataclasses.dataclass
class Tensor:
    values: object
    dtype: object


def judged(function, canonical):
    """Several results are valid here, so they are compared in a form that all of those share."""

    def held(value):
        return Tensor(fetch(value), value.dtype) if hasattr(value, "numpy") else value

    def in_canonical_form(*args, **kwargs):
        def argument(position, *names, default=None):
            given = [*args[position : position + 1]] if position is not None else []
            return [*given, *(kwargs[name] for name in names if name in kwargs), default][0]

        case = types.SimpleNamespace(args=[*map(held, args)], kwargs=kwargs, argument=argument)
        return [part.values for part in canonical(case, [*map(held, flat(function(*args, **kwargs)))])]

    return in_canonical_form
''',
    # Runs of format 1 hold this.
    "wrapped(": '''
def wrapped(api):
    """This API is not simply called, so the calling code comes from npu-support-matrix."""
    return importlib.import_module(f"probes.{api.split('.')[0]}.catalogue").probe_for(api).function
''',
}
_IMPORTS = {"wrapped(": "importlib", "judged(": "dataclasses, types"}
_MAIN = """
results = []
for device in ("cpu", DEVICE):
    results.append(flat(run()))
assert len(results[0]) == len(results[1]), "another number of results"
for expected, actual in zip(*results):
    if hasattr(expected, "numpy"):
        assert ON_CPU or actual.dtype == expected.dtype, f"got {actual.dtype}, expected {expected.dtype}"
        assert "cpu" not in str(getattr(actual, "place", None) or actual.device) or DEVICE == "cpu", "left on the CPU"
        expected, actual = fetch(expected), fetch(actual)
    expected, actual = np.asarray(expected), np.asarray(actual)
    assert actual.shape == expected.shape, f"got the shape {actual.shape}, expected {expected.shape}"
    if COMPARE in ("draws", "moments") and actual.size > 1:
        for part in (np.real, np.imag):
            ours, theirs = (np.sort(part(draws).astype(float), axis=None) for draws in (actual, expected))
            gap = np.abs(np.searchsorted(ours, theirs, "right") - np.searchsorted(theirs, theirs, "right")).max()
            assert gap < 3.5 * ours.size**0.5 + ours.size / 128, "the draws have another distribution"
            for power in (1, 2):
                a, b = (ours - theirs.mean()) ** power, (theirs - theirs.mean()) ** power
                assert abs(a.mean() - b.mean()) <= 5 * ((a.var() + b.var()) / a.size) ** 0.5 + abs(b).mean() / 128
    elif COMPARE == "values" and expected.dtype.kind in "fc":
        np.testing.assert_allclose(actual, expected, atol=ATOL, rtol=RTOL)
    elif COMPARE != "shapes":
        np.testing.assert_array_equal(actual, expected)
print("The device agrees with the CPU.")
"""


def repro_script(environment: Environment, title: str, dtype: str, message: str, source: str) -> str:
    facts = [title, f"{product_name(environment, 'en')}; {versions(environment, 'en')}", message]
    imports = [f"import {module}" for use, module in _IMPORTS.items() if use in source]
    imports += ["from math import inf, nan", "", "import numpy as np"]
    imports.append(f"import {environment.framework}")
    if "torch_npu" in environment.versions:
        imports.append("import torch_npu")
    settings = f'DEVICE = {environment.device!r}\nCOMPARE, ATOL, RTOL, ON_CPU = "values", 0.1, 0.1, {{}}'
    settings += f"\nDTYPE = {LONG_NAMES[dtype]!r}" if dtype in LONG_NAMES else ""
    if environment.settings.get("hf32") == "off":
        settings += "\ntorch.npu.conv.allow_hf32 = torch.npu.matmul.allow_hf32 = False"
    if environment.settings.get("tf32") == "off" and environment.framework == "torch":
        settings += "\ntorch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False"
    helpers = [_FRAMEWORKS[environment.framework], _TENSOR, *(code for use, code in _HELPERS.items() if use in source)]
    if "gradients(" not in source and "in_place(" not in source:
        start, end = helpers[0].index("def is_float"), helpers[0].index("def run")
        helpers[0] = helpers[0][:start] + helpers[0][end:]
    heading = "\n".join(f"# {printable(line)}" for line in facts if line)
    return "\n\n\n".join(
        part.strip() for part in (f"{heading}\n" + "\n".join(imports) + f"\n\n{settings}", source, *helpers, _MAIN)
    )
