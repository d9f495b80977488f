"""Describes Ascend NPUs under any framework: CANN's variables, and what its errors mean."""

from collections.abc import Callable

from probes.devices.device import CardInfo, Device

TIMEOUT_CODES = r"\b(?:507014|507034|507017|507046|107019|107020)\b"


def device(open_card: Callable[[int], CardInfo]) -> Device:
    return Device(
        open=open_card,
        variables={
            # Otherwise CANN's operator compiler starts a pool of processes in every worker.
            "TE_PARALLEL_COMPILER": "1",
            # This is relative to the worker's scratch folder. Otherwise each worker leaves logs in the home folder.
            "ASCEND_PROCESS_LOG_PATH": "./cann-log",
        },
        helper_bytes=1 << 30,  # This is an allowance for the compiler, and not a measurement.
        hang_seconds=547,  # torch_npu lets a kernel run for this long.
        fatal=r"(?:code|result)\D{0,12}507\d{3}\b",
        timed_out=TIMEOUT_CODES,
        out_of_memory=r"NPU out of memory|EL0004|Failed to allocate|\b207001\b",
        # "Cannot find bin of op" and its code 561003 are not here, because they also mean that the operator has no
        # kernel for these dtypes. The two codes say that ASCEND_OPP_PATH is unset, and that no kernels are installed.
        broken_install=r"does not has any binary|AclSetCompileopt|Failed to import Python module|\b(?:561107|561112)\b",
        advice=_advice,
    )


def _advice(trouble: str) -> str:
    import numpy as np

    if "500001" in trouble or "Failed to import Python module" in trouble:
        return (
            "Error 500001 usually means that CANN's operator compiler, which runs in this Python, cannot import a "
            "module. Install the Python packages that CANN lists. CANN 8.2 needs NumPy below 2, and this is "
            f"NumPy {np.__version__}."
        )
    if "does not has any binary" in trouble or "Cannot find bin of op" in trouble:
        return "Install the kernels package (`ops` in newer releases) for this chip and this version of CANN."
    return ""
