"""Tables as files."""

from pathlib import Path
from typing import Any

import pandas as pd


def _as_text(cell: Any) -> Any:
    """A spreadsheet runs a cell that begins like a formula, unless an apostrophe comes first."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell


def write_table(table: pd.DataFrame, path: Path) -> None:
    """CSV or Parquet. An existing file is replaced only by a whole new one."""
    draft, table = path.with_name(f"{path.name}.new"), table.copy()
    for name in table.select_dtypes(exclude=["number", "bool"]):
        if path.suffix.lower() == ".csv":
            table[name] = table[name].map(_as_text)
        elif table[name].dropna().map(type).nunique() > 1:  # a Parquet column has one type
            table[name] = table[name].map(str, na_action="ignore")
    if path.suffix.lower() == ".csv":
        table.to_csv(draft, index=False)
    else:
        table.to_parquet(draft, index=False)
    draft.replace(path)
