"""The `probe` job: choosing cells, running workers, and keeping what they finish."""
