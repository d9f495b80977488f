"""Published pages of our own making, in each of the vendor's layouts."""

import csv
import io

from tests.commands import matrix

A2, A3, A5 = "Atlas A2 训练系列产品", "Atlas A3 训练系列产品", "Ascend 950DT"

TABLE = """# torch

> 说明文字。

|API名称|是否支持|限制与说明|
|--|--|--|
|torch.abs|是|支持fp16，fp32，int32|
|torch.absolute|是|支持fp16，fp32|
| torch.kron | 是 | 不支持5维度及以上输入<br>请先阅读性能指南 |
|torch.topk|是|支持fp16、fp32<br>不支持sorted=False场景|
|torch.trunc|是|支持fp32可能回退至CPU执行|
|torch.heaviside|否|-|
|torch.sin|是|-|
|Tensor.add\\_|是|<term>Atlas A2 训练系列产品</term>/<term>Atlas A3 训练系列产品</term>：支持bf16，fp32<br><term>Atlas 训练系列产品</term>：支持fp32|
|torch.SymInt|是|支持fp32|
|torch.no_such_api|是|-|
|torch.sin|否|-|
"""  # noqa: E501

ENGLISH = """# torch.cuda\r
\r
|API Name|NPU-Adapted Name|Supported|Restrictions and Notes|\r
|--|--|--|--|\r
|torch.cuda.init|torch.npu.init|Yes|Call it once|\r
|torch.tan|-|Yes|Supports fp16, fp32. Value range [-65504, 65504]<br>May Fall Back to CPU Execution|\r
"""

PASTED = """torch

API名称 是否支持 限制与说明
torch.cummin 是 支持fp32，int32
输入为int32时，数值范围在[-16777216, 16777216]内
torch.repeat_interleave\t是\t输出中元素个数需小于2222^{22}
torch.heaviside 否 -
"""

METHODS = "方法对照\nmath\t动态图Tensor\t老IR Variable\t新IR OpResult\nT\t✅\t✅\t#101\n__len__\t✅\t❌\t❌\n"


def section(heading, marks, remarks=""):
    rows = "".join(f"| <term>{product}</term> | {mark} |\n" for product, mark in zip((A2, A3, A5), marks, strict=True))
    table = f"**支持情况**：\n\n| 硬件 | 是否支持 |\n| ---- | :----: |\n{rows}\n"
    remarks = remarks and f"**限制与说明**：{remarks}\n\n"
    return f'{heading}\n\n<div style="margin-left: 2em">\n\n{table}{remarks}</div>\n\n'


SECTIONS = (
    "# torch\n\n## 基础\n\n"
    + section("### torch.abs", "✔✔✔", " `input`仅支持fp16，fp32")
    + section("### torch.sin", "✔✔✘")
    + section(
        "### torch.topk",
        "✔✔✔",
        "\n\n- `input`仅支持fp16，fp32，fp64\n- <term>Ascend 950DT</term>：不支持fp64\n- 不支持`sorted=False`场景\n"
        "- 调用示例：\n\n  ```python\n  ## 注释\n  torch.topk(x, 1)\n  ```",
    )
    + "### <code><i>class</i></code> torch.Tensor\n\n"
    + section('> <font size="3">add\\_()</font>', "✔✔✔", "可能回退至CPU执行")
)


def table(*rows):
    return "|API名称|是否支持|限制与说明|\n|--|--|--|\n" + "".join(f"|{'|'.join(cells)}|\n" for cells in rows)


INLINE = f"""# torch

### torch.abs

<div style="margin-left: 2em">

**是否支持**：是，暂不支持<term>{A5}</term>

**限制与说明**： 支持fp16，fp32

</div>

### torch.cuda.init

**NPU 形式名称**：torch.npu.init

**是否支持**：是

### _`class`_ torch.Tensor

<div style="margin-left: 2em">

**是否支持**：是

> <font size="3">sin()</font>

<div style="margin-left: 2em">

**是否支持**：否

</div>

</div>
"""

SIDE_LISTS = {
    "graph.md": "# 可以入图的接口\n\n| API名称 |\n|---|\n| Tensor.add\\_ |\n",
    "repeatable.md": f"# 确定性\n\n<term>{A2}</term>：\n\n| API |\n|-|\n| `torch.sin` |\n\n"
    f"<term>{A5}</term>：\n\n**表 2**\n\n| API |\n|-|\n| `torch.abs` 反向 |\n",
}

PRIVATE = "# Private APIs\n\n" + table(
    ("torch._hidden", f"是<br>暂不支持<term>{A5}</term>", "仅支持PyTorch 2.9.0以上版本"),
    ("torch._opened", "是", "此接口自PyTorch2.10.0版本开始修改为公开接口"),
)


def publish(folder, content, version="2-10-0", name="torch.md"):
    path = folder / "docs" / f"pytorch_{version}" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode())
    return path


def rows_of(done):
    return list(csv.DictReader(io.StringIO(done.stdout)))


def imported(folder, path, *options):
    """(api, dtype, product) -> its row in the export."""
    matrix("import", path, "--out=claims.json", *options, cwd=folder)
    return {(r["api"], r["dtype"], r["product"]): r for r in rows_of(matrix("export", "claims.json", cwd=folder))}
