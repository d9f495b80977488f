"""The jobs on pages that a vendor publishes: reading them, updating them, and writing new ones."""
