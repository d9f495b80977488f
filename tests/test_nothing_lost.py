"""Random sequences of commands, two at a time as well, lose no finding, no claim and none of a person's text.

The oracle never looks at how results are combined. It knows the planted faults, and which inputs reach each one.
"""

import itertools
import random
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field

import pytest
from msgspec.structs import replace

from matrix.storage.claims import read_claims, write_claims
from matrix.storage.runs import read_run
from tests.commands import command_line, environment, fault, selecting
from tests.published import A2, publish

APIS = ["abs", "neg", "sign", "bitwise_not"]
RUN, CLAIMS = "data/runs/run.json", "data/claims/claims.json"
PLAIN = ("wrong", "unsupported")
EDGES = {"numel<=16384": {"when": "size_above", "bound": 16384}, "rank<=6": {"when": "rank_above", "bound": 6}}
REACH = {"--depth=smoke": set(), "--max-elements=5000": {"rank<=6"}, "--max-elements=50000": set(EDGES)}


@dataclass(frozen=True)
class Known:
    """The faults of one API that a run must show."""

    plain: str = ""
    is_from_full_depth: bool = False
    edges: frozenset = frozenset()

    def after(self, option, faults):
        is_full = option != "--depth=smoke"
        if "out_of_memory" in faults:
            return self
        if plain := next((kind for kind in PLAIN if kind in faults), ""):
            return Known(plain, is_full or (plain == self.plain and self.is_from_full_depth), self.edges)
        if self.is_from_full_depth and not is_full:
            return self
        return Known(edges=self.edges - REACH[option] | faults & REACH[option])

    def is_shown_by(self, cell):
        if cell is None or cell.status == "untested":
            return self == Known()
        if self.plain:
            return cell.status == self.plain
        status = "limited" if self.edges else "supported"
        return (cell.status, {limit.condition.compact for limit in cell.limits}) == (status, self.edges)


@dataclass
class Step:
    arguments: list
    npu: dict | None = None
    seen: list = field(default_factory=list)  # What it adds to the run: each API with an option and its faults.
    done: Callable = lambda: None
    may_be_refused: str = ""


