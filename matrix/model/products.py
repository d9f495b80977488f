"""Telling that two ways of naming Ascend products mean the same chips."""

import functools
import re

# By the name that CANN's `config/` folders give each chip family.
_FAMILIES = {
    "ascend950": r"950|910_95",
    "ascend910_93": r"a3|910_93",
    "ascend910b": r"atlas(?:800[ti])?a2|a2[训推]|910b",
    "ascend310b": r"200i|310b",
    "ascend310p": r"atlas(?:推理|inference)|310p",
    "ascend910": r"atlas(?:训练|training)|ascend910$",
    "kirinx90": r"kirinx90",
    "kirin9030": r"kirin9030",
}


def product_key(name: str) -> str:
    """Vendors space and capitalise one product name in several ways."""
    return "".join(name.split()).casefold()


@functools.cache
def families(name: str) -> set[str]:
    """The chip families that a name covers. An unknown product is a family of its own."""
    key = product_key(name)
    found = {family for family, pattern in _FAMILIES.items() if re.search(pattern, key)}
    return (
        found - {"ascend910b"}
        if "ascend310b" in found and "910b" not in key and "atlasa2" not in key
        else found or {key}
    )


def same_product(first: str, second: str) -> bool:
    return bool(families(first) & families(second))
