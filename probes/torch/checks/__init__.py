"""Behavioural checks for the APIs that have no dtype. Each restores whatever it changes."""

from probes.torch.checks import modes, objects, randomness, settings
from probes.torch.checks.registry import BOOK

__all__ = ["BOOK", "modes", "objects", "randomness", "settings"]
