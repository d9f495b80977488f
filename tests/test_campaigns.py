"""Faults planted on kernels drawn by a seed must get the right status, and change no other cell."""

import json
import random

import pytest

from tests.campaign import KINDS, Baseline, Score, run_campaign
from tests.commands import ROOT, published_apis


@pytest.fixture(scope="module")
def some(tmp_path_factory):
    return Baseline(tmp_path_factory.mktemp("some"), random.Random(0).sample(published_apis(), 50))


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    """The `torch` namespace. Most of the others reach the same kernels under other names."""
    names = json.loads((ROOT / "data/inventory/torch-2.13.0.json").read_text())["apis"]
    return Baseline(tmp_path_factory.mktemp("everything"), [api for api in names if api.count(".") == 1])


@pytest.mark.parametrize("name", KINDS)
def test_slice(some, tmp_path, name):
    kind = KINDS[name]
    score = run_campaign(tmp_path, some, kind, kernel_count=2 if kind.costly else 12, seed=1)
    assert score.tainted == []
    assert score.rate >= 0.98, score.missed


@pytest.mark.whole
@pytest.mark.parametrize("name", KINDS)
def test_whole(everything, tmp_path_factory, capsys, name):
    kind, total = KINDS[name], Score()
    for seed in (11, 12, 13):
        score = run_campaign(tmp_path_factory.mktemp(name), everything, kind, 10 if kind.costly else 60, seed)
        total = Score(total.right + score.right, total.missed + score.missed, total.tainted + score.tainted)
    with capsys.disabled():
        print(f"\n{name}: {len(total.right)} of {len(total.right) + len(total.missed)} right; missed {total.missed}")
    assert total.tainted == []
    assert total.rate >= 0.98
