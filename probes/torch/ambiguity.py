"""Which torch results may rightly differ between devices, and how each is judged."""

import re

from probes import judges
from probes.recipe import Judge

_DRAWS = """
    randn randn_like normal normal_ poisson cauchy_ exponential_ geometric_ log_normal_ sample rsample
    trunc_normal_ xavier_uniform_ xavier_normal_ kaiming_uniform_ kaiming_normal_ sparse_ gumbel_softmax rrelu rrelu_
    dropout dropout1d dropout2d dropout3d alpha_dropout feature_alpha_dropout
    Dropout Dropout1d Dropout2d Dropout3d AlphaDropout FeatureAlphaDropout
"""
_UNINITIALISED = "empty empty_like empty_strided empty_permuted new_empty new_empty_strided resize_as_"

# By the end of the API's name; the longest match wins.
_JUDGES: dict[str, Judge] = {
    **dict.fromkeys(_UNINITIALISED.split(), judges.UNINITIALISED),
    **dict.fromkeys(_DRAWS.split(), judges.RANDOM),
    **dict.fromkeys(("argmax", "argmin", "cummax", "cummin"), judges.selection(1, None)),
    **dict.fromkeys(("max", "min", "median", "nanmedian"), judges.extreme(1)),
    **dict.fromkeys(("sort", "argsort"), judges.ordering(1)),
    **dict.fromkeys(("svd", "svd_lowrank", "pca_lowrank"), judges.svd(adjoint_returned=False)),
    **dict.fromkeys(("eig", "eigh", "eigvals"), judges.EIGEN),
    **dict.fromkeys(("rand", "rand_like", "bernoulli", "bernoulli_", "uniform_"), judges.draws_within(0, 1)),
    **dict.fromkeys(("randint", "randint_like", "random_"), judges.draws_within(0, 6)),
    **dict.fromkeys(("lu", "lu_factor", "lu_factor_ex"), judges.LU),
    "linalg.svd": judges.svd(adjoint_returned=True),
    "ASGD": Judge(precision="fp32"),
    "Muon": Judge(precision="bf16"),
    "topk": judges.ordering(2, sorted_at=4),
    "kthvalue": judges.selection(2, -1),
    "mode": judges.MODE,
    "unique": judges.UNIQUE,
    "qr": judges.QR,
    "orthogonal_": judges.ORTHONORMAL,
    "randperm": judges.PERMUTATION,
    "multinomial": judges.CATEGORIES,
}


def judge_of(api: str) -> Judge:
    parts = api.removesuffix(".forward").removesuffix(".step").split(".")
    if re.search(r"msort|quantile|max_pool|MaxPool", api):
        return judges.TIED_GRADIENT
    return _JUDGES.get(".".join(parts[-2:])) or _JUDGES.get(parts[-1], Judge())
