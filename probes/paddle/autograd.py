"""Computes gradients in Paddle's dynamic mode."""

from typing import Any

import paddle


class PaddleAutograd:
    def is_differentiable(self, value: Any) -> bool:
        return isinstance(value, paddle.Tensor) and bool(value.is_floating_point() or value.is_complex())

    def as_input(self, tensor: Any) -> Any:
        leaf = tensor.detach()
        leaf.stop_gradient = False
        return leaf

    def gradients(self, outputs: list[tuple[Any, Any]], inputs: list[Any]) -> Any:
        results, upstream = zip(*(pair for pair in outputs if not pair[0].stop_gradient), strict=True)
        return paddle.grad(list(results), inputs, list(upstream), allow_unused=True)
