"""Copying a folder's files."""

import shutil
from pathlib import Path


def copy_into(source: Path, target: Path) -> None:
    """Unlike `shutil.copytree`, this does not give `target` a temporary folder's private mode."""
    for path in source.rglob("*"):
        if path.is_file():
            copy = target / path.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
