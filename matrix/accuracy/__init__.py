"""The `accuracy` command, which runs test plans for operators and writes their reports."""
