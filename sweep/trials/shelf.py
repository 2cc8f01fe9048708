"""Ground truths on disk, so that a later round or sweep does not pay for them again."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from sweep.model.options import Options
from sweep.model.plan import Kit
from sweep.model.settings import digest
from sweep.model.trial import Trial
from sweep.support.files import replacing
from sweep.support.redaction import redact

_LARGEST = 300e6  # bytes


class Shelf:
    def __init__(self, options: Options, kit: Kit) -> None:
        self._options, self._kit = options, kit

    def _path(self, trial: Trial) -> Path:
        name, options = trial.truth_id, self._options
        if (marks := self._kit.fingerprints.get(trial.config.world_id)) is not None:
            # A user's part may read files that no id covers. So its truth serves only the
            # experiment whose trials it has judged, and only while the part acts as it did.
            behaviour = [f"{mark:.6g}" for mark in marks.ravel()]
            name += "-" + digest(behaviour, redact(options.tracking_uri or ""), options.experiment)
        return options.output / "truths" / f"{name}.npz"

    def __contains__(self, trial: Trial) -> bool:
        return self._path(trial).exists()

    def get(self, trial: Trial) -> dict[str, Any] | None:
        try:
            with np.load(self._path(trial), allow_pickle=False) as file:
                return dict(file)
        except OSError, EOFError, ValueError, zipfile.BadZipFile:  # it can be computed again
            return None

    def put(self, trial: Trial, arrays: dict[str, Any]) -> None:
        if sum(array.nbytes for array in arrays.values()) <= _LARGEST:
            with replacing(self._path(trial)) as draft, draft.open("wb") as file:
                np.savez(file, allow_pickle=False, **arrays)
