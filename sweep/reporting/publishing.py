"""Putting the report, its figures and its tables in the output folder and on the summary run."""

import re
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from sweep.analysis.answer import Answer
from sweep.model.keys import Options
from sweep.reporting import figures, page, style
from sweep.reporting.tables import write_table
from sweep.support.folders import copy_into
from sweep.tracking.records import Run

if TYPE_CHECKING:
    from sweep.tracking.store import Store

_OURS = re.compile(r"problem\d+-[a-z-]+\.(png|pdf)")


def publish_report(
    answer: Answer, store: "Store", options: Options, summary: Run, attach: bool = True
) -> Path:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "figures").mkdir()
        pictures = []
        with style.styled():
            for number, problem in enumerate(answer.problems[: page.ILLUSTRATED], 1):
                plots = figures.plots(answer, problem, store)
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
        if attach:
            store.attach(summary, folder)
    return options.output / "report.html"


def _software(summary: Run) -> str:
    tags = summary.tags
    versions = [f"{k.removeprefix('version.')} {v}" for k, v in tags.items() if "version." in k]
    return f"Git commit {tags['git_commit']}; numerics {tags['numerics']}; {', '.join(versions)}."
