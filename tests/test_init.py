"""`init`, and the workflow and script that it writes."""

import fcntl
import json
import shutil
import subprocess
import sys

import pytest
import yaml

from tests.commands import SIMULATED, environment, fault, matrix, snapshot
from tests.records import row, store, write_notes

BRANCH = "matrix/update"

# It keeps the one PR in a file, and answers only the requests that the script is meant to make.
GH = """
import json, os, sys
from pathlib import Path

assert "FROM_SET_ENV" not in os.environ
if os.environ.get("TOKEN_EXPIRED"):
    sys.exit("Bad credentials")
saved, words = Path.home() / "pull.json", sys.argv[1:]
pull = json.loads(saved.read_text()) if saved.exists() else {"number": 0, "state": "closed"}
fields = dict(value.split("=", 1) for flag, value in zip(words, words[1:]) if flag in ("-f", "-F"))
if "body" in fields:
    fields["body"] = Path(fields["body"].removeprefix("@")).read_text()
pulls, is_open = "repos/{owner}/{repo}/pulls", pull["state"] == "open"
if words[:2] == ["api", pulls + "?state=open&head={owner}:matrix/update"]:
    print(pull["number"] if is_open else "")
elif words[:4] == ["api", "--method", "POST", pulls] and not is_open:
    saved.write_text(json.dumps({"number": pull["number"] + 1, "state": "open"} | fields))
elif words[:4] == ["api", "--method", "PATCH", f"{pulls}/{pull['number']}"] and is_open:
    saved.write_text(json.dumps(pull | fields))
else:
    sys.exit(f"unexpected: {words}")
"""

# Like CANN's, it reads an unset variable and runs a command that fails. The simulated device is found only through it.
SET_ENV = f"""
[ $# = 0 ] || exit 9
false
export PYTHONPATH={SIMULATED}:$PYTHONPATH FROM_SET_ENV=1
eval "$MEANWHILE"
"""


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    command = ["git", *identity, *map(str, arguments)]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout.strip()


