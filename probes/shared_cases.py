"""Cases for APIs that take the same arguments in every framework."""

from probes.cases import Case, Draw, call
from probes.statistics import SAMPLE_SIZE


def category_weights(draw: Draw) -> list[Case]:
    """For `multinomial`, with and without replacement."""
    weights = [1, 0, 4, 2, 8]
    return [call(draw.of(weights), SAMPLE_SIZE, replacement=True), call(draw.of([weights] * 4096), 2)]
