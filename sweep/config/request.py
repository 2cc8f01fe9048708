"""What the user asked for: grid files, their cases and overrides, as flat keys."""

from collections import Counter
from collections.abc import Sequence
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

from sweep.config import files
from sweep.config.catalogue import Catalogue
from sweep.config.formulas import resolved
from sweep.config.syntax import parse_value
from sweep.model.axes import Axis, Formula
from sweep.model.bundled import CONF
from sweep.model.keys import ANYTHING, DATA_KEYS, LEARNER_KEYS, TRIAL_KEYS
from sweep.model.options import OPTIONS, TEXT_KEYS, Options
from sweep.model.settings import GROUPS, flatten, root
from sweep.support.errors import BadInput, unknown
from sweep.support.redaction import redact
from sweep.support.shell import plain_key, spell

_IN_CASES = {*GROUPS, *DATA_KEYS, *LEARNER_KEYS, *TRIAL_KEYS}
_KNOWN = {*_IN_CASES, *OPTIONS, "seed", "cases"}
_REPLACES = {"seeds": ["seed"], "tau": ["gamma"], "gamma": ["tau"]}
_REPLACES |= {"data": ["env", "policy"], "env": ["data"]}
_SYNONYMS = dict.fromkeys(["lr", "learning_rate", "step_size"], "alpha") | {"discount": "gamma"}


class Case(NamedTuple):
    filed: dict[str, Any]  # the grid files, with one of their cases laid over them
    typed: dict[str, Any]  # the command line
    given: dict[str, Any]  # both


class Request(NamedTuple):
    arguments: tuple[str, ...]
    cases: list[Case]
    options: Options
    catalogue: Catalogue


def read_words(arguments: Sequence[str]) -> dict[str, Any]:
    """The command line's keys. `grid` lists the grids, and `config_dir` is a path."""
    typed: dict[str, Any] = {}
    for argument in arguments:
        name, equals, text = argument.partition("=")
        key, bare = plain_key(name), text[1:-1] if text[:1] + text[-1:] in ('""', "''") else text
        if key == "grid":
            typed["grid"] = [*typed.get("grid", []), bare if equals else "default"]
        elif not equals:
            raise BadInput(
                f"'{redact(argument)}' is not a setting. Use key=value with no spaces, as in "
                "rank=8,16, or +grid=NAME. See python -m sweep --help."
            )
        elif key in ("--config-dir", "config_dir"):
            typed["config_dir"] = Path(bare).expanduser()
        elif key == "data":
            typed[key] = bare if Path(bare).is_file() else Axis(bare.strip("[]").split(","))
        elif key in TEXT_KEYS:
            typed[key] = None if text == "null" else bare
        elif key in GROUPS and text.endswith((".yaml", ".yml")):
            typed[key] = Axis(text.split(","))  # Hydra's grammar refuses many file names
        elif key == "cases":
            typed[key] = files.parse(text.encode(), "cases")
        else:
            typed |= flatten({key: parse_value(key, text)})
    return typed


def parse(arguments: Sequence[str], base: Path | None = None) -> Request:
    """`base` is a grid file that lies under any that the arguments name."""
    typed = read_words(arguments)
    catalogue = Catalogue(typed.pop("config_dir", None))
    paths = [base] * bool(base) + [catalogue.find("grid", name) for name in typed.pop("grid", [])]
    layers = [layer for path in paths if path for layer in catalogue.layers("grid", path)]
    filed, typed = reduce(_overlay, layers, dict[str, Any]()), _overlay({}, typed)
    given = _overlay(filed, typed)

    listed = given.get("cases") or [{}]
    if not isinstance(listed, list) or not all(isinstance(case, dict) for case in listed):
        raise BadInput("cases is not allowed like that: use a list, as in '- {rank: 8}'.")
    if "cases" in typed:  # then each lies over the rest of the command line too
        pairs = [(filed, _overlay(typed, case, _IN_CASES)) for case in listed]
    else:
        pairs = [(_overlay(filed, case, _IN_CASES), typed) for case in listed]
    cases = [Case(under, over, _overlay(under, over)) for under, over in pairs]
    # An option can refer only to what has one value in the whole sweep.
    single = {
        key: Formula(value, ANYTHING._replace(type=str | float))
        if "${" in str(value)
        else str(value)
        for key, value in (catalogue.defaults | given).items()
        if isinstance(value, str | int | float)
        and all(case.given.get(key, value) == value for case in cases)
    }
    formulas = [key for key in OPTIONS if "${" in str(given.get(key)) and key not in typed]
    options = Options.of(given | resolved(single, formulas))
    return Request(tuple(arguments), cases, options, catalogue)


def _overlay(lower: dict[str, Any], upper: dict[str, Any], known: set[str] = _KNOWN) -> Any:
    """Keys end up in order of strength: by layer, then plain keys, parts and their parameters."""
    pairs = [pair for k, value in upper.items() for pair in flatten({plain_key(k): value}).items()]
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise BadInput(f"'{key}' is set twice; keep one.")
    upper = dict(sorted(pairs, key=lambda pair: _strength(pair[0])))
    merged = dict(lower)
    for key, replaced in ((k, r) for k in upper for r in _REPLACES.get(k, [])):
        if upper.get(replaced) is not None and upper[key] is not None:
            raise BadInput(f"both `{replaced}` and `{key}` are set: keep one of them.")
        merged = {k: v for k, v in merged.items() if root(k) != replaced}
    for key, value in upper.items():
        if key not in known and root(key) not in GROUPS:
            what = "key" if known is _KNOWN else "key for a case"
            raise unknown(what, key, known, redact(spell(value))[:80], _meant(key))
        merged.pop(key := root(key) if key.partition(".")[2] == "_target_" else key, None)
        merged[key] = value
    return merged


def _strength(key: str) -> int:
    return (root(key) in GROUPS) * (1 if key.partition(".")[2] in ("", "_target_") else 2)


def _meant(key: str) -> str:
    """Our name for a key that is spelled well: a synonym, or a parameter without its group."""
    named = (f"{group}.{key}" for group in GROUPS)
    return next(filter(is_bundled_parameter, named), _SYNONYMS.get(key, ""))


def is_bundled_parameter(key: str) -> bool:
    group, _, name = key.partition(".")
    return any(name in files.read(path) for path in (CONF / group).glob("*.yaml"))
