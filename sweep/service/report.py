"""`report`: an answer as a page, figures and a table, in the output folder and on its run."""

import math
import tempfile
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from sweep.model.options import Options
from sweep.model.result import PORTRAIT
from sweep.model.settings import digest
from sweep.reporting import overlay, page, prints, states
from sweep.reporting.answer import Answer
from sweep.reporting.curves import read_curves
from sweep.reporting.figures import Figure, Gallery
from sweep.reporting.sheet import Sheet
from sweep.reporting.tables import write_table
from sweep.service import shelf, tracks
from sweep.service.results import opened
from sweep.support import machine
from sweep.support.console import say_wrapped
from sweep.support.errors import BadInput
from sweep.tracking.records import Run
from sweep.tracking.store import Store

_MOST_REQUESTS = 1_000  # a server gives one curve of one trial at a time


def rebuild_report(options: Options, name: str | None, everything: bool, **changes: object) -> Path:
    if name and everything:
        raise BadInput("give a sweep's name or --all, not both.")
    with opened(options) as stored:
        answer, run = stored.answer(name, everything, **changes)
        say_wrapped(f"{answer}\n")
        return publish_report(answer, stored.store, options, run, attach=False)


def publish_report(
    answer: Answer, store: Store, options: Options, summary: Run | None, attach: bool
) -> Path:
    """Returns the page in the sweep's own folder."""
    name = shelf.folder_name(answer.scope.name) if answer.scope.seeds else shelf.EVERYTHING
    folder = options.output / "sweeps" / name
    about = {"experiment": options.experiment, "software": _software(summary)}
    stamp = _stamp(answer, about)
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        (scratch / "figures").mkdir()
        if not shelf.fetch(folder, stamp, scratch):
            cores = machine.cores()
            draw(answer, store, about, scratch, min(options.workers or cores, cores))
            shelf.place(scratch, stamp, folder)
        shelf.place(scratch, stamp, options.output)
        if attach and summary:
            store.attach(summary, scratch)
    return folder / "report.html"


def draw(answer: Answer, store: Store, about: dict[str, str], folder: Path, cores: int) -> None:
    gallery = Gallery(sheet := Sheet(answer))
    requests = _MOST_REQUESTS if store.location.is_server else math.inf
    curves = overlay.gather(sheet, answer.trials, partial(read_curves, store), requests)
    figures = [*gallery.figures, *_over_states(sheet, store)]
    stems = prints.write(gallery, figures, curves, folder / "figures", cores)
    html = page.render(answer, gallery, figures, curves, stems, about)
    (folder / "report.html").write_text(html, encoding="utf-8")
    write_table(sheet.configs.drop(columns="description").reset_index(), folder / "configs.csv")


def _over_states(sheet: Sheet, store: Store) -> Iterator[Figure]:
    recordings: dict[str, list[int]] = {}
    for number, problem in enumerate(sheet.problems[: prints.PRINTED]):
        best, trials = problem.configs.index[0], problem.trials
        if recording := problem.parsed[best].source.get("data"):
            recordings.setdefault(recording, []).append(number)
        if problem.winner is not None and pd.notna(problem.winner.value_error):
            for run_id in trials.run_id[(trials.config == best) & (trials.seed == 0)]:
                if text := store.read_file(store.artifacts_of(run_id), PORTRAIT):
                    yield from states.portraits(text, sheet.rows.label[best], number)
    for recording, numbers in recordings.items():
        if track := tracks.find(store, reversed(store.runs("summary")), recording):
            yield from states.tracks(track, numbers)


def _stamp(answer: Answer, about: dict[str, str]) -> str:
    """A digest of all that a report is made from, its own code included. Runs never change."""
    trials = [t[["run_id", "outcome", "stale"]].to_csv() for t in (answer.trials, answer.fresh)]
    package = Path(__file__).parents[1]
    paths = (p for name in ("analysis", "model", "reporting") for p in package.glob(f"{name}/*.*"))
    code = [p.read_bytes().hex() for p in sorted([*paths, Path(__file__)]) if p.is_file()]
    made_by = code, version("vl-convert-python")
    return digest(trials, asdict(answer.scope), answer.others, about, made_by)


def _software(summary: Run | None) -> str:
    if summary is None:
        return ""
    tags = summary.tags
    versions = [f"{k.removeprefix('version.')} {v}" for k, v in tags.items() if "version." in k]
    listed = ", ".join(sorted(versions))
    return f"Git commit {tags['git_commit']}; numerics {tags['numerics']}; {listed}."
