"""Passes each command's options to its job. A job is imported only when it runs, so that commands start quickly."""

import argparse
import codecs
import sys
from pathlib import Path

from matrix.model.dtypes import DTYPES, in_table_order, parse_dtype
from matrix.model.errors import UserError

Arguments = argparse.Namespace


def run_probe(arguments: Arguments) -> None:
    from matrix.model.cells import Depth
    from matrix.runner.job import Request, probe

    if arguments.source and not (arguments.failed or arguments.operator):
        raise UserError("--from needs --failed or --operator.")
    probe(
        Request(
            framework=arguments.framework,
            device=arguments.device,
            apis=arguments.api,
            dtypes=_dtypes(arguments),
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


def _dtypes(arguments: Arguments) -> list[str]:
    return in_table_order([parse_dtype(name) for given in arguments.dtype for name in given.split(",")] or DTYPES)


def run_predict(arguments: Arguments) -> None:
    from matrix.emulator.predicting import predicting_launch
    from matrix.model.cells import Depth
    from matrix.runner.job import Request, probe

    selection = arguments.api, _dtypes(arguments), Depth.PREDICTED
    files = {"data": arguments.data, "out": arguments.out}
    launch = predicting_launch(arguments.chip)
    probe(Request("torch", "npu", *selection, arguments.jobs, arguments.timeout, **files, launch=launch))


def run_set_up_emulator(arguments: Arguments) -> None:
    from matrix.emulator.cache import set_up

    print(f"The emulator is ready in {set_up(arguments.wheel)[0].parent}.", file=sys.stderr)


def run_render(arguments: Arguments) -> int:
    from matrix.site.render import publish_pages, render

    if arguments.layout:
        from matrix.published.writing import vendor_pages
        from matrix.storage.data_folder import read_data

        data = read_data(arguments.data)
        pages = vendor_pages(data.runs, data.notes, arguments.layout, arguments.lang)
        return 0 if publish_pages(arguments.out, pages, arguments.check) else 1
    return 0 if render(arguments.data, arguments.site, arguments.check) else 1


def run_show(arguments: Arguments) -> None:
    from matrix.show.job import show, show_repro
    from matrix.show.known import Known

    text = sys.stdin.buffer.read().decode(errors="replace") if arguments.text == ["-"] else " ".join(arguments.text)
    known = Known(arguments.data, arguments.run, arguments.product)
    dtype = arguments.dtype and parse_dtype(arguments.dtype)
    if arguments.repro:
        print(show_repro(text.strip(), known, dtype, arguments.repro))
    else:
        print(show(text.strip(), known, dtype or "", arguments.lang))


def run_export(arguments: Arguments) -> None:
    from matrix.export import export
    from matrix.storage.files import write_atomically

    form = arguments.format or ("xlsx" if arguments.out and arguments.out.suffix.lower() == ".xlsx" else "csv")
    out = arguments.out or (Path(f"{arguments.file.stem}.xlsx") if form == "xlsx" else None)
    if out and out.suffix.lower() == ".json":
        raise UserError(f"{out} is named like a run. Choose an --out that ends in .{form}.")
    content = export(arguments.file, arguments.data, form, arguments.lang)
    if out:  # Excel reads a CSV as UTF-8 only if it starts with a BOM.
        write_atomically(out, codecs.BOM_UTF8 + content if form == "csv" else content)
        print(f"Wrote {out}", file=sys.stderr)
    else:
        sys.stdout.buffer.write(content)


def _write(report: str, form: str) -> None:
    """Print a report. A CSV is always UTF-8, whatever the terminal's encoding."""
    sys.stdout.buffer.write(report.encode(errors="backslashreplace")) if form == "csv" else sys.stdout.write(report)


def run_diff(arguments: Arguments) -> int:
    from matrix.diff.job import GATES, diff

    report, groups = diff(arguments.old, arguments.new, arguments.data, arguments.format, arguments.lang)
    _write(report, arguments.format)
    return int(bool(groups & GATES.get(arguments.fail_on, set())))


def run_merge(arguments: Arguments) -> None:
    from matrix.merge import merge

    merge(arguments.files, arguments.out)


def run_import_pages(arguments: Arguments) -> None:
    from matrix.published.importing import Request, import_pages

    out = arguments.out or arguments.data / "claims" / f"{arguments.path.resolve().stem}.json"
    options = ("version", "product", "encoding", "facts_only", "replace", "title", "credit", "date")
    import_pages(Request(arguments.path, out, **{name: getattr(arguments, name) for name in options}))


def run_audit(arguments: Arguments) -> int:
    from matrix.audit.job import as_csv, as_text, audit
    from matrix.storage.claims import read_claims
    from matrix.storage.runs import read_run
    from matrix.storage.sources import table_of_run
    from matrix.wording.target import prediction_notices

    runs = [table_of_run(read_run(arguments.against), arguments.data)] if arguments.against else []
    done = audit(read_claims(arguments.claims), arguments.data, runs, arguments.product)
    _write((as_csv if arguments.format == "csv" else as_text)(done.findings, arguments.lang), arguments.format)
    for warning in [*done.warnings, *prediction_notices(runs, arguments.lang)]:
        print(f"warning: {warning}", file=sys.stderr)
    return int(bool(done.findings))


def run_sync(arguments: Arguments) -> None:
    from matrix.published.syncing import Request, sync

    about = arguments.product, arguments.version
    sync(Request(arguments.path, arguments.source, arguments.data, *about, arguments.add, arguments.dry_run))


def run_check(arguments: Arguments) -> int:
    from matrix.check.against import Choice
    from matrix.check.job import check
    from matrix.check.script import Script

    if bool(arguments.path) == bool(arguments.module):
        raise UserError("give either a path, or a module with -m.")
    if arguments.emulate and arguments.product:
        raise UserError("--emulate names the chip already. Leave out --product.")
    if arguments.on_device and not arguments.emulate:
        raise UserError("--on-device needs --emulate.")
    code = arguments.path
    if arguments.trace or arguments.emulate:
        path = str(code.absolute()) if code else ""
        code = Script(path, arguments.module, tuple(arguments.script_arguments), arguments.on_device)
    elif arguments.script_arguments or arguments.module:
        raise UserError("-m and a script's arguments need --trace or --emulate.")
    about = arguments.product, arguments.version, arguments.framework
    choice = Choice(str(arguments.against or ""), *about, str(arguments.data), arguments.emulate)
    report, status = check(choice, code, arguments.format, arguments.lang)
    _write(report, arguments.format)
    return status


def run_init(arguments: Arguments) -> None:
    from matrix.init import init

    init(arguments.folder, arguments.source)


def run_accuracy(arguments: Arguments) -> int:
    from matrix.accuracy.job import Request, run_plan

    out = arguments.out or arguments.data / "reports" / f"{arguments.plan.stem}-{arguments.device.partition(':')[0]}"
    only = {"op": arguments.op, "dtype": list(map(parse_dtype, arguments.dtype)), "case": arguments.case}
    request = Request(arguments.plan, out, arguments.device, arguments.product, arguments.timeout, arguments.seed, only)
    return 0 if run_plan(request) else 1


def run_import_operators(arguments: Arguments) -> int:
    from matrix.operators.importing import import_operators

    return 0 if import_operators(arguments.path, arguments.out or arguments.data / "operators", arguments.force) else 2


def run_render_operators(arguments: Arguments) -> None:
    from matrix.operators.rendering import render_readmes
    from matrix.site.render import render

    render_readmes(arguments.path or arguments.data / "operators", arguments.out, arguments.force)
    if not arguments.path:
        render(arguments.data, Path("site_src"), check=False)


def run_check_operators(arguments: Arguments) -> int:
    from matrix.operators.checking import check_operators

    source = arguments.path or arguments.data / "operators"
    return 0 if check_operators(source, arguments.configs, arguments.data, arguments.lang) else 1


def run_kernel_facts(arguments: Arguments) -> None:
    from matrix.operators.aclnn.job import write_facts

    out = arguments.out or arguments.data / "kernels" / "aclnn.json"
    write_facts(arguments.checkouts, arguments.commit, out, arguments.disagreements)
