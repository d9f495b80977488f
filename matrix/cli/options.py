"""Defines the commands and their options."""

import argparse
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

from matrix.cli import jobs

Job = Callable[[argparse.Namespace], int | None]


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m matrix", description="Measure which APIs work on a device, and publish the tables."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, job: Job, purpose: str, parent: Any = commands) -> Any:
        """Add a command, and return the function that adds an option to it."""
        sub = parent.add_parser(name, help=purpose, description=purpose)
        sub.set_defaults(job=job)
        sub.add_argument("--data", type=Path, default=Path("data"), metavar="DIR", help="default: data")
        return sub.add_argument

    option = command("probe", jobs.run_probe, "Call each API in each dtype on a device, and compare with the CPU.")
    option("--framework", default="torch", type=str.lower, help="torch (default) or paddle")
    option("--methods", action="store_true", help="Paddle's Tensor / Variable / Value method table")
    option(
        "--device",
        default="cpu",
        type=str.lower,
        help="such as npu, npu:1, npu:0,1,2,3, npu:all, cuda, gpu, xla or a torch plugin's; default: cpu",
    )
    option("--api", action="append", default=[], metavar="GLOB", help="such as 'torch.log*'; repeatable")
    option("--dtype", action="append", default=[], metavar="D", help="repeatable; default: the 12 in the table")
    option("--depth", choices=["full", "smoke"], default="full", help="smoke: only the forward call on ordinary inputs")
    option("--max-elements", type=_positive(int), metavar="N", help="of the size search; default: 2^23")
    option("--jobs", type=_positive(int), metavar="N", help="workers; default: as cores and memory allow")
    option("--timeout", type=_positive(float), default=300.0, metavar="S", help="for one cell; default: 300")
    option("--product", help="the product's name, in place of the one that the chip implies")
    option("--out", type=Path, metavar="FILE", help="default: a file in data/runs named after the target")
    option("--shard", type=_shard, metavar="I/N", help="one of N parts, from 1; `merge` joins them")
    option("--executor", choices=["local", "ray"], default="local", help="ray: on the cluster at RAY_ADDRESS")
    option("--failed", action="store_true", help="only the cells that fell short in an earlier run")
    option("--operator", action="append", default=[], metavar="OP", help="only APIs that reached it there; repeatable")
    option("--from", dest="source", type=Path, metavar="RUN", help="that run; default: the file being updated")

    option = command("predict", jobs.run_predict, "Predict an Ascend chip's table from torch_npu and CANN's sources.")
    option("--chip", required=True, help="A2, A3, 950 or 310P; or a SoC, such as Ascend910B3")
    option("--api", action="append", default=[], metavar="GLOB", help="such as 'torch.log*'; repeatable")
    option("--dtype", action="append", default=[], metavar="D", help="repeatable; default: the 12 in the table")
    option("--jobs", type=_positive(int), metavar="N", help="workers; default: as cores and memory allow")
    option("--timeout", type=_positive(float), default=60.0, metavar="S", help="for one cell; default: 60")
    option("--out", type=Path, metavar="FILE", help="default: a file in data/predictions named after the target")

    nested = commands.add_parser("emulator", help="The emulated NPU that `predict` uses.").add_subparsers(
        required=True, metavar="JOB"
    )
    option = command("setup", jobs.run_set_up_emulator, "Put torch_npu and a stand-in for CANN in a cache.", nested)
    option("--wheel", type=Path, metavar="FILE", help="torch_npu's wheel; default: pip downloads it")

    option = command("render", jobs.run_render, "Write the site's pages from the runs and notes.")
    option("--site", type=Path, default=Path("site_src"), metavar="DIR", help="default: site_src")
    option("--check", action="store_true", help="write nothing; exit 1 if a page is stale, or a note wrong")
    option("--layout", choices=["table", "sections"], help="in place of the site, pages as the vendor lays them out")
    option("--out", type=Path, default=Path("build/pages"), metavar="DIR", help="with --layout; default: build/pages")
    option("--lang", choices=["zh", "en"], default="zh", help="with --layout; default: zh")

    option = command("show", jobs.run_show, "Show one API with its evidence, or the APIs behind an error.")
    option("text", nargs="+", metavar="TEXT", help="an API, an operator or a pasted error; - reads standard input")
    option("--product", default="", help="only this one, such as A2, 910B, A3 or 950")
    option("--repro", type=_positive(int), nargs="?", const=1, metavar="N", help="print a script for a failing cell")
    option("--dtype", metavar="D", help="the error's dtype; with --repro, only this dtype's")
    option("--run", type=Path, action="append", metavar="FILE", help="default: those in data, then those shipped")
    option("--lang", choices=["en", "zh"], default="en")

    option = command("export", jobs.run_export, "Write a run, a prediction or claims as flat rows.")
    option("file", type=Path, metavar="FILE")
    option("--format", choices=["csv", "xlsx"], help="default: csv, unless --out ends in .xlsx")
    option("--out", type=Path, metavar="FILE", help="default: standard output, or for xlsx FILE's name in this folder")
    option("--lang", choices=["en", "zh"], default="en")

    option = command("diff", jobs.run_diff, "List the changed cells, as Markdown that fits a PR comment.")
    option("old", metavar="OLD", help="a run, claims or a data folder; or REVISION[:PATH] in git")
    option("new", metavar="NEW")
    option("--fail-on", choices=["regression", "loss", "change"], help="exit 1 on one; a loss is also a removed API")
    option("--format", choices=["markdown", "csv"], default="markdown")
    option("--lang", choices=["en", "zh"], default="en")

    option = command("merge", jobs.run_merge, "Join partial runs of one target.")
    option("files", type=Path, nargs="+", metavar="FILE")
    option("--out", type=Path, required=True, metavar="FILE")

    option = command("import", jobs.run_import_pages, "Turn published support tables into claims.")
    option("path", type=Path, metavar="PATH", help="a page, a version's folder, or a tree of versions")
    option("--out", type=Path, metavar="FILE", help="default: a file in data/claims named after PATH")
    option("--version", help="of the framework, where no folder or link names it")
    option("--product", help="where the pages name none")
    option("--title", default="", help="for the site, where the pages name no product")
    option("--credit", default="", help="who published the pages, and where")
    option("--date", default="", help="of the pages")
    option("--encoding", type=_encoding, help="of a CSV that is not UTF-8, such as gbk")
    option("--facts-only", action="store_true", help="keep no sentence of the pages, and mark where they say more")
    option("--replace", action="store_true", help="drop what the file holds; default: add to it")

    option = command("audit", jobs.run_audit, "Find where claims contradict each other, the framework or a run.")
    option("claims", type=Path, metavar="CLAIMS")
    option("--against", type=Path, metavar="RUN")
    option("--product", help="the claims to hold against the run; default: those about the run's product")
    option("--format", choices=["text", "csv"], default="text")
    option("--lang", choices=["en", "zh"], default="en")

    option = command("sync", jobs.run_sync, "Update published pages in place, where their meaning changed.")
    option("path", type=Path, metavar="PATH")
    option("--from", dest="source", type=Path, required=True, metavar="FILE", help="a run or claims")
    option("--product", help="what pages that name no product are about")
    option("--version", help="of the framework, where no folder or link names it")
    option("--add", action="store_true", help="also add the APIs and product rows that the pages lack")
    option("--dry-run", action="store_true", help="write nothing, and show the diff")

    option = command(
        "check", jobs.run_check, "Say whether code will run on a product. A script's arguments follow `--`."
    )
    option("path", type=Path, nargs="?", metavar="PATH", help="a file, a folder or a notebook")
    option("-m", dest="module", default="", metavar="MODULE", help="in place of a script, as for `python -m`")
    option("--emulate", default="", metavar="CHIP", help="run the script on an emulated A2, A3, 950 or 310P")
    option("--on-device", action="store_true", help="with --emulate, for a script that names no device")
    option("--trace", action="store_true", help="run the script on the CPU, and check the calls that it makes")
    option("--product", default="", help="such as A2; default: each that --against is about")
    option("--against", type=Path, metavar="FILE", help="a run or claims; default: the best evidence on the product")
    option("--version", default="", help="of the framework, where the evidence has several")
    option("--framework", default="", type=str.lower, help="where the claims have both")
    option("--format", choices=["text", "markdown", "csv"], default="text")
    option("--lang", choices=["en", "zh"], default="en")

    option = command("init", jobs.run_init, "Make a new matrix repository, with its site and its PR workflow.")
    option("folder", type=Path, metavar="DIR")
    option("--source", metavar="URL", help="from which its CI installs this tool; default: where this copy came from")

    option = command(
        "accuracy", jobs.run_accuracy, "Run a plan's operator tests, and write the report. A plan runs code."
    )
    option("plan", type=Path, metavar="PLAN")
    option("--out", type=Path, metavar="DIR", help="default: data/reports/<plan>-<device>")
    option("--device", default="cpu", type=str.lower, help="default: cpu")
    option("--product", help="the product's name, in place of the one that the chip implies")
    option("--op", action="append", default=[], metavar="NAME", help="only this operator; repeatable")
    option("--dtype", action="append", default=[], metavar="D", help="only this dtype; repeatable")
    option("--case", action="append", default=[], type=str.upper, metavar="C1", help="only this case; repeatable")
    option("--seed", type=int, default=0, metavar="N", help="default: 0")
    option("--timeout", type=_positive(float), default=300.0, metavar="S", help="for one case; default: 300")

    nested = commands.add_parser("operator", help="CANN operator pages: import, render, check, facts.").add_subparsers(
        required=True, metavar="JOB"
    )
    option = command(
        "import", jobs.run_import_operators, "Turn a README, or a repository of them, into YAML files.", nested
    )
    option("path", type=Path, metavar="PATH")
    option("--out", type=Path, metavar="DIR", help="default: data/operators")
    option("--force", action="store_true", help="replace files that differ")

    option = command("render", jobs.run_render_operators, "Write each operator's standalone README.", nested)
    option("path", type=Path, nargs="?", metavar="PATH", help="default: data/operators, and the site's pages too")
    option("--out", type=Path, default=Path("build/operators"), metavar="DIR", help="default: build/operators")
    option("--force", action="store_true", help="replace READMEs that were written by hand")

    option = command(
        "check", jobs.run_check_operators, "Compare operators with measurements and kernel configs.", nested
    )
    option("path", type=Path, nargs="?", metavar="PATH", help="YAML files or a repository; default: data/operators")
    option("--configs", type=Path, metavar="DIR", help="where the *_binary.json files are; default: PATH")
    option("--lang", choices=["en", "zh"], default="en")

    option = command(
        "facts", jobs.run_kernel_facts, "Read each aclnn call's dtypes and ranks from its page and its C++.", nested
    )
    option("checkouts", type=Path, nargs="+", metavar="CHECKOUT", help="of a CANN repository, such as ops-math")
    option("--out", type=Path, metavar="FILE", help="default: data/kernels/aclnn.json")
    option("--commit", action="append", default=[], metavar="NAME=COMMIT", help="for a copy without .git; repeatable")
    option("--disagreements", action="store_true", help="list where a page and its C++ differ")
    return parser


def _positive(number: Callable[[str], float]) -> Callable[[str], float]:
    """Return an argparse type that converts with `number` and accepts only finite values above zero."""

    def positive_number(text: str) -> float:
        if not 0 < (value := number(text)) < math.inf:
            raise ValueError(text)
        return value

    return positive_number


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise argparse.ArgumentTypeError(f"{name!r} is not the name of an encoding, such as gbk") from None
    return name


def _shard(text: str) -> tuple[int, int]:
    index, _, count = text.partition("/")
    if not (index.isdecimal() and count.isdecimal() and 1 <= int(index) <= int(count)):
        raise argparse.ArgumentTypeError("write it as I/N, with I from 1 to N")
    return int(index), int(count)
