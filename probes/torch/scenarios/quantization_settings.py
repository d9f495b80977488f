"""Scenarios for the objects that configure quantization. They hold no tensors, so each is set and read back."""

import torch

from probes.calls.helping import aided
from probes.cases.recipe import expect
from probes.torch.scenarios.registry import scenario

_KEPT, _REBUILT, _EMPTY = "the setting is kept", "the settings survive a round trip", "it starts empty"


@scenario(
    "ao.quantization.qconfig_mapping: QConfigMapping get_default_qconfig_mapping get_default_qat_qconfig_mapping",
    "ao.quantization.qconfig_mapping.QConfigMapping: set_global set_object_type set_module_name set_module_name_regex",
    "ao.quantization.qconfig_mapping.QConfigMapping: set_module_name_object_type_order to_dict from_dict",
)
def _layers_are_mapped_to_qconfigs(device: str) -> None:
    from torch.ao.quantization import FakeQuantizeBase, ObserverBase, default_qconfig, qconfig_mapping

    mapping, linear, qconfig = qconfig_mapping.QConfigMapping(), torch.nn.Linear, default_qconfig
    expect(mapping.global_qconfig is None, _EMPTY)
    expect(mapping.set_global(qconfig).global_qconfig is qconfig, _KEPT)
    expect(mapping.set_object_type(linear, qconfig).object_type_qconfigs == {linear: qconfig}, _KEPT)
    expect(mapping.set_module_name("head", qconfig).module_name_qconfigs == {"head": qconfig}, _KEPT)
    expect(mapping.set_module_name_regex("h.*", qconfig).module_name_regex_qconfigs == {"h.*": qconfig}, _KEPT)
    mapping.set_module_name_object_type_order("head", linear, 0, qconfig)
    expect(mapping.module_name_object_type_order_qconfigs == {("head", linear, 0): qconfig}, _KEPT)
    plain = mapping.to_dict()
    expect(plain["module_name"] == [("head", qconfig)], "it holds the settings")
    expect(vars(qconfig_mapping.QConfigMapping.from_dict(plain)) == vars(mapping), _REBUILT)
    for_inference = qconfig_mapping.get_default_qconfig_mapping().global_qconfig
    expect(isinstance(for_inference.weight(), ObserverBase), "weights are observed")
    for_training = qconfig_mapping.get_default_qat_qconfig_mapping().global_qconfig
    expect(isinstance(for_training.weight(), FakeQuantizeBase), "weights are fake-quantized")


@scenario(
    "ao.quantization.backend_config: DTypeConfig DTypeWithConstraints BackendConfig",
    "ao.quantization.backend_config.DTypeConfig: to_dict from_dict",
    "ao.quantization.backend_config.BackendConfig: set_name set_backend_pattern_config set_backend_pattern_configs",
    "ao.quantization.backend_config.BackendConfig: configs to_dict from_dict",
)
def _a_backend_is_described(device: str) -> None:
    import torch.ao.quantization.backend_config.utils  # BackendConfig uses this module without importing it.
    from torch.ao.quantization import backend_config

    bounded = backend_config.DTypeWithConstraints(torch.quint8, quant_max_upper_bound=127)
    expect((bounded.dtype, bounded.quant_max_upper_bound) == (torch.quint8, 127), _KEPT)
    dtypes = backend_config.DTypeConfig(input_dtype=bounded, weight_dtype=torch.qint8)
    expect((dtypes.input_dtype, dtypes.weight_dtype) == (torch.quint8, torch.qint8), _KEPT)
    plain = dtypes.to_dict()
    expect(plain["input_dtype"] == bounded, "it holds the settings")
    expect(backend_config.DTypeConfig.from_dict(plain) == dtypes, _REBUILT)
    linear, relu = map(backend_config.BackendPatternConfig, (torch.nn.Linear, torch.nn.ReLU))
    backend = backend_config.BackendConfig("first")
    expect(backend.name == "first", _KEPT)
    expect(backend.configs == [], _EMPTY)
    expect(backend.set_name("second").name == "second", _KEPT)
    expect(backend.set_backend_pattern_config(linear).configs == [linear], _KEPT)
    expect(backend.set_backend_pattern_configs([relu]).configs == [linear, relu], _KEPT)
    plain = backend.to_dict()
    expect([one["pattern"] for one in plain["configs"]] == [torch.nn.Linear, torch.nn.ReLU], "it holds the settings")
    expect(aided(backend_config.BackendConfig.from_dict(plain).to_dict) == plain, _REBUILT)


