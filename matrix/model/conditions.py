"""The conditions that a limit can state, with one class for each kind.

A class says whether a call is beyond its condition, how the condition is written in a CSV, and which sentence of the
catalogue words it. The probe, `check` and `sync` all ask these classes, so they cannot disagree.
"""

import functools
import math
import re
from typing import Any, ClassVar, get_args

from msgspec import Struct
from msgspec.structs import asdict, replace

from matrix.model.operands import WAYS_OF_INDEXING, Operands, broadcast_count, form_of
from matrix.model.vocabulary import Vocabulary


class LimitKind(Vocabulary):
    RANK = "rank"
    ZERO_DIM = "zero_dim"
    RANGE = "range"
    SIZE = "size"
    EMPTY = "empty"
    ARGUMENT = "argument"
    INDEX_DTYPE = "index_dtype"
    NOT_FINITE = "not_finite"
    LAYOUT = "layout"
    BROADCAST = "broadcast"
    UNALIGNED = "unaligned"
    OUT = "out"
    LENGTH = "length"
    SHAPE = "shape"
    BROADCAST_COUNT = "broadcast_count"
    INDEXING = "indexing"
    DTYPE = "dtype"  # This and the next are rules of a whole device.
    CAST = "cast"
    UNEXPLAINED = "unexplained"
    BACKWARD = "backward"  # Only a claim has this kind. A measured cell has a status for its backward.


class Condition(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True, tag_field="kind"):
    """Separates the inputs that work from those that do not."""

    form: ClassVar[str]  # The compact form, with a placeholder for each field.
    when: "Argument | None" = None  # The condition applies only to calls that have this argument.

    @property
    def kind(self) -> LimitKind:
        return LimitKind(self.__struct_config__.tag)

    def is_beyond(self, call: Operands) -> bool:
        return (self.when is None or self.when.is_beyond(call)) and self._is_beyond(call)

    def covers(self, other: "Condition") -> bool:
        """Say whether every call that is beyond `other` is beyond this condition too."""
        applies = self.when is None or (other.when is not None and self.when.covers(other.when))
        return type(self) is type(other) and applies and self._covers(other)

    @property
    def compact(self) -> str:
        written = self._form().format(**asdict(self))
        return f"{written} if {self.when.assignment}" if self.when else written

    @property
    def wording(self) -> str:
        """The key of the sentence in the catalogue. The sentence's placeholders are this condition's fields."""
        return f"limit.{self.kind}"

    def _is_beyond(self, call: Operands) -> bool:
        return False

    def _covers(self, other: Any) -> bool:
        return bool(replace(self, when=None) == replace(other, when=None))

    def _form(self) -> str:
        return self.form


class _Bounded(Condition, frozen=True):
    bound: int  # Inclusive.

    def _covers(self, other: Any) -> bool:
        return bool(self.bound <= other.bound)


class Rank(_Bounded, frozen=True, tag="rank"):
    form = "rank<={bound}"

    def _is_beyond(self, call: Operands) -> bool:
        return any(len(shape) > self.bound for shape in call.shapes())


class Range(_Bounded, frozen=True, tag="range"):
    form = "abs<={bound}"

    def _is_beyond(self, call: Operands) -> bool:
        return call.magnitude() > self.bound or call.holds("Inf")


class Size(_Bounded, frozen=True, tag="size"):
    form = "numel<={bound}"
    value: str = ""  # `input` or `output`, if a page speaks of only one of them.

    def __post_init__(self) -> None:
        if self.value not in ("", "input", "output"):
            raise ValueError(f"Invalid value '{self.value[:20]}' for what a size is of")

    def _is_beyond(self, call: Operands) -> bool:
        size = max(map(math.prod, call.shapes()), default=0) if self.value == "input" else call.size()
        return size > self.bound

    @property
    def wording(self) -> str:
        return f"limit.size_of_{self.value}" if self.value else "limit.size"


class Length(_Bounded, frozen=True, tag="length"):
    """One axis of one operand must not be longer than the bound."""

    form = "{name}.shape[{value}]<={bound}"
    name: str
    value: str  # The axis. A negative one counts from the last.

    def __post_init__(self) -> None:
        if not re.fullmatch(r"-?\d{1,2}", self.value):
            raise ValueError(f"Invalid value '{self.value[:20]}' for an axis")

    def _is_beyond(self, call: Operands) -> bool:
        axis = int(self.value)
        shapes = (shape for name, shape in call.named_shapes() if name == self.name)
        return any(-len(shape) <= axis < len(shape) and shape[axis] > self.bound for shape in shapes)

    def _covers(self, other: Any) -> bool:
        return (self.name, self.value) == (other.name, other.value) and super()._covers(other)


