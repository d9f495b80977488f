"""Each kind of limit, planted on kernels that a seed draws, is found with its exact bound."""

import json
import random

import pytest

from tests.commands import ROOT, assert_repro_tells_them_apart, probe
from tests.limit_campaign import KINDS, Reach, draw_faults, scored


@pytest.fixture(scope="module")
def some_faults(tmp_path_factory):
    names = json.loads((ROOT / "data/inventory/torch-2.13.0.json").read_text())["apis"]
    reach = Reach(tmp_path_factory.mktemp("reach"), random.Random(0).sample(sorted(names), 150))
    return draw_faults(reach, list(KINDS), count=2, seed=0)


@pytest.mark.slow
def test_slice(tmp_path, some_faults):
    scores = scored(tmp_path, some_faults).values()
    planted = sum(len(score.planted) for score in scores)
    assert planted >= 30
    assert sum(score.found for score in scores) >= 0.94 * planted, [score.missed for score in scores]
    assert sum(score.exact for score in scores) >= 0.85 * planted, [score.inexact for score in scores]


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in KINDS if name not in ("several_broadcast", "index_dtype")])
def test_the_repro_of_each_kind_of_limit_shows_it(tmp_path, some_faults, name):
    planted = some_faults[name][0]
    probe(tmp_path, [planted["api"]], [KINDS[name].dtype], "--depth=full", npu={"faults": [planted]})
    assert_repro_tells_them_apart(tmp_path, planted["api"], [planted | {"api": ""}])


@pytest.mark.whole
def test_whole(tmp_path, capsys):
    scores = scored(tmp_path, draw_faults(Reach(tmp_path), list(KINDS), count=60, seed=16))
    with capsys.disabled():
        for name, score in scores.items():
            print(f"\n{name}: {len(score.planted)} planted, {score.found} found, {score.exact} exact")
            print(*score.missed, *score.inexact, sep="\n")
    planted = sum(len(score.planted) for score in scores.values())
    assert sum(score.found for score in scores.values()) >= 0.97 * planted
    assert sum(score.exact for score in scores.values()) >= 0.9 * planted
    assert all(score.found >= 0.9 * len(score.planted) > 0 for score in scores.values())
