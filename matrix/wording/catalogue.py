"""The one catalogue of wording: each key has its Chinese, then its English."""

from collections.abc import Iterable

LANGUAGES = ("zh", "en")

_CATALOGUE = {
    "language": ("中文", "English"),
    "comma": ("，", ", "),
    "labelled": ("{label}：{text}", "{label}: {text}"),
    "aside": ("{text}（{aside}）", "{text} ({aside})"),
    # The table
    "column.api": ("API名称", "API Name"),
    "column.verdict": ("是否支持", "Supported"),
    "column.remarks": ("限制与说明", "Restrictions and Notes"),
    "verdict.yes": ("是", "Yes"),
    "verdict.no": ("否", "No"),
    "verdict.unverified": ("未验证", "Unverified"),
    "supports": ("支持{dtypes}", "Supports {dtypes}"),
    "refuses": ("不支持{dtypes}", "Does not support {dtypes}"),
    "for_dtypes": ("输入为{dtypes}时，{text}", "{dtypes}: {text}"),
    "for_example": ("{text}，例如({case})", "{text}, for example ({case})"),
    "when": ("{condition}，{text}", "{condition}: {text}"),
    "silent_fallback": (
        "可能回退至CPU执行（依据厂商源码{source}，非实测）",
        "May fall back to the CPU (read in the vendor's source, {source}; not measured)",
    ),
    "partial": ("仅部分场景可用，与CPU一致", "Only some inputs are accepted, as on the CPU"),
    "device_only": (
        "CPU不支持，结果与更宽的数据类型比对",
        "The CPU refuses it; checked against a wider dtype",
    ),
    "no_probe": ("暂无探测用例", "No probe yet"),
    "not_probed": ("本次未探测", "not probed in this run"),
    "smoke_only": ("仅做了冒烟探测", "Probed at smoke depth only"),
    "difference": (
        "{of}个元素中{elements}个不符，最大绝对误差{max_abs}，最大相对误差{max_rel}",
        "{elements} of {of} elements differ, by up to {max_abs} (relative {max_rel})",
    ),
    "status.supported": ("支持", "Supported"),
    "status.limited": ("不支持部分输入", "Some inputs are refused"),
    "status.fallback": ("可能回退至CPU执行", "May fall back to the CPU"),
    "status.downcast": ("以更低精度计算或返回", "Computed or returned in lower precision"),
    "status.wrong": ("结果错误且不报错", "Wrong result with no error"),
    "status.crash": ("调用导致崩溃", "The call crashes"),
    "status.timeout": ("调用超时", "The call hangs"),
    "status.unsupported": ("不支持", "Not supported"),
    "status.not_applicable": ("CPU同样不支持", "The CPU refuses it too"),
    "status.untested": ("未验证", "Unverified"),
    "reason.no_probe": ("暂无探测用例", "no probe yet"),
    "reason.probe_failed": ("探测用例在CPU上未能运行", "the probe did not run on the CPU"),
    "reason.input_failed": ("未能准备输入或读回结果", "inputs or results could not be made or moved"),
    "reason.out_of_memory": ("内存不足", "out of memory"),
    "reason.broken_install": ("安装可能不完整", "the install may be broken"),
    "reason.dtype_unavailable": ("设备无法存放该数据类型", "the device cannot hold this dtype"),
    "reason.structure": ("返回结构不符", "the structure differs"),
    "reason.shape": ("shape不符", "the shape differs"),
    "reason.dtype": ("输出数据类型不符", "the result's dtype differs"),
    "reason.device": ("结果不在设备上", "the result is not on the device"),
    "reason.values": ("数值不符", "values differ"),
    "reason.distribution": ("随机分布不符", "the distribution differs"),
    "reason.behaviour": ("行为不符", "the behaviour differs"),
    "reason.worker_died": ("进程退出", "the process dies"),
    "reason.device_unusable": ("此后设备不可用", "the device is unusable afterwards"),
    "reason.absent": ("没有该成员", "no such member"),
    "reason.raises": ("调用报错", "the call raises"),
    "reason.old_ir_broken": ("此版本的老IR已失效", "this version's old IR is broken"),
    "reason.not_in_place": ("不再是原地操作", "no longer in place"),
    # The method table
    "methods.title": ("{classes} method 支持对照表", "{classes} methods"),
    "methods.name": ("方法对照表", "method table"),
    "methods.member": ("method", "Member"),
    "class.Tensor": ("动态图Tensor", "Eager Tensor"),
    "class.Variable": ("老IR Variable", "Old-IR Variable"),
    "class.OpResult": ("新IR OpResult", "PIR OpResult"),
    "class.Value": ("新IR Value", "PIR Value"),
    "mark.works": ("✅", "✅"),
    "mark.absent": ("❌", "❌"),
    "mark.raises": ("⛔ 存在但报错", "⛔ exists but raises"),
    "mark.differs": ("⚠️ 行为不同", "⚠️ behaves differently"),
    "mark.unverified": ("❔ 存在，未验证", "❔ present, unverified"),
    "methods.generated": (
        "请不要手动修改表格。每个成员都在各自的模式下真实调用；静态图经构建、运行后与动态图比对。",
        "Generated, do not edit (请不要手动修改表格). Each member was really used in its own mode; "
        "static programs were built, run, and compared with eager mode.",
    ),
    "methods.old_ir": (
        "此版本的老IR本身已部分失效：Variable的{count}个方法会转入只接受PIR的实现而报错。这些单元格标有†，不再逐一说明。",
        "This version's old IR is itself partly broken: {count} methods of Variable reach code that takes only "
        "PIR values, and raise. Those cells are marked †, and do not repeat it.",
    ),
    "methods.class": ("类", "Class"),
    "methods.only_differences": ("只显示有差异的行", "Show only the rows that differ"),
    "methods.signature": ("参数与Tensor不同：{changes}", "parameters differ from Tensor's: {changes}"),
    "methods.counts": (
        "共{total}个成员，其中{differing}个在各类之间有差异",
        "{total} members, {differing} of which differ",
    ),
    # Above the table
    "generated": (
        "本页由工具根据实测结果自动生成，请不要手动修改。补充说明请写入`data/notes/`。",
        "Generated, do not edit. This page comes from a measured run; add your own words in `data/notes/`.",
    ),
    "product": ("产品", "Product"),
    "versions": ("版本", "Versions"),
    "settings": ("设置", "Settings"),
    "depth": ("探测深度", "Depth"),
    "depth.smoke": ("冒烟（常规输入的正向调用）", "smoke (the forward call on ordinary inputs)"),
    "depth.full": ("完整", "full"),
    "coverage": ("覆盖情况", "Coverage"),
    "coverage.counts": (
        "共{total}个API：是{yes}个，否{no}个，未验证{unverified}个",
        "{total} APIs: {yes} yes, {no} no, {unverified} unverified",
    ),
    "dash": (
        "“是”且“限制与说明”为“-”：该API在全部12种数据类型上与CPU的支持度一致，或不涉及数据类型且通过了行为检查。",
        'Yes with "-": the same support as the CPU in all 12 dtypes or, for an API with no dtype, a passed check.',
    ),
    "dash.cpu": (
        "“是”且“限制与说明”为“-”：该API不涉及数据类型，且通过了行为检查。",
        'Yes with "-": the API has no dtype, and passed a behavioural check.',
    ),
    "unverified": ("“未验证”不代表不支持。", "Unverified does not mean unsupported."),
    "unavailable": (
        "此设备无法原样存放{dtype}（{message}），各行不再重复说明。",
        "This device cannot hold {dtype} ({message}). The rows do not repeat it.",
    ),
    "saturates": (
        "此芯片按设计采用饱和模式：Inf变为最大有限值，NaN变为0。涉及二者的位置未作比对。",
        "This chip saturates by design: Inf becomes the largest finite value and NaN becomes 0. "
        "Such elements were not compared.",
    ),
    # The home page
    "home.title": ("API支持矩阵", "API support matrix"),
    "home.lead": (
        "每一行都来自在所列产品上的真实调用。一种芯片的结果不能说明另一种芯片。",
        "Every row comes from real calls on the product named. One chip's result says nothing about another's.",
    ),
    "home.empty": (
        "还没有实测结果。请先运行`python -m matrix.probe`。",
        "There is no run yet. Start with `python -m matrix.probe`.",
    ),
    "home.page": ("页面", "Page"),
    "manual": ("手册", "Manual"),
    # show
    "cases": ("用例", "cases"),
    "cases.failed": ("{cases}个中{failed}个未通过", "{failed} of {cases} failed"),
    "cases.passed": ("{cases}个全部通过", "{cases} of {cases} passed"),
    "case": ("调用", "call"),
    "message": ("信息", "message"),
    "error_size": ("误差", "difference"),
    "on_host": ("在CPU上执行", "on the host"),
    "rerun": ("重新探测", "Probe it again"),
}


def say(language: str, key: str, /, **values: object) -> str:
    return _CATALOGUE[key][LANGUAGES.index(language)].format(**values)


def listing(language: str, items: Iterable[str]) -> str:
    return say(language, "comma").join(items)
