"""Where reports are kept: OUTPUT/sweeps/NAME for each sweep, and OUTPUT itself for the latest."""

import json
import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from sweep.model.settings import digest
from sweep.support.files import replacing

EVERYTHING = "_all"  # no sweep's folder begins with an underscore
_CONTENTS = ".report.json"  # what the report was made from, and the size of each of its files
_OURS = re.compile(r"report\.html|configs\.csv|figures/[\w.-]+\.(pdf|png)")
_RELEASED = re.compile(r"problem\d+-[a-z-]+\.(png|pdf)")  # figures of release 0.1
_PLAIN = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)(\.|\Z))[^\W_][\w .,=+@()-]*(?<![. ])", re.I)


def folder_name(name: str) -> str:
    """The name itself, if any file system takes it as one folder."""
    if _PLAIN.fullmatch(name) and len(name.encode()) <= 200:
        return name
    words = "-".join(re.findall(r"[^\W_]+", name))[:40]
    return f"{words or 'sweep'}-{digest(name)[:8]}"


def _contents(folder: Path) -> tuple[str, dict[str, Any]]:
    with suppress(OSError, ValueError, TypeError, AttributeError):
        stamp, sizes = json.loads((folder / _CONTENTS).read_text())
        return stamp, {name: size for name, size in sizes.items() if _OURS.fullmatch(name)}
    return "", {}


def fetch(folder: Path, stamp: str, scratch: Path) -> bool:
    """Copy the report in `folder`, if it is whole and was made from the same things."""
    found, sizes = _contents(folder)
    paths = {folder / name: size for name, size in sizes.items()}
    if found != stamp or not all(p.is_file() and p.stat().st_size == n for p, n in paths.items()):
        return False
    for name in sizes:
        shutil.copyfile(folder / name, scratch / name)
    return True


def place(scratch: Path, stamp: str, folder: Path) -> None:
    """Replace the report in `folder`, and leave the user's own files there alone."""
    sizes = {
        path.relative_to(scratch).as_posix(): path.stat().st_size
        for path in scratch.rglob("*")
        if path.is_file()
    }
    released = (path for path in folder.glob("figures/*") if _RELEASED.fullmatch(path.name))
    for path in [*released, *(folder / name for name in _contents(folder)[1].keys() - sizes)]:
        path.unlink(missing_ok=True)
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    (folder / _CONTENTS).write_text(json.dumps(["", sizes]))  # not whole yet
    for name in sizes:
        if name.startswith("figures/"):
            shutil.copyfile(scratch / name, folder / name)
        else:
            with replacing(folder / name) as draft:
                shutil.copyfile(scratch / name, draft)
    (folder / _CONTENTS).write_text(json.dumps([stamp, sizes]))
