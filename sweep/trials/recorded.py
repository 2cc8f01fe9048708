"""A recording in the place of an environment and a policy."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import sr
from sr.arrays import Array
from sr.checks import ParameterError
from sr.sampling import Transitions
from sweep.model.settings import Settings, within
from sweep.model.trial import FIRST_FRESH_SEED
from sweep.support.errors import BadInput
from sweep.trials.parts import build

if TYPE_CHECKING:
    from sr.truth import Truth


class Recorded:
    """Seed s holds out stretch s, and a fresh seed the one that is kept for confirmation."""

    def __init__(self, settings: Settings, seed: int, recording: Any) -> None:
        self._settings, self.env = settings, recording
        self.features = build(settings, "features", env=recording, seed=seed)
        self._folds = sr.Folds(recording, settings["gamma"], settings["data.folds"])
        self._index = self._folds.count if seed >= FIRST_FRESH_SEED else seed

    def experience(self) -> Transitions:
        return self._folds.training(self._index)[: self._settings.get("steps")]

    def truth(self, progress: object = None) -> Truth:
        sizes = self._settings["truth.states"], self._settings["truth.rewards"]
        return self._folds.truth(self._index, self.features, *sizes)

    def truth_seconds(self) -> float:
        return 0.3 + 2e-8 * min(len(self.env), 500_000) * min(self.features.n_features, 200)

    def fingerprint(self) -> Array:
        probe = np.random.default_rng(0).random(self.features.n_features)
        return np.asarray(self.features(self.env.states[:: len(self.env) // 64 + 1]) @ probe)


def find(name: str, folders: Iterable[str | Path]) -> Path | None:
    paths = (Path(folder) / Path(name).expanduser() for folder in folders)
    return next((path for path in paths if path.is_file()), None)


def read(settings: Settings, path: Path) -> Any:
    keywords = {key: value for key, value in within(settings, "data").items() if key != "folds"}
    try:
        return sr.Recording.read(path, **keywords)
    except (ValueError, OSError) as error:
        raise refusal(settings, error) from error


def refusal(settings: Settings, error: Exception) -> BadInput:
    """The library's complaint, with its keywords as the sweep's keys."""
    keys = r"`(state|time|rate|episode|reward|terminated|bodypart|likelihood|jump|folds)`"
    text = re.sub(keys, r"data.\1", str(error)).replace("`", "").rstrip(".")
    if isinstance(error, ParameterError) and error.name != "gamma":
        text = f"data.{text}"
    return BadInput(f"data={settings['data']} cannot be used: {text}.")
