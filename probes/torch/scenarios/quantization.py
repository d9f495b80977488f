"""Checks for quantization's observers, fake quantizers and layers. Each runs on the device, beside a CPU twin."""

import copy
from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import Any

import torch

from probes.calls.helping import aided
from probes.calls.steps import preparing
from probes.cases.recipe import expect
from probes.torch.checks.registry import check, is_on, put, values_of
from probes.torch.scenarios.registry import scenario

_VALUES = [[-1.0, 0.25, 2.0], [0.5, -0.75, 1.55]]


def _named(name: str) -> Any:
    return attrgetter(name)(torch)


def _is_near(tensor: Any, expected: Any, tolerance: float) -> bool:
    actual, expected = torch.tensor(values_of(tensor)), torch.as_tensor(expected)
    return actual.shape == expected.shape and bool((actual - expected).abs().max() <= tolerance)


def _acts_as_on_the_cpu(make: Callable[[], Any], device: str) -> None:
    """An observer or a fake quantizer must pass values on nearly unchanged, and learn what its CPU twin learns."""
    twin, module = make(), make().to(device)
    twin(put(_VALUES, "cpu"))
    result = module(put(_VALUES, device))
    expect(is_on(result, device) and _is_near(result, _VALUES, 0.05), "it passes the values on, to within a step")
    for name, learnt in twin.named_buffers():
        if name.endswith(("min_val", "max_val", "scale")):
            expect(_is_near(module.get_buffer(name), learnt, 1e-4), f"its {name} is the CPU's")


def _observes(name: str, device: str) -> None:
    _acts_as_on_the_cpu(_named(name), device)


def _configures_observers(name: str, device: str) -> None:
    for make in _named(name):
        _acts_as_on_the_cpu(make, device)


_OBSERVERS = """
    MinMaxObserver MovingAverageMinMaxObserver PerChannelMinMaxObserver MovingAveragePerChannelMinMaxObserver
    HistogramObserver PlaceholderObserver RecordingObserver NoopObserver default_observer default_placeholder_observer
    default_debug_observer default_weight_observer default_histogram_observer default_per_channel_weight_observer
    default_dynamic_quant_observer default_float_qparams_observer
"""
_QCONFIGS = """
    default_qconfig default_debug_qconfig default_per_channel_qconfig default_dynamic_qconfig float16_dynamic_qconfig
    float16_static_qconfig per_channel_dynamic_qconfig float_qparams_weight_only_qconfig default_qat_qconfig
    default_weight_only_qconfig default_activation_only_qconfig default_qat_qconfig_v2
"""
for _use, _module, _names in (
    (_observes, "observer", _OBSERVERS),
    (_observes, "fake_quantize", "FakeQuantize FusedMovingAvgObsFakeQuantize"),
    (_configures_observers, "qconfig", _QCONFIGS),
):
    for _api in (f"ao.quantization.{_module}.{name}" for name in _names.split()):
        check(_api)(partial(_use, _api))


@check("ao.quantization.fake_quantize.FixedQParamsFakeQuantize")
def _fixed_steps_are_kept(device: str) -> None:
    observer = torch.ao.quantization.FixedQParamsObserver.with_args(scale=0.5, zero_point=8)
    module = torch.ao.quantization.FixedQParamsFakeQuantize(observer).to(device)
    expect(values_of(module(put([0.4, -1.1], device))) == [0.5, -1], "values are rounded to the fixed step")


@scenario(
    "ao.quantization.observer: get_observer_state_dict load_observer_state_dict",
    "ao.quantization.observer.ObserverBase: with_args with_callable_args",
    "ao.quantization.observer.MinMaxObserver: forward calculate_qparams reset_min_max_vals",
    "ao.quantization.observer.PerChannelMinMaxObserver.reset_min_max_vals",
)
def _an_observer_learns_a_range(device: str) -> None:
    from torch.ao.quantization import observer as observers

    signed = observers.MinMaxObserver.with_args(dtype=torch.qint8)
    expect(signed().dtype is torch.qint8, "the factory passes its arguments")
    late = observers.MinMaxObserver.with_callable_args(dtype=lambda: torch.qint8)
    expect(late().dtype is torch.qint8, "the factory calls its arguments")
    observer, by_channel = observers.MinMaxObserver().to(device), observers.PerChannelMinMaxObserver().to(device)
    observer.forward(put([-5, 250], device))
    expect([values_of(observer.min_val), values_of(observer.max_val)] == [-5, 250], "it keeps the range")
    scale, zero = observer.calculate_qparams()
    expect(_is_near(scale, [1.0], 1e-4) and values_of(zero) == [5], "the range fills the 256 steps")
    model = torch.nn.ModuleDict({"activation_post_process": observer})
    state = {name: value.clone() for name, value in observers.get_observer_state_dict(model).items()}
    expect(values_of(state["activation_post_process.max_val"]) == 250, "it holds the observer's range")
    observer.reset_min_max_vals()
    expect(values_of(observer.min_val) == float("inf"), "it forgets the range")
    observers.load_observer_state_dict(model, state)
    expect(values_of(observer.min_val) == -5, "it restores the range")
    by_channel(put(_VALUES, device))
    by_channel.reset_min_max_vals()
    expect(by_channel.min_val.numel() == 0, "it forgets the ranges")


