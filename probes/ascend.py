"""What holds for Ascend chips under any framework: product names, and CANN's error codes."""

import re

_PRODUCTS = (
    (r"Ascend950.*|Ascend910_95.*", "Ascend 950PR/Ascend 950DT"),
    (r"Ascend910_93.*", "Atlas A3 训练系列产品/Atlas A3 推理系列产品"),
    (r"Ascend910B\d.*", "Atlas A2 训练系列产品/Atlas A2 推理系列产品"),
    (r"Ascend910(A|B|ProA|ProB|PremiumA)", "Atlas 训练系列产品"),  # bare 910B is first-generation
    (r"Ascend310P\d.*", "Atlas 推理系列产品"),
    (r"Ascend310B\d.*", "Atlas 200I/500 A2 推理产品"),
)

TIMED_OUT = r"\b(?:507014|507034|507017|507046|107019|107020)\b"
FATAL = r"(?:code|result)\D{0,12}507\d{3}\b"
OUT_OF_MEMORY = r"NPU out of memory|EL0004|Failed to allocate|\b207001\b"
BROKEN_INSTALL = r"Cannot find bin of op|\b(?:561003|561112)\b"


def product_of(soc: str) -> str:
    """The product line of a SoC name; an unknown chip keeps its own name."""
    return next((product for pattern, product in _PRODUCTS if re.fullmatch(pattern, soc)), soc)
