"""CSV and TSV files: finding the header, the separator and the decimal mark for pandas."""

import csv
import itertools
import re
import warnings
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from sr.recordings import cells, refusals
from sr.recordings.columns import FRAME, Choice, fold
from sr.recordings.refusals import RowError
from sr.recordings.tables import Piece, Table

_ENCODING = "utf-8-sig"
_PREAMBLE = 200  # lines in which the header must lie
_SAMPLE = 1 << 20  # characters that settle the layout
_CELLS = 2_000_000  # parsed at a time
_SECONDS = {"s": 1.0, "sec": 1.0, "secs": 1.0, "seconds": 1.0, "ms": 1e-3, "min": 60.0, "": 1.0}
_LEVELS = ("individuals", "bodyparts", "coords")
_TOO_LONG = "it has more cells than the header. Is the separator also used within numbers?"
_COMMA = re.compile(r"[-+]?\d*,\d+([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


class Text(Table):
    def __init__(self, path: Path, axes: list[str]) -> None:
        if path.stat().st_size > refusals.MOST_TEXT_BYTES:
            limit = f"{refusals.MOST_TEXT_BYTES / 1e9:g} GB"
            raise ValueError(f"it is over the limit of {limit} for text: save it as Parquet")
        self._path = path
        with path.open(encoding=_ENCODING) as file:
            self._lines = file.read(_SAMPLE).split("\n")
            if file.read(1) and len(self._lines) > 1:
                self._lines.pop()  # cut short
        if not any(line.strip() for line in self._lines):
            raise ValueError("it is empty")
        layouts = {mark: _split(self._lines[:_PREAMBLE], mark) for mark in ";\t,"}
        headers = {mark: _header(rows, axes) for mark, rows in layouts.items()}
        self._separator = max(headers, key=lambda mark: headers[mark][0])
        rows, header = layouts[self._separator], headers[self._separator][1]
        self._first = header + 1  # the lines above the data
        self.columns = rows[header]
        levels = _levels(rows, header)
        self.tracked = bool(levels)
        if levels:
            self.columns = [FRAME, *map("/".join, list(zip(*levels, strict=False))[1:])]

    def pieces(self, choice: Choice) -> Iterator[Piece]:
        self._check_length(len(choice.state))
        self._skip_units(choice)
        self._find_decimal(choice)
        width = len(self.columns)  # one column more is read, to catch rows that are too long
        with self._path.open(encoding=_ENCODING) as file:
            for _ in range(self._first):  # pandas would pair up the quotes of a title
                file.readline()
            reader = pd.read_csv(
                file,
                sep=self._separator,
                decimal=self.decimal,
                names=range(width + 1),
                index_col=False,
                dtype={i: "string" for role, i in choice.others.items() if role == "episode"},
                na_values=cells.MISSING,
                skipinitialspace=True,
                low_memory=False,
                chunksize=_CELLS // width + 1,
            )
            while (rows := self._next(reader)) is not None:
                if (extra := rows[width].notna()).any():
                    raise RowError(extra.argmax(), _TOO_LONG)
                yield {i: rows[i] for i in choice.positions}

    def explain(self, error: RowError) -> str:
        blank = " \t\n".replace(self._separator, "")
        with self._path.open(encoding=_ENCODING) as file:
            lines = itertools.islice(enumerate(file, 1), self._first, None)
            filled = (number for number, line in lines if line.strip(blank))
            return f"row {next(itertools.islice(filled, error.row, None), '?')}: {error.cause}"

    def _next(self, reader: Iterator[pd.DataFrame]) -> pd.DataFrame | None:
        try:
            with warnings.catch_warnings(action="ignore", category=pd.errors.ParserWarning):
                return next(reader, None)
        except pd.errors.ParserError as error:
            if line := re.search(r"fields in line (\d+)", str(error)):
                raise ValueError(f"row {int(line[1]) + self._first}: {_TOO_LONG}") from None
            raise

    def _check_length(self, axes: int) -> None:
        """Counting lines is many times faster than parsing them."""
        lines = -self._first
        with self._path.open(encoding=_ENCODING) as file:
            while block := file.read(_SAMPLE):
                lines += block.count("\n")
                refusals.check_size(lines, axes)

    def _skip_units(self, choice: Choice) -> None:
        for row in _split(self._lines[self._first : self._first + 1], self._separator):
            chosen = [row[i] if i < len(row) else "" for i in choice.positions]
            words = [cell for cell in chosen if cell not in cells.MISSING]
            if not words or any(re.search(r"\d", cell) for cell in words):
                return
            if "time" in choice.others:
                unit = fold(chosen[choice.positions.index(choice.others["time"])]).strip("()[]")
                if unit not in _SECONDS and ":" not in unit:
                    cause = f"the time's unit is {unit!r}; expected s, ms or min"
                    raise ValueError(f"row {self._first + 1}: {cause}")
                self.time_unit = _SECONDS.get(unit, 1.0)
            self._first += 1

    def _find_decimal(self, choice: Choice) -> None:
        rows = _split(self._lines[self._first :], self._separator)
        chosen = [row[i] for i in choice.positions for row in rows if i < len(row)]
        if commas := [cell for cell in chosen if _COMMA.fullmatch(cell)]:
            # Semicolons are themselves the sign of a spreadsheet with decimal commas.
            if self._separator != ";" and all(map(_THOUSANDS.fullmatch, commas)):
                raise ValueError(
                    f"the comma in {commas[0]!r} could mark decimals or thousands: "
                    "save the numbers like 1234.5"
                )
            self.decimal = ","


def _split(lines: list[str], separator: str) -> list[list[str]]:
    """One row a line, whatever quotes a line leaves open."""
    rows = (next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines)
    return [[cell.strip() for cell in row] for row in rows]


def _levels(rows: list[list[str]], header: int) -> list[list[str]]:
    """DeepLabCut's header rows below the scorer's, if row `header` is the last of them."""
    levels = [row for row in rows[: header + 1] if row and fold(row[0]) in _LEVELS]
    return levels if [fold(row[0]) for row in levels[-2:]] == ["bodyparts", "coords"] else []


def _header(rows: list[list[str]], axes: list[str]) -> tuple[tuple[bool, int], int]:
    """How well the rows are split, and the header's index: the first row that names the state.

    Failing that, the widest row without a number, so that a message can list its columns.
    """
    for i, row in enumerate(rows):
        if {*map(fold, axes)} <= {*map(fold, row)} or _levels(rows, i):
            return (True, len(row)), i
    widths = [
        0 if any(re.fullmatch(r"[-+]?[\d.,]+", cell) for cell in row) else sum(map(bool, row))
        for row in rows
    ]
    best = widths.index(max(widths))
    return (False, widths[best]), best
