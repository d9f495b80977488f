"""The `operator check` command, which finds where a README, the measurements and the kernel configs disagree."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from matrix.model.dtypes import LONG_NAMES, in_table_order
from matrix.model.errors import UserError
from matrix.model.operator import Operator, Parameter
from matrix.model.products import same_product
from matrix.operators.importing import read_readmes
from matrix.operators.kernel_config import KernelConfig, Slot, read_config
from matrix.operators.measurements import Measurement, measurements, name_key
from matrix.storage.notes import read_notes
from matrix.storage.operators import read_operators
from matrix.storage.reports import read_reports
from matrix.storage.runs import read_runs
from matrix.tables.retractions import with_retractions
from matrix.wording.catalogue import listing, printable, say

# A finding is a key of the wording catalogue and the values for its placeholders.
Finding = tuple[str, dict[str, object]]
# This finding is only a note. A dtype can work without a prebuilt kernel, because aclnn may cast it or run on the AI
# CPU.
_NOT_PREBUILT_NOTE = "disagreement.not_prebuilt"


def check_operators(source: Path, configs_in: Path | None, data: Path, language: str) -> bool:
    """Print the findings, and return True if none of them is a disagreement."""
    operators = _operators(source)
    if configs_in and not configs_in.is_dir():
        raise UserError(f"there is no folder {configs_in}.")
    configs: dict[str, list[KernelConfig]] = {}
    for path in sorted((configs_in or (source if source.is_dir() else source.parent)).rglob("*_binary.json")):
        config = read_config(path)
        configs.setdefault(name_key(config.operator), []).append(config)
    notes, reports = read_notes(data / "notes"), read_reports(data / "reports").values()
    runs = [with_retractions(run, notes) for run in read_runs(data / "runs").values()]
    disagreements = with_configs = with_measurements = 0
    for operator in operators:
        own = configs.get(name_key(operator.name), [])
        measured = measurements(operator, runs, reports)
        if (operator.api or operator.plan) and not measured:
            print(printable(f"warning: nothing in {data} measures {operator.api or operator.plan}."), file=sys.stderr)
        measured = [m for m in measured if m.environment.device != "cpu"]  # A CPU result says nothing about a chip.
        with_configs, with_measurements = with_configs + bool(own), with_measurements + bool(measured)
        findings = [finding for config in own for finding in _against_config(operator, config)]
        findings += [finding for found in measured for finding in _against_measurement(operator, found, own)]
        for key, values in findings:
            shown = {
                name: listing(language, in_table_order(v)) if isinstance(v, set) else v for name, v in values.items()
            }
            print(printable(f"{operator.name}: {say(language, key, **shown)}"))
            disagreements += key != _NOT_PREBUILT_NOTE
    print(
        f"{disagreements} disagreements in {len(operators)} operators, of which {with_configs} have kernel configs "
        f"and {with_measurements} were measured on an accelerator.",
        file=sys.stderr,
    )
    return not disagreements


def _operators(source: Path) -> list[Operator]:
    """Return the operators in a README or a repository of READMEs, or else those in YAML files."""
    is_repository = source.suffix.lower() in (".md", ".txt") or any(source.glob("**/README.md"))
    if not is_repository:
        if operators := read_operators(source):
            return list(operators.values())
        raise UserError(f"there is no operator in {source}.")
    found = []
    for _, operator in read_readmes(source):
        if isinstance(operator, Exception):
            raise operator
        found.append(operator)
    return found


def _against_config(operator: Operator, config: KernelConfig) -> Iterator[Finding]:
    product = next((product for product in operator.products if same_product(product, config.chip)), None)
    if product is None or not operator.products[product]:
        if operator.products:
            yield (
                "disagreement.config_but_no" if product else "disagreement.config_unlisted",
                {"product": product, "chip": config.chip},
            )
        return
    for parameter, slot in _paired(operator, config):
        if slot.dtypes and (declared := operator.declared_dtypes(parameter, product)):
            about = {"product": product, "chip": config.chip, "parameter": parameter.bare_name}
            if extra := _unmatched(slot.dtypes, declared, slot.by_size):
                yield "disagreement.prebuilt_undeclared", {**about, "dtypes": extra}
            if lacking := _unmatched(declared, slot.dtypes, slot.by_size):
                yield _NOT_PREBUILT_NOTE, {**about, "dtypes": lacking}


def _paired(operator: Operator, config: KernelConfig) -> Iterator[tuple[Parameter, Slot]]:
    """Yield each documented parameter with the matching input or output of the kernel config.

    They are matched by name. Pages that use aclnn's names are matched by position, if the counts are equal.
    """
    for kind, slots in config.slots.items():
        parameters = operator.tensors(kind)
        by_name = {name_key(parameter.bare_name): parameter for parameter in parameters}
        named = {name_key(slot.name) for slot in slots}
        for position, slot in enumerate(slots):
            if name_key(slot.name) in by_name:
                yield by_name[name_key(slot.name)], slot
            elif len(parameters) == len(slots) and name_key(parameters[position].bare_name) not in named:
                yield parameters[position], slot


def _unmatched(dtypes: set[str], others: set[str], by_size: bool) -> set[str]:
    """Return the dtypes that `others` lacks. With `by_size`, any dtype of the same width counts as a match."""

    def identity(dtype: str) -> str:
        width = re.search(r"\d+", LONG_NAMES[dtype])
        return (width[0] if width else "8") if by_size else dtype

    return {dtype for dtype in dtypes if identity(dtype) not in set(map(identity, others))}


def _against_measurement(operator: Operator, found: Measurement, configs: list[KernelConfig]) -> Iterator[Finding]:
    product = next(filter(found.environment.is_of, operator.products), None)
    about = {"product": product or found.environment.product, "through": found.through}
    passing = set(found.passing) if found.proves_kernel else set()
    data = next(iter(operator.tensors("input")), None)
    declared = operator.declared_dtypes(data, product) if data and product else None
    if product and not operator.products[product] and passing:
        yield "disagreement.works_but_no", {**about, "dtypes": passing}
    elif product and operator.products[product] and declared:
        for key, dtypes in (
            ("disagreement.declared_fails", declared.intersection(found.failing)),
            ("disagreement.declared_on_host", declared.intersection(found.on_host)),
            ("disagreement.works_undeclared", passing - declared),
        ):
            if dtypes:
                yield key, {**about, "dtypes": dtypes}
    for config in configs:
        failing = {dtype for slot in config.slots["input"][:1] for dtype in slot.dtypes if dtype in found.failing}
        if failing and found.environment.is_of(config.chip):
            yield "disagreement.prebuilt_fails", {**about, "chip": config.chip, "dtypes": failing}
