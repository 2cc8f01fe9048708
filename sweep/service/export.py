"""`export`: stored trials as a file."""

from pathlib import Path

from sweep.model.options import Options
from sweep.reporting.tables import write_pieces
from sweep.service.results import opened

SUFFIXES = (".csv", ".parquet")


def export(
    options: Options, path: Path, name: str | None, curves: bool, confirmations: bool
) -> int:
    """Returns the number of rows."""
    with opened(options) as stored:
        table = stored.table(name, confirmations)
        return write_pieces(
            stored.curves(table) if curves else [table.drop(columns="description")], path
        )
