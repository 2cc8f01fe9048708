"""Sources of columns. Each lists its names first, so that only the chosen ones are held."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
import pandas as pd

from sr.recordings.columns import FRAME, Choice
from sr.recordings.refusals import RowError, check_size

Piece = dict[int, Any]
"""Some rows of the chosen columns, by position: each a Series, or an array of several axes."""


class Table(ABC):
    columns: list[str]
    tracked = False  # has DeepLabCut's header rows
    decimal = "."
    time_unit = 1.0  # seconds

    @abstractmethod
    def pieces(self, choice: Choice) -> Iterator[Piece]:
        """All the rows in order, in at least one piece."""

    def explain(self, error: RowError) -> str:
        return str(error)


class Frame(Table):
    def __init__(self, frame: pd.DataFrame) -> None:
        self.tracked = list(frame.columns.names[-2:]) == ["bodyparts", "coords"]
        levels = [name if isinstance(name, tuple) else (name,) for name in frame.columns]
        skip = self.tracked and frame.columns.names[0] == "scorer"
        self.columns = ["/".join(str(x).strip() for x in name[skip:] if x != "") for name in levels]
        self._series = [series for _, series in frame.items()]
        for level, name in enumerate(frame.index.names):
            name = FRAME if self.tracked and frame.index.dtype.kind == "i" else name
            if name is not None and name not in self.columns:
                self.columns.append(str(name))
                self._series.append(frame.index.get_level_values(level).to_series())

    def pieces(self, choice: Choice) -> Iterator[Piece]:
        check_size(len(self._series[0]), len(choice.state))
        yield {i: self._series[i].reset_index(drop=True) for i in choice.positions}


class Parquet(Table):
    def __init__(self, path: Path) -> None:
        from pyarrow import parquet

        self._path, self._metadata = path, parquet.read_metadata(path)
        self.columns = self._metadata.schema.to_arrow_schema().names

    def pieces(self, choice: Choice) -> Iterator[Piece]:
        from pyarrow import parquet

        check_size(self._metadata.num_rows, len(choice.state))
        with parquet.ParquetFile(self._path) as file:
            table = file.read([self.columns[i] for i in choice.positions])
        yield {i: table[self.columns[i]].to_pandas() for i in choice.positions}


class Npz(Table):
    def __init__(self, path: Path) -> None:
        self._path = path
        with ZipFile(path) as archive:
            self.columns = [name.removesuffix(".npy") for name in archive.namelist()]

    def pieces(self, choice: Choice) -> Iterator[Piece]:
        shapes = {i: self._shape(self.columns[i]) for i in choice.positions}
        first = choice.state[0]
        for i, shape in shapes.items():
            axes = math.prod(shape[1:])
            if not 1 <= len(shape) <= 2 or (axes != 1 and i not in choice.state):
                raise ValueError(f"{self.columns[i]} has shape {shape}; expected a row a frame")
            if shape[:1] != shapes[first][:1]:
                pair = f"{self.columns[i]} {shape} and {self.columns[first]} {shapes[first]}"
                raise ValueError(f"{pair} differ in length; expected a row a frame")
        check_size(shapes[first][0], sum(math.prod(shapes[i][1:]) for i in choice.state))
        with np.load(self._path, allow_pickle=False) as file:
            arrays = {i: file[self.columns[i]] for i in shapes}
        yield {i: pd.Series(a.ravel()) if a.size == len(a) else a for i, a in arrays.items()}

    def _shape(self, name: str) -> tuple[int, ...]:
        """From the header alone, since a small archive can hold a huge array."""
        with ZipFile(self._path) as archive, archive.open(f"{name}.npy") as file:
            old = np.lib.format.read_magic(file) == (1, 0)
            read = (
                np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
            )
            shape, _, dtype = read(file)
        if dtype.hasobject:
            raise ValueError(f"{name} holds pickled objects, which are never loaded: save numbers")
        return shape
