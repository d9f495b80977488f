"""The base class of the closed sets of words that files hold."""

from enum import Enum


class Vocabulary(str, Enum):
    def __str__(self) -> str:
        return str(self.value)
