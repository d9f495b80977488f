"""The `probe` command, which selects cells, runs workers and stores their results."""
