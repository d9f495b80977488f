"""Where torch's scenarios are registered."""

from collections.abc import Callable

from probes.calls.scenarios import Scenario

Function = Callable[[str], None]
SCENARIOS: dict[str, Scenario] = {}  # Each API has one scenario that speaks for it.


def scenario(
    *names: str, needs: str = "", alone: bool = False, profiles: bool = False, on_ranks: bool = False
) -> Callable[[Function], Function]:
    """Register a scenario for some APIs. `fx.Graph: lint nodes` stands for `torch.fx.Graph.lint` and `.nodes`."""
    apis = tuple(api for name in names for api in _expanded(name))

    def register(function: Function) -> Function:
        assert not SCENARIOS.keys() & set(apis), f"{SCENARIOS.keys() & set(apis)} already have a scenario"
        made = Scenario(function, apis, tuple(needs.split()), alone, profiles, on_ranks=on_ranks)
        SCENARIOS.update(dict.fromkeys(apis, made))
        return function

    return register


def _expanded(name: str) -> list[str]:
    owner, has_members, members = name.partition(":")
    return [f"torch.{owner}.{member}" for member in members.split()] if has_members else [f"torch.{owner}"]
