"""Ascend products: which one a chip is, and whether two names mean the same chips."""

import functools
import re

_BY_CHIP = {
    r"Ascend950.*|Ascend910_95.*": "Ascend 950PR/Ascend 950DT",
    r"Ascend910_93.*": "Atlas A3 训练系列产品/Atlas A3 推理系列产品",
    r"Ascend910B\d.*": "Atlas A2 训练系列产品/Atlas A2 推理系列产品",
    r"Ascend910(A|B|ProA|ProB|PremiumA)": "Atlas 训练系列产品",  # A chip called just 910B is first-generation.
    r"Ascend310P\d.*": "Atlas 推理系列产品",
    r"Ascend310B\d.*": "Atlas 200I/500 A2 推理产品",
}
# Each chip family has the name of its folder under CANN's `config/`. Text that one pattern matches is removed before
# the next pattern is tried.
_FAMILIES = {
    "ascend310b": r"(?:(?<!a)200i(?:/500|dk)?|500(?=a2))(?:a2)?|310b",  # An A200I A2 Box holds a 910B instead.
    "ascend950": r"950|910_95",
    "ascend910_93": r"a3(?!\d)|910_93|910c",
    "ascend910b": r"a2(?!\d)|910b",
    "ascend310p": r"atlas(?:推理|inference)|310p",
    "ascend910": r"atlas(?:训练|training)|910(?:pro[ab]|premiuma|a)?$",
    "kirinx90": r"kirinx90",
    "kirin9030": r"kirin9030",
}
# Other makers use the same numbers, as in NVIDIA A2 and Radeon RX 6950.
_IS_HUAWEIS = r"ascend|atlas|kirin|huawei|昇腾|华为|^(?:a[23]|910|310|950)(?!\d)"


def product_of(chip: str) -> str:
    """Return the product that a chip belongs to. An unknown chip keeps its own name."""
    return next((product for pattern, product in _BY_CHIP.items() if re.fullmatch(pattern, chip)), chip)


def product_key(name: str) -> str:
    """Remove spaces and case, because vendors write one product's name in several ways."""
    return "".join(name.split()).casefold()


@functools.cache
def families(name: str) -> set[str]:
    """Return the chip families that a name covers. An unknown product is a family of its own."""
    found, rest = set(), product_key(name)
    for family, pattern in _FAMILIES.items() if re.search(_IS_HUAWEIS, rest) else ():
        rest, count = re.subn(pattern, " ", rest)
        if count:
            found.add(family)
    return found or {product_key(name)}


def is_ascend(name: str) -> bool:
    return bool(families(name) & _FAMILIES.keys())


def family_product(family: str) -> str:
    """Return the usual product name of a chip family."""
    return next((product for product in _BY_CHIP.values() if families(product) == {family}), family)


def is_chip_of(chip: str, product: str) -> bool:
    """Say whether a product's name means this chip, or the product that the chip belongs to."""
    return product_key(product) == product_key(chip) or same_product(product, product_of(chip))


def same_product(first: str, second: str) -> bool:
    return bool(families(first) & families(second))
