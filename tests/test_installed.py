"""The tool as users install it, away from this checkout."""

import shutil
import subprocess
import sys
import sysconfig
import venv

import pytest

from tests.browsing import build
from tests.commands import ROOT, matrix
from tests.published import TABLE, publish


def run(*command, cwd=None):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(tmp_path, source):
    copy = tmp_path / "source"
    for name in ("matrix", "probes", "data"):
        shutil.copytree(ROOT / name, copy / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "mkdocs.yml"):
        shutil.copy(ROOT / name, copy)
    pip, offline = [sys.executable, "-m", "pip"], ["--no-deps", "--no-build-isolation", "--no-index"]
    if source == "wheel":
        run(*pip, "wheel", *offline, "--wheel-dir", tmp_path, copy)
        (requirement,) = tmp_path.glob("*.whl")
        shutil.rmtree(copy)
    else:
        for command in ("init", "add .", "-c user.name=test -c user.email=test@example.invalid commit -m all"):
            run("git", *command.split(), cwd=copy)
        requirement = f"git+{copy.as_uri()}"

    # It borrows the libraries of this environment, whose link to the checkout is not followed.
    venv.create(tmp_path / "env", symlinks=True)
    python = tmp_path / "env/bin/python"
    (packages,) = (tmp_path / "env/lib").glob("*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    run(python, "-m", "pip", "install", *offline, "--ignore-installed", requirement, cwd=tmp_path)
    assert str(packages) in run(python, "-c", "import matrix; print(matrix.__file__)", cwd=tmp_path)
    return python, packages


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return install(tmp_path_factory.mktemp("wheel"), "wheel")


@pytest.mark.slow
def test_the_shipped_evidence_answers_show_and_check(tmp_path, wheel):
    def installed(*arguments, **options):
        return matrix(*arguments, cwd=tmp_path, python=wheel[0], **options).stdout

    error = "Traceback:\nRuntimeError: call aclnnExpm1 failed\nself not implemented for DT_DOUBLE"
    shown = installed("show", "-", "--product=A2", stdin=error)
    for fact in ("torch.expm1", "predicted, not", "published, not", "fp64: Not supported", "What aclnnExpm1 takes"):
        assert fact in shown
    source = "import torch\ntorch.linalg.det(torch.eye(2))\ntorch.expm1(torch.ones(2, dtype=torch.float64))\n"
    (tmp_path / "model.py").write_text(source)
    scanned = installed("check", "model.py", "--product=A2", status=1)
    assert "torch.linalg.det" in scanned
    assert "fall back" in scanned
    assert "aclnnExpm1 refuses" in installed("check", "model.py", "--product=A2", "--trace", status=1)


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", pytest.param("git", marks=pytest.mark.whole)])
def test_init_probe_render_and_build(tmp_path, source, request):
    python, packages = request.getfixturevalue("wheel") if source == "wheel" else install(tmp_path, source)
    run(python.with_name("npu-support-matrix"), "init", "new", cwd=tmp_path)
    folder = tmp_path / "new"
    assert ("git+file:" if source == "git" else ".whl") in (folder / "requirements.txt").read_text()
    assert (folder / ".github/workflows/matrix.yml").exists()
    matrix("import", publish(tmp_path, TABLE, "2-7-1"), cwd=folder, python=python)
    assert "[absent]" in matrix("audit", "data/claims/torch.json", cwd=folder, python=python, status=1).stdout
    matrix("probe", "--api=torch.abs", cwd=folder, python=python)
    matrix("render", cwd=folder, python=python)
    for builder in ("mkdocs", "zensical"):
        build(folder, builder, python)
        assert '".abs"' in next((folder / "site/assets/matrix/data").glob("torch-*-cpu/grid.json")).read_text()
        shutil.rmtree(folder / "site")

    metadata = next(packages.glob("npu_support_matrix-*/METADATA")).read_text().splitlines()
    required = [line for line in metadata if line.startswith("Requires-Dist") and "extra ==" not in line]
    assert required
    assert not [line for line in required if "torch" in line or "paddle" in line]
