"""The index from operators to the APIs that reach them. It is the same for every target."""

import functools
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from matrix.model.cells import Cell, Row
from matrix.model.dtypes import NO_DTYPE
from matrix.reach.names import KERNEL, operator_of, stem_of

_USUAL_NAMESPACES = ("torch", "torch.nn.functional", "torch.Tensor", "torch.nn", "torch.linalg", "torch.fft")
_NAMESAKE, _NEAR, _OTHER = range(3)
_RANKED = re.compile(r"[123]d$")


class Answer(NamedTuple):
    how: str  # How the APIs were found, as the end of a key in the catalogue.
    apis: list[str]  # The most usual comes first.


class _Use(NamedTuple):
    """How an API reaches an operator. A smaller value is a more direct use."""

    in_check: bool  # A check of behaviour also reaches the operators of its set-up.
    in_backward_only: bool
    operators: int  # How many operators the API's forward call reaches in all.


class OperatorIndex:
    def __init__(self, tables: Iterable[Mapping[str, Row]]) -> None:
        """Index the rows of these tables. An API with an empty row is found by its name alone."""
        self.overloads: set[str] = set()  # Every name as some cell spells it.
        self._uses: dict[str, dict[str, _Use]] = defaultdict(dict)
        self._callers: dict[str, set[str]] = defaultdict(set)  # The aten operators that launch each kernel.
        self._apis: set[str] = set()
        for rows in tables:
            self._apis.update(rows)
            self._add(rows)

    @property
    def operators(self) -> list[str]:
        return list(self._uses)

    @property
    def stems(self) -> set[str]:
        return self._siblings.keys() | self._namesakes.keys()

    def reaching(self, operator: str) -> Answer | None:
        """Return the APIs that some cell shows to reach the operator, if any does.

        The samples of `torch.add` hold no scalar, so only other APIs are seen to reach `aclnnAdds`. Where none of those
        is named after the operator, its usual namesakes are added.
        """
        if not (uses := self._uses.get(operator)):
            return None
        grade = self._closeness([operator])
        namesakes = {} if min(map(grade, uses)) < _OTHER else self._named_after(stem_of(operator))
        named = {api: use for api, use in namesakes.items() if _is_usual(api)}
        return Answer("named" if named else "direct", self._in_order(named | uses, grade))

    def related(self, stem: str) -> Answer:
        """Return the APIs that are named after a stem, or reach an operator that has it."""
        uses = self._named_after(stem)
        for operator in (siblings := self._siblings.get(stem, [])):
            uses |= {api: min(use, uses.get(api, use)) for api, use in self._uses[operator].items()}
        return Answer("related" if uses else "none", self._in_order(uses, self._closeness(siblings, stem)))

    def _named_after(self, stem: str) -> dict[str, _Use]:
        return dict.fromkeys(self._namesakes.get(stem, ()), _Use(False, False, 0))

    def _add(self, rows: Mapping[str, Row]) -> None:
        named: dict[int, tuple[set[str], set[str]]] = {}  # Equal cells were read as one object.
        for api, row in rows.items():
            forward, backward = set[str](), set[str]()
            for identity, cell in {id(cell): cell for cell in row.values()}.items():
                if identity not in named:
                    named[identity] = self._operators_in(cell), self._operators_in(cell.backward)
                forward |= named[identity][0]
                backward |= named[identity][1]
            for operators, in_backward in ((forward, False), (backward - forward, True)):
                use = _Use(NO_DTYPE in row, in_backward, len(forward))
                for operator in operators:
                    uses = self._uses[operator]
                    uses[api] = min(use, uses.get(api, use))

    def _operators_in(self, cell: Cell | None) -> set[str]:
        if cell is None:
            return set()
        names = {*cell.operators, *cell.host_operators, *cell.silent_host_operators}
        for caller, kernel in _links(cell.chain):
            names |= {caller, kernel}
            self._callers[kernel].add(caller)
        for message in (cell.message, *(limit.message for limit in cell.limits)):
            if "aclnn" in message:
                names.update(re.findall(KERNEL, message, re.ASCII))
        names.discard("")
        self.overloads |= names
        return set(map(operator_of, names))

    @functools.cached_property
    def _siblings(self) -> dict[str, list[str]]:
        return _by_stem((stem_of(operator), operator) for operator in self._uses)

    @functools.cached_property
    def _namesakes(self) -> dict[str, list[str]]:
        return _by_stem((_stem_of_api(api), api) for api in self._apis)

    def _closeness(self, operators: list[str], *stems: str) -> Callable[[str], int]:
        """Return a function that grades an API's name. `conv2d` counts as named after the convolution."""
        own = {*stems, *map(stem_of, operators)}
        callers = {stem_of(operator_of(caller)) for one in operators for caller in self._callers.get(one, ())}

        def grade(api: str) -> int:
            stem = _stem_of_api(api)
            return _NAMESAKE if stem in own else _NEAR if stem in callers or _RANKED.sub("", stem) in own else _OTHER

        return grade

    def _in_order(self, uses: Mapping[str, _Use], grade: Callable[[str], int]) -> list[str]:
        """Put first the APIs named after the operator, then after its callers, then those that do little else."""

        def order(api: str) -> tuple[object, ...]:
            namespace, _, name = api.rpartition(".")
            place, closeness = (*_USUAL_NAMESPACES, namespace).index(namespace), grade(api)
            directness = uses[api] if closeness == _OTHER else ()
            spelling = name.endswith("_") and not name.endswith("__"), place, len(api), api
            return not api.startswith("torch."), closeness, not _is_usual(api), directness, spelling

        return sorted(uses, key=order)


@functools.cache
def _links(chain: str) -> list[tuple[str, str]]:
    """Return each aten operator of a chain with its kernel. A link may lack the operator."""
    links = (link.rpartition(" → ") for link in chain.split("; ") if link)
    return [(caller.partition(" ")[0], kernel.rpartition(" ")[2]) for caller, _, kernel in links]


def _is_usual(api: str) -> bool:
    namespace, _, name = api.rpartition(".")
    return namespace in _USUAL_NAMESPACES and (name.endswith("__") or not name.startswith("_"))


def _stem_of_api(api: str) -> str:
    return stem_of(api.rpartition(".")[2])


def _by_stem(pairs: Iterator[tuple[str, str]]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for stem, name in pairs:
        groups.setdefault(stem, []).append(name)
    return groups
