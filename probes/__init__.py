"""What to call and how to judge it. Runs inside workers; only this package imports a framework."""
