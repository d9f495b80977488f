"""Which Paddle results may rightly differ between devices, by the last part of the API's name."""

from probes import judges
from probes.recipe import Judge

_DRAWS = (
    *("randn", "randn_like", "standard_normal", "normal", "normal_", "log_normal", "log_normal_", "standard_gamma"),
    *("poisson", "binomial", "exponential_", "cauchy_", "geometric_", "gumbel_softmax", "rrelu"),
    *("dropout", "dropout1d", "dropout2d", "dropout3d", "alpha_dropout", "feature_alpha_dropout"),
)

JUDGES: dict[str, Judge] = {
    **dict.fromkeys(("empty", "empty_like", "new_empty"), judges.UNINITIALISED),
    **dict.fromkeys(("argmax", "argmin", "cummax", "cummin"), judges.selection(1, None)),
    **dict.fromkeys(("median", "nanmedian"), judges.extreme(1)),
    **dict.fromkeys(("svd_lowrank", "pca_lowrank"), judges.svd(adjoint_returned=False)),
    **dict.fromkeys(("eig", "eigh", "eigvals"), judges.EIGEN),
    **dict.fromkeys(_DRAWS, judges.RANDOM),
    **dict.fromkeys(("rand", "rand_like", "bernoulli", "bernoulli_"), judges.draws_within(0, 1)),
    **dict.fromkeys(("uniform", "uniform_"), judges.draws_within(-1, 1)),
    **dict.fromkeys(("randint", "randint_like", "random_"), judges.draws_within(0, 6)),
    **dict.fromkeys(("sort", "msort", "quantile", "nanquantile"), judges.TIED_GRADIENT),
    **{f"{kind}max_pool{rank}d": judges.TIED_GRADIENT for kind in ("", "adaptive_") for rank in (1, 2, 3)},
    "argsort": judges.ordering(1),
    "topk": judges.ordering(2, sorted_at=4),
    "kthvalue": judges.selection(2, -1),
    "mode": judges.MODE,
    "svd": judges.svd(adjoint_returned=True),
    "qr": judges.QR,
    "randperm": judges.PERMUTATION,
    "multinomial": judges.CATEGORIES,
}
