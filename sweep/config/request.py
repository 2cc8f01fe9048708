"""What the user asked for: grid files, their cases and overrides, as flat keys."""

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
    formulas = [key for key in OPTIONS if "${" in str(given.get(key)) and key not in typed]
    known = catalogue.defaults | given | {key: Formula(given[key], ANYTHING) for key in formulas}
    return Request(tuple(arguments), cases, Options.of(resolved(known)), catalogue)


def _overlay(lower: dict[str, Any], upper: dict[str, Any], known: set[str] = _KNOWN) -> Any:
    upper = flatten({plain_key(key): value for key, value in upper.items()})
    merged = dict(lower)
    for key, replaced in ((k, r) for k in upper for r in _REPLACES.get(k, [])):
        if upper.get(replaced) is not None and upper[key] is not None:
            raise BadInput(f"both `{replaced}` and `{key}` are set: keep one of them.")
        merged = {k: v for k, v in merged.items() if root(k) != replaced}
    for key, value in upper.items():
        if key not in known and root(key) not in GROUPS:
            what = "key" if known is _KNOWN else "key for a case"
            raise unknown(what, key, known, redact(spell(value))[:80], _meant(key))
        merged[root(key) if key.partition(".")[2] == "_target_" else key] = value
    return merged


def _meant(key: str) -> str:
    """Our name for a key that is spelled well: a synonym, or a parameter without its group."""
    for group in GROUPS:
        if any(key in files.read(path) for path in (CONF / group).glob("*.yaml")):
            return f"{group}.{key}"
    return _SYNONYMS.get(key, "")
