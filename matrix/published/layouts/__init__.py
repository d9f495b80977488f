"""Readers for the layouts of vendors' support tables. Each keeps text positions, so pages can be edited in place."""