@scenario("ao.quantization.fake_quantize: disable_fake_quant enable_fake_quant disable_observer enable_observer")
def _fake_quantization_is_switched(device: str) -> None:
    from torch.ao.quantization import fake_quantize

    module, values = fake_quantize.FakeQuantize().to(device), put([0.25, 255], device)
    fake_quantize.disable_fake_quant(module)
    expect(values_of(module(values)) == [0.25, 255], "values pass unchanged")
    fake_quantize.disable_observer(module)
    module(put([0, 510], device))
    expect(_is_near(module.scale, [1.0], 1e-4), "a wider range is not learnt")
    fake_quantize.enable_fake_quant(module)
    expect(_is_near(module(values), [0.0, 255.0], 0.01), "values are rounded to a step")
    fake_quantize.enable_observer(module)
    module(put([0, 510], device))
    expect(values_of(module.scale)[0] > 1.001, "a wider range is learnt")


@scenario("ao.quantization: QuantStub DeQuantStub QuantWrapper prepare_qat convert", "ao.quantization.qconfig.QConfig")
def _a_model_is_trained_and_converted(device: str) -> None:
    from torch.ao import quantization

    values = put(_VALUES, device)
    expect(values_of(quantization.QuantStub()(values)) == values_of(values), "it passes values on until converted")
    expect(values_of(quantization.DeQuantStub()(values)) == values_of(values), "it passes values on until converted")
    model = quantization.QuantWrapper(torch.nn.Identity())
    expect(values_of(model(values)) == values_of(values), "it passes values on until converted")
    model.qconfig = quantization.QConfig(activation=quantization.FakeQuantize, weight=quantization.FakeQuantize)
    expect(isinstance(model.qconfig.activation(), quantization.FakeQuantize), "it holds the factories")
    prepared = quantization.prepare_qat(model).to(device)
    rounded = prepared(values)
    expect(values_of(rounded) != values_of(values) and _is_near(rounded, _VALUES, 0.02), "values are rounded")
    converted = quantization.convert(prepared.eval(), inplace=True)
    quantized = converted.quant(values)
    expect(quantized.is_quantized and _is_near(converted.dequant(quantized), _VALUES, 0.02), "values are quantized")


@scenario("ao.ns.fx.utils.compute_sqnr")
def _noise_is_measured(device: str) -> None:
    from torch.ao.ns.fx import utils

    decibels = utils.compute_sqnr(put([6, 8], device), put([6, 7], device))
    expect(_is_near(decibels, 20.0, 0.05), "noise of a tenth is 20 dB")


def _first(result: Any) -> Any:
    return result[0] if isinstance(result, tuple) else result


def _layer_acts_as_on_the_cpu(name: str, make: Any, shape: tuple[int, ...], device: str) -> None:
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        layer, values = make(_named(name)), torch.rand(shape)
    with preparing():
        expected = _first(copy.deepcopy(layer)(values)).detach()
    result = _first(layer.to(device)(put(values.tolist(), device)))
    expect(is_on(result, device) and _is_near(result, expected, 0.1), "its result is the CPU's, to within a few steps")


def _for_training(kind: Any, *sizes: int) -> Any:
    return kind(*sizes, qconfig=torch.ao.quantization.default_qat_qconfig)


_LAYERS: list[tuple[str, str, Any, tuple[int, ...]]] = [
    ("intrinsic", "LinearReLU", lambda kind: kind(torch.nn.Linear(4, 4), torch.nn.ReLU()), (3, 4)),
    ("intrinsic.qat", "LinearReLU", lambda kind: _for_training(kind, 4, 4), (3, 4)),
    ("intrinsic.qat", "ConvBn1d ConvBnReLU1d", lambda kind: _for_training(kind, 2, 2, 3), (3, 2, 8)),
    ("intrinsic.qat", "ConvBnReLU2d", lambda kind: _for_training(kind, 2, 2, 3), (3, 2, 5, 5)),
    ("qat", "Linear", lambda kind: _for_training(kind, 4, 4), (3, 4)),
    ("quantizable", "LSTM", lambda kind: kind(4, 4), (2, 3, 4)),
]
for _module, _names, _make, _shape in _LAYERS:
    for _api in (f"ao.nn.{_module}.{name}" for name in _names.split()):
        check(_api)(partial(_layer_acts_as_on_the_cpu, _api, _make, _shape))


def _moves_its_mean(layer: Any, device: str) -> bool:
    before = values_of(layer.bn.running_mean)
    aided(layer, put([_VALUES], device))
    return bool(values_of(layer.bn.running_mean) != before)


@scenario("ao.nn.intrinsic.qat: freeze_bn_stats update_bn_stats")
def _batch_statistics_are_frozen(device: str) -> None:
    from torch.ao.nn.intrinsic import qat

    layer = _for_training(qat.ConvBn1d, 2, 2, 1).to(device)
    qat.freeze_bn_stats(layer)
    expect(not _moves_its_mean(layer, device), "the running mean stays")
    qat.update_bn_stats(layer)
    expect(_moves_its_mean(layer, device), "the running mean moves again")
