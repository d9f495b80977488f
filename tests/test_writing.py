"""What commands do to the files that they write, and when their output is lost."""

import os
import shlex
import shutil
import signal
import stat
import subprocess

import pytest

from matrix.storage.locking import locked
from matrix.storage.runs import read_run
from tests.commands import ROOT, command_line, environment, eventually, fault, matrix, selecting, snapshot
from tests.published import TABLE, publish
from tests.records import NPU, row, store

NOT_UTF8 = os.fsdecode(b"\xb1\xed")


def in_shell(folder, line, **variables):
    script = f'set -o pipefail; matrix() {{ {shlex.join(command_line())} "$@"; }}; {line}'
    return subprocess.run(["bash", "-c", script], cwd=folder, env=environment(**variables), capture_output=True)


def test_a_command_waits_for_the_holder_of_its_folder_and_reads_what_that_wrote(tmp_path):
    given, out = store(tmp_path, {"torch.abs": row()}), tmp_path / "other/data/runs/run.json"
    (tmp_path / "other").mkdir()
    (tmp_path / "link.json").symlink_to(out)
    with locked(tmp_path / "other"):
        waiting = subprocess.Popen(
            command_line("merge", given, "--out=link.json"), cwd=tmp_path, stderr=subprocess.PIPE
        )
        assert b"Waiting for another command" in waiting.stderr.readline()
        store(tmp_path / "other", {"torch.sin": row()})
    waiting.communicate()
    assert read_run(out).results.keys() == {"torch.abs", "torch.sin"}
    assert snapshot(tmp_path).keys() == {given, out, tmp_path / "link.json"}


@pytest.mark.slow
def test_nothing_is_lost_during_a_probe(tmp_path):
    (tmp_path / "link.json").symlink_to("run.json")
    command = ["probe", "--device=npu", "--depth=smoke", "--dtype=fp32"]
    matrix(*command, "--api=torch.cos", "--out=side.json", cwd=tmp_path, npu={})
    held = tmp_path / "held"
    plan = {"faults": [fault("abs", "hang", once=str(held))]}
    arguments = command_line(*command, *selecting(["abs"]), "--out=link.json", "--timeout=5")
    with subprocess.Popen(arguments, cwd=tmp_path, env=environment(plan)) as first:
        eventually(lambda: held.exists() or first.poll() is not None)
        first.send_signal(signal.SIGSTOP)
        try:
            second = matrix(*command, "--api=torch.sin", "--out=run.json", cwd=tmp_path, npu={}, status=2)
            matrix("merge", "side.json", "--out=run.json", cwd=tmp_path)
        finally:
            first.send_signal(signal.SIGCONT)
    assert first.returncode == 0
    assert "another probe" in second.stderr
    assert read_run(tmp_path / "run.json").results.keys() == {"torch.abs", "torch.cos"}


@pytest.mark.parametrize(
    "command",
    [
        "merge data/runs/run.json",
        "export data/runs/run.json",
        pytest.param("probe --api=torch.abs --dtype=fp32 --depth=smoke", marks=pytest.mark.slow),
    ],
)
def test_a_pipe_is_written_through(tmp_path, command):
    store(tmp_path, {"torch.abs": row()})
    os.mkfifo(tmp_path / "pipe")
    done = in_shell(tmp_path, f"timeout 100 cat pipe & matrix {command} --out=pipe && wait")
    assert (done.returncode, b"torch.abs" in done.stdout) == (0, True), done.stderr
    assert (tmp_path / "pipe").is_fifo()
    assert {path.name for path in tmp_path.iterdir()} == {"data", "pipe"}


def test_the_standard_output_is_added_to_where_the_shell_appends(tmp_path):
    run = store(tmp_path, {"torch.abs": row()})
    done = in_shell(tmp_path, f"echo first > log; matrix merge {run} --out=/dev/stdout >> log")
    assert (done.returncode, (tmp_path / "log").read_text()) == (0, f"first\n{run.read_text()}")


def test_a_replaced_file_keeps_its_owner_group_and_mode(tmp_path):
    out, other = store(tmp_path, {"torch.abs": row()}), store(tmp_path, {"torch.sin": row()}, name="other")
    owner = (1234, 5678) if os.geteuid() == 0 else (os.getuid(), [os.getgid(), *os.getgroups()][-1])
    os.chown(out, *owner)
    out.chmod(0o640)
    matrix("merge", other, "--out", out, cwd=tmp_path)
    assert (out.stat().st_uid, out.stat().st_gid, stat.S_IMODE(out.stat().st_mode)) == (*owner, 0o640)
    assert len(read_run(out).results) == 2


