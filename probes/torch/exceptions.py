"""What torch's schemas, tags and OpInfo do not say about an API, stated by its exact name.

An entry also holds for the forms of that API: its method, its in-place form, its aliases, and a module that calls it.
"""

from matrix.model.conditions import LimitKind
from probes.cases import restrictions
from probes.cases.recipe import Judge
from probes.cases.restrictions import SHAPES, SLOW, VALUES, Restriction, unchecked
from probes.cases.spec import by_exact_name, under
from probes.judge import properties

_POOLS = "max_pool1d max_pool2d max_pool3d adaptive_max_pool1d adaptive_max_pool2d adaptive_max_pool3d"
_RECURRENT = "rnn_tanh rnn_relu gru lstm"
_POOLING_MODULES = "MaxPool1d MaxPool2d MaxPool3d AdaptiveMaxPool1d AdaptiveMaxPool2d AdaptiveMaxPool3d"


# The judge of each result that a sound device may give differently. Its own name or docstring says why.
JUDGES = by_exact_name(
    "torch",
    {
        properties.UNINITIALISED: "empty empty_like empty_strided empty_permuted resize_as_"
        + under("Tensor", "new_empty new_empty_strided"),
        # These draw in Python, so no operator's tag says that they are random.
        properties.RANDOM: under("nn.init", "trunc_normal_ sparse_ xavier_uniform_ xavier_normal_")
        + under("nn.init", "kaiming_uniform_ kaiming_normal_")
        + under("nn.functional", "gumbel_softmax dropout1d dropout2d dropout3d")
        + under("nn", "Dropout Dropout1d Dropout2d Dropout3d AlphaDropout FeatureAlphaDropout"),
        # These are tagged as random for their dropout, which our cases leave off.
        Judge(): f"nn.functional.scaled_dot_product_attention {_RECURRENT}",
        properties.draws_within(0, 1): "rand rand_like bernoulli Tensor.uniform_ nn.init.uniform_",
        properties.draws_within(0, 6): "randint randint_like Tensor.random_",
        properties.TIED_GRADIENT: "msort quantile nanquantile max_pool1d max_pool2d max_pool3d adaptive_max_pool1d"
        + under("nn.functional", f"{_POOLS} fractional_max_pool2d fractional_max_pool3d")
        + under("nn", f"{_POOLING_MODULES} FractionalMaxPool2d FractionalMaxPool3d"),
        properties.selection(1, None): "argmax argmin cummax cummin",
        properties.selection(2, -1): "kthvalue",
        properties.extreme(1): "max min median nanmedian",
        properties.ordering(1): "sort argsort",
        properties.ordering(2, sorted_at=4): "topk",
        properties.svd(adjoint_returned=False): "svd svd_lowrank pca_lowrank",
        properties.svd(adjoint_returned=True): "linalg.svd",
        properties.EIGEN: "linalg.eig linalg.eigh linalg.eigvals",
        properties.LU: "lu linalg.lu linalg.lu_factor linalg.lu_factor_ex",
        properties.QR: "qr linalg.qr",
        properties.MODE: "mode",
        properties.UNIQUE: "unique",
        properties.ORTHONORMAL: "nn.init.orthogonal_",
        properties.PERMUTATION: "randperm",
        properties.CATEGORIES: "multinomial",
        # These compute in a narrower type on every device, whatever they are given.
        Judge(precision="fp32"): "optim.ASGD",
        Judge(precision="bf16"): "optim.Muon",
    },
)

