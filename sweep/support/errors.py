"""The ways in which a command ends early, each with a message for the user."""

import difflib
import os
import sysconfig
import traceback
from collections.abc import Iterable
from pathlib import Path


class BadInput(ValueError):
    """The request is wrong. Nothing has been started or written."""

    status = 2


class ServiceError(RuntimeError):
    """MLflow, Ray or the disk failed."""

    status = 1


class Stopped(KeyboardInterrupt):
    """SIGINT or SIGTERM arrived."""

    def __init__(self, signal_number: int) -> None:
        super().__init__("Stopped. What had finished is kept: run the same command to go on.")
        self.status = 128 + signal_number


def located(error: Exception) -> str:
    """The error, with the last line of the user's own code that it passed through."""
    while isinstance(error.__cause__, Exception) and "hydra" in type(error).__module__:
        error = error.__cause__
    project = Path(__file__).parents[2]
    folders = project / "sr", project / "sweep", *map(sysconfig.get_path, ("stdlib", "purelib"))
    libraries = ("<", *(f"{folder}{os.sep}" for folder in folders))
    frames = traceback.extract_tb(error.__traceback__)
    own = [
        f" at {f.filename}, line {f.lineno}" for f in frames if not f.filename.startswith(libraries)
    ]
    return (str(error) if isinstance(error, ValueError) else repr(error)) + "".join(own[-1:])


def unknown(
    what: str, name: str, known: Iterable[str], value: str = "", meant: str = ""
) -> BadInput:
    known = sorted(known)
    nearest = [meant] if meant else difflib.get_close_matches(name.lower(), known, n=1, cutoff=0.5)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    given = f" (set to {value})" if value else ""
    return BadInput(f"unknown {what} '{name}'{given}.{hint} Allowed: {', '.join(known)}.")