def test_a_read_only_file_stops_the_whole_batch(tmp_path):
    store(tmp_path, {"torch.abs": row()})
    matrix("render", cwd=tmp_path)
    store(tmp_path, {"torch.abs": row("wrong")})
    (tmp_path / "site_src/en/run/torch.md").chmod(0o444)
    before = snapshot(tmp_path)
    assert "en/run/torch.md is read-only" in matrix("render", cwd=tmp_path, status=2).stderr
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("is_older_site", [False, True])
def test_render_leaves_copies_of_its_pages_alone(tmp_path, is_older_site):
    site, old = tmp_path / "site_src", store(tmp_path, {"torch.abs": row()}, name="old")
    matrix("render", cwd=tmp_path)
    if is_older_site:  # Its navigation names only the pages.
        (site / "navigation.yml").write_text((site / "navigation.yml").read_text().partition("# Also")[0])
    shutil.copytree(site / "zh/old", site / "zh/new")
    shutil.copy(site / "zh/old/torch.md", site / "zh/old/mine.md")
    shutil.copy(site / "assets/matrix/data/old/grid.json", site / "assets/matrix/data/old/mine.json")
    old.unlink()
    store(tmp_path, {"torch.sin": row()})
    matrix("render", cwd=tmp_path)
    matrix("render", "--check", cwd=tmp_path)
    assert {path.name for path in site.glob("**/old/*")} == {"mine.md", "mine.json"}
    store(tmp_path, {"torch.cos": row()}, name="new")
    assert "zh/new/torch.md was not generated" in matrix("render", cwd=tmp_path, status=2).stderr


def test_a_page_in_a_vendors_layout_is_replaced_only_as_it_was_written(tmp_path):
    def rendered(status, exit_status=0):
        store(tmp_path, {"torch.abs": row(status)})
        return matrix("render", "--layout=table", "--out=pages", cwd=tmp_path, status=exit_status).stderr

    rendered("supported")
    assert "1 of 1 files written" in rendered("unsupported")
    (page,) = snapshot(tmp_path / "pages")
    page.write_text(page.read_text() + "Mine\n")
    assert "would be overwritten" in rendered("supported", 2)
    assert page.read_text().endswith("Mine\n")


def test_a_readme_that_began_as_a_copy_is_not_replaced(tmp_path):
    source = next((ROOT / "data/operators").glob("*.yaml"))
    matrix("operator", "render", source, "--out=ops", cwd=tmp_path)
    (readme,) = snapshot(tmp_path / "ops")
    copy = shutil.copytree(readme.parent, tmp_path / "ops/mine") / "README.md"
    (tmp_path / "mine.yaml").write_text(source.read_text().replace("name: ", "name: My", 1))
    assert "--force" in matrix("operator", "render", "mine.yaml", "--out=ops", cwd=tmp_path, status=2).stderr
    assert copy.read_bytes() == readme.read_bytes()
    matrix("operator", "render", shutil.copy(tmp_path / "mine.yaml", tmp_path / source.name), "--out=ops", cwd=tmp_path)


def test_a_failed_or_killed_init_can_be_run_again(tmp_path):
    (tmp_path / "new/data/runs").mkdir(parents=True)
    (corrupt := tmp_path / "new/data/runs/run.json").write_text("{")
    matrix("init", "new", "--source=file:///first", cwd=tmp_path, status=2)
    assert list(snapshot(tmp_path)) == [corrupt]
    corrupt.unlink()
    matrix("init", "new", cwd=tmp_path)
    whole = snapshot(tmp_path)
    assert "exists already" in matrix("init", "new", cwd=tmp_path, status=2).stderr
    shutil.rmtree(tmp_path / "new/site_src")
    matrix("init", "new", cwd=tmp_path)
    assert snapshot(tmp_path) == whole


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("merge data/runs/@.json --out=@.json", 0),
        ("export data/runs/@.json --format=xlsx", 0),
        ("render --site=@", 0),
        ("render --layout=table --out=pages", 0),
        ("show torch.abs", 0),
        ("diff code data", 0),
        ("check code --against=data/runs/@.json --format=csv", 1),
        ("operator render --out=@", 0),
        ("import docs --out=@.json", 0),
        pytest.param("check code/@.py --trace --against=data/runs/@.json", 1, marks=pytest.mark.slow),
        ("init @", 0),
        ("export missing-@.json", 2),
    ],
)
def test_a_name_that_is_not_utf_8(tmp_path, command, status):
    store(tmp_path, {"torch.abs": row("unsupported")}, NPU, name=NOT_UTF8)
    (tmp_path / "data/operators").mkdir()
    shutil.copy(next((ROOT / "data/operators").glob("*.yaml")), tmp_path / "data/operators" / f"{NOT_UTF8}.yaml")
    publish(tmp_path, TABLE, name=f"{NOT_UTF8}.md")
    (tmp_path / "code").mkdir()
    (tmp_path / "code" / f"{NOT_UTF8}.py").write_text("import torch\ntorch.abs(torch.ones(2))\n")
    matrix(*command.replace("@", NOT_UTF8).split(), cwd=tmp_path, status=status)


@pytest.mark.parametrize("ending", [">&-", ">/dev/full", ">&3"])
def test_lost_output_is_never_a_success(tmp_path, ending):
    run = store(tmp_path, {"torch.abs": row()})
    matrix("import", publish(tmp_path, TABLE), "--out=claims.json", cwd=tmp_path)
    for command in ("audit claims.json", f"export {run}"):
        done = in_shell(tmp_path, f"exec 3> >(true); wait $!; matrix {command} {ending}")
        assert done.returncode in (1, 2, 141), done.stderr
        assert b"Traceback" not in done.stderr
        assert b"Exception" not in done.stderr


def test_unbuffered_output_that_is_cut_short_is_no_success(tmp_path):
    run = store(tmp_path, {f"torch.f{number}": row() for number in range(500)})
    assert in_shell(tmp_path, f"matrix export {run} | head -1", PYTHONUNBUFFERED="1").returncode == 141
