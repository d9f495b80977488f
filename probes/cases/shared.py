"""Cases for APIs that take the same arguments in every framework."""

from probes.cases.case import Case, Draw, call

SAMPLE_SIZE = 1 << 14  # A random result needs this many draws to show its distribution.


def category_weights(draw: Draw) -> list[Case]:
    """Return cases for `multinomial`, with and without replacement."""
    weights = [1, 0, 4, 2, 8]
    return [call(draw.of(weights), SAMPLE_SIZE, replacement=True), call(draw.of([weights] * 4096), 2)]
