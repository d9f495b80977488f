"""How large an input an API is given. The work is estimated, and not timed, so that every run tries the same."""

import os

from matrix.model.protocol import DEFAULT_MAX_ELEMENTS, MAX_ELEMENTS_VARIABLE
from probes.cases.case import Case
from probes.limits.variant_runner import VariantRunner

ELEMENTS_OF_EVERY_CELL = 1 << 17
_PRODUCTS_PER_UNIT = 32  # A vector unit does about this many in the time that it takes to move one element.


def asked_elements() -> int:
    """Return the user's `--max-elements`."""
    return int(os.environ[MAX_ELEMENTS_VARIABLE])


def affordable(runner: VariantRunner, case: Case, wanted: int, budget: int = DEFAULT_MAX_ELEMENTS) -> int:
    """Return how many of the wanted elements cost no more than `budget` elements cost an elementwise kernel.

    A result's element takes a product with one row of a weight. A user who asks for more than the default gets it.
    """
    weights = runner.operands(case).weights
    products = max((tensor.values[:1].size for tensor in weights if tensor.values.ndim > 1), default=0)
    work = max(runner.trial.spec.work, products // _PRODUCTS_PER_UNIT)
    return wanted if wanted > DEFAULT_MAX_ELEMENTS else min(wanted, max(budget // work, ELEMENTS_OF_EVERY_CELL))
