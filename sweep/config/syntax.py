"""Hydra's part: the files under conf/, and the syntax of values on the command line."""

import math
import re
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_dir
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import ChoiceSweep, QuotedString, RangeSweep, Sweep
from hydra.errors import HydraException
from omegaconf import OmegaConf

from sweep.model.keys import MOST_TRIALS, Axis
from sweep.support.errors import BadInput

_PACKAGE = Path(__file__).resolve().parents[1]
# Installed, conf/ is inside the package. In a checkout, as in a Ray job, it is beside it.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"


def bundled(group: str) -> list[str]:
    return sorted(path.stem for path in (CONF / group).glob("*.yaml"))


@cache
def composed(group: str = "", name: str = "config") -> dict[str, Any]:
    """The root config, or one option of a group."""
    callers = GlobalHydra.instance().hydra  # `sweep.run` may be called from a Hydra program
    GlobalHydra.instance().clear()
    try:
        with initialize_config_dir(str(CONF), version_base="1.3"):
            config = compose(f"{group}/{name}".lstrip("/"))
    finally:
        GlobalHydra.instance().hydra = callers
    content: Any = OmegaConf.to_container(config[group] if group else config)
    return dict(content)


def parse_value(key: str, text: str) -> Any:
    """What follows `key=`: an `Axis` for a sweep, or else a scalar, list or mapping."""
    if match := re.fullmatch(r"\s*logspace\((.*)\)\s*", text):
        return _logspace(key, text, match[1].split(","))
    if not text.strip():
        return Axis()
    if re.fullmatch(r"\d{1,3}(,\d{3})*,0\d\d(,\d{3})*", text):
        raise BadInput(
            f"{key}={text} is not allowed: commas separate values, so write "
            f"{text.replace(',', '')} for one number."
        )
    try:
        value = OverridesParser.create().parse_overrides([f"key={text.strip()}"])[0]._value
    except HydraException as error:
        raise BadInput(
            f"{key}={text} cannot be read. Use a,b or [a,b] with no spaces, or "
            'range(start,stop,step) or logspace(first,last,count), and "quotes" round other text.'
        ) from error
    if isinstance(value, RangeSweep):
        return _range(key, text, value)
    if isinstance(value, ChoiceSweep):
        return Axis(map(_unquote, value.list))
    if isinstance(value, Sweep):
        raise BadInput(f"{key}={text} cannot be listed: use range(...) or logspace(...).")
    return _unquote(value)


def _unquote(value: Any) -> Any:
    if isinstance(value, list):
        return [_unquote(item) for item in value]
    if isinstance(value, dict):
        return {key: _unquote(item) for key, item in value.items()}
    return value.text if isinstance(value, QuotedString) else value


def _within_limit(key: str, text: str, count: int) -> range:
    if count > MOST_TRIALS:
        raise BadInput(f"{key}={text} has {count:,} values; the limit is {MOST_TRIALS:,} trials.")
    return range(count)


def _range(key: str, text: str, sweep: RangeSweep) -> Axis:
    """In decimal, because Hydra's floats drift and can reach the stop."""
    start, stop, step = (Decimal(str(x)) for x in (sweep.start, sweep.stop, sweep.step))
    if not (step and (start + step).is_finite() and stop.is_finite()):
        raise BadInput(f"{key}={text} is not allowed: use finite numbers and a step other than 0.")
    count = math.ceil((stop - start) / step)
    return Axis(float(start + i * step) for i in _within_limit(key, text, count))


def _logspace(key: str, text: str, arguments: list[str]) -> Axis:
    try:
        first, last, count = map(float, arguments)
    except ValueError:
        first = last = count = math.nan
    if not (0 < first < math.inf and 0 < last < math.inf and count >= 2 and count.is_integer()):
        raise BadInput(
            f"{key}={text} is not allowed: give the first and last values, both above 0, and a "
            "count of at least 2, as in logspace(1e-3, 1e-1, 5)."
        )
    steps = _within_limit(key, text, int(count))
    return Axis(float(f"{first * (last / first) ** (i / (count - 1)):.6g}") for i in steps)
