"""The command line. Each job is imported when it is asked for, so that the light ones start at once."""

import argparse
import io
import math
import os
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from matrix.model.dtypes import DTYPES, in_table_order, parse_dtype
from matrix.model.errors import UserError

Arguments = argparse.Namespace
Job = Callable[[Arguments], int | None]


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # an ASCII terminal
    try:
        status: int = arguments.job(arguments) or 0
        sys.stdout.flush()
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130
    except BrokenPipeError:  # `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (UserError, OSError) as error:
        named = isinstance(error, OSError) and error.filename
        print(
            "error:",
            f"{named}: {error.strerror}." if named and isinstance(error, OSError) else error,
            file=sys.stderr,
        )
        return 2
    return status


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m matrix", description="Measure which APIs work on a device, and publish the tables."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, job: Job, purpose: str, among: Any = commands) -> Any:
        sub = among.add_parser(name, help=purpose, description=purpose)
        sub.set_defaults(job=job)
        sub.add_argument("--data", type=Path, default=Path("data"), metavar="DIR", help="default: data")
        return sub.add_argument

    option = command("probe", _probe, "Call each API in each dtype on a device, and compare with the CPU.")
    option("--framework", default="torch", type=str.lower, help="torch (default) or paddle")
    option("--methods", action="store_true", help="Paddle's Tensor / Variable / Value method table")
    option(
        "--device",
        default="cpu",
        type=str.lower,
        help="such as npu, npu:1, cuda or gpu; default: cpu",
    )
    option("--api", action="append", default=[], metavar="GLOB", help="such as 'torch.log*'; repeatable")
    option("--dtype", action="append", default=[], metavar="D", help="repeatable; default: the 12 in the table")
    option("--depth", choices=["full", "smoke"], default="full", help="smoke: only the forward call on ordinary inputs")
    option("--max-elements", type=_positive(int), metavar="N", help="of the size search; default: 2^23")
    option("--jobs", type=_positive(int), metavar="N", help="workers; default: as cores and memory allow")
    option("--timeout", type=_positive(float), default=300.0, metavar="S", help="for one cell; default: 300")
    option("--product", help="the product's name, in place of the one that the chip implies")
    option("--out", type=Path, metavar="FILE", help="default: a file in data/runs named after the target")

    option = command("render", _render, "Write the site's pages from the runs and notes.")
    option("--site", type=Path, default=Path("site_src"), metavar="DIR", help="default: site_src")
    option("--check", action="store_true", help="write nothing; exit 1 if a page is stale")

    option = command("show", _show, "Show one API, with its evidence.")
    option("api", metavar="API", help="or an operator, such as aten::topk or aclnnTopk")
    option("--repro", type=_positive(int), nargs="?", const=1, metavar="N", help="print a script for a failing cell")
    option("--dtype", metavar="D", help="with --repro, only this dtype's")
    option("--run", type=Path, action="append", metavar="FILE", help="default: every run in data/runs")
    option("--lang", choices=["en", "zh"], default="en")

    option = command("export", _export, "Write a run as flat rows to standard output.")
    option("file", type=Path, metavar="FILE")
    option("--format", choices=["csv"], default="csv")
    option("--lang", choices=["en", "zh"], default="en")

    option = command("accuracy", _accuracy, "Run a plan's operator tests, and write the report. A plan runs code.")
    option("plan", type=Path, metavar="PLAN")
    option("--out", type=Path, metavar="DIR", help="default: data/reports/<plan>-<device>")
    option("--device", default="cpu", type=str.lower, help="default: cpu")
    option("--product", help="the product's name, in place of the one that the chip implies")
    option("--op", action="append", default=[], metavar="NAME", help="only this operator; repeatable")
    option("--dtype", action="append", default=[], metavar="D", help="only this dtype; repeatable")
    option("--case", action="append", default=[], type=str.upper, metavar="C1", help="only this case; repeatable")
    option("--seed", type=int, default=0, metavar="N", help="default: 0")
    option("--timeout", type=_positive(float), default=300.0, metavar="S", help="for one case; default: 300")

    jobs = commands.add_parser("operator", help="CANN operator pages: import, render, check.").add_subparsers(
        required=True, metavar="JOB"
    )
    option = command("import", _import_operators, "Turn a README, or a repository of them, into YAML files.", jobs)
    option("path", type=Path, metavar="PATH")
    option("--out", type=Path, metavar="DIR", help="default: data/operators")
    option("--force", action="store_true", help="replace files that differ")

    option = command("render", _render_operators, "Write each operator's standalone README.", jobs)
    option("path", type=Path, nargs="?", metavar="PATH", help="default: data/operators, and the site's pages too")
    option("--out", type=Path, default=Path("build/operators"), metavar="DIR", help="default: build/operators")
    option("--force", action="store_true", help="replace READMEs that were written by hand")

    option = command("check", _check_operators, "Compare operators with measurements and kernel configs.", jobs)
    option("path", type=Path, nargs="?", metavar="PATH", help="YAML files or a repository; default: data/operators")
    option("--configs", type=Path, metavar="DIR", help="where the *_binary.json files are; default: PATH")
    option("--lang", choices=["en", "zh"], default="en")
    return parser


