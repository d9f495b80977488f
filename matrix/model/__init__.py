"""Typed records, closed vocabularies, and how they are read and written."""
