"""Reads and writes an accuracy report as JSON."""

from pathlib import Path

import msgspec

from matrix.model.report import Report
from matrix.storage.files import read_json

FORMAT_VERSION = 1


def report_json(report: Report) -> str:
    return msgspec.json.format(msgspec.json.encode(report), indent=1).decode() + "\n"


def read_report(path: Path) -> Report:
    return read_json(path, Report, "report", FORMAT_VERSION)


def read_reports(folder: Path) -> dict[Path, Report]:
    return {path: read_report(path) for path in sorted(folder.glob("*/report.json"))}
