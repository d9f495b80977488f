"""The command line. Each job is imported when it is asked for, so that the light ones start at once."""

import argparse
import codecs
import gc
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
    words = list(sys.argv[1:] if argv is None else argv)
    end = words.index("--") if words[:1] == ["check"] and "--" in words else len(words)
    arguments = _parser().parse_args(words[:end], argparse.Namespace(script_arguments=words[end + 1 :]))
    gc.set_threshold(1_000_000)  # records hold no cycles, and looking for them would take a third of the time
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
        help="such as npu, npu:1, npu:0,1,2,3, npu:all, cuda or gpu; default: cpu",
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

    option = command("render", _render, "Write the site's pages from the runs and notes.")
    option("--site", type=Path, default=Path("site_src"), metavar="DIR", help="default: site_src")
    option("--check", action="store_true", help="write nothing; exit 1 if a page is stale, or a note wrong")
    option("--layout", choices=["table", "sections"], help="in place of the site, pages as the vendor lays them out")
    option("--out", type=Path, default=Path("build/pages"), metavar="DIR", help="with --layout; default: build/pages")
    option("--lang", choices=["zh", "en"], default="zh", help="with --layout; default: zh")

    option = command("show", _show, "Show one API, with its evidence.")
    option("api", metavar="API", help="or an operator, such as aten::topk or aclnnTopk")
    option("--repro", type=_positive(int), nargs="?", const=1, metavar="N", help="print a script for a failing cell")
    option("--dtype", metavar="D", help="with --repro, only this dtype's")
    option("--run", type=Path, action="append", metavar="FILE", help="default: every run in data/runs")
    option("--lang", choices=["en", "zh"], default="en")

    option = command("export", _export, "Write a run or claims as flat rows.")
    option("file", type=Path, metavar="FILE")
    option("--format", choices=["csv", "xlsx"], help="default: csv, unless --out ends in .xlsx")
    option("--out", type=Path, metavar="FILE", help="default: standard output, or for xlsx FILE's name in this folder")
    option("--lang", choices=["en", "zh"], default="en")

    option = command("diff", _diff, "List the changed cells, as Markdown that fits a PR comment.")
    option("old", metavar="OLD", help="a run, claims or a data folder; or REVISION[:PATH] in git")
    option("new", metavar="NEW")
    option("--fail-on", choices=["regression", "change"], help="exit 1 if there is one")
    option("--format", choices=["markdown", "csv"], default="markdown")
    option("--lang", choices=["en", "zh"], default="en")

    option = command("merge", _merge, "Join partial runs of one target.")
    option("files", type=Path, nargs="+", metavar="FILE")
    option("--out", type=Path, required=True, metavar="FILE")

    option = command("import", _import, "Turn published support tables into claims.")
    option("path", type=Path, metavar="PATH", help="a page, a version's folder, or a tree of versions")
    option("--out", type=Path, metavar="FILE", help="default: a file in data/claims named after PATH")
    option("--version", help="of the framework, where no folder or link names it")
    option("--product", help="where the pages name none")
    option("--title", default="", help="for the site, where the pages name no product")
    option("--credit", default="", help="who published the pages, and where")
    option("--date", default="", help="of the pages")

    option = command("audit", _audit, "Find where claims contradict each other, the framework or a run.")
    option("claims", type=Path, metavar="CLAIMS")
    option("--against", type=Path, metavar="RUN")
    option("--product", help="the claims to hold against the run; default: those about the run's product")
    option("--format", choices=["text", "csv"], default="text")
    option("--lang", choices=["en", "zh"], default="en")

    option = command("sync", _sync, "Update published pages in place, where their meaning changed.")
    option("path", type=Path, metavar="PATH")
    option("--from", dest="source", type=Path, required=True, metavar="FILE", help="a run or claims")
    option("--product", help="what pages that name no product are about")
    option("--version", help="of the framework, where no folder or link names it")
    option("--dry-run", action="store_true", help="write nothing, and show the diff")

    option = command("check", _check, "Say whether code will run on a product. A script's arguments follow `--`.")
    option("path", type=Path, metavar="PATH", help="a file, a folder or a notebook")
    option("--against", type=Path, required=True, metavar="FILE", help="a run or claims")
    option("--trace", action="store_true", help="run the script on the CPU, and check the calls that it makes")
    option("--product", help="where the claims have several; default: all")
    option("--version", help="where the claims have several")
    option("--format", choices=["text", "markdown", "csv"], default="text")
    option("--lang", choices=["en", "zh"], default="en")

    option = command("init", _init, "Make a new matrix repository, with its site and its PR workflow.")
    option("folder", type=Path, metavar="DIR")
    option("--source", metavar="URL", help="from which its CI installs this tool; default: where this copy came from")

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


def _shard(text: str) -> tuple[int, int]:
    index, _, count = text.partition("/")
    if not (index.isdecimal() and count.isdecimal() and 1 <= int(index) <= int(count)):
        raise argparse.ArgumentTypeError("write it as I/N, with I from 1 to N")
    return int(index), int(count)


