"""The keys that users can set, and the types and bounds of their values."""

import math
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError
from pydantic.errors import PydanticUserError

from sweep.model.trial import FIRST_FRESH_SEED
from sweep.support.errors import BadInput
from sweep.support.shell import spell

MOST_TRIALS = 1_000_000


class Axis(tuple[Any, ...]):
    """Values to sweep over. A plain list is one too, unless its key takes a list."""


class Kind(NamedTuple):
    type: Any
    allowed: str


def _whole(least: int, most: int) -> Kind:
    return Kind(
        Annotated[int, Field(ge=least, le=most)], f"a whole number from {least} to {most:,}"
    )


def _optional(kind: Kind) -> Kind:
    return Kind(kind.type | None, kind.allowed)


_FRACTION = Kind(Annotated[float, Field(ge=0, le=1)], "a number from 0 to 1")
_POSITIVE = Kind(Annotated[float, Field(gt=0)], "a finite number above 0")
_TEXT = Kind(Annotated[str, Field(min_length=1)], "one piece of text")
_RANK = Kind(Annotated[int, Field(ge=1)], "a whole number from 1 to n, the number of features")

LEARNER_KEYS = {
    "rank": _RANK,
    "lambda": _FRACTION,
    "alpha": _POSITIVE,
    "buffer": _optional(_whole(1, 10_000)),
}
"""Axes that apply only to the learners whose constructors ask for them."""

TRIAL_KEYS = {
    "gamma": _FRACTION,
    "steps": _whole(1, 100_000_000),
    "evaluations": _whole(1, 10_000),
    "time_limit": _whole(1, 100_000),
    "truth.states": _whole(1, 100_000),
    "truth.rewards": _whole(1, 1_000),
    "truth.rollouts": _whole(2, 100_000),
}

SEED = _whole(0, 2 * FIRST_FRESH_SEED)

OPTION_KEYS = {
    "seeds": Kind(
        _whole(1, MOST_TRIALS).type,
        f"one count, from 1 to the limit of {MOST_TRIALS:,}, or name particular seeds with `seed`",
    ),
    "confirm": _whole(0, 10_000),
    "tolerance": Kind(Annotated[float, Field(ge=0)], "a share of at least 0, such as 0.1"),
    "output": _TEXT,
    "experiment": Kind(Annotated[str, Field(min_length=1, max_length=256)], "1 to 256 characters"),
    "tracking_uri": _optional(_TEXT),
    "store_wait": _POSITIVE,
    "workers": _optional(_whole(1, 1_000_000)),
    "ray.address": _optional(_TEXT),
}
TEXT_KEYS = {"output", "experiment", "tracking_uri", "ray.address"}


class Options(NamedTuple):
    """How a sweep runs. None of this affects a trial's result."""

    seeds: int
    confirm: int
    tolerance: float
    output: Path
    experiment: str
    tracking_uri: str | None
    store_wait: float
    workers: int | None
    ray_address: str | None


def _literal(value: Any) -> Any:
    """Numbers and booleans in one form, however they were spelled or quoted."""
    if isinstance(value, list | tuple):
        return [_literal(item) for item in value]
    if isinstance(value, str):
        if value.lower() in ("true", "false"):
            return value.lower() == "true"
        for number in (int, float):
            with suppress(ValueError):
                return _literal(number(value))
    if isinstance(value, float) and not math.isfinite(value):
        raise ArithmeticError
    return int(value) if isinstance(value, float) and value.is_integer() else value


@cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    try:
        return TypeAdapter(annotation, config=ConfigDict(arbitrary_types_allowed=True))
    except PydanticUserError:  # a type that pydantic cannot check is left to the constructor
        return TypeAdapter(Any)


def coerce(key: str, value: Any, kind: Kind) -> Any:
    """One value, checked, in the form that is hashed and stored."""
    adapter = _adapter(kind.type)
    if isinstance(value, str) and kind.type is not Any:
        with suppress(ValidationError):
            return adapter.dump_python(adapter.validate_python(value, strict=True), mode="json")
    with suppress(ValidationError, ArithmeticError):
        literal = _literal(value)
        result = adapter.dump_python(adapter.validate_python(literal), mode="json")
        if isinstance(result, bool) or not isinstance(literal, bool):
            return result
    shown = value if isinstance(value, str) else spell(value)
    raise BadInput(f"{key}={shown[:80]} is not allowed: use {kind.allowed}.")


def as_axis(key: str, given: Any, kind: Kind) -> Axis:
    """The distinct values of a key, checked."""
    if isinstance(given, list) and kind.type is not Any:
        with suppress(BadInput):
            return Axis([coerce(key, given, kind)])
    values = given if isinstance(given, list | Axis) else [given]
    if not values:
        raise BadInput(f"{key}=[] is an empty axis: give at least one value, {kind.allowed}.")
    checked = (coerce(key, value, kind) for value in values)
    return Axis({repr(value): value for value in checked}.values())
