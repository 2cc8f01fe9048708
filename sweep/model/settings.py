"""A configuration's settings, and how they read.

Settings are flat: `features` holds a label, `features._target_` the class or function to call,
and `features.tilings` one of its arguments.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from sweep.support.shell import spell

type Settings = Mapping[str, Any]

GROUPS = ("env", "policy", "features", "learner")
LABELS = (*GROUPS, "data")
"""Keys that only name a part or a file. What it is stands in other keys, or in a digest."""
PROBLEM_KEYS = ("env", "policy", "data", "gamma", "tau", "time_limit", "truth")
LEARNER_AXES = ("learner", "rank", "lambda", "alpha")
TUNED = ("alpha", "lambda", "half_life")
"""Keys that a learner is given its best value of before it is compared with another."""
SYMBOLS = {"lambda": "λ", "gamma": "γ", "alpha": "α", "tau": "τ"}


def digest(*content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def root(key: str) -> str:
    return key.partition(".")[0]


def is_label(key: str) -> bool:
    """How a recording is read is one too: what was read has a digest."""
    return key in GROUPS or (root(key) == "data" and key != "data.folds")


def within(settings: Settings, group: str) -> dict[str, Any]:
    """The keys below `group`, without that prefix."""
    prefix = f"{group}."
    return {key.removeprefix(prefix): v for key, v in settings.items() if key.startswith(prefix)}


def flatten(mapping: Settings, prefix: str = "") -> dict[str, Any]:
    """Nested keys as dotted ones. A group's mapping with a `_target_` stays whole: it is a part."""
    flat: dict[str, Any] = {}
    for name, value in mapping.items():
        key = f"{prefix}{name}"
        if value and isinstance(value, dict) and not (key in GROUPS and "_target_" in value):
            flat |= flatten(value, "" if key == "grid" else f"{key}.")
        else:
            flat[key] = value
    return flat


def nested(settings: Settings) -> dict[str, Any]:
    """Dotted keys as nested ones. A label gives way to the keys below it."""
    roots = dict.fromkeys(map(root, settings))
    return {name: nested(within(settings, name)) or settings[name] for name in roots}


def describe(settings: Settings, keys: Iterable[str] = (*LEARNER_AXES, "gamma")) -> str:
    """As in `deferred rank=32 λ=0.9`."""
    shown = {
        key: Path(settings[key]).name if key == "data" else settings[key]
        for key in keys
        if key in settings
    }
    return " ".join(
        short(value) if key in LABELS else f"{SYMBOLS.get(key, key)}={short(value)}"
        for key, value in shown.items()
    )


def short(value: Any) -> str:
    text = value if isinstance(value, str) else spell(value).removesuffix(".0")
    return text if len(text) <= 60 and "\n" not in text else f"#{digest(value)[:6]}"


def varying(many: Iterable[Settings]) -> list[str]:
    """The keys that take more than one value, leaving out those that merely follow another."""
    kin: dict[tuple[str, Any], set[str]] = {}
    for settings in many:
        # Where these two are not set, that is a value too.
        usual = {"half_life": None} if "alpha" in settings else {}
        follows = {"buffer": None} if settings.get("buffer", 0) == settings.get("rank") else {}
        for key, value in {**usual, **settings, **follows}.items():
            group, _, parameter = key.partition(".")
            if not (key == "gamma" and "tau" in settings):
                owner = settings.get(group) if parameter else None
                kin.setdefault((key, owner), set()).add(repr(value))
    keys = [key for (key, _), values in kin.items() if len(values) > 1]
    if kin.get(("buffer", None), {"None"}) != {"None"}:
        keys.append("buffer")
    return list(dict.fromkeys(keys))