DISTRIBUTION = Restriction(
    "Its parameters have ranges of their own, which are not checked.", uncompared=VALUES, operands_depend=True
)
DRAWS_BY_REJECTION = Restriction(
    "It rejects draws or sums over its whole support, which may never end for extreme parameters.", VALUES, work=SLOW
)
OPTIMIZER = Restriction("Each gradient must be shaped as its parameter.", (LimitKind.BROADCAST,), operands_depend=True)
_LOOKUP = Restriction(
    "Its offsets must fit its indices, and rows that it renormalises in place must not repeat.",
    (LimitKind.BROADCAST,),
    operands_depend=True,
)
_LENGTHS = Restriction(
    "Lengths or lists of classes describe its rows, and each row takes a step of its own.",
    SHAPES,
    stepwise=True,
    operands_depend=True,
)
_SPARSE_PARTS = unchecked("Its operands are the parts of a sparse tensor, and nothing checks them.", LimitKind.SIZE)
_LOW_RANK = unchecked("Its result is determined only if `q` is the matrix's rank.", LimitKind.SIZE)
_RANDOM_WINDOWS = Restriction(
    "Its random numbers must be shaped as its batch.", (LimitKind.BROADCAST, LimitKind.ZERO_DIM), operands_depend=True
)
_SYMMETRIC = Restriction(
    "Its matrix must be symmetric or positive definite, and nothing checks that.", uncompared=VALUES, by_batch_only=True
)
_CAST_STEPS = Restriction(
    "It computes its steps as floats, and casting extreme ones to integers is undefined.", uncompared=VALUES
)
_SQUARES_REPEATEDLY = Restriction("A large value overflows as it is squared.", uncompared=VALUES, work=SLOW // 8)
_COVARIANCES = Restriction(
    "Its parameters have ranges of their own and describe a covariance, and nothing checks that.",
    (*SHAPES, LimitKind.SIZE),
    VALUES,
    operands_depend=True,
)
_TIED_MODE = Restriction(
    "A longer list of probabilities repeats them, and then has several modes.",
    uncompared=(LimitKind.SIZE, LimitKind.LENGTH),
)

RESTRICTIONS = by_exact_name(
    "torch",
    {
        restrictions.WRITES_AT_INDICES: "Tensor.__setitem__",
        restrictions.RAW_MEMORY: "Tensor.resize_ resize_as_",
        DISTRIBUTION: "distributions.kl_divergence",
        DRAWS_BY_REJECTION: "binomial",
        _COVARIANCES: under("distributions", "MultivariateNormal LowRankMultivariateNormal Wishart LKJCholesky"),
        _TIED_MODE: "distributions.Categorical.mode distributions.OneHotCategorical.mode",
        _SPARSE_PARTS: "sparse_coo_tensor sparse_csr_tensor sparse_csc_tensor sparse_bsr_tensor sparse_bsc_tensor"
        + " sparse_compressed_tensor"
        + under("Tensor", "coalesce is_coalesced sparse_resize_ sparse_resize_and_clear_")
        + under("Tensor", "crow_indices col_indices ccol_indices row_indices"),
        _LOW_RANK: "svd_lowrank pca_lowrank",
        _RANDOM_WINDOWS: "nn.functional.fractional_max_pool2d nn.functional.fractional_max_pool3d",
        _SYMMETRIC: "cholesky" + under("linalg", "cholesky cholesky_ex eigh eigvalsh"),
        _SQUARES_REPEATEDLY: "matrix_exp",
        restrictions.FACTORS: "cholesky_inverse cholesky_solve" + under("linalg", "ldl_factor ldl_factor_ex ldl_solve"),
        restrictions.SOLVER: "slogdet svd_lowrank pca_lowrank lu nuclear_norm"
        + under("linalg", "lu lu_factor lu_factor_ex lstsq"),
        restrictions.UNCHECKED_SHAPES: f"native_batch_norm batch_norm instance_norm {_RECURRENT}",
        restrictions.SEQUENCE: f"{_RECURRENT} nn.Transformer"
        + under("nn", "TransformerEncoder TransformerEncoderLayer TransformerDecoder TransformerDecoderLayer"),
        restrictions.ITERATIVE_SOLVER: under("linalg", "eig eigvals eigh eigvalsh ldl_factor ldl_factor_ex ldl_solve"),
        restrictions.FULL_RANK: "lu linalg.lu linalg.lu_factor linalg.lu_factor_ex linalg.lstsq",
        restrictions.PAIRWISE: "cdist nn.functional.pdist isin",
        restrictions.SLOW_PER_ELEMENT: "Tensor.tolist distributions.VonMises",
        restrictions.GROUPS_EQUAL_VALUES: "unique unique_consecutive",
        restrictions.VALUES_SET_WORK: "bincount nn.functional.one_hot",
        restrictions.VALUES_BECOME_INDICES: "histogram histogramdd",
        _LOOKUP: "embedding nn.functional.embedding nn.functional.embedding_bag",
        _LENGTHS: "nn.functional.multilabel_margin_loss"
        + under(
            "nn.utils.rnn", "pack_padded_sequence pack_sequence pad_packed_sequence unpack_sequence unpad_sequence"
        ),
        _CAST_STEPS: "linspace logspace",
    },
)

# Only the first result is compared. The others are statistics saved for backward, or what the solver reports.
FIRST_RESULT_ONLY = ("torch.native_batch_norm", "torch.native_layer_norm", "torch.linalg.lstsq")
