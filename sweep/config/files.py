"""Reading a user's YAML file."""

import re
from pathlib import Path
from typing import Any

import yaml
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from sweep.config.syntax import parse_value
from sweep.model.keys import LEARNER_KEYS, TRIAL_KEYS, Quoted
from sweep.model.options import TEXT_KEYS
from sweep.model.settings import GROUPS
from sweep.support.errors import BadInput
from sweep.support.shell import plain_key

_COMMAS = re.compile(r"[\w.+-]+(\s*,\s*[\w.+-]+)+")
# With NumPy's spellings, so that those are refused with the forms that do work.
_SWEEP = re.compile(r"(?:[\w.]*(range|choice|space|interval)|tag|int)\(.*\)")
_QUOTED = "quoted:"  # marks what was in quotes, which OmegaConf would forget
_SPECIAL = ("", "~", "null", "Null", "NULL", "<<")
_NEVER_TEXT = {*LEARNER_KEYS, *TRIAL_KEYS, *GROUPS, "seed", "tau"}


def read(path: Path) -> dict[str, Any]:
    try:
        content = parse(path.read_bytes(), str(path))
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}.") from error
    if not content or not isinstance(content, dict) or ":" in next(iter(content)):
        raise BadInput(f"{path} must hold lines of the form 'key: value', such as 'rank: [8, 16]'.")
    return content


def parse(source: bytes, path: str) -> Any:
    """YAML, with its sweeps parsed and its interpolations left for each trial."""
    try:
        events: list[Any] = list(yaml.parse(source, yaml.SafeLoader))
        config = OmegaConf.create(yaml.emit(map(_as_typed, events)))
        return _parsed("", OmegaConf.to_container(config))
    except (yaml.constructor.ConstructorError, KeyError) as error:
        key = str(getattr(error, "problem", error)).removeprefix("found duplicate key ").strip("'")
        line = _repeated_at(events, key := key.removeprefix(_QUOTED))
        raise BadInput(f"{path}, line {line}: '{key}' is set twice; keep one.") from error
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        since = f" ({error.context} from line {m.line + 1})" if (m := error.context_mark) else ""
        raise BadInput(
            f"{path}, line {line}: broken YAML: {error.problem}{since}. Lines must read 'key: "
            "value', with a space after the colon, and ${...} needs quotes inside brackets."
        ) from error
    except (yaml.YAMLError, OmegaConfBaseException) as error:
        raise BadInput(f"{path} cannot be read: {' '.join(str(error).split())}.") from error


def _repeated_at(events: list[Any], key: str) -> int:
    seen = [False]  # for each mapping that is open
    for event in events:
        if isinstance(event, yaml.MappingStartEvent | yaml.MappingEndEvent):
            seen = [*seen, False] if isinstance(event, yaml.MappingStartEvent) else seen[:-1]
        elif plain_key(getattr(event, "value", "").removeprefix(_QUOTED)) == key:
            if seen[-1]:
                return int(event.start_mark.line) + 1
            seen[-1] = True
    return 1


def _as_typed(event: yaml.Event) -> yaml.Event:
    """Keep a scalar as text until its key's type is known: YAML reads 016 as 14."""
    if isinstance(event, yaml.ScalarEvent) and event.style is not None:
        event.value = _QUOTED + event.value
    elif isinstance(event, yaml.ScalarEvent) and event.value not in _SPECIAL:
        event.style, event.implicit = '"', (False, True)
    return event


def _parsed(key: str, value: Any) -> Any:
    if isinstance(value, dict):
        names = [str(name).removeprefix(_QUOTED).strip() for name in value]
        names = list(map(plain_key, names)) if key in ("", "grid", "cases", "learner") else names
        for name in (name for name in names if names.count(name) > 1):
            raise KeyError(name)
        return {n: _parsed(n, item) for n, item in zip(names, value.values(), strict=True)}
    if isinstance(value, list):
        return [_parsed(key, item) for item in value]
    if not isinstance(value, str):
        return value
    quoted, text = value.startswith(_QUOTED), value.removeprefix(_QUOTED)
    commas = _COMMAS.fullmatch(text) and (not quoted or key in _NEVER_TEXT)
    if (commas or _SWEEP.fullmatch(text)) and key not in TEXT_KEYS:
        return parse_value(key, text)
    return Quoted(text) if quoted else text.strip()
