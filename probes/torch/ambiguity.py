"""Which torch results may rightly differ between devices, and how each is judged."""

from probes import judges
from probes.recipe import Judge

JUDGES: dict[str, Judge] = {
    **dict.fromkeys(("empty", "empty_like", "empty_strided", "empty_permuted", "resize_as_"), judges.UNINITIALISED),
    **dict.fromkeys(("argmax", "argmin", "cummax", "cummin"), judges.selection(1, None)),
    **dict.fromkeys(("max", "min", "median", "nanmedian"), judges.extreme(1)),
    **dict.fromkeys(("sort", "argsort"), judges.ordering(1)),
    **dict.fromkeys(("svd", "svd_lowrank", "pca_lowrank"), judges.svd(adjoint_returned=False)),
    **dict.fromkeys(("randn", "randn_like", "normal", "poisson"), judges.RANDOM),
    **dict.fromkeys(("rand", "rand_like", "bernoulli"), judges.draws_within(0, 1)),
    **dict.fromkeys(("randint", "randint_like"), judges.draws_within(0, 6)),
    "topk": judges.ordering(2, sorted_at=4),
    "kthvalue": judges.selection(2, -1),
    "mode": judges.MODE,
    "unique": judges.UNIQUE,
    "qr": judges.QR,
    "randperm": judges.PERMUTATION,
    "multinomial": judges.CATEGORIES,
}
