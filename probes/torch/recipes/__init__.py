"""Cases for the APIs that torch's own sample generators lack, or whose samples there cannot be judged."""

from probes.torch.recipes import distributions, functions, layers, methods, operators, sparse_and_quantized
from probes.torch.recipes.registry import REGISTRY

__all__ = ["REGISTRY", "distributions", "functions", "layers", "methods", "operators", "sparse_and_quantized"]
