"""`report`: an answer as a page, figures and tables, in the output folder and on its run."""

import re
import tempfile
from pathlib import Path

from sweep.model.options import Options
from sweep.model.result import PORTRAIT
from sweep.reporting import figures, page, style
from sweep.reporting.answer import Answer
from sweep.reporting.curves import read_curves
from sweep.reporting.tables import write_table
from sweep.service.results import opened
from sweep.support.console import say_wrapped
from sweep.support.files import copy_into
from sweep.tracking.records import Run
from sweep.tracking.store import Store

_OURS = re.compile(r"problem\d+-[a-z-]+\.(png|pdf)")


def rebuild_report(options: Options, name: str | None, everything: bool, **changes: object) -> Path:
    with opened(options) as stored:
        answer, run = stored.answer(name, everything, **changes)
        say_wrapped(f"{answer}\n")
        return publish_report(answer, stored.store, options, run, attach=False)


def publish_report(
    answer: Answer, store: Store, options: Options, summary: Run | None, attach: bool
) -> Path:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "figures").mkdir()
        pictures = []
        with style.styled():
            for number, problem in enumerate(answer.problems[: page.ILLUSTRATED], 1):
                shown = problem.trials[problem.trials.config.isin(problem.best_of_each().index)]
                curves = read_curves(store, shown, figures.CURVES)
                first = shown[(shown.config == problem.configs.index[0]) & (shown.seed == 0)]
                files = (store.read_file(store.artifacts_of(run), PORTRAIT) for run in first.run_id)
                plots = figures.plots(problem, curves, next(files, None))
                named = [plot._replace(name=f"problem{number}-{plot.name}") for plot in plots]
                pictures.append([(p.caption, style.save(p, folder / "figures")) for p in named])
        html = page.render(answer, pictures, options.experiment, _software(summary))
        (folder / "report.html").write_text(html, encoding="utf-8")
        write_table(
            answer.configs.drop(columns="description").reset_index(), folder / "configs.csv"
        )

        for earlier in (options.output / "figures").glob("problem*"):
            if _OURS.fullmatch(earlier.name):
                earlier.unlink()
        copy_into(folder, options.output)
        if attach and summary:
            store.attach(summary, folder)
    return options.output / "report.html"


def _software(summary: Run | None) -> str:
    if summary is None:
        return ""
    tags = summary.tags
    versions = [f"{k.removeprefix('version.')} {v}" for k, v in tags.items() if "version." in k]
    return f"Git commit {tags['git_commit']}; numerics {tags['numerics']}; {', '.join(versions)}."