class ShapeForm(Condition, frozen=True, tag="shape"):
    """One operand must not have a shape of this form: `[]` for 0-d, or `[*,1,1,*]`, where a star is not 1."""

    form = "{name}.shape!={value}"
    name: str
    value: str

    def _is_beyond(self, call: Operands) -> bool:
        return any(name == self.name and form_of(shape) == self.value for name, shape in call.named_shapes())

    @property
    def wording(self) -> str:
        return "limit.shape_0d" if self.value == "[]" else "limit.shape"


class ZeroDim(Condition, frozen=True, tag="zero_dim"):
    """The first operand must have a dimension."""

    form = "rank>=1"

    def _is_beyond(self, call: Operands) -> bool:
        return any(not shape for shape in call.shapes()[:1])


class Empty(Condition, frozen=True, tag="empty"):
    """The first operand must have an element."""

    form = "numel>=1"

    def _is_beyond(self, call: Operands) -> bool:
        return any(0 in shape for shape in call.shapes()[:1])


class Unaligned(Condition, frozen=True, tag="unaligned"):
    """Vector units work in blocks, and a large operand must not end in the middle of one."""

    form = "aligned"
    block: ClassVar[int] = 32
    large: ClassVar[int] = 2048

    def _is_beyond(self, call: Operands) -> bool:
        sizes = (call.size(), *map(math.prod, call.shapes()))
        return any(size > self.large and size % self.block for size in sizes)


class Layout(Condition, frozen=True, tag="layout"):
    """Every operand must be contiguous."""

    form = "contiguous"
    value: str = ""  # `channels_last` if no other layout fails.

    def _is_beyond(self, call: Operands) -> bool:
        return call.is_channels_last() if self.value else not call.is_contiguous()

    def _covers(self, other: Any) -> bool:
        return not self.value or bool(other.value)

    def _form(self) -> str:
        return "no-layout-{value}" if self.value else self.form

    @property
    def wording(self) -> str:
        return "limit.channels_last" if self.value else "limit.layout"


class Broadcast(Condition, frozen=True, tag="broadcast"):
    """The operands must have one shape. Shapes that cannot be broadcast, as in most matrix products, do not count."""

    form = "no-broadcast"
    value: str = ""  # `0d` if a 0-d operand is allowed all the same.

    def _is_beyond(self, call: Operands) -> bool:
        return broadcast_count([shape for shape in call.shapes() if shape or not self.value]) > 0

    def _covers(self, other: Any) -> bool:
        return not self.value or bool(other.value)

    def _form(self) -> str:
        return "no-broadcast-except-{value}" if self.value else self.form

    @property
    def wording(self) -> str:
        return "limit.broadcast_except_0d" if self.value else "limit.broadcast"


class BroadcastCount(_Bounded, frozen=True, tag="broadcast_count"):
    """At most this many operands may have another shape than the result."""

    form = "broadcast<={bound}"

    def _is_beyond(self, call: Operands) -> bool:
        return broadcast_count(call.shapes()) > self.bound


class Indexing(Condition, frozen=True, tag="indexing"):
    form = "no-indexing-by-{value}"
    value: str

    def __post_init__(self) -> None:
        if self.value not in WAYS_OF_INDEXING:
            raise ValueError(f"Invalid value '{self.value[:20]}' for a way of indexing")

    def _is_beyond(self, call: Operands) -> bool:
        return self.value in call.ways_of_indexing()

    @property
    def wording(self) -> str:
        return f"limit.indexing.{self.value}"


class HeldDtype(Condition, frozen=True, tag="dtype"):
    """The device cannot hold a tensor of this dtype."""

    form = "no-tensor-of-{value}"
    value: str

    def _is_beyond(self, call: Operands) -> bool:
        return self.value in call.dtypes()


class Cast(Condition, frozen=True, tag="cast"):
    """The device cannot convert its tensors to this dtype."""

    form = "no-cast-to-{value}"
    value: str

    def _is_beyond(self, call: Operands) -> bool:
        return call.converts_to() == self.value


