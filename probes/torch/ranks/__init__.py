"""The probes of `torch.distributed` that need a process group."""

from functools import partial

from probes.calls.scenarios import Scenario
from probes.cases.recipe import OnRanks, RankSetup
from probes.torch.ranks import collectives
from probes.torch.ranks.joining import check_card, join, open_and_join

_SETUP = RankSetup(open_and_join, join, check_card, (__name__, "probes.torch.scenarios"))
COLLECTIVES = {
    f"torch.distributed.{name}": OnRanks(_SETUP, partial(collectives.cases, name)) for name in collectives.EXCHANGES
}


def scenario_probe(scenario: Scenario, api: str) -> OnRanks:
    return OnRanks(_SETUP, lambda dtype: [scenario.rank_case_for(api)], per_dtype=False)
