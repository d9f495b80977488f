"""The device's task queue, which fails as torch_npu's does."""

import os
import time
from pathlib import Path
from types import SimpleNamespace

from torch_npu.plan import PLAN

SATURATES = PLAN.soc.startswith("Ascend310") or PLAN.soc in ("Ascend910A", "Ascend910B")
state = SimpleNamespace(late_error="", dead=False, faulted=False, card=0)


def vendor_error(call, code, detail):
    """The vendor's layout, with everything in it that differs from run to run."""
    now, pid = time.strftime("%Y-%m-%d-%H:%M:%S"), os.getpid()
    return RuntimeError(
        f"{call}:build/op_plugin/ops/opapi/Kernel.cpp:{pid % 900} NPU function error: "
        f"call aclnn{call.title()} failed, error code is {code}\n"
        f"[ERROR] {now} (PID:{pid}, Device:0, RankID:-1) ERR00100 PTA call acl api failed.\n"
        f"[PID: {pid}] {now}.{time.time_ns() % 1000}.321 {detail} at {hex(id(now))}"
        f"[FUNC:Check][FILE:check.cpp][LINE:{pid % 700}]"
    )


def down_marker():
    return Path(PLAN.down_marker.replace("{card}", str(state.card)))


def held_marker():
    visible = os.environ.get("ASCEND_RT_VISIBLE_DEVICES")
    return Path(PLAN.held_marker.replace("{card}", visible.split(",")[state.card] if visible else str(state.card)))


def check(waits=True):
    """Raises what the queue has in store. Returns whether work still gets done."""
    while waits and PLAN.held_marker and held_marker().exists() and time.time() < held_marker().stat().st_mtime:
        time.sleep(0.05)
    if state.faulted or (PLAN.down_marker and down_marker().exists()):
        raise vendor_error("synchronize", 507015, "EZ9999: The aicore execution is abnormal.")
    if state.late_error:
        name, state.late_error, state.dead = state.late_error, "", True
        raise RuntimeError(
            "The Inner error is reported as above. The process exits for this inner error, "
            f"and the current working operator name is {name}."
        )
    return not state.dead


def synchronize(device=None):
    check()
