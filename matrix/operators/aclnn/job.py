"""The `operator facts` command, which reads checkouts, writes their facts and reports how much was read."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from matrix.model.errors import UserError
from matrix.model.kernels import Allowed, Call, KernelFacts
from matrix.operators.aclnn.checkouts import open_checkouts
from matrix.operators.aclnn.facts import read_checkout
from matrix.storage.kernels import read_kernel_facts, write_kernel_facts
from matrix.storage.locking import has_content


def write_facts(folders: list[Path], commits: list[str], out: Path, list_disagreements: bool) -> None:
    checkouts = open_checkouts(folders, commits)
    if out.is_dir():
        raise UserError(f"{out}: is a folder. Give --out a file.")
    if has_content(out) and out.stat().st_size:
        dropped = read_kernel_facts(out).repositories.keys() - {checkout.name for checkout in checkouts}
        if dropped:
            raise UserError(
                f"{out} also holds {', '.join(sorted(dropped))}. Give those checkouts too, or another --out."
            )
    calls: dict[str, Call] = {}
    unread = []
    for checkout in checkouts:
        reading = read_checkout(checkout)
        for name, call in reading.calls.items():
            if name not in calls or (call.supported and not calls[name].supported):
                calls[name] = call
        for path, reason in reading.unread.items():
            unread.append(f"Not read: {checkout.name}/{path.relative_to(checkout.folder).as_posix()}: {reason}")
    pages = sum(len(checkout.pages) for checkout in checkouts)
    if len(unread) == pages:
        raise UserError("\n".join(["no page could be read, so nothing was written.", *unread]))
    write_kernel_facts(out, KernelFacts({checkout.name: checkout.credit for checkout in checkouts}, calls))
    differences = [line for name in sorted(calls) for line in _disagreements(name, calls[name])]
    print(
        *unread, *(differences if list_disagreements else ()), sep="\n", end="\n" * bool(unread or list_disagreements)
    )
    print(f"Read {pages - len(unread)} of {pages} pages, and {len(calls)} calls.")
    print(*_coverage(calls), sep="\n")
    hint = "" if list_disagreements or not differences else " --disagreements lists them."
    print(f"Disagreements between a page and its C++: {len(differences)}.{hint}")
    print(f"Wrote {out}")


def _coverage(calls: dict[str, Call]) -> Iterator[str]:
    counts = {"Dtypes": Counter[str](), "Ranks": Counter[str]()}
    for call in calls.values():
        for parameter in call.parameters:
            for family in call.supported:
                if parameter.kind.has_dtype:
                    counts["Dtypes"][_source(parameter.on(family).dtypes)] += 1
                if parameter.kind.has_rank:
                    counts["Ranks"][_source(parameter.on(family).ranks)] += 1
    for title, count in counts.items():
        yield (
            f"{title}, by parameter and supported family: {count['code']} from the C++, "
            f"{count['page']} from the page, {count['neither']} unknown."
        )


def _source(allowed: Allowed) -> str:
    return "code" if allowed.in_code is not None else "page" if allowed.on_page is not None else "neither"


def _disagreements(name: str, call: Call) -> Iterator[str]:
    if families := [family for family in call.rejected if family in call.supported]:
        yield f"{name} on {', '.join(families)}: the page says supported, and the C++ always returns an error."
    for parameter in call.parameters:
        for facts in parameter.accepts:
            for title, allowed in (("dtypes", facts.dtypes), ("ranks", facts.ranks)):
                sides = zip(("page", "C++"), allowed.disagreement(), strict=True)
                if said := [f"only the {source} allows {' '.join(values)}" for source, values in sides if values]:
                    yield f"{name} {parameter.name} {title} on {', '.join(facts.families)}: {'; '.join(said)}."
