"""Each kind of row under `torch.distributions` gets a verdict, under the name that vendors' tables use."""

import pytest

from tests.commands import probe

NAMES = """
    bernoulli.Bernoulli.probs beta.Beta.mode categorical.Categorical.arg_constraints chi2.Chi2.expand
    independent.Independent.has_rsample lkj_cholesky.LKJCholesky.sample multinomial.Multinomial.support
    binomial.Binomial.has_enumerate_support relaxed_bernoulli.LogitRelaxedBernoulli.log_prob
    wishart.Wishart.precision_matrix kl.kl_divergence transforms.CatTransform transforms.Transform.inv
"""


@pytest.mark.parametrize("npu", [None, {"noisy": True}])
def test_members_work_and_raise_no_false_alarm(tmp_path, npu):
    apis = [f"torch.distributions.{name}" for name in NAMES.split()]
    run = probe(tmp_path, apis, npu=npu)
    for api in apis:
        assert {cell.status for cell in run.results[run.row_for(api)].values()} - {"not_applicable"} == {"supported"}, (
            api
        )
