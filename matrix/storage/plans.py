"""Reads a test plan from its YAML file."""

from dataclasses import dataclass
from pathlib import Path

from matrix.model.plan import Plan, PlannedOperator
from matrix.storage.yaml_file import YamlFile, read_yaml


@dataclass(frozen=True)
class PlanFile:
    """A plan and the file that it came from, so that an error can name its line."""

    plan: Plan
    file: YamlFile

    def place(self, operator: PlannedOperator, field: str) -> str:
        """Return `file:line` for a field of one of the plan's operators."""
        position = next(index for index, other in enumerate(self.plan.operators) if other is operator)
        return self.file.place(f"$.operators[{position}].{field}")


def read_plan(path: Path) -> PlanFile:
    file = read_yaml(path, literal_fields={"attrs"}, lowercased_fields={"standard", "generate", "framework"})
    return PlanFile(file.convert(Plan), file)
