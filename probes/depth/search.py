"""The search for a cell's limits: which one change turns a passing case into a failing one?"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from matrix.model.cells import Depth, Limit, LimitKind
from probes.cases import Case, DType
from probes.depth import variants
from probes.depth.arguments import LEFT_OUT, Arguments, spelt
from probes.depth.bench import Bench, Tried
from probes.depth.bounds import limit, range_limit, rank_limit
from probes.depth.doubts import has_unrelated_shape, spreads_either_way
from probes.depth.sizes import Sizes
from probes.judges import UNINITIALISED
from probes.numerics import is_complex, is_inexact, kind
from probes.outcome import verdict
from probes.trial import Attempt

_BASES = 3  # different cases reach different kernels; this many are varied in each way


class Search:
    def __init__(self, bench: Bench, arguments: Arguments, plain: list[Attempt], most_elements: int) -> None:
        self._bench, self._arguments, self._most_elements = bench, arguments, most_elements
        self._dtype, self._recipe = bench.trial.dtype, bench.trial.recipe
        self._passed = [attempt for attempt in plain if not attempt.troubled]
        self._failed = [attempt for attempt in plain if attempt.troubled and not attempt.unprepared]
        self._bases = [attempt.case for attempt in self._passed if variants.operands(attempt.case)]
        self.limits: list[Limit] = []
        self.largest = 0
        # A case that is past one limit would be refused whatever else it is meant to test.
        bench.excluded = lambda case: any(self._violates(found, case) for found in self.limits)

    def run(self) -> None:
        finders: list[Callable[[], Iterable[Limit]]] = [self._argument_limits]
        # A random result can be judged only in bulk, and its parameters have ranges of their own.
        if self._bases and not self._recipe.judge.statistical:
            finders += [self._index_limits, self._layout_limits, self._out_limits, self._rank_limits]
            if not self._recipe.fragile:
                finders += [self._broadcast_limits, self._degenerate_limits, self._value_limits]
        for find in (*finders, self._size_limits, self._plain_failures):
            for found in find():
                if found.kind is not LimitKind.UNEXPLAINED or not any(_same_riddle(found, o) for o in self.limits):
                    self.limits.append(found)  # one at a time: each narrows what the next tries
        # A condition explains nothing if the same refusal also comes without it.
        riddles = {found.message for found in self.limits if found.kind is LimitKind.UNEXPLAINED} - {""}
        self.limits = [f for f in self.limits if f.kind is LimitKind.UNEXPLAINED or f.message not in riddles]

    def explanations(self) -> list[Limit]:
        """Only of the plain failures, and none unless each has one."""
        for found in self._plain_failures("backward repair"):
            self.limits.append(found)
        return [] if any(found.kind is LimitKind.UNEXPLAINED for found in self.limits) else self.limits

    def _first_failure(
        self, kind_: LimitKind, derive: Callable[[Case], Iterable[Case | None]], value: str = ""
    ) -> Iterator[Limit]:
        valid = 0
        for number, base in enumerate(self._bases):
            tried = self._bench.first_valid(f"{kind_} {value} {number}", derive(base))
            if tried and tried.failure:
                usual = next(attempt for attempt in self._passed if attempt.case is base)
                if kind_ is LimitKind.EMPTY and has_unrelated_shape(tried.attempt, usual):
                    continue
                yield limit(kind_, tried, value=value)
                return
            if (valid := valid + bool(tried)) == _BASES:
                return

    def _argument_limits(self) -> Iterator[Limit]:
        settled: set[tuple[str, str]] = set()
        for number, attempt in enumerate(self._passed):
            for name, value in self._arguments.alternatives(attempt.case, self._dtype):
                # Other arguments could make draws depend on each other, as an `axis` does in dropout.
                if (name, spelt(value)) in settled or (
                    self._recipe.judge.statistical and not isinstance(value, bool | DType)
                ):
                    continue
                case = self._arguments.changed(attempt.case, name, value)
                if tried := self._bench.run(f"argument {number} {name} {spelt(value)}", case):
                    settled.add((name, spelt(value)))
                    if tried.failure:
                        yield self._argument_limit(tried, name, value)

    def _argument_limit(self, failed: Tried, name: str, value: object) -> Limit:
        """The widest condition on this argument that no passing case meets: any value, else this one."""
        any_value = value is not LEFT_OUT and value is not None and not isinstance(value, bool | str)
        for stated in dict.fromkeys(([""] if any_value else []) + [spelt(value)]):
            found = limit(LimitKind.ARGUMENT, failed, name=name, value=stated)
            if not any(self._violates(found, attempt.case) for attempt in self._passed):
                return found
        return limit(LimitKind.UNEXPLAINED, failed)

    def _index_limits(self) -> Iterator[Limit]:
        for number, base in enumerate(self._bases):
            case = variants.with_other_indices(base, self._dtype)
            if (changed := variants.indices(case, self._dtype)) and (tried := self._bench.run(f"index {number}", case)):
                if tried.failure:
                    yield limit(LimitKind.INDEX_DTYPE, tried, value=changed[0].dtype)
                return

    def _layout_limits(self) -> Iterator[Limit]:
        def derive(base: Case) -> list[Case | None]:
            return [variants.with_layout(base, "transposed" if variants.rank(base) > 1 else "strided")]

        return self._first_failure(LimitKind.LAYOUT, derive)

    def _out_limits(self) -> Iterator[Limit]:
        results = {attempt.case: attempt.actual.tensors for attempt in self._passed if attempt.actual}
        return self._first_failure(
            LimitKind.OUT, lambda base: [variants.with_out(base, results[base])] if results[base] else []
        )

    def _rank_limits(self) -> Iterator[Limit]:
        if self._recipe.fragile and self._recipe.heavy:  # factors and their pivots: a wrong rank corrupts memory
            return iter(())
        return rank_limit(self._bench, sorted(self._bases, key=variants.rank, reverse=True)[:_BASES])

    def _broadcast_limits(self) -> Iterator[Limit]:
        for number, base in enumerate(self._bases[: 2 * _BASES]):
            for way, case in enumerate(variants.broadcast(base)):
                if (tried := self._bench.run(f"broadcast {number} {way}", case)) and tried.failure:
                    some_pass = any(map(variants.is_broadcast, self._bases))
                    yield limit(LimitKind.UNEXPLAINED if some_pass else LimitKind.BROADCAST, tried)
                    return

    def _degenerate_limits(self) -> Iterator[Limit]:
        yield from self._first_failure(LimitKind.ZERO_DIM, variants.zero_dimensional)
        yield from self._first_failure(
            LimitKind.EMPTY, lambda base: (variants.with_length(base, 0, way) for way in (0, 1))
        )

    def _value_limits(self) -> Iterator[Limit]:
        # Iterative solvers may never finish on such values, and leftover memory says nothing of them.
        if self._recipe.heavy or self._recipe.judge is UNINITIALISED:
            return
        yield from range_limit(self._bench, self._bases[:2])
        if not is_inexact(self._dtype) or is_complex(self._dtype) or self._bench.trial.saturates:
            return

        def telling(attempt: Attempt) -> bool:
            """NaN cast to an integer is undefined, and how far it spreads through a whole result is too."""
            results = attempt.expected.tensors if attempt.expected else []
            local = all(tensor.values.size == 1 or np.isfinite(tensor.values).any() for tensor in results)
            return local and not any(kind(tensor.dtype) == "int" for tensor in results)

        for name, value in (("NaN", np.nan), ("Inf", np.inf)):
            for number, base in enumerate(self._bases[:_BASES]):
                if variants.operands(base)[0].dtype != self._dtype:
                    continue
                tried = self._bench.run(f"{name} {number}", variants.with_value(base, value), telling)
                if tried and tried.failure and not spreads_either_way(tried.attempt):
                    yield limit(LimitKind.NOT_FINITE, tried, value=name)
                    break

    def _size_limits(self) -> Iterator[Limit]:
        sizes = Sizes(self._bench, [] if self._recipe.rigid else [a.case for a in self._passed], self._most_elements)
        yield from sizes.limits()
        self.largest = sizes.largest

    def _plain_failures(self, key: str = "repair") -> Iterator[Limit]:
        """Ordinary cases that failed for no reason found so far: is there one change that repairs them?"""
        for number, attempt in enumerate(self._failed):
            if self._bench.excluded(attempt.case):
                continue
            failed = Tried(attempt, verdict([replace(attempt, reference_dtype="")], self._dtype, Depth.FULL))
            yield next(self._repairs(f"{key} {number}", failed), None) or limit(LimitKind.UNEXPLAINED, failed)

    def _repairs(self, key: str, failed: Tried) -> Iterator[Limit]:
        case = failed.attempt.case

        def passes(change: str, changed: Case) -> bool:
            tried = self._bench.run(f"{key} {change}", changed)
            return bool(tried and not tried.failure)

        if (
            variants.is_broadcast(case)
            and not any(map(variants.is_broadcast, self._bases))
            and passes("shape", variants.unbroadcast(case))
        ):
            yield limit(LimitKind.BROADCAST, failed)
        for name, value in self._arguments.named(case).items():
            if not name.isidentifier():  # a position is no condition that a reader could use
                continue
            seen = (self._arguments.named(attempt.case).get(name, LEFT_OUT) for attempt in self._passed)
            others = {spelt(other): other for other in (*seen, LEFT_OUT) if spelt(other) not in ("", spelt(value))}
            if any(
                passes(f"{name} {text}", self._arguments.changed(case, name, other)) for text, other in others.items()
            ):
                found = self._argument_limit(failed, name, value)
                if found.kind is LimitKind.ARGUMENT:
                    yield found

    def _violates(self, found: Limit, case: Case) -> bool:
        if found.kind is LimitKind.ARGUMENT:
            defaults = {
                name: value for s in self._arguments.signatures for name, value in s.items() if isinstance(value, bool)
            }
            given = (defaults | self._arguments.named(case)).get(found.name)
            return spelt(given) == found.value if found.value else given is not None
        if found.kind is LimitKind.RANK:
            return variants.rank(case) > (found.bound or 0)
        if found.kind is LimitKind.INDEX_DTYPE:
            return any(tensor.dtype == found.value for tensor in variants.indices(case, self._dtype))
        if found.kind is LimitKind.RANGE:
            return any(
                (np.abs(t.values) > found.bound).any() for t in variants.operands(case) if t.dtype == self._dtype
            )
        return found.kind is LimitKind.BROADCAST and variants.is_broadcast(case)


def _same_riddle(first: Limit, second: Limit) -> bool:
    return (first.kind, first.status) == (second.kind, second.status)
