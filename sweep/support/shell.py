"""Command lines that are safe to show, store and paste into a shell."""

import re
import shlex
from collections.abc import Iterable
from typing import Any

_PASSWORDS = re.compile(r"(?<=://)([^/\s:]*:)\S*(?=@)|([?&](?:password|pwd|token)=)[^&\s']*", re.I)
ALIASES = {"λ": "lambda", "lambda_": "lambda", "γ": "gamma", "α": "alpha"}


def redact(text: str) -> str:
    """`text` without the passwords of any URI in it."""
    return _PASSWORDS.sub(lambda match: f"{match[1] or match[2]}***", text)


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
    if isinstance(value, str) and not re.fullmatch(r"[A-Za-z_][\w./-]*", value, re.ASCII):
        escaped = re.sub(r'(\\*)("|\Z)', lambda m: 2 * m[1] + ('\\"' if m[2] else ""), value)
        return f'"{escaped}"'
    return str(value)


def command(arguments: Iterable[str]) -> str:
    return shlex.join(["python", "-m", "sweep", *map(redact, arguments)])


def with_axis(arguments: Iterable[str], key: str, values: Iterable[Any]) -> str:
    """The same command with one axis replaced."""
    replaced = (key, f"{key}._target_")
    kept = [word for word in arguments if plain_key(word.partition("=")[0]) not in replaced]
    return command([*kept, f"{key}={','.join(map(spell, values))}"])
