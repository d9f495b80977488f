"""Measures Paddle's method table by calling each member of Tensor, Variable and Value in that class's own mode."""
