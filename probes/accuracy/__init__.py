"""Runs the cases of a test plan inside a worker."""
