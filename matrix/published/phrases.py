"""The Chinese and English phrases in the remarks column (限制与说明) that state a fact we can check."""

import re

from matrix.model.conditions import LimitKind
from matrix.model.dtypes import SPELLINGS

# A clause lists supported dtypes, adds to that list, refuses dtypes, states a CPU fallback or a limit, or is the
# author's own free text.
LIST, ALSO, REFUSES, FALLBACK, LIMIT, OWN = "list", "also", "refuses", "fallback", "limit", "own"

_DTYPE = rf"`?(?:torch\.|dt_)?(?:{'|'.join(sorted(SPELLINGS, key=len, reverse=True))})(?![a-z0-9_])`?"
_LIST_SEPARATOR = r"\s*(?:[，,、;；/]\s*(?:and |or )?|和|或|and |or |\s)\s*"
# In the patterns below, <D> is a list of dtypes, <N> a number, <P> a power of two, <A> an argument's name,
# <V> an argument with its value, <X> an axis, <F> a form of shape, and <S> the arguments that a list is about.
_PLACEHOLDERS = {
    "D": rf"\s*(?P<dtypes>{_DTYPE}(?:{_LIST_SEPARATOR}{_DTYPE})*)\s*(?:(?:数据)?类型|(?:data )?types?)?",
    "N": r"\s*(?P<number>\d{1,3}(?:,\d{3}){1,6}(?!\d)|\d{1,20})\s*",
    # A formula pasted from a browser repeats its digits in front.
    "P": r"\s*[\d$]{0,8}?2(?:\^\{?|<sup>)(?P<power>\d{1,2})(?:\}|</sup>)?\$?",
    "A": r"`?(?P<name>[a-z_]\w*)`?",
    "V": r"""`?(?P<name>[a-z_]\w*)=(?P<value>-?[\w.]+|"[^"]*")`?""",
    "X": r"(?P<value>-?\d{1,2})",
    "F": r"(?P<value>\[[1*](?:,[1*])*\])",
    "S": r"(?:(?P<subject>`?[a-z_]\w*`?(?:(?:、|,? and |, )`[a-z_]\w*`){0,8})\s*)??",
}
_IS_REFUSED = r" (?:(?:is|are) )?(?:not supported|unsupported)"
_REFUSES = r"(?:does not support|not supported:|unsupported:) "


def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(re.sub(r"<([A-Z])>", lambda part: _PLACEHOLDERS[part[1]], pattern), re.IGNORECASE | re.ASCII)


def _refused(thing: str) -> list[str]:
    """Return the English ways to say that something is not supported."""
    return [f"(?:{thing}){_IS_REFUSED}", f"{_REFUSES}(?:{thing})"]


