"""The keys that describe a trial, and the types and bounds of their values."""

import math
from contextlib import suppress
from functools import cache
from typing import Annotated, Any, NamedTuple

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError
from pydantic.errors import PydanticUserError

from sweep.model.trial import FIRST_FRESH_SEED
from sweep.support.errors import BadInput
from sweep.support.shell import spell

MOST_TRIALS = 1_000_000
_TRUTHS = dict.fromkeys(["true", "yes", "on"], True) | dict.fromkeys(["false", "no", "off"], False)


class Quoted(str):
    """Text that the user put in quotes."""


class Kind(NamedTuple):
    type: Any
    allowed: str
    whole: bool = False
    wordy: bool = False  # it has no annotation, but its default is text
    mixed: bool = False  # it takes text, but what reads as another of its types is that


def whole(least: int, most: int) -> Kind:
    bounded = Annotated[int, Field(ge=least, le=most)]
    return Kind(bounded, f"a whole number from {least} to {most:,}", True)


def optional(kind: Kind) -> Kind:
    return kind._replace(type=kind.type | None)


FRACTION = Kind(Annotated[float, Field(ge=0, le=1)], "a number from 0 to 1")
POSITIVE = Kind(Annotated[float, Field(gt=0)], "a finite number above 0")
TEXT = Kind(Annotated[str, Field(min_length=1)], "one piece of text")
ANYTHING = Kind(Any, "a finite number, text, true or false")
SEED = whole(0, 2 * FIRST_FRESH_SEED)

LEARNER_KEYS = {
    "rank": whole(1, 10**9)._replace(allowed="a whole number from 1 to n, the number of features"),
    "lambda": FRACTION,
    "alpha": POSITIVE,
    "buffer": optional(whole(1, 10_000)),
    "half_life": optional(POSITIVE),
}
"""Axes that apply only to the learners whose constructors ask for them."""

TRIAL_KEYS = {
    "gamma": FRACTION,
    "steps": whole(1, 100_000_000),
    "evaluations": whole(1, 10_000),
    "time_limit": whole(1, 100_000),
    "truth.states": whole(1, 100_000),
    "truth.rewards": whole(1, 1_000),
    "truth.rollouts": whole(2, 100_000),
}

DATA_KEYS = {
    "data": TEXT,
    "data.state": optional(Kind(list[str], "a list of columns, as in [x,y]")),
    **{
        f"data.{name}": optional(TEXT)
        for name in ("time", "episode", "reward", "terminated", "bodypart")
    },
    "data.rate": optional(POSITIVE),
    "data.jump": optional(POSITIVE),
    "data.likelihood": optional(FRACTION),
    "data.folds": whole(2, 1_000),
    "tau": optional(POSITIVE),
}
"""A recording, which takes the place of `env` and `policy`."""


def _literal(value: Any) -> Any:
    """Numbers and booleans in one form, however they were spelled or quoted."""
    if isinstance(value, list | tuple):
        return [_literal(item) for item in value]
    if isinstance(value, dict):
        return {key: _literal(item) for key, item in value.items()}
    if isinstance(value, str):
        if value.lower() in (("true", "false") if isinstance(value, Quoted) else _TRUTHS):
            return _TRUTHS[value.lower()]
        for number in (int, float):
            with suppress(ValueError):
                return _literal(number(value))
        return str(value)
    if isinstance(value, float) and not math.isfinite(value):
        raise ArithmeticError
    return int(value) if isinstance(value, float) and value.is_integer() else value


@cache
def adapter_for(annotation: Any) -> TypeAdapter[Any]:
    try:
        return TypeAdapter(annotation, config=ConfigDict(arbitrary_types_allowed=True))
    except PydanticUserError:  # a type that pydantic cannot check is left to the constructor
        return TypeAdapter(Any)


def coerce(key: str, value: Any, kind: Kind) -> Any:
    """One value, checked, in the form that is hashed and stored."""
    if isinstance(value, dict) and "_target_" in value:  # a part, which is checked by building it
        return _literal(value)
    adapter = adapter_for(kind.type)
    if kind.wordy and (
        isinstance(value, Quoted) or str(value).lower() in ("yes", "no", "on", "off")
    ):
        return str(value)
    if kind.mixed and not isinstance(value, Quoted):
        with suppress(ValidationError, ArithmeticError):
            read = adapter.validate_python(_literal(value), strict=True)
            return adapter.dump_python(read, mode="json")
    if kind.type is not Any and (isinstance(value, str) or "str]" in repr(kind.type)):
        with suppress(ValidationError):
            text = str(value) if isinstance(value, str) else value
            return adapter.dump_python(adapter.validate_python(text, strict=True), mode="json")
    with suppress(ValidationError, ArithmeticError):
        literal = _literal(value)
        result = adapter.dump_python(adapter.validate_python(literal), mode="json")
        if isinstance(result, bool) or not isinstance(literal, bool):
            return result
    shown = value if isinstance(value, str) else spell(value)
    raise BadInput(f"{key}={shown[:80]} is not allowed: use {kind.allowed}.")
