"""The syntax of values, in files as on the command line: Hydra's, with two more sweeps."""

import math
import re
from decimal import Decimal
from typing import Any

from hydra.core.override_parser import types
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException

from sweep.model.axes import Axis, Interval, Spaced
from sweep.model.keys import MOST_TRIALS, Quoted
from sweep.support.errors import BadInput

_WORDS = re.compile(r"[\w.+-]+(\s*,\s*[\w.+-]+)*")
_FORMS = "range(start,stop,step), linspace or logspace(first,last,count), or interval(low,high)"


def parse_value(key: str, text: str) -> Any:
    """What follows `key=`: an `Axis` or `Interval`, or else a scalar, list or mapping."""
    text = text.strip()
    if match := re.fullmatch(r"(lin|log)space\((.*)\)", text):
        return _spaced(key, text, match[1] == "log", match[2].split(","))
    if not text:
        return Axis()
    if re.fullmatch(r"\d{1,3}(,\d{3})*,0\d\d(,\d{3})*", text):
        one = text.replace(",", "")
        raise BadInput(f"{key}={text} is not allowed: commas separate values, so write {one}.")
    if _WORDS.fullmatch(text):  # as text, since Hydra would read 1.10 as 1.1 whatever the key takes
        words = [None if x.lower() == "null" else x for x in re.split(r"\s*,\s*", text)]
        return Axis(words) if words[1:] else words[0]
    try:
        value: Any = OverridesParser.create().parse_overrides([f"key={text}"])[0]._value
    except HydraException as error:
        if text.startswith("${"):  # Hydra's grammar has no nested interpolations
            return text
        raise BadInput(
            f'{key}={text} cannot be read. Use a,b or [a,b], {_FORMS}, and "quotes" round text.'
        ) from error
    if isinstance(value, types.RangeSweep):
        return _range(key, text, value)
    if isinstance(value, types.IntervalSweep):
        log, low, high = "log" in value.tags, value.start or 0, value.end or 0
        if not (0 if log else -math.inf) < low < high < math.inf:
            raise BadInput(f"{key}={text} is not allowed: use low < high, both above 0 for log.")
        return Interval(low, high, log, isinstance(value.start, int))
    if isinstance(value, types.Glob):
        raise BadInput(f"{key}={text} cannot be listed: use a,b or {_FORMS}.")
    return Axis(_unquote(value.list)) if isinstance(value, types.ChoiceSweep) else _unquote(value)


def _unquote(value: Any) -> Any:
    if isinstance(value, list):
        return [_unquote(item) for item in value]
    if isinstance(value, dict):
        return {key: _unquote(item) for key, item in value.items()}
    return Quoted(value.text) if isinstance(value, types.QuotedString) else value


def _within_limit(key: str, text: str, count: int) -> range:
    if count > MOST_TRIALS:
        raise BadInput(f"{key}={text} has {count:,} values; the limit is {MOST_TRIALS:,} trials.")
    return range(count)


def _range(key: str, text: str, sweep: types.RangeSweep) -> Axis:
    """In decimal, because Hydra's floats drift and can reach the stop."""
    start, stop, step = (Decimal(str(x)) for x in (sweep.start, sweep.stop, sweep.step))
    if not (step and (start + step).is_finite() and stop.is_finite()):
        raise BadInput(f"{key}={text} is not allowed: use finite numbers and a step other than 0.")
    count = math.ceil((stop - start) / step)
    return Axis(float(start + i * step) for i in _within_limit(key, text, count))


def _spaced(key: str, text: str, log: bool, arguments: list[str]) -> Spaced:
    try:
        first, last, count = map(float, arguments)
    except ValueError:
        first = last = count = math.nan
    ends = all((0 if log else -math.inf) < end < math.inf for end in (first, last))
    if not (ends and count >= 2 and count.is_integer()):
        raise BadInput(
            f"{key}={text} is not allowed: give the first and last values, both above 0 for "
            "logspace, and a count of at least 2, as in logspace(1e-3, 1e-1, 5)."
        )
    shares = (i / (count - 1) for i in _within_limit(key, text, int(count)))
    if log:
        return Spaced(float(f"{first * (last / first) ** share:.6g}") for share in shares)
    places = 9 - math.floor(math.log10(max(abs(first), abs(last)) or 1))
    return Spaced(round(first + (last - first) * share, places) for share in shares)
