"""Speaking to the user."""

import shutil
import sys
import textwrap


def say(text: str) -> None:
    sys.stdout.write(f"{text}\n")  # in one piece: the store's thread speaks too
    sys.stdout.flush()


def say_wrapped(text: str) -> None:
    """Break lines between words on a terminal, but never a command that may be copied."""
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    for line in text.split("\n"):
        whole = line.lstrip().startswith("python ")
        say(line if whole else textwrap.fill(line, width, subsequent_indent="    "))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:,.1f} h"
