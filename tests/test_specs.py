"""What an API's spec derives from the framework, and the exceptions that are stated by name."""

import functools
import json
import subprocess
import sys

import pytest

from tests.commands import ROOT


@functools.cache
def survey(framework):
    done = subprocess.run(
        [sys.executable, "-m", "tests.spec_survey", framework], cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def spec(api):
    return survey(api.partition(".")[0])["specs"][api]


@pytest.mark.parametrize("framework", ["torch", "paddle"])
def test_every_exception_names_an_api_that_a_probe_uses(framework):
    assert survey(framework)["unused"] == []


@pytest.mark.parametrize(
    "api",
    [
        *(f"torch.{name}" for name in ("relu", "sqrt", "isinf", "digamma", "Tensor.is_set_to", "linalg.cross")),
        *(f"torch.nn.{name}" for name in ("functional.gelu", "SiLU", "HingeEmbeddingLoss", "Linear")),
        *(
            f"paddle.{name}"
            for name in ("sqrt", "isinf", "erfinv", "nn.functional.silu", "nn.functional.margin_ranking_loss")
        ),
    ],
)
def test_a_name_that_only_resembles_another_restricts_nothing(api):
    assert (spec(api)["left_out"], spec(api)["cost"]) == ([], "LINEAR")


@pytest.mark.parametrize(
    ("api", "left_out", "cost"),
    [
        ("torch.linalg.svd", "not_finite", "SUPERLINEAR"),  # OpInfo says that it needs LAPACK.
        ("torch.Tensor.index_copy_", "broadcast", "LINEAR"),  # Its schema writes a source at an index.
        ("torch.linalg.lu_solve", "rank", "SUPERLINEAR"),  # Its schema takes pivots.
        ("torch.nn.Conv2d", "range", "SUPERLINEAR"),  # Its forward calls `conv2d`, through another method.
        ("torch.nn.CTCLoss", "size", "LINEAR"),
        ("torch.nn.GRUCell", "range", "STEPWISE"),
        ("torch.optim.Adam.step", "range", "LINEAR"),
        ("paddle.Tensor.gather", "rank", "LINEAR"),
        ("paddle.linalg.inv", "not_finite", "SUPERLINEAR"),  # It is an alias of `paddle.inverse`.
    ],
)
def test_a_restriction_follows_from_what_the_framework_knows(api, left_out, cost):
    assert (left_out in spec(api)["left_out"], spec(api)["cost"]) == (True, cost)


def test_a_random_result_is_known_by_its_tag_or_its_class():
    random = ["torch.randn", "torch.Tensor.cauchy_", "torch.nn.functional.rrelu", "torch.distributions.Normal.sample"]
    determined = ["torch.nn.functional.scaled_dot_product_attention", "torch.distributions.Normal.cdf"]
    assert [api for api in random + determined if spec(api)["random"]] == random


def test_an_api_is_also_known_by_its_name_in_the_module_that_defines_it():
    assert survey("torch")["spellings"]["torch.distributions.normal.Normal"] == "torch.distributions.Normal"
    assert survey("torch")["spellings"]["torch.nn.modules.linear.Linear"] == "torch.nn.Linear"
    assert survey("torch")["spellings"]["torch.random.manual_seed"] == "torch.manual_seed"
    assert survey("paddle")["spellings"]["paddle.tensor.manipulation.flip"] == "paddle.flip"
    for framework in ("torch", "paddle"):
        assert not survey(framework)["spellings"].keys() & survey(framework)["specs"].keys()
