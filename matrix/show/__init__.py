"""The `show` job."""
