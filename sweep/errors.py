"""The ways in which a command ends early, each with a message for the user."""

import difflib
from collections.abc import Iterable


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


def unknown(what: str, name: str, known: Iterable[str], value: str = "") -> BadInput:
    known = sorted(known)
    nearest = difflib.get_close_matches(name.lower(), known, n=1, cutoff=0.5)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    given = f" (set to {value})" if value else ""
    return BadInput(f"unknown {what} '{name}'{given}.{hint} Allowed: {', '.join(known)}.")
