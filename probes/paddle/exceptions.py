"""What Paddle's signatures do not say about an API, stated by its exact name.

An entry also holds for the forms of that API: its method, its in-place form and its aliases.
"""

from matrix.model.conditions import LimitKind
from probes.cases import restrictions
from probes.cases.restrictions import SLOW, VALUES, Restriction, unchecked
from probes.cases.spec import by_exact_name, under
from probes.judge import properties

_POOLS = "max_pool1d max_pool2d max_pool3d adaptive_max_pool1d adaptive_max_pool2d adaptive_max_pool3d"

# The judge of each result that a sound device may give differently. Its own name or docstring says why.
JUDGES = by_exact_name(
    "paddle",
    {
        properties.UNINITIALISED: "empty empty_like Tensor.new_empty",
        properties.RANDOM: "randn randn_like standard_normal normal log_normal standard_gamma poisson binomial"
        " cauchy_ geometric_ Tensor.exponential_"
        + under("nn.functional", "gumbel_softmax rrelu dropout dropout1d dropout2d dropout3d")
        + under("nn.functional", "alpha_dropout feature_alpha_dropout"),
        properties.draws_within(0, 1): "rand rand_like bernoulli",
        properties.draws_within(-1, 1): "uniform",
        properties.draws_within(0, 6): "randint randint_like Tensor.random_",
        properties.TIED_GRADIENT: "sort msort quantile nanquantile" + under("nn.functional", _POOLS),
        properties.selection(1, None): "argmax argmin cummax cummin",
        properties.selection(2, -1): "kthvalue",
        properties.extreme(1): "median nanmedian",
        properties.ordering(1): "argsort",
        properties.ordering(2, sorted_at=4): "topk",
        properties.svd(adjoint_returned=False): "linalg.svd_lowrank linalg.pca_lowrank",
        properties.svd(adjoint_returned=True): "linalg.svd",
        properties.EIGEN: "linalg.eig linalg.eigh linalg.eigvals",
        properties.QR: "linalg.qr",
        properties.MODE: "mode",
        properties.PERMUTATION: "randperm",
        properties.CATEGORIES: "multinomial",
    },
)

UNCHECKED_INDICES = unchecked("Its kernel does not check indices against their bounds.", LimitKind.RANK)
_INDICES_AS_DATA = unchecked("Its first operand holds indices that nothing checks.", LimitKind.RANK, *VALUES)
_SPARSE_PARTS = unchecked(
    "Its operands are the indices and values of a sparse tensor, and nothing checks them.",
    LimitKind.RANK,
    *VALUES,
    work=SLOW,
)
_DESCRIBED_OPERANDS = unchecked(
    "Other arguments describe what its operands hold, and nothing checks that they agree.", LimitKind.SIZE, *VALUES
)
_READS_PAST_A_BATCH = Restriction(
    "It is a solver that reads out of bounds when only one operand grows.", (*VALUES, LimitKind.SIZE, LimitKind.LENGTH)
)
_QUADRATIC_ON_CPU = Restriction("The CPU kernel takes quadratic time in the length of its axis.", by_batch_only=True)
_EUCLID = Restriction(
    "It loops in Python over the whole tensor, and may never finish on the most negative integer.",
    VALUES,
    work=SLOW,
)

RESTRICTIONS = by_exact_name(
    "paddle",
    {
        UNCHECKED_INDICES: "Tensor.__getitem__ Tensor.__setitem__"
        + under("nn.functional", "cross_entropy softmax_with_cross_entropy margin_cross_entropy nll_loss dice_loss")
        + under("nn.functional", "multi_margin_loss multi_label_margin_loss adaptive_log_softmax_with_loss npair_loss"),
        _INDICES_AS_DATA: "shard_index scatter_nd" + under("nn.functional", "embedding one_hot"),
        restrictions.UNCHECKED_SHAPES: "gammainc gammaincc masked_scatter diagonal_scatter select_scatter slice_scatter"
        " expand expand_as broadcast_to view view_as view_as_complex unfold"
        + under("Tensor", "fill_diagonal_ fill_diagonal_tensor to_sparse_coo to_sparse_csr")
        + under("nn.functional", "unfold fractional_max_pool2d fractional_max_pool3d"),
        _DESCRIBED_OPERANDS: "as_strided multiplex Tensor.resize_ Tensor.set_"
        + under("linalg", "svd_lowrank pca_lowrank householder_product ormqr lu_unpack lu_solve cholesky_solve")
        + under("nn.functional", "gather_tree hsigmoid_loss"),
        _SPARSE_PARTS: under("Tensor", "indices values nnz to_dense coalesce is_coalesced crows cols")
        + under("Tensor", "is_sparse is_sparse_coo is_sparse_csr sparse_dim dense_dim"),
        restrictions.FACTORS: under("linalg", "cholesky cholesky_inverse cholesky_solve lu_unpack lu_solve ormqr")
        + under("linalg", "householder_product svd_lowrank pca_lowrank eig eigvals eigh eigvalsh"),
        restrictions.SOLVER: "inverse"
        + under("linalg", "cond det slogdet lstsq lu qr svd svdvals pinv matrix_rank matrix_power matrix_norm"),
        restrictions.ITERATIVE_SOLVER: under("linalg", "eig eigvals eigh eigvalsh"),
        restrictions.PAIRWISE: "cdist pdist isin nn.functional.npair_loss",
        restrictions.SLOW_PER_ELEMENT: "tolist",
        restrictions.GROUPS_EQUAL_VALUES: "unique unique_consecutive",
        restrictions.VALUES_SET_WORK: "bincount linalg.matrix_exp nn.functional.sequence_mask",
        restrictions.VALUES_BECOME_INDICES: "histogram histogramdd histogram_bin_edges",
        _READS_PAST_A_BATCH: "linalg.solve linalg.triangular_solve",
        _QUADRATIC_ON_CPU: "nn.functional.log_softmax",
        _EUCLID: "gcd lcm",
    },
)
