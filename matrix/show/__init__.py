"""The `show` job: one API, or the APIs behind a pasted error."""
