"""Scenarios for extending torch: `torch.library`, `torch.overrides` and `torch.utils.cpp_extension`."""

import shutil
import subprocess
from pathlib import Path
from typing import Any

import torch

from probes.calls.steps import Unavailable
from probes.cases.recipe import expect
from probes.torch.checks.registry import put
from probes.torch.scenarios.registry import scenario
from probes.torch.scenarios.small_model import has_values, square


@scenario("library.Library", "library.Library: define impl")
def _an_operator_is_defined(device: str) -> None:
    x = put([1, 2], device)
    library = torch.library.Library("probed_library", "DEF")
    try:
        library.define("square(Tensor x) -> Tensor")
        operator = torch.ops.probed_library.square.default
        expect([argument.name for argument in operator._schema.arguments] == ["x"], "the operator has its schema")
        library.impl("square", square, torch._C._dispatch_key_for_device(x.device.type))
        expect(has_values(operator(x), [1, 4], device), "the kernel for the device is called")
    finally:
        library._destroy()


@scenario(
    "overrides: is_tensor_like has_torch_function handle_torch_function wrap_torch_function resolve_name",
    "overrides: is_tensor_method_or_property get_overridable_functions get_ignored_functions get_testing_overrides",
)
def _functions_are_overridden(device: str) -> None:
    class Boxed:
        @classmethod
        def __torch_function__(cls, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            return function(x + x)

    overrides, x, boxed = torch.overrides, put([1, 2], device), Boxed()
    expect([overrides.is_tensor_like(one) for one in (x, boxed, 1)] == [True, True, False], "a number is not one")
    expect(overrides.has_torch_function((x, boxed)) and not overrides.has_torch_function((1,)), "it finds the override")
    expect(has_values(overrides.handle_torch_function(square, (boxed,), boxed), [4, 16], device), "the override runs")
    wrapped = overrides.wrap_torch_function(lambda one: (one,))(square)
    expect(has_values(wrapped(boxed), [4, 16], device), "the wrapped function can be overridden")
    expect(overrides.resolve_name(torch.Tensor.add) == "torch.Tensor.add", "it names the method")
    answers = [overrides.is_tensor_method_or_property(one) for one in (torch.Tensor.add, torch.add)]
    expect(answers == [True, False], "it tells a method from a function")
    overridable = overrides.get_overridable_functions()[torch]
    expect(torch.add in overridable and torch.zeros not in overridable, "it lists functions that take tensors")
    ignored = overrides.get_ignored_functions()
    expect(torch.zeros in ignored and torch.add not in ignored, "it lists functions that take none")
    expect(overrides.get_testing_overrides()[torch.add](x, x) == -1, "the stand-in takes the arguments and gives -1")


@scenario("utils.cpp_extension: include_paths CppExtension is_ninja_available", needs="setuptools")
def _an_extension_is_described(device: str) -> None:
    from torch.utils import cpp_extension

    def has_headers(folders: list[str]) -> bool:
        return any(Path(folder, "torch", "extension.h").is_file() for folder in folders)

    expect(has_headers(cpp_extension.include_paths()), "the folders hold torch's headers")
    extension = cpp_extension.CppExtension("probed", ["probed.cpp"])
    expect(has_headers(extension.include_dirs) and "c10" in extension.libraries, "it is set up to build against torch")
    expect(cpp_extension.is_ninja_available() == bool(shutil.which("ninja")), "it says whether ninja is installed")


@scenario(
    "utils.cpp_extension: verify_ninja_availability get_compiler_abi_compatibility_and_version", needs="setuptools"
)
def _the_build_tools_are_found(device: str) -> None:
    from torch.utils import cpp_extension

    if not (shutil.which("ninja") and shutil.which("g++")):
        raise Unavailable("its scenario needs ninja and g++")
    expect(cpp_extension.verify_ninja_availability() is None, "it accepts the installed ninja")
    major = subprocess.check_output(["g++", "-dumpversion"], text=True).strip().partition(".")[0]
    _, version = cpp_extension.get_compiler_abi_compatibility_and_version("g++")
    expect(str(version).partition(".")[0] == major, "it gives the compiler's version")
