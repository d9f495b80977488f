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
        *(f"torch.nn.{name}" for name in ("functional.gelu", "SiLU", "HingeEmbeddingLoss", "Linear", "Conv2d")),
        *(
            f"paddle.{name}"
            for name in ("sqrt", "isinf", "erfinv", "nn.functional.silu", "nn.functional.margin_ranking_loss")
        ),
    ],
)
def test_a_name_that_only_resembles_another_restricts_nothing(api):
    assert (spec(api)["left_out"], spec(api)["uncompared"], spec(api)["work"]) == ([], [], 1)


@pytest.mark.parametrize(
    ("api", "how", "kind"),
    [
        ("torch.linalg.svd", "uncompared", "range"),  # OpInfo says that it needs LAPACK.
        ("torch.Tensor.index_copy_", "uncompared", "broadcast"),  # Its schema writes a source at an index.
        ("torch.linalg.lu_solve", "left_out", "broadcast"),  # Its schema takes pivots.
        ("torch.nn.CTCLoss", "uncompared", "length"),  # Its forward calls `ctc_loss`.
        ("torch.nn.GRUCell", "uncompared", "range"),
        ("torch.optim.Adam.step", "left_out", "broadcast"),
        ("paddle.Tensor.gather", "left_out", "rank"),
        ("paddle.linalg.inv", "uncompared", "not_finite"),  # It is an alias of `paddle.inverse`.
    ],
)
def test_a_restriction_follows_from_what_the_framework_knows(api, how, kind):
    assert kind in spec(api)[how]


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


def test_a_name_is_undocumented_if_its_docstring_is_missing_or_only_generated():
    internal = ["torch.AliasDb", "torch.parse_ir", "torch.DispatchKey", "torch.mkldnn_convolution"]
    documented = ["torch.add", "torch.lobpcg", "torch.Tensor.coalesce", "torch.nn.DataParallel"]
    assert [api for api in internal + documented if api in survey("torch")["name_lists"]["undocumented"]] == internal
