"""Command lines that are safe to show, store and paste into a shell."""

import re
import shlex
from collections.abc import Iterable, Mapping
from typing import Any

from sweep.support.redaction import redact

ALIASES = {"λ": "lambda", "lambda_": "lambda", "γ": "gamma", "α": "alpha", "τ": "tau"}
_BARE = re.compile(
    r"(?!(?:null|true|false|yes|no|on|off|inf|nan)\Z)[a-z_][\w./-]*", re.ASCII | re.IGNORECASE
)


def plain_key(key: str) -> str:
    """A key without Hydra's plus signs, the `grid.` prefix or Greek letters."""
    key = key.strip().lstrip("+").removeprefix("grid.")
    return ALIASES.get(key, key)


def spell(value: Any) -> str:
    """One value in Hydra's override syntax."""
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    if isinstance(value, list | tuple):
        return f"[{','.join(map(spell, value))}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{spell(item)}" for key, item in value.items()) + "}"
    if isinstance(value, str) and not _BARE.fullmatch(value):
        escaped = re.sub(r'(\\*)("|\Z)', lambda m: 2 * m[1] + ('\\"' if m[2] else ""), value)
        return f'"{escaped}"'
    return str(value)


def command(arguments: Iterable[str]) -> str:
    return shlex.join(["python", "-m", "sweep", *map(redact, arguments)])


def overrides(axes: Mapping[str, Iterable[Any]]) -> list[str]:
    spelled = {key: [spell(x).removesuffix(".0") for x in values] for key, values in axes.items()}
    return [f"{key}={','.join(values)}" for key, values in spelled.items()]


def with_axes(arguments: Iterable[str], axes: Mapping[str, Iterable[Any]]) -> str:
    """The same command with these axes replaced."""
    kept = [
        w for w in arguments if plain_key(w.split("=")[0]).removesuffix("._target_") not in axes
    ]
    return command([*kept, *overrides(axes)])
