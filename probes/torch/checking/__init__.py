"""Recording the torch calls of somebody's program, for `check`."""
