"""Running a test plan's cases, inside a worker."""
