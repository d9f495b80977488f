"""A scenario for the C++ backtrace of `torch.utils`."""

import torch

from probes.cases.recipe import expect
from probes.torch.scenarios.registry import scenario


@scenario("utils.get_cpp_backtrace")
def _the_cpp_stack_is_described(device: str) -> None:
    innermost = torch.utils.get_cpp_backtrace(0, 4).partition("\n")[0]
    expect(innermost.startswith("frame #0") and "torch" in innermost, "the innermost frame is in torch's own library")
