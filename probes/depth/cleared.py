"""What a cell's passing cases went as far as, which is the evidence for dropping a published limit."""

import numpy as np

from matrix.model.cells import LimitKind
from probes.cases import Case
from probes.depth import variants
from probes.depth.arguments import Arguments, spelt

_SMALL = 1 << 10  # larger cases differ from these only in size


def cleared_by(passed: list[Case], arguments: Arguments, dtype: str) -> str:
    """In the words that `Cell.clears` reads."""
    words: set[str] = set()
    rank = magnitude = 0
    for case in passed:
        for name, value in arguments.named(case).items():
            if isinstance(value, bool | str) and " " not in spelt(value):
                words.add(f"{name}={spelt(value)}")
            elif value is not None and name in ("dtype", "dim", "axis"):
                words.add(f"{name}=")
        if not (operands := variants.operands(case)):
            continue
        first = operands[0].values
        rank = max(rank, variants.rank(case))
        holds = {
            LimitKind.ZERO_DIM: not first.ndim,
            LimitKind.EMPTY: not first.size,
            LimitKind.LAYOUT: bool(operands[0].layout),
            LimitKind.BROADCAST: all(tensor.values.ndim for tensor in operands) and variants.is_broadcast(case),
            LimitKind.OUT: "out" in case.kwargs,
        }
        words.update(str(kind) for kind, held in holds.items() if held)
        words.update(f"index={tensor.dtype}" for tensor in variants.indices(case, dtype))
        if operands[0].dtype == dtype and first.size <= _SMALL and first.dtype.kind in "iuf":
            sizes = np.abs(first.astype(float))
            words.update(name for name, test in (("NaN", np.isnan), ("Inf", np.isinf)) if test(sizes).any())
            if (most := sizes[np.isfinite(sizes)].max(initial=0)) >= 1000:  # less would differ from seed to seed
                magnitude = max(magnitude, int(most))
    return " ".join([f"{LimitKind.RANK}={rank}", f"{LimitKind.RANGE}={magnitude}", *sorted(words)])