def _positive(number: Callable[[str], float]) -> Callable[[str], float]:
    def positive_number(text: str) -> float:
        if not 0 < (value := number(text)) < math.inf:
            raise ValueError(text)
        return value

    return positive_number


def _probe(arguments: Arguments) -> None:
    from matrix.model.cells import Depth
    from matrix.runner.job import Request, probe

    dtypes = [parse_dtype(name) for given in arguments.dtype for name in given.split(",")]
    probe(
        Request(
            framework=arguments.framework,
            device=arguments.device,
            apis=arguments.api,
            dtypes=in_table_order(dtypes or DTYPES),
            depth=Depth(arguments.depth),
            jobs=arguments.jobs,
            timeout=arguments.timeout,
            product=arguments.product,
            max_elements=arguments.max_elements,
            methods=arguments.methods,
            data=arguments.data,
            out=arguments.out,
        )
    )


def _render(arguments: Arguments) -> int:
    from matrix.site.render import render

    return 0 if render(arguments.data, arguments.site, arguments.check) else 1


def _show(arguments: Arguments) -> None:
    from matrix.show.lookup import show, show_repro

    if arguments.repro:
        dtype = arguments.dtype and parse_dtype(arguments.dtype)
        print(show_repro(arguments.api, arguments.data, arguments.run, dtype, arguments.repro))
        return
    print(show(arguments.api, arguments.data, arguments.run, arguments.lang))


def _export(arguments: Arguments) -> None:
    from matrix.export import export_csv

    sys.stdout.buffer.write(export_csv(arguments.file, arguments.data, arguments.lang).encode())


def _accuracy(arguments: Arguments) -> int:
    from matrix.runner.accuracy import Request, run_plan

    out = arguments.out or arguments.data / "reports" / f"{arguments.plan.stem}-{arguments.device.partition(':')[0]}"
    only = {"op": arguments.op, "dtype": list(map(parse_dtype, arguments.dtype)), "case": arguments.case}
    request = Request(arguments.plan, out, arguments.device, arguments.product, arguments.timeout, arguments.seed, only)
    return 0 if run_plan(request) else 1


def _import_operators(arguments: Arguments) -> int:
    from matrix.operators.importing import import_operators

    return 0 if import_operators(arguments.path, arguments.out or arguments.data / "operators", arguments.force) else 2


def _render_operators(arguments: Arguments) -> None:
    from matrix.operators.rendering import render_readmes
    from matrix.site.render import render

    render_readmes(arguments.path or arguments.data / "operators", arguments.out, arguments.force)
    if not arguments.path:
        render(arguments.data, Path("site_src"), check=False)


def _check_operators(arguments: Arguments) -> int:
    from matrix.operators.checking import check_operators

    source = arguments.path or arguments.data / "operators"
    return 0 if check_operators(source, arguments.configs, arguments.data, arguments.lang) else 1
