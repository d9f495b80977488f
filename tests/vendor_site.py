"""Made-up predictions to set beside published pages, and the rendered pages as plain rows."""

import html
import re

from msgspec.structs import replace

from matrix.model.cells import Depth
from matrix.model.products import product_of
from matrix.model.run import Prediction
from matrix.storage.runs import write_run
from tests.records import NPU, cell


def predict(folder, results, chip="Ascend910B3"):
    environment = replace(NPU, chip=chip, product=product_of(chip), predicted=True)
    rows = {api: {d: replace(one, depth=Depth.PREDICTED) for d, one in row.items()} for api, row in results.items()}
    write_run(folder / "data/predictions" / f"{chip}.json", Prediction(environment, ["torch"], rows))


def refused(dtype):
    chain = "aten::copy_ → aclnnCopy; aten::abs → aclnnAbs"
    return cell("unsupported", message=f"aclnnAbs refuses `self` in {dtype}", chain=chain)


def table_rows(markdown):
    """Give the cells of each row by its first, as a reader sees them, with ` / ` for a line break."""

    def plain(written):
        unlinked = re.sub(r"\[([^\[\]]*)\]\([^()]*\)", r"\1", written.replace("<br>", " / "))
        return html.unescape(re.sub(r"<[^>]*>|`", "", unlinked))

    lines = (line[1:-1].split("|") for line in markdown.splitlines() if line.startswith("|") and line[1] != "-")
    return {plain(first): list(map(plain, rest)) for first, *rest in lines}
