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
    "device_only.predicted": (
        "CPU不支持，但预测设备支持",
        "The CPU refuses it, and the device is predicted to take it",
    ),
    "device_only": ("CPU不支持，结果与更宽的数据类型比对", "The CPU refuses it; checked against a wider dtype"),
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
    "reason.no_facts": ("缺少所调用算子的资料", "there are no facts about a kernel that it calls"),
    "reason.stand_in": ("模拟环境无法判断", "the emulator cannot tell"),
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
    "limit.broadcast_except_0d": ("除0维Tensor外不支持广播", "Broadcasting is not supported except of 0-d tensors"),
    "limit.when": ("{name}={value}场景下，{text}", "With {name}={value}: {text}"),
    "limit.when_given": ("带{name}参数的场景下，{text}", "With the {name} argument: {text}"),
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
    "fact.predicted": ("预测（非实测）", "predicted, not measured"),
    "predicted.notice": (
        "依据torch_npu {version}和CANN源码预测，非实测。预测无法发现结果错误、崩溃和规模限制。",
        "Predicted from torch_npu {version} and CANN's sources, not measured. "
        "A prediction cannot see wrong values, crashes or limits of size.",
    ),
    "predicted.generated": (
        "本页由工具根据预测自动生成，请不要手动修改。补充说明请写入`data/notes/`。",
        "Generated, do not edit. This page comes from a prediction; add your own words in `data/notes/`.",
    ),
    "chain": ("调用链", "chain"),
    "fact.published": ("厂商发布（非实测）", "published, not measured"),
    "claim.banner": ("由厂商发布，未经本站实测。", "Published by the vendor, and not measured by us."),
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
    "diff.two_products": (
        "比较的是两种不同的产品：“退化”指后者较差，“修复”指后者较好。",
        "These are two different products. A regression is worse on the second, and a fix is better on it.",
    ),
    "diff.regression": ("退化", "Regressions"),
    "diff.fix": ("修复", "Fixes"),
    "diff.new": ("新增", "New"),
    "diff.other": ("其他变化", "Other changes"),
    "diff.column": ("数据类型或类", "Dtype or class"),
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
    "audit.evidence": ("依据", "Evidence"),
    "audit.failing": ("声明支持，但实测为{detail}", "Claimed, but measured as {detail}"),
    "audit.limit": ("实测存在限制{detail}，页面未说明", "The limit {detail} was measured, and is not published"),
    "audit.fallback": ("实测回退至CPU，页面未说明 {detail}", "Runs on the CPU, which is not published {detail}"),
    "audit.unclaimed": ("未声明支持，但实测为{detail}", "Not claimed, but measured as {detail}"),
    "audit.missing": ("已实测，但页面未收录", "Measured, and missing from the pages"),
    "audit.failing.predicted": ("声明支持，但预测为{detail}", "Claimed, but predicted as {detail}"),
    "audit.limit.predicted": (
        "预测存在限制{detail}，页面未说明",
        "The limit {detail} is predicted, and is not published",
    ),
    "audit.fallback.predicted": (
        "预测回退至CPU，页面未说明 {detail}",
        "Predicted to run on the CPU, which is not published {detail}",
    ),
    "audit.unclaimed.predicted": ("未声明支持，但预测为{detail}", "Not claimed, but predicted as {detail}"),
    "audit.missing.predicted": ("已有预测，但页面未收录", "Predicted, and missing from the pages"),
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
    "depth.predicted": ("预测（常规输入的正向和反向调用）", "predicted (forward and backward, on ordinary inputs)"),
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
        "这个API在我的芯片上能用吗？每份数据都注明是实测、预测还是厂商发布。一种芯片的结果不能说明另一种芯片。",
        "Does this API work on my chip? Each table says whether it was measured, predicted or published by the vendor. "
        "One chip's result says nothing about another's.",
    ),
    "home.empty": (
        "还没有实测结果。请先运行`python -m matrix.probe`。",
        "There is no run yet. Start with `python -m matrix.probe`.",
    ),
    "home.search": ("查询", "Look up"),
    "home.measured": ("实测：{versions}", "Measured with {versions}"),
    "bar.works": ("支持", "Works"),
    "bar.restricted": ("受限或回退", "Limited or on the CPU"),
    "bar.fails": ("不可用", "Fails"),
    "bar.as_native": ("未列类型", "No dtype stated"),
    "bar.not_applicable": ("CPU也不支持", "The CPU does not support it either"),
    "bar.unverified": ("未验证", "Unverified"),
    "nav.measured": ("实测支持表", "Measured tables"),
    "nav.predicted": ("预测支持表", "Predicted tables"),
    "nav.published": ("厂商发布的支持表", "Published tables"),
    "nav.methods": ("Paddle方法对照表", "Paddle's method tables"),
    "index.title": ("API索引", "API index"),
    "changes.title": ("版本变化", "Changes"),
    "changes.none": ("还没有哪个产品有两个版本的数据。", "No product has data for two versions yet."),
    "changes.compare": ("并排比较", "Compare side by side"),
    "changes.more": ("另有{count}行未列出。", "{count} more rows are left out."),
    "audit.summary": ("厂商表格中自相矛盾之处", "Where the published table contradicts itself"),
    "audit.lead": (
        "以下各项说明页面之间、页面与框架或与实测之间存在矛盾，但不说明哪一方正确。",
        "Each finding is a contradiction within the pages, with the framework or with a run. Either side may be right.",
    ),
    "audit.kind.failing": ("声明支持但实测不可用", "Claimed but failing"),
    "audit.kind.limit": ("未说明的限制", "Unpublished limits"),
    "audit.kind.fallback": ("未说明的回退", "Unpublished fallbacks"),
    "audit.kind.lost": ("版本间丢失的支持", "Support lost between versions"),
    "audit.kind.alias": ("别名不一致", "Aliases that disagree"),
    "audit.kind.duplicate": ("重复条目", "Duplicates"),
    "audit.kind.absent": ("框架中不存在的名称", "Names that the framework lacks"),
    "audit.kind.unclaimed": ("可用但未声明", "Working but not claimed"),
    "audit.kind.no_tensor": ("与Tensor无关却列出数据类型", "Dtypes on APIs with no tensor"),
    "audit.kind.missing": ("已实测但未收录", "Measured but missing"),
    # check
    "severity.blocker": ("阻塞项", "Blockers"),
    "severity.wrong": ("结果错误且不报错", "Silently wrong results"),
    "severity.limit": ("触及的限制", "Limits that are hit"),
    "severity.fallback": ("回退至CPU", "CPU fallbacks"),
    "severity.unverified": ("未验证", "Unverified"),
    "check.calls": ("调用次数", "Calls"),
    "check.where": ("位置", "Where"),
    "check.working": ("可用的数据类型", "Works in"),
    "check.no_row": ("支持表未收录", "The matrix has no row for it"),
    "check.vendor_adds": ("厂商另有说明：{text}", "The vendor adds: {text}"),
    "check.by_function": ("{text}（依据{api}）", "{text} (by the row of {api})"),
    "check.only_function": ("支持表只收录了{api}", "The matrix has only {api}"),
    "check.possibly": ("若该对象是Tensor：{text}", "Possibly, if this is a tensor: {text}"),
    "check.may_hit": ("无法判断是否触及：{text}", "Not known whether this applies: {text}"),
    "check.depends": ("取决于数据类型，请留意{dtypes}", "Depends on the dtype; look out for {dtypes}"),
    "check.skipped": ("已跳过{place}", "Skipped {place}"),
    "check.script_failed": (
        "脚本以状态{status}结束，其后的调用未经检查。",
        "The script ended with status {status}. What it would have called after that was not checked.",
    ),
    "check.summary": (
        "用到{apis}个API，其中{known}个见于{target}。阻塞{blocker}项，错误{wrong}项，限制{limit}项，回退{fallback}项，未验证{unverified}项。",
        "{apis} APIs used, {known} of them in {target}. Blockers {blocker}, wrong {wrong}, limits {limit}, "
        "fallbacks {fallback}, unverified {unverified}.",
    ),
    # The legend
    "legend.title": ("图例", "Legend"),
    "legend.mark": ("标记", "Mark"),
    "legend.name": ("状态", "Status"),
    "legend.meaning": ("含义", "Meaning"),
    "legend.verdicts": (
        "“是”表示至少一种数据类型可用；“否”表示12种数据类型均已有结论，其中有失败且无一可用；其余为“未验证”。",
        "Yes means that some dtype works. No means that all 12 dtypes have a result, some fail and none works. "
        "Anything else is Unverified.",
    ),
    "legend.trust": ("内容从何而来", "Where it comes from"),
    "legend.measured": (
        "**实测**：在所列产品上真实调用，并与CPU的结果比对。失败的单元格附有复现脚本。",
        "**Measured:** really called on the product named, and compared with the CPU. A failure has a repro script.",
    ),
    "legend.predicted": (
        "**预测**：在没有芯片的情况下运行真实的torch_npu，并以CANN源码判断每次算子调用。无法发现结果错误，每页均有标注。",
        "**Predicted:** the real torch_npu was run with no chip, and CANN's sources judged each kernel call. "
        "It cannot see wrong values. Every such page says so.",
    ),
    "legend.claimed": (
        "**厂商发布**：取自厂商文档，未经本站实测，每页均有标注。",
        "**Published:** taken from the vendor's documentation and not measured by us. Every such page says so.",
    ),
    "legend.noted": (
        "**补充说明**：由维护者撰写，例如规避方法。",
        "**Notes:** written by a maintainer, such as a workaround.",
    ),
    "short.supported": ("支持", "Supported"),
    "short.limited": ("受限", "Limited"),
    "short.fallback": ("回退至CPU", "Fallback"),
    "short.downcast": ("精度降低", "Downcast"),
    "short.wrong": ("结果错误", "Wrong"),
    "short.crash": ("崩溃", "Crash"),
    "short.timeout": ("超时", "Timeout"),
    "short.unsupported": ("不支持", "Unsupported"),
    "short.not_applicable": ("不适用", "Not applicable"),
    "short.untested": ("未验证", "Unverified"),
    "short.as_native": ("同原生", "As native"),
    "meaning.supported": ("所有有效用例均已运行，且与CPU一致。", "Every valid case ran, and agrees with the CPU."),
    "meaning.limited": (
        "常规输入可用，某类有效输入会报错。",
        "Plain inputs work, and one class of valid input is refused.",
    ),
    "meaning.fallback": (
        "结果正确，但可能回退至CPU执行，因而较慢。",
        "The result is right, but is computed on the host, slowly.",
    ),
    "meaning.downcast": ("以低于所要求的精度计算或返回。", "Computed or returned in lower precision than was asked."),
    "meaning.wrong": ("某些有效输入得到错误结果，且不报错。", "Some valid input gives a wrong result, with no error."),
    "meaning.crash": (
        "调用使进程退出或使设备不可用，且可复现。",
        "The call kills its process or the device, repeatably.",
    ),
    "meaning.timeout": ("调用不返回，且可复现。", "The call hangs, also in a fresh process."),
    "meaning.unsupported": (
        "CPU接受而设备拒绝；或厂商未列出该类型。",
        "The device refuses what the CPU takes; or the vendor does not list the dtype.",
    ),
    "meaning.not_applicable": ("CPU同样不支持该数据类型。", "The CPU refuses this dtype too."),
    "meaning.untested": ("没有结论，不代表不支持。", "There is no verdict. It does not mean unsupported."),
    "meaning.as_native": ("厂商标为“是”，未列出数据类型。", "The vendor says yes, and lists no dtype."),
    # The explorer
    "explorer.title": ("交互查询", "Explorer"),
    "explorer.no_script": (
        "交互查询需要JavaScript和至少一份数据。普通表格不需要脚本：",
        "The explorer needs JavaScript and some data. The plain tables need no script:",
    ),
    "explorer.name": ("API名称", "API"),
    "explorer.hint": ("masked_select、aten::topk、aclnnAdd、回退", "masked_select, aten::topk, aclnnAdd, fallback"),
    "explorer.target": ("产品与版本", "Product and version"),
    "explorer.versus": ("对比", "Compare with"),
    "explorer.differences": ("只看差异", "Only differences"),
    "explorer.namespace": ("命名空间", "Namespace"),
    "explorer.dtype": ("数据类型", "Dtype"),
    "explorer.status": ("状态", "Status"),
    "explorer.backward": ("反向", "Backward"),
    "explorer.backward_mark": ("反向有问题", "Trouble in backward"),
    "explorer.problem": ("有任何问题", "Any trouble"),
    "explorer.all": ("全部", "All"),
    "explorer.none": ("不对比", "Nothing"),
    "explorer.side": ("A/B", "A/B"),
    "explorer.absent": ("未收录", "Not listed"),
    "explorer.count": ("{count}个API，第{page}/{pages}页", "{count} APIs, page {page} of {pages}"),
    "explorer.nothing": (
        "没有匹配的API。未收录不代表不支持。",
        "No API matches. Not listed does not mean unsupported.",
    ),
    "explorer.lost": ("本站没有{target}，显示的是其他数据。", "This site has no {target}, so something else is shown."),
    "explorer.failed": ("数据加载失败：{error}", "The data did not load: {error}"),
    "explorer.previous": ("上一页", "Previous"),
    "explorer.next": ("下一页", "Next"),
    "explorer.csv": ("下载CSV", "Download CSV"),
    "explorer.close": ("关闭", "Close"),
    "explorer.limits": ("限制与说明", "Remarks"),
    "explorer.published": ("厂商说明", "The vendor adds"),
    "explorer.notes": ("补充说明", "Note"),
    "explorer.source": ("来源", "Source"),
    "explorer.cases": ("用例", "Cases"),
    "explorer.since": ("起始版本", "Supported since"),
    "explorer.since_version": ("{version}", "{version}"),
    "explorer.since_at_least": ("{version}或更早", "{version} or earlier"),
    "explorer.repro": ("复现脚本", "Repro script"),
    "explorer.copy": ("复制复现脚本", "Copy the repro"),
    "explorer.copied": ("已复制", "Copied"),
    "explorer.table": ("在支持表中查看", "In the table"),
    "explorer.docs": ("原生文档", "Upstream documentation"),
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
    # operator check
    "disagreement.config_but_no": (
        "README将{product}标为×，但存在{chip}的kernel配置",
        "the README marks {product} ×, but there is a kernel config for {chip}",
    ),
    "disagreement.config_unlisted": (
        "存在{chip}的kernel配置，但README未列出该产品",
        "there is a kernel config for {chip}, which the README does not list",
    ),
    "disagreement.prebuilt_undeclared": (
        "{chip}的kernel配置中{parameter}有{dtypes}，但README未声明",
        "the {chip} config builds {parameter} for {dtypes}, which the README does not declare",
    ),
    "disagreement.not_prebuilt": (
        "提示：{parameter}声明的{dtypes}不在{chip}的kernel配置中，可能由别处提供",
        "note: {parameter} is declared for {dtypes}, which the {chip} config lacks; it may ship elsewhere",
    ),
    "disagreement.works_but_no": (
        "README将{product}标为×，但{through}在{dtypes}上实测通过",
        "the README marks {product} ×, but {through} passes there in {dtypes}",
    ),
    "disagreement.declared_fails": (
        "{product}声明支持{dtypes}，但{through}实测未通过",
        "{dtypes} is declared on {product}, but {through} fails there",
    ),
    "disagreement.declared_on_host": (
        "{product}声明支持{dtypes}，但{through}实测回退至CPU",
        "{dtypes} is declared on {product}, but {through} falls back to the CPU there",
    ),
    "disagreement.works_undeclared": (
        "{through}在{product}上以{dtypes}实测通过，但README未声明",
        "{through} passes on {product} in {dtypes}, which the README does not declare",
    ),
    "disagreement.prebuilt_fails": (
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
    "cases.predicted_failed": ("{cases}个中预测{failed}个失败", "{failed} of {cases} predicted to fail"),
    "cases.predicted_passed": ("预测{cases}个全部可用", "{cases} of {cases} predicted to work"),
    "cases.passed": ("{cases}个全部通过", "{cases} of {cases} passed"),
    "case": ("调用", "call"),
    "message": ("信息", "message"),
    "error_size": ("误差", "difference"),
    "on_host": ("在CPU上执行", "on the host"),
    "rerun": ("重新探测", "Probe it again"),
}


def say(language: str, key: str, /, **values: object) -> str:
    return _CATALOGUE[key][LANGUAGES.index(language)].format(**values)


def words(language: str, prefixes: tuple[str, ...]) -> dict[str, str]:
    """Return the entries with these prefixes, with their placeholders left in, for a script in the browser."""
    return {key: both[LANGUAGES.index(language)] for key, both in _CATALOGUE.items() if key.startswith(prefixes)}


def listing(language: str, items: Iterable[str]) -> str:
    return say(language, "comma").join(items)


def labelled(language: str, label: str, text: str) -> str:
    return say(language, "labelled", label=label, text=text)


def aside(language: str, text: str, remark: object) -> str:
    return say(language, "aside", text=text, aside=remark)


def printable(line: str) -> str:
    """Replace control characters, so that escape sequences in a note or an error cannot reach the terminal."""
    return re.sub(r"[\x00-\x08\x0a-\x1f\x7f-\x9f]", "\ufffd", line)
