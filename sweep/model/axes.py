"""What a key can be given besides one value: a list, an interval or an interpolation."""

import itertools
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from sweep.model.keys import Kind, coerce
from sweep.support.errors import BadInput


class Axis(tuple[Any, ...]):
    """Values to sweep over. A plain list is one too, unless its key takes a list."""


class Spaced(Axis):
    """From `linspace` or `logspace`, and so rounded for a key that takes whole numbers."""


class Usual(int):
    """The default rank, which gives way to a smaller number of features."""


@dataclass(frozen=True)
class Interval:
    """Values for a sampler to choose from, both ends included."""

    low: float
    high: float
    log: bool
    whole: bool

    def __str__(self) -> str:
        text = f"interval({self.low:g},{self.high:g})"
        text = f"int({text})" if self.whole else text
        return f"tag(log,{text})" if self.log else text


@dataclass(frozen=True)
class Formula:
    """An interpolation, which has a value only once the rest of a trial is known."""

    text: Any
    kind: Kind


type Axes = dict[str, Axis]


def size(axes: Axes) -> int:
    return math.prod(map(len, axes.values()))


def points(axes: Axes) -> Iterator[dict[str, Any]]:
    """The first key varies fastest."""
    for point in itertools.product(*reversed(axes.values())):
        yield dict(zip(axes, reversed(point), strict=True))


def _checked(key: str, value: Any, kind: Kind) -> Any:
    if isinstance(value, Interval):
        low, high = (coerce(key, end, kind) for end in (value.low, value.high))
        return replace(value, low=low, high=high, whole=value.whole or kind.whole)
    return Formula(value, kind) if "${" in str(value) else coerce(key, value, kind)


def as_axis(key: str, given: Any, kind: Kind) -> Axis:
    """The distinct values of a key, checked."""
    if isinstance(given, list) and kind.type is not Any:
        with suppress(BadInput):
            coerce(key, _with_stand_ins(given), kind)
            return Axis([_checked(key, given, kind)])
    if isinstance(given, Spaced) and kind.whole:
        given = Axis(map(round, given))
    values = given if isinstance(given, list | Axis) else [given]
    if not values:
        raise BadInput(f"{key}=[] is an empty axis: give at least one value, {kind.allowed}.")
    checked = (_checked(key, value, kind) for value in values)
    return Axis({repr(value): value for value in checked}.values())


def _with_stand_ins(value: Any) -> Any:
    if isinstance(value, list):
        return [_with_stand_ins(item) for item in value]
    return "1" if isinstance(value, str) and "${" in value else value
