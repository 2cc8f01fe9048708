"""From a file or a DataFrame to a recording's arrays, or to a message that names the cause."""

import csv
import os
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from sr import checks
from sr.recordings import cells
from sr.recordings.columns import Choice, choose, fold, listing
from sr.recordings.columns import Names as Names
from sr.recordings.refusals import RowError
from sr.recordings.tables import Frame as Frame
from sr.recordings.tables import Npz, Parquet, Piece, Table
from sr.recordings.text import Text


def from_file[Made](
    make: Callable[..., Made],
    path: str | os.PathLike[str],
    names: Names,
    rate: float | None,
    likelihood: float,
    jump: float | None,
) -> Made:
    file = Path(path).expanduser()
    try:
        table = _open(file, names)
        if isinstance(table, Npz) and names.state is None and "pos" in map(fold, table.columns):
            names = names._replace(state=["pos"])
        return from_table(make, table, names, rate, likelihood, jump)
    except checks.ParameterError:
        raise
    except UnicodeDecodeError:
        raise ValueError(f"{path}: it is not UTF-8 text: save it as CSV UTF-8") from None
    except (ValueError, OSError, EOFError, BadZipFile, zlib.error, csv.Error) as error:
        raise ValueError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def from_table[Made](
    make: Callable[..., Made],
    table: Table,
    names: Names,
    rate: float | None,
    likelihood: float,
    jump: float | None,
) -> Made:
    checks.fraction("likelihood", likelihood)
    try:
        choice = choose(table.columns, names, table.tracked, rate is not None)
        arrays = _arrays(table, choice)
        if "likelihood" in arrays:
            arrays["states"][~(arrays.pop("likelihood") >= likelihood)] = np.nan
        axes = names.axes if table.tracked else [table.columns[i] for i in choice.state]
        named = len(axes) == arrays["states"].shape[1]  # an NPZ's array may hold several
        return make(**arrays, rate=rate, jump=jump, axis_names=axes if named else None)
    except checks.ParameterError, UnicodeDecodeError:
        raise
    except ValueError as error:
        cause = table.explain(error) if isinstance(error, RowError) else str(error).strip()
        found = listing(table.columns)
        raise ValueError(f"{cause.rstrip('.')}. Columns found: {found}") from None


def _open(path: Path, names: Names) -> Table:
    if not path.is_file():
        raise ValueError("it is not a file" if path.exists() else "there is no such file")
    match path.suffix.lower():
        case ".csv" | ".tsv" | ".txt":
            return Text(path, names.axes)
        case ".parquet" | ".pq":
            return Parquet(path)
        case ".npz":
            return Npz(path)
    raise ValueError("expected a file that ends in .csv, .tsv, .txt, .parquet or .npz")


def _arrays(table: Table, choice: Choice) -> dict[str, Any]:
    """Text is converted piece by piece, since it takes several times the room of its numbers."""
    parts: list[dict[str, Any]] = []
    try:
        for piece in table.pieces(choice):
            parts.append(_convert(table, choice, piece))
    except RowError as error:
        raise RowError(error.row + sum(len(p["states"]) for p in parts), error.cause) from None
    if not any(len(part["states"]) for part in parts):
        raise ValueError("it has no rows of data")
    arrays: dict[str, Any] = {}
    for role in list(parts[0]):
        columns = [part.pop(role) for part in parts]
        if role == "episode":
            arrays[role] = cells.labels(pd.concat(columns))
        else:
            arrays[role] = np.concatenate(_one_kind(columns) if role == "time" else columns)
    return arrays


def _convert(table: Table, choice: Choice, piece: Piece) -> dict[str, Any]:
    def read(i: int, convert: Callable[[pd.Series, str], Any]) -> Any:
        if isinstance(piece[i], pd.Series):
            return convert(piece[i].rename(table.columns[i]), table.decimal)
        return piece[i]

    part = {"states": np.column_stack([read(i, cells.numbers) for i in choice.state])}
    for role, i in choice.others.items():
        convert = {"time": cells.times, "terminated": cells.flags}.get(role, cells.numbers)
        part[role] = piece[i] if role == "episode" else read(i, convert)
    if table.time_unit != 1 and part["time"].dtype.kind == "f":
        part["time"] = part["time"] * table.time_unit
    return part


def _one_kind(times: list[Any]) -> list[Any]:
    """A piece without any time reads as numbers, even among timestamps."""
    kinds = {piece.dtype.kind: piece.dtype for piece in times if not np.isnan(piece).all()}
    if len(kinds) > 1:
        raise ValueError("the time changes its form part of the way down")
    return [
        piece.astype(*kinds.values() or [float]) if np.isnan(piece).all() else piece
        for piece in times
    ]
