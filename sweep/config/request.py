"""What the user asked for: a grid file and overrides, merged into flat keys."""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sweep.config import files
from sweep.config.syntax import CONF, bundled, composed, parse_value
from sweep.model.keys import (
    LEARNER_KEYS,
    OPTION_KEYS,
    TEXT_KEYS,
    TRIAL_KEYS,
    Axis,
    Options,
    coerce,
)
from sweep.support.errors import BadInput, unknown
from sweep.support.shell import plain_key, redact, spell
from sweep.trials.parts import GROUPS

_KNOWN = {*GROUPS, *LEARNER_KEYS, *TRIAL_KEYS, *OPTION_KEYS, "seed"}
_SYNONYMS = dict.fromkeys(["lr", "learning_rate", "step_size"], "alpha") | {"discount": "gamma"}


@dataclass(frozen=True)
class Request:
    arguments: tuple[str, ...]
    given: dict[str, Any]  # from the grid file, then the command line
    in_file: dict[str, Any]
    options: Options


def flatten(mapping: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested keys as dotted ones. A group's mapping with a `_target_` stays whole: it is a part."""
    flat: dict[str, Any] = {}
    for name, value in mapping.items():
        key = prefix + name
        if isinstance(value, dict) and not (key in GROUPS and "_target_" in value):
            flat |= flatten(value, "" if key == "grid" else f"{key}.")
        else:
            flat[key] = value
    return flat


def defaults() -> dict[str, Any]:
    return flatten(composed())


def read_beside_code(path: Path) -> dict[str, Any]:
    """Read a user's file, and let its `_target_`s name modules in the same folder."""
    content = files.read(path)
    if str(path.resolve().parent) not in sys.path and CONF not in path.parents:
        sys.path.append(str(path.resolve().parent))
    return content


def parse(arguments: Sequence[str], base: Path | None = None) -> Request:
    """`base` is a grid file that lies under any that the arguments name."""
    grids = [base] if base else []
    typed: dict[str, Any] = {}
    for argument in arguments:
        name, equals, text = argument.partition("=")
        key = plain_key(name)
        if key == "grid":
            grids.append(_grid_path(_unquoted(text) if equals else "default"))
        elif not equals:
            raise BadInput(
                f"'{redact(argument)}' is not a setting. Use key=value with no spaces, as in "
                "rank=8,16, or +grid=NAME. See python -m sweep --help."
            )
        elif key in TEXT_KEYS:
            typed[key] = None if text == "null" else _unquoted(text)
        elif key in GROUPS and text.endswith((".yaml", ".yml")) and text[0] not in "'\"":
            typed[key] = Axis(text.split(","))  # Hydra's grammar refuses many file names
        else:
            typed |= flatten({key: parse_value(key, text)})

    in_file: dict[str, Any] = {}
    for path in grids:
        content = flatten(read_beside_code(path))
        if content.get("seed") is not None and "seeds" in content:
            raise BadInput(f"{path} sets both `seed` and `seeds`: keep the seeds or their count.")
        in_file = _overlay(in_file, content)
    given = _overlay(in_file, typed)
    return Request(tuple(arguments), given, in_file, _options({**defaults(), **given}))


def _overlay(lower: dict[str, Any], upper: dict[str, Any]) -> dict[str, Any]:
    merged = dict(lower)
    if "seeds" in upper:
        merged.pop("seed", None)
    for key, value in upper.items():
        group, _, parameter = key.partition(".")
        if key not in _KNOWN and not (group in GROUPS and parameter):
            raise unknown("key", key, _KNOWN, redact(spell(value))[:80], _meant(key))
        merged[group if parameter == "_target_" else key] = value
    return merged


def _meant(key: str) -> str:
    """Our name for a key that is spelled well: a synonym, or a parameter without its group."""
    for group in GROUPS:
        if any(key in files.read(path) for path in (CONF / group).glob("*.yaml")):
            return f"{group}.{key}"
    return _SYNONYMS.get(key, "")


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


def _grid_path(name: str) -> Path:
    if name in bundled("grid"):
        return CONF / "grid" / f"{name}.yaml"
    path = Path(name).expanduser()
    if not path.is_file():
        raise unknown("grid", name, [*bundled("grid"), "the path of a YAML file"])
    return path


def in_ray_job() -> bool:
    return "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ


def _options(values: dict[str, Any]) -> Options:
    checked = {key: coerce(key, values[key], kind) for key, kind in OPTION_KEYS.items()}
    # A job's working folder is temporary, so relative paths must not point into it.
    home = Path.home() / "sr-sweep" if in_ray_job() else Path.cwd()
    output = checked["output"] = (home / Path(checked["output"]).expanduser()).resolve()
    if any(path.exists() and not path.is_dir() for path in (output, *output.parents)):
        raise BadInput(f"output={output} is not allowed: use a folder, not a file.")

    uri = checked["tracking_uri"] or os.environ.get("MLFLOW_TRACKING_URI") or None
    if uri and not uri.startswith(("http://", "https://", "sqlite:///", "postgresql", "mysql")):
        raise BadInput(
            f"tracking_uri={redact(uri)} is not allowed: use http(s)://HOST:PORT, "
            "sqlite:///FILE, postgresql://... or mysql://..."
        )
    if uri and uri.startswith("sqlite:///"):
        uri = f"sqlite:///{home / uri.removeprefix('sqlite:///')}"
    address = checked.pop("ray.address") or os.environ.get("RAY_ADDRESS") or "local"
    if address.startswith("http"):
        raise BadInput(
            f"ray.address={redact(address)} is not allowed: that is the address for `ray job "
            "submit`. Use the head's HOST:6379 or ray://HOST:10001, auto or local."
        )
    checked |= {"tracking_uri": uri, "ray_address": None if address == "local" else address}
    return Options(**checked)
