"""Reads and writes the facts about aclnn calls, both the user's own and those that ship with the tool."""

from pathlib import Path

from msgspec.structs import asdict

from matrix.model.kernels import KernelFacts
from matrix.storage.files import json_by_lines, read_json, write_atomically

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parent.parent / "kernel_facts" / "aclnn.json"


def write_kernel_facts(path: Path, facts: KernelFacts) -> None:
    write_atomically(path, json_by_lines({"format_version": FORMAT_VERSION} | asdict(facts), {"repositories", "calls"}))


def read_kernel_facts(path: Path = SHIPPED) -> KernelFacts:
    return read_json(path, KernelFacts, "kernel facts", FORMAT_VERSION)
