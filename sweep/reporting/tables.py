"""Tables as files. An existing file is replaced only by a whole new one."""

import itertools
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from sweep.support.files import replacing

_FORMULA = tuple("=+-@\t\r")


def write_table(table: pd.DataFrame, path: Path) -> None:
    write_pieces([table], path)


def write_pieces(pieces: Iterable[pd.DataFrame], path: Path) -> int:
    """CSV or Parquet, from pieces with the same columns. Returns the number of rows."""
    with replacing(path) as draft:
        return (_write_csv if path.suffix.lower() == ".csv" else _write_parquet)(pieces, draft)


def _as_text(cell: Any) -> Any:
    """A spreadsheet runs a cell that begins like a formula, unless an apostrophe comes first."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA) else cell


def _write_csv(pieces: Iterable[pd.DataFrame], path: Path) -> int:
    rows = 0
    with path.open("w", encoding="utf-8", newline="") as file:
        for number, piece in enumerate(pieces):
            texts = piece.select_dtypes(exclude=["number", "bool"])
            risky = [
                name for name in texts if any(_as_text(x) is not x for x in texts[name].unique())
            ]
            safe = piece.assign(**{name: piece[name].map(_as_text) for name in risky})
            safe.rename(columns=_as_text).to_csv(file, index=False, header=not number)
            rows += len(piece)
    return rows


def _write_parquet(pieces: Iterable[pd.DataFrame], path: Path) -> int:
    import pyarrow
    from pyarrow import parquet

    def typed(piece: pd.DataFrame) -> Any:
        """A Parquet column has one type, in every piece."""
        mixed = [name for name in piece if piece[name].dtype == object]
        flags = [name for name in mixed if pd.api.types.infer_dtype(piece[name]) == "boolean"]
        kinds = dict.fromkeys(mixed, "string") | dict.fromkeys(flags, "boolean")
        return pyarrow.Table.from_pandas(piece.astype(kinds), preserve_index=False)

    tables, rows = map(typed, pieces), 0
    first = next(tables)
    with parquet.ParquetWriter(path, first.schema) as writer:
        for table in itertools.chain([first], tables):
            writer.write_table(table.cast(first.schema))
            rows += len(table)
    return rows
