"""Reduces an error message to its useful sentences, without the parts that differ between runs or machines."""

import re

MAX_LENGTH = 500

_REMOVED = (
    r"\x1b\[[\d;]*[A-Za-z]",
    r"(?s)(?:Exception raised from|C\+\+ CapturedTraceback|TraceBack \(most recent call last\)).*",
    r"(?s)(?:This could be because the operator doesn't exist|CUDA kernel errors might be).*",
    r"(?s)In user code:.*\n\s*(?=\w+Error:)",
    r"\(PID:\s*\d+, Device:\s*-?\d+, RankID:\s*-?\d+\)|\[PID:\s*\d+\]|\[ERROR\]",
    r"\d{4}-\d\d-\d\d[-T ]\d\d:\d\d:\d\d(?:\.\d+)*",
    r"\[(?:FUNC|FILE|LINE|THREAD):[^\]]*\]",
    r"\(at \S+:\d+\)|\[Hint: .*\]",
    r"""(?<!\S)(?:at )?"?[\w:./~+-]*\.(?:cpp|cc|h|hpp|cu|cuh|mm|py)"?:\d+,?""",
)
_REPLACED = (
    (r"\b(generated_tensor|eager_tmp)_\d+", r"\1"),
    (r"_\d+\.tmp_\d+", ""),
    (r"0x[0-9a-fA-F]+", "<address>"),
    (r"\d+(?:\.\d+)? ?(?:[KMGT]i?B|bytes)\b", "<size>"),
    (r"(?<![\w./])(?:/[\w.+~-]+){2,}/?", "<path>"),
    (r"(?i)\b(npu|cuda|xpu|mps|gpu)[: ]\d+\b", r"\1"),
    (
        r"(?i)\b(pid|process|serial number|(?:core|device|stream|task|chip|die|thread)[ _]?id)(?: is |\s*[:=]?\s*)\d+",
        r"\1",
    ),
    (r"[\s\x00-\x1f\x7f-\x9f]+", " "),
)


def scrub(text: str) -> str:
    """Return the text on one short line, without tracebacks, times, process ids, addresses, sizes or paths."""
    text = text[: 64 * MAX_LENGTH].encode(errors="replace").decode()
    for pattern in _REMOVED:
        text = re.sub(pattern, " ", text)
    for pattern, replacement in _REPLACED:
        text = re.sub(pattern, replacement, text)
    text = text.strip()
    return text if len(text) <= MAX_LENGTH else f"{text[: MAX_LENGTH - 1]}…"


def describe(error: BaseException) -> str:
    """Return the error's type and its scrubbed message."""
    ours = type(error).__module__.startswith("probes.")  # The names of our own exceptions mean nothing to a reader.
    return scrub(str(error) if ours else f"{type(error).__name__}: {error}")
