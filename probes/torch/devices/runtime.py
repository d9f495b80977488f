"""Waiting for a device and seeding it, through the `torch.<device>` module. The probe and its scripts both use this."""


def synchronize(kind: str) -> None:
    import torch

    # Where a plugin has no such function, copying a result to the CPU is what waits for it.
    if wait := getattr(getattr(torch, kind, None), "synchronize", None):
        wait()


def seed_device(kind: str, seed: int) -> None:
    import torch

    module = getattr(torch, kind, None)
    # torch itself asks a plugin only for `manual_seed_all`.
    if manual_seed := getattr(module, "manual_seed", None) or getattr(module, "manual_seed_all", None):
        manual_seed(seed)
