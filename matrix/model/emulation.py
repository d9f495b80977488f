"""What is emulated: the chip, and where the wheel and the stand-in for CANN are."""

import re

from msgspec import Struct

from matrix.model.errors import UserError
from matrix.model.products import families, product_of

EMULATION_VARIABLE = "MATRIX_EMULATION"  # It holds an `Emulation` as JSON, and makes `npu` the emulated device.
EMULATED_CHIP = "emulated"
SERVER_CARDS = 8  # A checked script finds as many cards as the usual server has.
CANN_LIBRARIES = tuple(
    f"lib{name}.so"
    for name in (
        *("ascendcl", "hccl", "hcomm", "acl_op_compiler", "acl_tdt_channel"),
        *("ge_runner", "graph", "opapi", "runtime"),
    )
)
# The SoC that stands for each family, when a user names only the family.
_USUAL_SOCS = {
    "ascend910b": "Ascend910B3",
    "ascend910_93": "Ascend910_9382",
    "ascend950": "Ascend950PR_9579",
    "ascend310p": "Ascend310P3",
}
# torch_npu knows these SoCs. It takes any name of the 950 family.
_SOCS = r"Ascend(?:910B(?:[1-4]|2C|4-1)|910_93(?:6[23]|72|8[12]|9[12])|950(?:PR|DT)_\w+|310P[1-57])"
_FAMILY_NAMES = {
    **dict.fromkeys(("a2", "910b"), "ascend910b"),
    **dict.fromkeys(("a3", "910c", "910_93"), "ascend910_93"),
    **dict.fromkeys(("950", "950pr", "950dt"), "ascend950"),
    "310p": "ascend310p",
}


class Emulation(Struct, frozen=True):
    soc: str
    wheel: str  # The folder that holds the package `torch_npu`.
    cann: str  # The folder that stands in for CANN's.
    cards: int = 1

    @property
    def family(self) -> str:
        return min(families(product_of(self.soc)))


def soc_named(chip: str) -> str:
    """Return the SoC for a family's name or a SoC's, in any letter case."""
    short = chip.strip().lower().removeprefix("ascend").removeprefix("atlas").strip()
    # A SoC called Ascend910B is of the first generation, though the family 910B is A2.
    if short in _FAMILY_NAMES and chip.strip().lower() != "ascend910b":
        return _USUAL_SOCS[_FAMILY_NAMES[short]]
    soc = f"Ascend{short.upper()}"
    if not re.fullmatch(_SOCS, soc):
        raise UserError(
            f"cannot predict for the chip {chip!r}. Name A2, A3, 950 or 310P, or a SoC such as Ascend910B3."
        )
    return soc
