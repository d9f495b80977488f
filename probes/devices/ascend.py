"""Patterns that classify CANN's error codes, under any framework."""

TIMED_OUT = r"\b(?:507014|507034|507017|507046|107019|107020)\b"
FATAL = r"(?:code|result)\D{0,12}507\d{3}\b"
OUT_OF_MEMORY = r"NPU out of memory|EL0004|Failed to allocate|\b207001\b"
BROKEN_INSTALL = r"Cannot find bin of op|\b(?:561003|561112)\b"
