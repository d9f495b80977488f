"""The one catalogue of wording: each key has its Chinese, then its English."""

import re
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
    # Limits
    "limit.rank": ("输入最大支持{bound}维", "Inputs of at most {bound} dimensions"),
    "limit.zero_dim": ("不支持0维输入", "0-d inputs are not supported"),
    "limit.range": ("数值范围在[-{bound}, {bound}]内", "Values must lie in [-{bound}, {bound}]"),
    "limit.size": ("输入和输出的元素个数不超过{bound}", "Inputs and results of at most {bound} elements"),
    "limit.empty": ("不支持空Tensor", "Empty tensors are not supported"),
    "limit.argument": ("不支持{name}={value}场景", "{name}={value} is not supported"),
    "limit.argument_given": ("不支持{name}参数", "The {name} argument is not supported"),
    "limit.index_dtype": ("索引或掩码不支持{value}", "Indices or masks of {value} are not supported"),
    "limit.not_finite": ("不支持含{value}的输入", "Inputs holding {value} are not supported"),
    "limit.layout": ("不支持非连续的Tensor", "Non-contiguous tensors are not supported"),
    "limit.broadcast": ("不支持广播", "Broadcasting is not supported"),
    "limit.unaligned": ("不支持元素个数非对齐的较大输入", "Large inputs of unaligned size are not supported"),
    "limit.out": ("不支持out参数", "The out argument is not supported"),
    "limit.unexplained": (
        "部分输入未通过，未找到规律，例如({case})",
        "Some inputs fail and no condition was found, such as ({case})",
    ),
    "beyond.wrong": ("否则结果错误且不报错", "otherwise the result is wrong, with no error"),
    "beyond.downcast": ("否则精度降低", "otherwise precision is lost"),
    "beyond.crash": ("否则崩溃", "otherwise it crashes"),
    "beyond.timeout": ("否则超时", "otherwise it hangs"),
    "backward": ("反向", "backward"),
    "limit": ("限制", "limit"),
    "largest": ("最大规模", "largest"),
    "largest.elements": ("{count}个元素", "{count} elements"),
    "operators": ("算子", "operators"),
    "limit.backward": ("不支持反向计算", "Backward is not supported"),
    # Published pages
    "only_supports": ("仅支持{dtypes}", "Only supports {dtypes}"),
    "published.fallback": ("可能回退至CPU执行", "May fall back to CPU execution"),
    "column.hardware": ("硬件", "Hardware"),
    "support": ("支持情况", "Support"),
    "claim.name": ("厂商发布（非实测）", "published, not measured"),
    "claim.banner": ("本页内容由厂商发布，未经本站实测。", "Published by the vendor, and not measured by us."),
    "claim.source": ("来源", "Source"),
    "claim.dash": (
        "“是”且“限制与说明”为“-”：厂商称其与原生API的支持度一致。",
        'Yes with "-": the vendor says that it matches the native API.',
    ),
    "claim.unnamed": ("原页面未注明产品", "The pages name no product"),
    "reason.unlisted": ("不在厂商的数据类型列表中", "not in the vendor's list of dtypes"),
    # diff
    "diff.none": ("没有单元格发生变化。", "No cell changed."),
    "diff.counts": (
        "**变化的单元格**：退化{regression}个，修复{fix}个，新增{new}个，其他{other}个。",
        "**Changed cells:** {regression} regressed, {fix} fixed, {new} new, {other} other.",
    ),
    "diff.regression": ("退化", "Regressions"),
    "diff.fix": ("修复", "Fixes"),
    "diff.new": ("新增", "New"),
    "diff.other": ("其他变化", "Other changes"),
    "diff.before": ("之前", "Before"),
    "diff.after": ("之后", "After"),
    "diff.more": (
        "另有{count}行未列出，`--format csv`可得到全部。",
        "{count} more rows are left out; `--format csv` has all.",
    ),
    # audit
    "audit.title": ("审计结果", "Audit findings"),
    "audit.none": ("未发现问题。", "Nothing found."),
    "audit.counts": ("共{count}项：{kinds}", "{count} findings: {kinds}"),
    "audit.kind": ("类别", "Kind"),
    "audit.evidence": ("依据", "Evidence"),
    "audit.failing": ("声明支持，但实测为{detail}", "Claimed, but measured as {detail}"),
    "audit.limit": ("实测存在限制{detail}，页面未说明", "The limit {detail} was measured, and is not published"),
    "audit.fallback": ("实测回退至CPU，页面未说明 {detail}", "Runs on the CPU, which is not published {detail}"),
    "audit.unclaimed": ("未声明支持，但实测为{detail}", "Not claimed, but measured as {detail}"),
    "audit.missing": ("已实测，但页面未收录", "Measured, and missing from the pages"),
    "audit.lost": ("{other}版本支持（{place}），此版本不再支持", "Supported in {other} ({place}), and no longer"),
    "audit.alias": (
        "是{other}（{place}）的别名，但数据类型不同。仅此处有：{here}；仅彼处有：{there}",
        "An alias of {other} ({place}) with other dtypes. Only here: {here}. Only there: {there}",
    ),
    "audit.alias_yes": (
        "标为“是”，但同一函数{other}（{place}）标为“否”",
        "Yes, but it is an alias of {other} ({place}), which is No",
    ),
    "audit.alias_no": (
        "标为“否”，但同一函数{other}（{place}）标为“是”",
        "No, but it is an alias of {other} ({place}), which is Yes",
    ),
    "audit.duplicate": ("与{place}重复", "Also listed at {place}"),
    "audit.duplicate_differs": ("与{place}重复，且内容不同", "Also listed at {place}, which says something else"),
    "audit.absent": ("{framework}没有该名称", "{framework} has no such name"),
    "audit.no_tensor": (
        "列出了数据类型，但该API不接收也不生成Tensor",
        "Lists dtypes, but neither takes nor makes a tensor",
    ),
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
    "depth.full": ("完整（含反向、边界输入和限制搜索）", "full (with backward, edge inputs and the search for limits)"),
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
        "支持表和测试报告都来自在所列产品上的真实调用。一种芯片的结果不能说明另一种芯片。",
        "Tables and reports come from real calls on the product named. One chip's result says nothing about another's.",
    ),
    "home.empty": (
        "还没有实测结果。请先运行`python -m matrix.probe`。",
        "There is no run yet. Start with `python -m matrix.probe`.",
    ),
    "home.page": ("页面", "Page"),
    "home.summary": ("概况", "Summary"),
    "manual": ("手册", "Manual"),
    # Operator pages
    "operator.group": ("算子", "Operators"),
    "operator.summary": ("声明支持{count}类产品", "Declared for {count} products"),
    "operator.declared_by": (
        "本页由算子文件自动生成，请不要手动修改。除“实测结果”一列外，均为算子作者的声明。",
        "Generated, do not edit. Everything but the measured column is what the operator's author declares.",
    ),
    "operator.products": ("产品支持情况", "Products"),
    "operator.function": ("功能说明", "Function"),
    "operator.parameters": ("参数说明", "Parameters"),
    "operator.constraints": ("约束说明", "Constraints"),
    "operator.calls": ("调用说明", "Calling it"),
    "operator.measured": ("声明与实测对照", "Declared and measured"),
    "operator.declared": ("声明", "Declared"),
    "operator.results": ("实测结果", "Measured"),
    "operator.unmeasured": ("未实测", "Not measured"),
    "operator.passing": ("✅ 通过：{dtypes}", "✅ Passes: {dtypes}"),
    "operator.on_host": ("⚠ 回退至CPU：{dtypes}", "⚠ On the CPU: {dtypes}"),
    "operator.failing": ("❌ 未通过：{dtypes}", "❌ Fails: {dtypes}"),
    "check.config_but_no": (
        "README将{product}标为×，但存在{chip}的kernel配置",
        "the README marks {product} ×, but there is a kernel config for {chip}",
    ),
    "check.config_unlisted": (
        "存在{chip}的kernel配置，但README未列出该产品",
        "there is a kernel config for {chip}, which the README does not list",
    ),
    "check.prebuilt_undeclared": (
        "{chip}的kernel配置中{parameter}有{dtypes}，但README未声明",
        "the {chip} config builds {parameter} for {dtypes}, which the README does not declare",
    ),
    "check.not_prebuilt": (
        "提示：{parameter}声明的{dtypes}不在{chip}的kernel配置中，可能由别处提供",
        "note: {parameter} is declared for {dtypes}, which the {chip} config lacks; it may ship elsewhere",
    ),
    "check.works_but_no": (
        "README将{product}标为×，但{through}在{dtypes}上实测通过",
        "the README marks {product} ×, but {through} passes there in {dtypes}",
    ),
    "check.declared_fails": (
        "{product}声明支持{dtypes}，但{through}实测未通过",
        "{dtypes} is declared on {product}, but {through} fails there",
    ),
    "check.declared_on_host": (
        "{product}声明支持{dtypes}，但{through}实测回退至CPU",
        "{dtypes} is declared on {product}, but {through} falls back to the CPU there",
    ),
    "check.works_undeclared": (
        "{through}在{product}上以{dtypes}实测通过，但README未声明",
        "{through} passes on {product} in {dtypes}, which the README does not declare",
    ),
    "check.prebuilt_fails": (
        "{chip}的kernel配置中有{dtypes}，但{through}实测未通过",
        "the {chip} config builds {dtypes}, but {through} fails there",
    ),
    # Accuracy reports
    "report.title": ("算子精度测试报告", "Operator accuracy report"),
    "report.counts": ("{total}个用例中{passed}个通过：{product}", "{passed} of {total} cases pass on {product}"),
    "report.generated": ("生成时间", "Generated"),
    "report.tool": ("工具", "Tool"),
    "report.source": ("数据来源", "Source"),
    "report.measured_on": ("在{device}上实测：{product}，{versions}", "measured on {device}: {product}, {versions}"),
    "report.overview": ("总览", "Overview"),
    "report.operators": ("算子数", "Operators"),
    "report.total": ("测试用例总数", "Cases"),
    "report.passed": ("通过", "Passed"),
    "report.failed": ("失败", "Failed"),
    "report.rate": ("通过率", "Pass rate"),
    "report.summary": ("算子级汇总", "By operator"),
    "report.operator": ("算子", "Operator"),
    "report.kind": ("种类", "Kind"),
    "report.pathway": ("通路", "Pathway"),
    "report.dtype": ("dtype", "dtype"),
    "report.cases": ("用例数", "Cases"),
    "report.state": ("状态", "State"),
    "report.details": ("详细测试用例", "Cases in detail"),
    "report.case": ("用例", "Case"),
    "report.result": ("结果", "Result"),
    "report.time": ("耗时(ms)", "Time (ms)"),
    "report.note": ("备注", "Note"),
    "report.standard": ("标准", "Standard"),
    "report.rules": (
        "golden以fp64计算。CANN标准：MERE小于T且MARE小于10T。不满足时，依次豁免小值域内绝对误差达标的元素，"
        "以及绝对误差不超过CPU同类型最大误差8倍（半精度为2倍）的元素；“标准”一列注明起决定作用的规则。耗时为预热后的中位数。",
        "The golden is computed in fp64. CANN's standard: MERE under T, and MARE under 10 T. Failing that, small "
        "values within CANN's absolute bound are excused, and then elements within 8 times (2 for half types) the "
        "CPU's largest error; the last column names the rule that decided. Times are medians after warm-up.",
    ),
    "report.exec": (
        "Bin(exec)在同一台主机上运行，所用设备由程序自行决定；程序未报告耗时时，耗时包含进程启动和文件读写。",
        "A Bin(exec) program runs on the same host and picks its own device. Unless it reports its own time, "
        "that includes starting it and its files.",
    ),
    "report.rerun": ("单独重跑失败的用例：", "To rerun a failed case:"),
    "report.location": (
        "输出{output}的{of}个元素中{elements}个超差，{region}，最差位置{worst}",
        "{elements} of {of} elements of output {output} are off, {region}, worst at {worst}",
    ),
    "report.on_host": ("{operators}回退至CPU执行", "{operators} fell back to the CPU"),
    "region.tail": ("位于最后{extent}个元素", "in the last {extent} elements"),
    "region.head": ("位于最前{extent}个元素", "in the first {extent} elements"),
    "region.row_tail": ("位于每行的最后{extent}个元素", "in the last {extent} elements of each row"),
    "region.scattered": ("无集中区域", "in no one region"),
    "rule.small_value": ("小值域按绝对误差", "small values by absolute error"),
    "rule.cpu_error": ("参照CPU误差", "by the CPU's own error"),
    "cause.values": ("数值错误", "wrong values"),
    "cause.precision": ("精度不足（误差累积）", "lost precision (accumulated error)"),
    "cause.not_finite": ("NaN或Inf与golden不符", "NaN or Inf unlike the golden's"),
    "cause.shape": ("shape不符", "wrong shape"),
    "cause.dtype": ("输出数据类型不符", "wrong output dtype"),
    "cause.device": ("结果不在设备上", "the result is not on the device"),
    "cause.error": ("调用报错", "the call failed"),
    "cause.crash": ("崩溃", "crash"),
    "cause.timeout": ("超时", "timeout"),
    "cause.not_run": ("未能测试：输入、golden或环境出错", "not tested: the inputs, the golden or the machine failed"),
    "plot.threshold": ("阈值", "threshold"),
    "plot.no_figure": ("无数值", "no figure"),
    "plot.caption": (
        "每个用例的误差与阈值之比（对数刻度）。● 通过；○ 按绝对误差规则通过；✕ 失败。",
        "Each case's error as a share of its threshold, on a log scale. ● passes; ○ passes by an "
        "absolute rule; ✕ fails.",
    ),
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


def printable(line: str) -> str:
    """Escape sequences in a note or an error must not reach the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", "\ufffd", line)
