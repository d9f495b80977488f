"""The `operator` jobs: import, render and check."""
