"""Ground truths on disk, so that a later round or sweep does not pay for them again."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from sweep.support.files import replacing

_LARGEST = 300e6  # bytes


class Shelf:
    def __init__(self, output: Path) -> None:
        self._folder = output / "truths"

    def __contains__(self, truth_id: str) -> bool:
        return (self._folder / f"{truth_id}.npz").exists()

    def get(self, truth_id: str) -> dict[str, Any] | None:
        try:
            with np.load(self._folder / f"{truth_id}.npz", allow_pickle=False) as file:
                return dict(file)
        except OSError, EOFError, ValueError, zipfile.BadZipFile:  # it can be computed again
            return None

    def put(self, truth_id: str, arrays: dict[str, Any]) -> None:
        if sum(array.nbytes for array in arrays.values()) <= _LARGEST:
            with replacing(self._folder / f"{truth_id}.npz") as draft, draft.open("wb") as file:
                np.savez(file, allow_pickle=False, **arrays)