@scenario(
    "ao.quantization.backend_config: BackendPatternConfig ObservationType",
    "ao.quantization.backend_config.BackendPatternConfig: set_pattern add_dtype_config set_dtype_configs to_dict",
    "ao.quantization.backend_config.BackendPatternConfig: set_root_module set_qat_module set_fused_module from_dict",
    "ao.quantization.backend_config.BackendPatternConfig: set_reference_quantized_module set_fuser_method",
    "ao.quantization.backend_config.BackendPatternConfig.set_observation_type",
    "ao.quantization.backend_config.ObservationType: INPUT_OUTPUT_NOT_OBSERVED OUTPUT_SHARE_OBSERVER_WITH_INPUT",
    "ao.quantization.backend_config.ObservationType.OUTPUT_USE_DIFFERENT_OBSERVER_AS_INPUT",
)
def _a_pattern_is_described(device: str) -> None:
    from torch.ao import nn
    from torch.ao.quantization import backend_config

    linear, reference, fused = torch.nn.Linear, nn.quantized.reference.Linear, nn.intrinsic.LinearReLU
    pattern, dtypes = backend_config.BackendPatternConfig(), aided(backend_config.DTypeConfig, torch.quint8)
    expect(pattern.dtype_configs == [], _EMPTY)
    expect(pattern.set_pattern(linear).pattern is linear, _KEPT)
    expect(pattern.add_dtype_config(dtypes).dtype_configs == [dtypes], _KEPT)
    expect(pattern.set_dtype_configs([dtypes] * 2).dtype_configs == [dtypes] * 2, _KEPT)
    expect(pattern.set_root_module(linear).root_module is linear, _KEPT)
    expect(pattern.set_qat_module(nn.qat.Linear).qat_module is nn.qat.Linear, _KEPT)
    expect(pattern.set_reference_quantized_module(reference).reference_quantized_module is reference, _KEPT)
    expect(pattern.set_fused_module(fused).fused_module is fused, _KEPT)
    expect(pattern.set_fuser_method(fused).fuser_method is fused, _KEPT)
    ways = backend_config.ObservationType
    usual, others = ways.OUTPUT_USE_DIFFERENT_OBSERVER_AS_INPUT, [ways.OUTPUT_SHARE_OBSERVER_WITH_INPUT]
    expect(pattern.observation_type is usual, "an output has its own observer by default")
    for way in (*others, ways.INPUT_OUTPUT_NOT_OBSERVED):
        expect(pattern.set_observation_type(way).observation_type is way and way is not usual, _KEPT)
    plain = pattern.to_dict()
    expect(plain["fused_module"] is fused, "it holds the settings")
    expect(vars(backend_config.BackendPatternConfig.from_dict(plain)) == vars(pattern), _REBUILT)


@scenario(
    "ao.quantization.fx.custom_config: PrepareCustomConfig StandaloneModuleConfigEntry",
    "ao.quantization.fx.custom_config.PrepareCustomConfig: set_standalone_module_name set_standalone_module_class",
    "ao.quantization.fx.custom_config.PrepareCustomConfig: set_float_to_observed_mapping set_preserved_attributes",
    "ao.quantization.fx.custom_config.PrepareCustomConfig: set_non_traceable_module_names to_dict from_dict",
    "ao.quantization.fx.custom_config.PrepareCustomConfig: set_input_quantized_indexes set_output_quantized_indexes",
    "ao.quantization.fx.custom_config.PrepareCustomConfig.set_non_traceable_module_classes",
)
def _preparing_is_customised(device: str) -> None:
    from torch.ao.quantization import QuantType
    from torch.ao.quantization.fx import custom_config

    config, lstm, observed = custom_config.PrepareCustomConfig(), torch.nn.LSTM, torch.ao.nn.quantizable.LSTM
    expect(not any(vars(config).values()), _EMPTY)
    entry = custom_config.StandaloneModuleConfigEntry(None, (1,), None, None)
    expect(entry.example_inputs == (1,), _KEPT)
    expect(
        config.set_standalone_module_name("a", None, (1,), None, None).standalone_module_names == {"a": entry}, _KEPT
    )
    config.set_standalone_module_class(lstm, None, (1,), None, None)
    expect(config.standalone_module_classes == {lstm: entry}, _KEPT)
    config.set_float_to_observed_mapping(lstm, observed)
    expect(config.float_to_observed_mapping == {QuantType.STATIC: {lstm: observed}}, _KEPT)
    expect(config.set_non_traceable_module_names(["b"]).non_traceable_module_names == ["b"], _KEPT)
    expect(config.set_non_traceable_module_classes([lstm]).non_traceable_module_classes == [lstm], _KEPT)
    expect(config.set_input_quantized_indexes([0]).input_quantized_indexes == [0], _KEPT)
    expect(config.set_output_quantized_indexes([1]).output_quantized_indexes == [1], _KEPT)
    expect(config.set_preserved_attributes(["c"]).preserved_attributes == ["c"], _KEPT)
    plain = config.to_dict()
    expect(plain["preserved_attributes"] == ["c"], "it holds the settings")
    expect(vars(custom_config.PrepareCustomConfig.from_dict(plain)) == vars(config), _REBUILT)


@scenario(
    "ao.quantization.fx.custom_config: FuseCustomConfig ConvertCustomConfig",
    "ao.quantization.fx.custom_config.FuseCustomConfig: set_preserved_attributes to_dict from_dict",
    "ao.quantization.fx.custom_config.ConvertCustomConfig: set_preserved_attributes to_dict from_dict",
    "ao.quantization.fx.custom_config.ConvertCustomConfig.set_observed_to_quantized_mapping",
)
def _fusing_and_converting_are_customised(device: str) -> None:
    from torch.ao.quantization import QuantType
    from torch.ao.quantization.fx import custom_config

    for kind in (custom_config.FuseCustomConfig, custom_config.ConvertCustomConfig):
        config = kind()
        expect(not any(vars(config).values()), _EMPTY)
        expect(config.set_preserved_attributes(["a"]).preserved_attributes == ["a"], _KEPT)
        plain = config.to_dict()
        expect(plain == {"preserved_attributes": ["a"]}, "it holds the settings")
        expect(vars(kind.from_dict(plain)) == vars(config), _REBUILT)
    observed, quantized = torch.ao.nn.quantizable.LSTM, torch.ao.nn.quantized.LSTM
    config.set_observed_to_quantized_mapping(observed, quantized)
    expect(config.observed_to_quantized_mapping == {QuantType.STATIC: {observed: quantized}}, _KEPT)