class Machine:
    """A home folder with a clone to measure from, the bare repository behind it, and a maintainer's clone."""

    def __init__(self, home, template):
        self.home, self.remote, self.maintainer = home, home / "remote.git", home / "maintainer"
        self.clone = home / "my matrix"
        git(home, "clone", "--bare", template, self.remote)
        for folder in (self.clone, self.maintainer):
            git(home, "clone", self.remote, folder)
        for name, text in (("bin/gh", f"#!{sys.executable}{GH}"), ("Ascend/cann/set_env.sh", SET_ENV)):
            (home / name).parent.mkdir(parents=True)
            (home / name).write_text(text)
        (home / "bin/gh").chmod(0o755)

    def measure(self, *options, npu=None, status=0, **variables):
        """Run the script with as few variables as cron gives it."""
        variables |= {
            "HOME": str(self.home),
            "PATH": f"{self.home / 'bin'}:{environment()['PATH']}",
            "SIMULATED_NPU": json.dumps(npu or {}),
        }
        command = ["bash", "my matrix/measure.sh", "--api=torch.abs", "--dtype=fp16", "--depth=smoke", *options]
        done = subprocess.run(command, cwd=self.home, env=variables, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr

    def commit(self):
        git(self.maintainer, "add", ".")
        git(self.maintainer, "commit", "-m", "By a person")

    def check_out_the_pull_request(self):
        git(self.maintainer, "fetch")
        git(self.maintainer, "checkout", "--detach", f"origin/{BRANCH}")

    def pull_request(self):
        return json.loads((self.home / "pull.json").read_text())

    def branches(self):
        return git(self.remote, "for-each-ref")


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    folder = tmp_path_factory.mktemp("template")
    matrix("init", ".", cwd=folder)
    git(folder, "init", "--initial-branch=trunk")
    git(folder, "add", ".")
    git(folder, "commit", "-m", "first")
    return folder


@pytest.fixture
def machine(tmp_path, template):
    return Machine(tmp_path, template)


def test_init_makes_a_repository_that_is_current_and_overwrites_nothing(tmp_path):
    matrix("init", "new", "--source=git+https://example.invalid/tool", cwd=tmp_path)
    matrix("render", "--check", cwd=tmp_path / "new")
    assert (tmp_path / "new/requirements.txt").read_text().endswith("@ git+https://example.invalid/tool\n")
    before = snapshot(tmp_path)
    matrix("init", "new", cwd=tmp_path, status=2)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("command", ["actionlint", "shellcheck measure.sh"])
def test_the_template_passes_its_linters(template, command):
    program, *arguments = command.split()
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    done = subprocess.run([program, *arguments], cwd=template, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_workflow_needs_no_runner_of_the_users_and_no_write_access(template):
    (path,) = (template / ".github/workflows").iterdir()
    workflow = yaml.safe_load(path.read_text())
    assert workflow["permissions"] == {"contents": "read"}
    assert [(job["runs-on"], job.get("permissions")) for job in workflow["jobs"].values()] == [("ubuntu-latest", None)]


@pytest.mark.parametrize(
    ("options", "variables", "status", "complaint"),
    [
        (["--out=run.json"], {}, 2, "out of the PR"),
        (["--device", "cuda"], {}, 2, "MATRIX_DEVICE"),
        ([], {"MATRIX_NAME": "../trunk"}, 2, "MATRIX_NAME"),
        ([], {"MATRIX_SET_ENV": "nowhere.sh"}, 2, "nowhere.sh"),
        ([], {"TOKEN_EXPIRED": "1"}, 1, "Bad credentials"),
    ],
)
def test_a_bad_setup_is_reported_before_probing(machine, options, variables, status, complaint):
    printed = machine.measure(*options, status=status, **variables)
    assert complaint in printed
    assert "Probing" not in printed


def test_two_measurements_do_not_overlap(machine):
    (machine.clone / ".cache" / BRANCH).mkdir(parents=True)
    with (machine.clone / ".cache" / BRANCH / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "still running" in machine.measure(status=2)


def test_a_persons_commit_in_the_open_pull_request_is_kept(machine):
    write_notes(machine.maintainer, "- {api: torch.abs, en: Mine}")
    machine.commit()
    git(machine.maintainer, "push", "origin", f"HEAD:{BRANCH}")
    (machine.home / "pull.json").write_text(json.dumps({"number": 7, "state": "open"}))
    before = machine.branches()
    assert "PR 7 has commits" in machine.measure(status=2)
    assert machine.branches() == before


@pytest.mark.slow
def test_a_pull_request_is_opened_updated_and_closed(machine):
    # The first card is down, so this succeeds only if the other one is used too.
    (machine.home / "down-0").touch()
    machine.measure(npu={"cards": 2, "down_marker": str(machine.home / "down-{card}")})
    assert machine.pull_request().items() >= {"number": 1, "head": BRANCH, "base": "trunk"}.items()
    machine.check_out_the_pull_request()
    matrix("render", "--check", cwd=machine.maintainer)
    git(machine.maintainer, "push", "origin", "HEAD:trunk")
    (machine.home / "pull.json").write_text(json.dumps({"number": 1, "state": "closed"}))

    for kind in ("unsupported", "fallback"):
        machine.measure(npu={"faults": [fault("abs", kind, "float16")]})
        pull = machine.pull_request()
        assert (pull["number"], pull["state"]) == (2, "open")
        assert "## Regressions" in pull["body"]
        assert kind in pull["body"]
        assert git(machine.remote, "rev-list", "--count", f"trunk..{BRANCH}") == "1"

    assert "Nothing differs" in machine.measure()
    assert machine.pull_request()["state"] == "closed"
    assert not git(machine.clone, "status", "--porcelain")


@pytest.mark.slow
def test_a_failed_probe_pushes_nothing(machine):
    before = machine.branches()
    assert "set_env.sh" in machine.measure(npu={"missing_cann": True}, status=2)
    assert machine.branches() == before
    assert not (machine.home / "pull.json").exists()


@pytest.mark.slow
def test_the_pull_request_includes_what_was_merged_during_the_probe(machine):
    store(machine.maintainer, {"torch.cos": row()}, name="other")
    run = machine.maintainer / "data/runs/other.json"
    run.write_text(run.read_text().replace("Ascend910B", "Ascend310P"))
    machine.commit()
    machine.measure(MEANWHILE=f"git -C {machine.maintainer} push")
    assert git(machine.remote, "rev-parse", f"{BRANCH}~") == git(machine.maintainer, "rev-parse", "HEAD")
    assert "torch.cos" not in machine.pull_request()["body"]
    machine.check_out_the_pull_request()
    matrix("render", "--check", cwd=machine.maintainer)


@pytest.mark.slow
def test_what_is_fetched_is_neither_run_nor_followed_out_of_the_clone(machine):
    marker, outside = machine.home / "ran", machine.home / "outside"
    for name in ("matrix.py", "torch.py", "sitecustomize.py"):
        (machine.maintainer / name).write_text(f"open({str(marker)!r}, 'w')")
    (machine.maintainer / "measure.sh").write_text(f"touch {marker}")
    machine.commit()
    git(machine.maintainer, "push")
    machine.measure()
    assert not marker.exists()

    outside.mkdir()
    (machine.maintainer / "data/inventory").symlink_to(outside)
    machine.commit()
    git(machine.maintainer, "push")
    machine.measure(status=2)
    assert not list(outside.iterdir())
