"""Turning a column's cells into numbers: NaN for an empty one, an error for an unreadable one."""

import re
from typing import Any

import numpy as np
import pandas as pd

from sr.arrays import Array
from sr.recordings.refusals import RowError

MISSING = ["", "-", "–", "—", "NA", "na", "N/A", "n/a", "NaN", "nan", "NAN", "null", "None"]
_FLAGS = {"true": "1", "yes": "1", "false": "0", "no": "0"}


def numbers(column: pd.Series, decimal: str = ".") -> Array:
    if pd.api.types.is_numeric_dtype(column):
        return np.asarray(column.to_numpy(np.float64, na_value=np.nan))
    text = _text(column)
    written = text if decimal == "." else text.str.translate(str.maketrans(",.", ".,"))
    readable = pd.to_numeric(written, errors="coerce").notna()
    _check(text, readable, f"a number written like 1234{decimal}5, or NA for a lost frame")
    return np.asarray(written.fillna("nan").astype(np.float64))  # exact, as to_numeric is not


def flags(column: pd.Series, decimal: str = ".") -> Array:
    if not pd.api.types.is_numeric_dtype(column):
        column = _text(column).str.lower().replace(_FLAGS)
    return numbers(column, decimal)


def labels(column: pd.Series) -> Array:
    if not pd.api.types.is_numeric_dtype(column):
        column = _text(column).str.replace("\N{NO-BREAK SPACE}", " ")
    codes = pd.factorize(column)[0]
    return np.where(codes < 0, np.nan, codes)


def times(column: pd.Series, decimal: str = ".") -> np.ndarray[Any, Any]:
    """Seconds, or NumPy's datetimes or durations. The first cell says which."""
    if column.dtype.kind == "M":
        return np.asarray(pd.to_datetime(column, utc=True).dt.tz_localize(None))
    if column.dtype.kind == "m":
        return np.asarray(column)
    if pd.api.types.is_numeric_dtype(column):
        return numbers(column)
    text = _text(column)
    first = text.iloc[text.notna().argmax()] if text.notna().any() else ""
    if ":" not in first:
        return numbers(column, decimal)
    written = text.str.replace(",", ".")
    if re.match(r"(\d+ days? )?\d+:", first):
        parsed = pd.to_timedelta(written.where(written.str.count(":") == 2), errors="coerce")
    else:
        parsed = pd.to_datetime(written, format="ISO8601", utc=True, errors="coerce")
    _check(text, parsed.notna(), "seconds, or a time like 13:05:59.25 or 2024-01-31 13:05:59.25")
    return times(parsed)


def _text(column: pd.Series) -> pd.Series:
    text = column.astype("string").str.strip()
    return text.mask(text.isin(MISSING))


def _check(text: pd.Series, readable: pd.Series, expected: str) -> None:
    if (wrong := text.notna() & ~readable).any():
        row = wrong.argmax()
        raise RowError(row, f"{text.name} is {text.iloc[row][:60]!r}; expected {expected}")
