"""`export`: stored trials as a file, or a sweep's best as a table for a paper."""

from pathlib import Path

from sweep.model.options import Options
from sweep.reporting import typeset
from sweep.reporting.tables import write_pieces
from sweep.service.results import opened
from sweep.support.console import say
from sweep.support.errors import BadInput
from sweep.support.files import replacing


def export_trials(options: Options, path: Path, curves: bool, confirmations: bool) -> int:
    """Those of the sweep `options.name`, or all. Returns the number of rows."""
    with opened(options) as stored:
        table = stored.table(options.name, confirmations)
        return write_pieces(
            stored.curves(table) if curves else [table.drop(columns="description")], path
        )


def export_best(options: Options, path: Path, everything: bool, **changes: object) -> int:
    """Of the sweep `options.name`, the latest, or all trials. Returns the number of rows."""
    with opened(options) as stored:
        answer, _ = stored.answer(options.name, everything, **changes)
    if not answer.problems:
        raise BadInput(f"sweep '{answer.scope.name}' has no results yet. Run it again.")
    for caveat in answer.caveats():
        say(caveat)
    table = typeset.best_table(answer)
    with replacing(path) as draft:
        draft.write_text(typeset.FORMATS[path.suffix.lower()](table), encoding="utf-8")
    return len(table)