class World:
    def __init__(self, folder, seed):
        self.folder, self.draw, self.numbers = folder, random.Random(seed), itertools.count()
        self.possible = {api: {Known()} for api in APIS}  # Two commands at once may finish in either order.
        self.side_runs, self.pages, self.copies, self.claimed, self.translated = {}, {}, {}, set(), set()
        self.labels = ["--credit=Somebody", "--date=2026-01-02"]
        (folder / "data/runs").mkdir(parents=True)
        (folder / "link.json").symlink_to(RUN)

    def probe(self, out=None, option=None):
        out = out or self.draw.choice([RUN, "link.json", "side"])
        option = option or self.draw.choice(list(REACH))
        menu = [[], [], ["out_of_memory"], *([kind] for kind in (*PLAIN, *EDGES)), list(EDGES)]
        faults = {api: frozenset(self.draw.choice(menu)) for api in APIS}
        planted = [
            fault(api, "unsupported", **EDGES[kind], text=kind) if kind in EDGES else fault(api, kind)
            for api in APIS
            for kind in sorted(faults[api])
        ]
        seen = [(api, option, faults[api]) for api in APIS]
        command = ["probe", "--device=npu", "--jobs=1", option, *selecting(APIS, ["int32"])]
        if out != "side":
            return Step([*command, f"--out={out}"], {"faults": planted}, seen, may_be_refused="another probe")
        name = f"side{next(self.numbers)}.json"
        return Step([*command, f"--out={name}"], {"faults": planted}, done=lambda: self.side_runs.update({name: seen}))

    def merge(self):
        names = self.draw.choices(list(self.side_runs), k=self.draw.randint(1, 2))
        seen = [one for name in names for one in self.side_runs[name]]
        return Step(["merge", *names, f"--out={self.draw.choice([RUN, 'link.json'])}"], seen=seen)

    def import_page(self):
        if len(self.pages) < 3 or self.draw.random() < 0.7:
            number, version = next(self.numbers), self.draw.choice(["2-13-0", "2-10-0"] if self.pages else ["2-13-0"])
            said = {f"torch.{api}": f"请先阅读指南第{number}章" for api in self.draw.sample(APIS, 2)}
            rows = "".join(f"|{api}|是|支持fp32<br>{sentence}|\n" for api, sentence in said.items())
            content = f"# torch\n\n第{number}段说明。\n\n|API名称|是否支持|限制与说明|\n|--|--|--|\n{rows}"
            path = publish(self.folder, content, version, f"page{number}.md")
            self.pages[path] = said, f"第{number}段说明。"
        else:
            path = self.draw.choice(list(self.pages))
        labels, self.labels = self.labels, []
        return Step(["import", path, f"--out={CLAIMS}", *labels], done=lambda: self.claimed.add(path))

    def sync(self):
        return Step(["sync", "docs/pytorch_2-13-0", "--from", RUN, f"--product={A2}"], may_be_refused="covers no entry")

    def render(self):
        return Step(["render"])

    def edit_by_hand(self):
        """A person copies a generated page and adds to it, and translates a claim."""
        if generated := sorted((self.folder / "site_src/zh").rglob("*.md")):
            page, number = self.draw.choice(generated), next(self.numbers)
            copy = page.with_name(f"mine{number}.md")
            self.copies[copy] = f"{page.read_text()}\nMy words {number}\n"
            copy.write_text(self.copies[copy])
        claims = read_claims(self.folder / CLAIMS)
        entry = self.draw.choice([entry for edition in claims.editions for entry in edition.entries])
        for product, claim in entry.claims.items():
            entry.claims[product] = replace(claim, english=("Read the guide",) * len(claim.sentences))
        write_claims(self.folder / CLAIMS, claims)
        self.translated.add((entry.page.rpartition("/")[2], entry.api))

    def run(self, *steps):
        started = [
            subprocess.Popen(
                command_line(*step.arguments), cwd=self.folder, env=environment(step.npu), stderr=subprocess.PIPE
            )
            for step in steps
        ]
        finished = []
        for step, process in zip(steps, started, strict=True):
            said = process.communicate()[1].decode()
            print(step.arguments, step.npu or "", said)
            if process.returncode:
                assert (process.returncode, bool(step.may_be_refused and step.may_be_refused in said)) == (2, True)
            else:
                step.done()
                finished.append(step)
        self.check_findings(finished)
        self.check_claims_and_text()

    def check_findings(self, finished):
        results = read_run(self.folder / RUN).results
        for api in APIS:
            outcomes = set()
            for known, order in itertools.product(self.possible[api], itertools.permutations(finished)):
                for _, option, faults in (one for step in order for one in step.seen if one[0] == api):
                    known = known.after(option, faults)
                outcomes.add(known)
            cell = results.get(f"torch.{api}", {}).get("int32")
            self.possible[api] = {known for known in outcomes if known.is_shown_by(cell)}
            assert self.possible[api], (api, outcomes, cell)

    def check_claims_and_text(self):
        claims = read_claims(self.folder / CLAIMS)
        assert (claims.credit, claims.date) == ("Somebody", "2026-01-02")
        entries = [entry for edition in claims.editions for entry in edition.entries]
        stored = {(entry.page.rpartition("/")[2], entry.api): entry.claims[""] for entry in entries}
        wanted = {(path.name, api): text for path in self.claimed for api, text in self.pages[path][0].items()}
        assert (len(entries), stored.keys()) == (len(wanted), wanted.keys())
        assert [key for key, sentence in wanted.items() if sentence not in stored[key].sentences] == []
        assert [key for key in self.translated if "Read the guide" not in stored[key].english] == []
        for path, (said, paragraph) in self.pages.items():
            assert paragraph in path.read_text()
            assert path.read_text().count(next(iter(said.values()))) == len(said)
        assert {path: path.read_text() for path in self.copies} == self.copies


def play(folder, seed, rounds, probes):
    world = World(folder, seed)
    world.run(world.probe(RUN, "--max-elements=50000"), world.probe("side"), world.import_page())
    others = [world.merge, world.import_page, world.import_page, world.sync, world.render]
    makers = [world.probe] * probes + others * rounds
    world.draw.shuffle(makers)
    while makers:
        count = world.draw.randint(1, 2)
        together, makers = makers[:count], makers[count:]
        world.run(*(make() for make in together))
        world.edit_by_hand()
    world.run(world.render())
    assert [path for path in folder.rglob("*") if path.suffix in (".tmp", ".journal", ".lock")] == []


def test_a_short_sequence_loses_nothing(tmp_path):
    play(tmp_path, seed=0, rounds=2, probes=2)


@pytest.mark.whole
@pytest.mark.parametrize("seed", range(1, 9))
def test_a_long_sequence_loses_nothing(tmp_path, seed):
    play(tmp_path, seed, rounds=5, probes=10)
