"""torch's own loop over OpInfo, which compares and isolates nothing. Prints its APIs, and the cells that work."""

import json
import warnings

from torch.testing._internal.common_methods_invocations import op_db
from torch.testing._internal.opinfo.utils import get_supported_dtypes

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    working = set()
    for op in op_db:
        try:
            working |= {(op.name, dtype) for dtype in get_supported_dtypes(op, op.sample_inputs_func, "cpu")}
        except Exception:  # it expects only a RuntimeError
            continue
    print(json.dumps({"apis": sorted({f"torch.{op.name}" for op in op_db}), "cells": len(working)}))
