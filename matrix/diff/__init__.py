"""The `diff` job: what changed between two runs, or two sets of claims."""
