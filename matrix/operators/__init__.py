"""The `operator import`, `operator render` and `operator check` commands."""