class NotFinite(Condition, frozen=True, tag="not_finite"):
    form = "value!={value}"
    value: str  # `NaN` or `Inf`.

    def _is_beyond(self, call: Operands) -> bool:
        return call.holds(self.value)


class IndexDtype(Condition, frozen=True, tag="index_dtype"):
    form = "index!={value}"
    value: str

    def _is_beyond(self, call: Operands) -> bool:
        return self.value in call.index_dtypes()


class Out(Condition, frozen=True, tag="out"):
    form = "out=None"

    def _is_beyond(self, call: Operands) -> bool:
        return call.argument("out") is not None


def can_be_stated(value: object) -> bool:
    """Say whether a condition can name the value: a number, a string or a constant such as `torch.channels_last`."""
    return isinstance(value, bool | int | float | str | None) or type(value).__name__ in ("memory_format", "layout")


class Argument(Condition, frozen=True, tag="argument"):
    form = "{name}!={value}"
    name: str
    value: str = (
        ""  # The value that fails. It is `None` if leaving the argument out fails, and empty if any value does.
    )

    def matches(self, given: object) -> bool:
        if not self.value:
            return given is not None
        return can_be_stated(given) and str(given) == self.value.strip('"')

    @property
    def assignment(self) -> str:
        return f"{self.name}={self.value}" if self.value else self.name

    @property
    def wording(self) -> str:
        return "limit.argument" if self.value else "limit.argument_given"

    def _is_beyond(self, call: Operands) -> bool:
        return self.matches(call.argument(self.name))

    def _covers(self, other: Any) -> bool:
        same_value = self.value.strip('"') == other.value.strip('"')
        return self.name == other.name and (same_value or (not self.value and other.value != "None"))

    def _form(self) -> str:
        return self.form if self.value else "{name}=None"


class Unexplained(Condition, frozen=True, tag="unexplained"):
    """Some inputs fail and nothing tells them from the others, so no call is known to be beyond it."""

    form = "unexplained"


class Backward(Condition, frozen=True, tag="backward"):
    """A claim that backward is not supported. The operands of a call do not show whether backward will run."""

    form = "no-backward"


AnyCondition = (
    Rank | Range | Size | ZeroDim | Empty | Unaligned | Layout | Broadcast | NotFinite | IndexDtype | Out | Argument
) | (Length | ShapeForm | BroadcastCount | Indexing | HeldDtype | Cast | Unexplained | Backward)
_CLASSES: dict[str, type[AnyCondition]] = {kind.__struct_config__.tag: kind for kind in get_args(AnyCondition)}


@functools.cache
def stated_condition(kind: LimitKind, bound: int | None, name: str, value: str, when: Argument | None) -> AnyCondition:
    """Build a condition from the flat fields in which runs and claims store it."""
    given = {"bound": bound, "name": name, "value": value}
    fields: dict[str, Any] = {field: stated for field, stated in given.items() if stated not in (None, "")}
    try:
        return _CLASSES[kind](**fields, when=when)
    except TypeError:
        needed = ", ".join(field for field in _CLASSES[kind].__struct_fields__ if field != "when") or "no field"
        raise ValueError(f"Invalid value '{kind}' for these fields: that kind of limit has {needed}") from None


def from_compact(written: str) -> AnyCondition:
    """Read the form that `Condition.compact` writes."""
    stated, _, assignment = written.partition(" if ")
    name, _, value = assignment.replace(" ", "").partition("=")
    when = Argument(name, value) if name else None
    # An argument's forms come last, because `out=None` and `index!=int32` fit them too.
    forms = [(kind, each.form) for kind, each in _CLASSES.items() if each is not Argument]
    others = Broadcast("0d"), Layout("channels_last"), Argument(""), Argument("", "None")
    for kind, form in [*forms, *((other.kind, other._form()) for other in others)]:
        literal = re.sub(r"[.\[\]]", r"\\\g<0>", form)
        pattern = literal.format(bound=r"(?P<bound>\d{1,20})", name=r"(?P<name>\w+)", value="(?P<value>.+)")
        if match := re.fullmatch(pattern, stated.replace(" ", "")):
            parts = match.groupdict()
            bound = int(parts["bound"]) if "bound" in parts else None
            return stated_condition(LimitKind(kind), bound, parts.get("name", ""), parts.get("value", ""), when)
    raise ValueError(f"{written[:40]!r} is no limit such as rank<=6")
