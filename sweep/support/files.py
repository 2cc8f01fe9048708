"""Writing files so that neither a kill nor a power cut leaves half of one."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a draft to write, which then takes the place of `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{uuid.uuid4().hex}.new")
    try:
        yield draft
        _sync(draft, os.O_RDWR)
        draft.replace(path)
        if os.name == "posix":  # Windows cannot open a folder
            _sync(path.parent, os.O_RDONLY)
    finally:
        draft.unlink(missing_ok=True)


def _sync(path: Path, mode: int) -> None:
    handle = os.open(path, mode)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)


def copy_into(source: Path, target: Path) -> None:
    """Unlike `shutil.copytree`, this does not give `target` a temporary folder's private mode."""
    for path in source.rglob("*"):
        if path.is_file():
            copy = target / path.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            draft = copy.with_name(f"{uuid.uuid4().hex}.new")  # someone may be reading the old one
            shutil.copyfile(path, draft).replace(copy)
