"""Learners as NumPy .npz files. They hold only arrays, so opening one runs no code."""

import inspect
import json
from os import PathLike
from pathlib import Path

import numpy as np

from sr.learners.base import BlockLearner
from sr.learners.dense import DenseSR
from sr.learners.least_squares import LeastSquaresSR
from sr.learners.low_rank import DeferredSR, IncrementalSR

FORMAT = 2
_KINDS = {kind.__name__: kind for kind in (DenseSR, LeastSquaresSR, DeferredSR, IncrementalSR)}


def save(learner: BlockLearner, path: str | PathLike[str]) -> None:
    """Write one of the four bundled learners, with all that it needs to go on learning."""
    kind = type(learner)
    if kind not in _KINDS.values():
        raise TypeError(f"only {', '.join(_KINDS)} can be saved, not {kind.__name__}")
    parameters = {name: getattr(learner, name) for name in inspect.signature(kind).parameters}
    header = json.dumps({"format": FORMAT, "kind": kind.__name__, "parameters": parameters})
    with Path(path).open("wb") as file:  # given a name, NumPy would add a suffix to it
        np.savez_compressed(file, allow_pickle=False, header=header, **learner.get_state())


def load(path: str | PathLike[str]) -> BlockLearner:
    with np.load(path, allow_pickle=False) as file:
        arrays = dict(file)
    if "header" not in arrays:
        raise ValueError(f"{path} was not written by sr.save")
    header = json.loads(str(arrays.pop("header")))
    if header["format"] > FORMAT:
        raise ValueError(f"{path} has format {header['format']}: upgrade sr-sweep to read it")
    learner: BlockLearner = _KINDS[header["kind"]](**header["parameters"])
    learner.set_state(arrays)
    return learner
