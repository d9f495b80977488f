"""One cell's cases: running them on both sides, and the verdict that they give."""
