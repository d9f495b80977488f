"""Limits that hold across a device: the most dimensions, and the dtypes that it cannot hold or cast to."""

from collections.abc import Callable

from msgspec.structs import replace

from matrix.model.cells import Limit, Status
from matrix.model.conditions import Cast, Condition, HeldDtype, Rank
from matrix.model.dtypes import NO_DTYPE
from probes.calls.backend import Backend
from probes.calls.steps import STEPS, cause
from probes.cases.arguments import Signature
from probes.cases.case import Case, DType, call, exactly
from probes.cases.recipe import Recipe
from probes.cases.restrictions import Restriction
from probes.cases.spec import ApiSpec
from probes.devices.error_text import describe
from probes.limits.bounds import USUAL_MAX_RANK
from probes.trial.trial import Attempt, Trial
from probes.worker.health import CANARIES, Health

NewTrial = Callable[[ApiSpec, str, Recipe, bool], Trial]


class _NoApi(ApiSpec):
    """The spec of calls that stand for the device as a whole."""

    def _find_probe(self) -> None:
        return None

    def _find_signatures(self) -> list[Signature]:
        return []

    def _find_restrictions(self) -> list[Restriction]:
        return []


class DeviceRules:
    def __init__(self, backend: Backend, health: Health, new_trial: NewTrial) -> None:
        self._backend, self._health, self._new_trial = backend, health, new_trial
        self._found: dict[str, tuple[list[Limit], list[Attempt]]] = {}

    def about(self, dtype: str) -> tuple[list[Limit], list[Attempt]]:
        """Return the rule about a dtype, or with no dtype the one about rank, and the calls that were made for it."""
        if dtype not in self._found:
            with STEPS.unannounced():
                self._found[dtype] = self._about_dtype(dtype) if dtype else self._about_rank()
        return self._found[dtype]

    def state(self, limit: Limit) -> bool:
        """Say whether a cell's limit is only the device's rule on rank."""
        is_usual = limit.condition == Rank(USUAL_MAX_RANK) and limit.status is Status.LIMITED
        return is_usual and bool(self.about(NO_DTYPE)[0])

    def _about_rank(self) -> tuple[list[Limit], list[Attempt]]:
        def at_rank(rank: int) -> list[Attempt]:
            operand = exactly([1, 2], "fp32").values.reshape((1,) * (rank - 1) + (2,))
            case = call(exactly(operand, "fp32"), exactly(operand, "fp32"))
            return [self._attempt(function, case, "fp32") for function in CANARIES]

        beyond = at_rank(USUAL_MAX_RANK + 1)
        holds = all(one.error and not one.unprepared for one in beyond) and not any(
            one.troubled for one in at_rank(USUAL_MAX_RANK)
        )
        return [_rule(Rank(USUAL_MAX_RANK), beyond[0])] if holds else [], beyond

    def _about_dtype(self, dtype: str) -> tuple[list[Limit], list[Attempt]]:
        if Health(self._backend.host, 0).transfer_trouble(dtype):  # The framework itself lacks this dtype.
            return [], []
        if trouble := self._health.transfer_trouble(dtype):
            status = Status.LIMITED if trouble[0] is Status.UNSUPPORTED else trouble[0]
            return [replace(Limit.of(HeldDtype(dtype), status), message=trouble[1])], [Attempt(call())]
        source = "int32" if dtype == "fp32" else "fp32"
        cast = self._attempt(self._backend.device.cast, call(exactly([0, 1, 2, 3], source), DType(dtype)), source)
        return [_rule(Cast(dtype), cast)] if cast.expected and cast.troubled and not cast.unprepared else [], [cast]

    def _attempt(self, function: Callable[..., object], case: Case, dtype: str) -> Attempt:
        trial = self._new_trial(_NoApi("", lambda name: None), dtype, Recipe(function), False)
        attempt = Attempt(case, trial.try_on_cpu(case))
        trial.run_on_device([attempt])
        trial.compare([attempt])
        return attempt


def _rule(condition: Condition, failed: Attempt) -> Limit:
    if failed.mismatch:
        return replace(Limit.of(condition, failed.mismatch.status), message=failed.mismatch.message)
    assert failed.error is not None
    return replace(Limit.of(condition, Status.LIMITED), message=describe(cause(failed.error)))