DTYPE_PHRASES = [
    (kind, _compiled(pattern))
    for kind, pattern in (
        (REFUSES, "(?:不支持|does not support|unsupported:|not supported:)[:：]?<D>"),
        (REFUSES, r"<D>\s*(?:(?:is|are) )?not supported"),
        (ALSO, "(?:额外支持|additionally supports)<D>"),
        (LIST, "<S>(?:[仅只]?支持(?P<output>输出)?|(?:only )?supports?(?: only|(?P<results> output of))?)[:：]?<D>"),
        (LIST, r"(?:only )?<D>\s*(?:(?:is|are) )?support(?:ed)?"),
        (LIST, r"supported(?: data)?(?: d?types?)?:<D>"),
    )
]
BARE_LIST = _compiled("<D>")  # Translators sometimes leave out the verb.
FALLBACK_PHRASE = _compiled(
    r"(?:(?:在某些情况下)?可能会?)?回退[至到]CPU(?:执行)?|"
    r"(?:(?:may|might|possible) fall ?|falls )back to (?:the )?CPU(?: execution)?(?: in (?:some|certain) cases)?"
)
_INPUT_SIZE = r"the number of elements in the (?P<value>input)(?: tensor)? (?:cannot|must not) exceed<N>"
_REPEATED = r"(?:the input tensor is repeated to produce the output, (?:and )?)?"
# Each pattern comes with an offset, which is added to the number in the sentence to give an inclusive bound.
LIMIT_PHRASES = [
    (kind, offset, _compiled(pattern))
    for kind, offset, patterns in (
        (LimitKind.RANK, 0, ["输入最大支持<N>维", "inputs? (?:of at most|supports up to)<N>dimensions"]),
        (LimitKind.RANK, -1, ["不支持<N>维度?(?:及以上输入|的shape)", *_refused("<N>-dimensional shapes")]),
        (LimitKind.RANK, -1, _refused("inputs with<N>or more dimensions")),
        (LimitKind.ZERO_DIM, 0, ["(?:`?input`?)?不支持(?:0维输入|标量`?tensor`?)"]),
        (
            LimitKind.ZERO_DIM,
            0,
            [*_refused("0-d inputs|scalar tensors?"), "`?input`? does not support scalar tensors?"],
        ),
        (LimitKind.RANGE, 0, [r"[取数]值范围在?\[-<N>,\s*(?P=number)\]内?"]),
        (LimitKind.RANGE, 0, [r"(?:values must lie in|(?:the )?value range(?: is within)?) \[-<N>,\s*(?P=number)\]"]),
        (
            LimitKind.SIZE,
            0,
            ["(?:输入和输出|(?P<value>输入|输出)(?:`?tensor`?)?)的元素个数不能?超过<N>(?P<myriads>万)?"],
        ),
        (LimitKind.SIZE, 0, ["(?:inputs and results|(?P<value>input|result)s) of at most<N>elements", _INPUT_SIZE]),
        (LimitKind.SIZE, -1, ["(?:输入张量在重复后得到输出，)?(?P<value>输出)中元素个数需小于<P>"]),
        (LimitKind.SIZE, -1, [_REPEATED + "the number of elements in the (?P<value>output) must be less than<P>"]),
        (LimitKind.EMPTY, 0, ["不支持空`?tensor`?", *_refused("empty tensors?")]),
        (LimitKind.NOT_FINITE, 0, ["不支持含?(?P<value>nan|inf)(?:的输入|场景)"]),
        (LimitKind.NOT_FINITE, 0, _refused("(?:inputs holding )?(?P<value>nan|inf)(?: scenarios?)?")),
        (LimitKind.OUT, 0, ["不支持`?out`?参数", *_refused("(?:the )?`?out`? (?:argument|parameter)")]),
        (LimitKind.ARGUMENT, 0, ["不支持<V>场景", *_refused("(?:the )?<V>(?: scenario)?")]),
        (LimitKind.ARGUMENT, 0, ["不支持<A>参数", *_refused("(?:the )?<A> (?:argument|parameter)")]),
        (LimitKind.ARGUMENT, 0, ["带<A>场景不支持<D>", r"<D>\s*(?:is |are )?not supported in <A> scenarios"]),
        (LimitKind.ARGUMENT, 0, [r"<D>\s*(?:is |are )?not supported in scenarios with <A>"]),
        (
            LimitKind.INDEX_DTYPE,
            0,
            [r"索引或掩码不支持(?P<value>\w+)", *_refused(r"indices or masks of (?P<value>\w+)")],
        ),
        (LimitKind.LAYOUT, 0, ["不支持非连续的`?tensor`?", *_refused("non-contiguous tensors")]),
        (LimitKind.LAYOUT, 0, ["不支持(?P<value>channels_last)布局", *_refused("the (?P<value>channels_last) layout")]),
        (LimitKind.BROADCAST, 0, ["不支持广播", *_refused("broadcasting"), "两个输入的shape要保持一致"]),
        (LimitKind.BROADCAST, 0, ["the shapes of the two inputs must be consistent"]),
        (LimitKind.BROADCAST, 0, ["除(?P<value>0维)tensor外不支持广播"]),
        (LimitKind.BROADCAST, 0, ["broadcasting is not supported except of (?P<value>0-d) tensors"]),
        (LimitKind.BROADCAST_COUNT, 0, ["最多支持<N>个tensor同时广播", "at most<N>of the operands may be broadcast"]),
        (LimitKind.BROADCAST_COUNT, -1, ["(?:在?<D>下?)?不支持(?P<number>三)个`?tensor`?同时广播"]),
        (
            LimitKind.BROADCAST_COUNT,
            -1,
            [
                r"(?:<D>\s*)?does not support broadcasting (?P<number>three) tensors simultaneously",
                "simultaneous broadcasting of (?P<number>three) tensors is not supported(?: (?:under|for|in)<D>)?",
            ],
        ),
        (LimitKind.LENGTH, 0, ["<A>第<X>维的长度不超过<N>", "axis <X> of <A> may be at most<N>long"]),
        (LimitKind.SHAPE, 0, ["不支持shape形如<F>的<A>", *_refused("<A> shaped like <F>")]),
        (LimitKind.SHAPE, 0, ["不支持(?P<value>0维的)<A>", *_refused("(?P<value>a 0-d) <A>")]),
        (LimitKind.INDEXING, 0, ["不支持(?P<value>整数|切片|tensor|掩码)索引"]),
        (LimitKind.INDEXING, 0, _refused("indexing by an? (?P<value>integer|slice|tensor|mask)")),
        (LimitKind.DTYPE, 0, [r"无法存放(?P<value>\w+)的tensor", r"tensors of (?P<value>\w+) cannot be held"]),
        (LimitKind.CAST, 0, [r"不支持转换为(?P<value>\w+)", *_refused(r"casting to (?P<value>\w+)")]),
        (LimitKind.UNALIGNED, 0, ["不支持元素个数非对齐的较大输入", *_refused("large inputs of unaligned size")]),
        (LimitKind.BACKWARD, 0, ["不支持反向(?:计算)?", *_refused("backward(?: computation)?")]),
        (LimitKind.UNEXPLAINED, 0, ["不支持部分输入", "some inputs are refused"]),
    )
    for pattern in patterns
]
FOR_DTYPES = _compiled(r"(?:当?(?:输入|`?input`?)为|when (?:the )?`?input`? is )?<D>(?:时[，,]|[:,])\s*")
WITH_ARGUMENT = [
    _compiled(pattern)
    for pattern in ("<V>场景下[，,]", "带<A>参数的场景下[，,]", r"with <V>:\s*", r"with the <A> argument:\s*")
]
# These two stand on pages that are about all versions.
SINCE = _compiled(r"(?:仅支持|only supported in |only supports )PyTorch ?([\d.]{3,20})(?:及?以上版本| (?:and|or) \w+)$")
PUBLIC_SINCE = _compiled(r"此接口自PyTorch ?([\d.]{3,20})版本开始修改为公开接口|.*public.* PyTorch ?(\d[\d.]{1,18}\d)")
