"""A failed check is laid only on the API that failed."""

import json
import subprocess
import sys

import pytest

from tests.commands import ROOT, environment, probe, statuses


@pytest.mark.slow
@pytest.mark.parametrize("framework", ["torch", "paddle"])
def test_no_check_would_take_the_blame_for_another_api(framework):
    command = [sys.executable, "-m", "tests.check_survey", framework]
    done = subprocess.run(command, env=environment(), cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    assert found["borrowed"] == {}
    assert found["ran"] > 40


@pytest.mark.slow
def test_members_are_untested_where_their_object_cannot_be_made(tmp_path):
    """The simulated device has no generator of its own."""
    found = statuses(probe(tmp_path, ["torch.Generator*"], [], "--jobs=1", npu={}))
    assert found.pop(("torch.Generator", "")) == "unsupported"
    assert {status for (api, _), status in found.items() if api.endswith(("seed", "_state"))} == {"untested"}
