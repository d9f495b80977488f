"""Test plans for operators, and their reports."""
