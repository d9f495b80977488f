"""The `check` job: will this code run there?"""

from matrix.check.traced import tracing

__all__ = ["tracing"]