def _probe(arguments: Arguments) -> None:
    from matrix.model.cells import Depth
    from matrix.runner.job import Request, probe

    if arguments.source and not (arguments.failed or arguments.operator):
        raise UserError("--from needs --failed or --operator.")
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
            executor=arguments.executor,
            shard=arguments.shard,
            failed=arguments.failed,
            operators=arguments.operator,
            source=arguments.source,
        )
    )


def _render(arguments: Arguments) -> int:
    from matrix.site.render import publish, render

    if arguments.layout:
        from matrix.model.data import read_data
        from matrix.published.writing import vendor_pages

        data = read_data(arguments.data)
        pages = vendor_pages(data.runs, data.notes, arguments.layout, arguments.lang)
        return 0 if publish(arguments.out, pages, [], arguments.check) else 1
    return 0 if render(arguments.data, arguments.site, arguments.check) else 1


def _show(arguments: Arguments) -> None:
    from matrix.show.lookup import show, show_repro

    if arguments.repro:
        dtype = arguments.dtype and parse_dtype(arguments.dtype)
        print(show_repro(arguments.api, arguments.data, arguments.run, dtype, arguments.repro))
        return
    print(show(arguments.api, arguments.data, arguments.run, arguments.lang))


def _export(arguments: Arguments) -> None:
    from matrix.export import export
    from matrix.model.files import write_atomically

    form = arguments.format or ("xlsx" if arguments.out and arguments.out.suffix.lower() == ".xlsx" else "csv")
    out = arguments.out or (Path(f"{arguments.file.stem}.xlsx") if form == "xlsx" else None)
    if out and out.suffix.lower() == ".json":
        raise UserError(f"{out} is named like a run. Choose an --out that ends in .{form}.")
    content = export(arguments.file, arguments.data, form, arguments.lang)
    if out:  # Excel reads a CSV as UTF-8 only after a BOM
        write_atomically(out, codecs.BOM_UTF8 + content if form == "csv" else content)
        print(f"Wrote {out}", file=sys.stderr)
    else:
        sys.stdout.buffer.write(content)


def _write(report: str, form: str) -> None:
    """A CSV is UTF-8 whatever the terminal is."""
    sys.stdout.buffer.write(report.encode()) if form == "csv" else sys.stdout.write(report)


def _diff(arguments: Arguments) -> int:
    from matrix.diff.report import diff

    report, groups = diff(arguments.old, arguments.new, arguments.format, arguments.lang)
    _write(report, arguments.format)
    return int(bool(groups) if arguments.fail_on == "change" else arguments.fail_on in groups)


def _merge(arguments: Arguments) -> None:
    from matrix.merge import merge

    merge(arguments.files, arguments.out)


def _import(arguments: Arguments) -> None:
    from matrix.published.importing import import_pages

    out = arguments.out or arguments.data / "claims" / f"{arguments.path.resolve().stem}.json"
    labels = {name: getattr(arguments, name) for name in ("title", "credit", "date")}
    import_pages(arguments.path, out, arguments.version, arguments.product, labels)


def _audit(arguments: Arguments) -> int:
    from matrix.audit.job import as_csv, as_text, audit
    from matrix.model.claims import read_claims
    from matrix.model.runfile import read_run

    runs = [read_run(arguments.against)] if arguments.against else []
    done = audit(read_claims(arguments.claims), arguments.data, runs, arguments.product)
    _write((as_csv if arguments.format == "csv" else as_text)(done.findings, arguments.lang), arguments.format)
    for warning in done.warnings:
        print(f"warning: {warning}", file=sys.stderr)
    return int(bool(done.findings))


def _sync(arguments: Arguments) -> None:
    from matrix.published.syncing import sync

    sync(arguments.path, arguments.source, arguments.product, arguments.version, arguments.dry_run)


def _check(arguments: Arguments) -> int:
    from matrix.check.against import Against
    from matrix.check.report import Report
    from matrix.check.scan import scan
    from matrix.check.traced import trace_script

    report = Report(Against(arguments.against, arguments.product, arguments.version), arguments.data, arguments.lang)
    finished = True
    if arguments.trace:
        choice = [str(arguments.against), arguments.product or "", arguments.version or ""]
        finished = trace_script(report, arguments.path, arguments.script_arguments, choice)
    elif arguments.script_arguments:
        raise UserError("a script's arguments need --trace.")
    else:
        scan(report, arguments.path)
    _write(report.written(arguments.format), arguments.format)
    for gap in report.gaps if arguments.format == "csv" or not sys.stdout.isatty() else ():
        print(f"warning: {gap}", file=sys.stderr)
    return 1 if report.blockers else 0 if finished else 2


def _init(arguments: Arguments) -> None:
    from matrix.init import init

    init(arguments.folder, arguments.source)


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
