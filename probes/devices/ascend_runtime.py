"""Asks CANN's runtime library what a framework does not pass on. The framework must have loaded the library."""

import ctypes
import functools
import os
import re
from pathlib import Path
from typing import Any

_VERSION_BYTES = 512  # This is the size of `aclCANNPackageVersion`, which starts with the version as text.


@functools.cache
def _function(name: str) -> Any:
    """Return a function of the library, or None if the library is not loaded or is too old to have it."""
    try:
        return getattr(ctypes.CDLL("libascendcl.so", os.RTLD_NOLOAD), name)
    except (OSError, AttributeError):
        return None


def take_aclnn_error() -> str:
    """Return the error of any aclnn call that failed in this thread since the last look, and clear it."""
    if (recent_error := _function("aclGetRecentErrMsg")) is None:
        return ""
    recent_error.restype = ctypes.c_char_p
    text: str = (recent_error() or b"").decode(errors="replace")
    # Other codes, such as the graph engine's EZ3xxx, belong to calls whose status the framework checks itself.
    return text if re.search(r"AclNN_\w+|\bEZ[019]\d{3}\b", text) else ""


def cann_version() -> str:
    """Return the version of the CANN that is in use, or an empty string if it cannot be told."""
    answer = ctypes.create_string_buffer(_VERSION_BYTES)
    if (get_version := _function("aclsysGetCANNVersion")) and get_version(0, answer) == 0 and answer.value:
        return answer.value.decode(errors="replace")
    if home := os.environ.get("ASCEND_HOME_PATH"):
        for record in sorted(Path(home).glob("*/ascend_*_install.info")):
            if stated := re.search(r"^version=(\S+)", record.read_text(errors="replace"), re.MULTILINE):
                return stated[1]
    return ""
