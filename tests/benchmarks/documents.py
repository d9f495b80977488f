"""The commands that need no framework, on inputs of a vendor's size and of ten times that."""

import gzip
import random
import statistics
import sys
from urllib.request import urlopen

from msgspec.structs import replace

from matrix.model.cells import Depth, Limit, Status
from matrix.model.conditions import LimitKind
from matrix.model.dtypes import DTYPES
from matrix.storage.runs import read_run, write_run
from tests.benchmarks.measure import best_of
from tests.browsing import chromium, served
from tests.commands import ROOT, command_line
from tests.published import publish, section
from tests.records import NPU, cell


def claims(folder):
    for count in (3200, 32_000):
        for side in (0, 1):
            draw, sections = random.Random(side), []
            for number in range(count):
                dtypes = "，".join(dtype for dtype in DTYPES if draw.random() < 0.7) or "fp32"
                marks = draw.choice(["✔✔✔", "✔✔✘", "✘✘✘"])
                sections.append(
                    section(f"### torch.api{number}", marks, f"\n\n- `input`仅支持{dtypes}\n- 说明{number}")
                )
            page = publish(folder, "".join(sections))
            read = best_of(1, command_line("import", page, f"--out={side}.json"), folder)
        compare = best_of(1, command_line("diff", "0.json", "1.json"), folder)
        sync = best_of(1, command_line("sync", page, "--from=0.json"), folder)
        print(f"{count} entries, all changed: import {read:.2f} s, diff {compare:.2f} s, sync {sync:.2f} s", flush=True)


def _faulty(row, draw):
    """Each API loses, or is limited in, dtypes of its own."""
    capped = Limit(LimitKind.RANK, Status.LIMITED, draw.randrange(4, 8), case="tensor[1, 1, 1]", message="EZ1001: rank")
    kinds = [cell("unsupported", Depth.FULL, message=f"aclnnOp{draw.randrange(900)} failed")] * 6
    kinds += [cell("fallback", Depth.FULL, host_operators=("aten::op",)), cell("limited", Depth.FULL, limits=(capped,))]
    return row | dict.fromkeys(draw.sample(DTYPES, draw.randrange(5)), draw.choice(kinds))


def site(folder):
    best_of(1, command_line("init", "site"), folder)
    folder /= "site"
    run, draw = read_run(ROOT / "data/runs/torch-2.13.0-cpu.json"), random.Random(0)
    rows = {api: row for api, row in run.results.items() if len(row) == len(DTYPES)}
    rows = dict([(f"{api}{copy}", row) for copy in ("", "_v2") for api, row in rows.items()][:3500])
    for target in range(10):
        run.environment = replace(
            NPU, version=f"2.{10 + target % 2}.0", chip=f"chip{target // 2}", product=f"P{target // 2}"
        )
        run.results = {api: _faulty(row, draw) for api, row in rows.items()}
        write_run(folder / f"data/runs/t{target}.json", run)
    commands = [["render"], ["--help"], ["show", "torch.add"], ["diff", "data/runs/t0.json", "data/runs/t1.json"]]
    commands.append(["export", "data/runs/t0.json"])
    times = [f"{words[0]} {best_of(1, command_line(*words), folder):.2f} s" for words in commands]
    times += [
        f"{one} {best_of(1, [sys.executable, '-m', one, 'build', '--strict'], folder):.0f} s"
        for one in ("zensical", "mkdocs")
    ]
    print(f"10 targets of {len(rows)} APIs: {', '.join(times)}", flush=True)
    with served(folder) as address, chromium() as browser:
        page, requested = browser.new_page(), set()
        page.context.on("request", lambda request: requested.add(request.url))
        page.goto(f"{address}zh/explorer/", wait_until="networkidle")
        size = sum(len(gzip.compress(urlopen(url).read())) for url in requested if url.startswith(address))
        strokes = [page.evaluate(_KEYSTROKE, "torch.nn.functional.conv"[:length]) for length in range(1, 25)]
    print(f"explorer: first view {size / 1000:.0f} KB gzipped; a keystroke ", end="")
    print(f"{statistics.median(strokes):.0f} ms, at worst {max(strokes):.0f} ms", flush=True)


# Until the new grid is laid out.
_KEYSTROKE = """async (text) => {
    const [input, results] = [document.querySelector("#explorer [name=api]"), document.querySelector(".results")];
    const drawn = new Promise((done) => new MutationObserver(done).observe(results, { childList: true }));
    const started = performance.now();
    input.value = text;
    input.dispatchEvent(new Event("input", { bubbles: true }));
    await drawn;
    results.getBoundingClientRect();
    return performance.now() - started;
}"""
