"""The method table: each member of Tensor, Variable and Value, really used in its own mode."""
