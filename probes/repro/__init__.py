"""Scripts that show one failure, and need only the framework and NumPy."""
