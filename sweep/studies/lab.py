"""What a study has to work with, and what happens to what it finds."""

import importlib
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import pandas as pd

from sweep.analysis.answer import Answer
from sweep.analysis.problem import problem_titles, varying
from sweep.config.plan import Plan
from sweep.execution.tasks import one_thread
from sweep.model.trial import PROBLEM_KEYS, Config, describe
from sweep.reporting import style
from sweep.reporting.tables import write_table
from sweep.service.progress import say
from sweep.service.session import Runner, reuse_note, running
from sweep.studies.catalogue import module_name
from sweep.support.errors import ServiceError
from sweep.tracking import summary


class Finding(NamedTuple):
    """The result for one setting. The table's text columns name its rows."""

    plot: style.Plot
    table: pd.DataFrame


class Setting(NamedTuple):
    """Configurations that differ in their learner alone."""

    title: str
    learners: dict[str, Config]  # by label

    @property
    def config(self) -> Config:
        return next(iter(self.learners.values()))


class Lab:
    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self.plan, self.store = runner.plan, runner.store

    def sweep(self) -> Answer:
        """Run the plan's trials as any sweep would, reusing those that are stored."""
        trials = self.plan.trials
        missing = self._runner.missing(trials)
        say(reuse_note(len(trials), missing, self._runner.ledger))
        self._runner.run(missing)
        self._runner.release_ray()
        answer = Answer.of(self._runner.ledger, summary.Scope.of(self.plan))
        if answer.failed:
            raise ServiceError(answer.caveats()[0])
        return answer


def settings_of(plan: Plan) -> Iterator[Setting]:
    titles, contexts = problem_titles(plan.configs), {c.context: c for c in plan.configs}
    extra = [k for k in varying([*contexts.values()]) if k.partition(".")[0] not in PROBLEM_KEYS]
    for context, example in contexts.items():
        configs = [config for config in plan.configs if config.context == context]
        keys = list(dict.fromkeys(["learner", "rank", *varying(configs)]))
        shown = [key for key in extra if key.startswith(("features", "steps"))]
        title = f"{titles[example.problem]} {describe(example.settings, shown)}".strip()
        yield Setting(title, {describe(config.settings, keys): config for config in configs})


def conduct(name: str, plan: Plan) -> pd.DataFrame:
    """Run a study, write its figures and table to output/studies/NAME, and log them."""
    module = importlib.import_module(f"sweep.studies.{module_name(name)}")
    if check := getattr(module, "check", None):
        check(plan)
    run: Callable[[Lab], Iterator[Finding]] = module.run
    folder = plan.options.output / "studies" / name
    with running(plan, expects_work=False) as runner, style.styled(), one_thread():
        findings = list(run(Lab(runner)))
        folder.mkdir(parents=True, exist_ok=True)
        for earlier in folder.glob(f"{name}-[0-9]*.p[nd][gf]"):
            earlier.unlink()
        for number, (plot, _) in enumerate(findings, 1):
            plot.figure.suptitle(plot.caption, fontsize=10)
            style.save(plot._replace(name=f"{name}-{number}"), folder)
        tables = [table.assign(setting=plot.caption) for plot, table in findings]
        table = pd.concat(tables, ignore_index=True)
        table.insert(0, "setting", table.pop("setting"))
        write_table(table, folder / "table.csv")

        record = summary.provenance(plan, f"study {name}", "study")
        record.tags["study"] = name
        for column, values in table.select_dtypes("number").items():  # the step is the row
            finite = values[values.abs() < 1e300].dropna()
            record.metrics[re.sub(r"[^\w-]", "_", column)] = list(finite.astype(float).items())
        runner.store.attach(runner.store.write(record), folder)
    for plot, part in findings:
        text = part.to_string(index=False, float_format="{:.4g}".format, na_rep="")
        say(f"\n{plot.caption}\n{text}")
    say(f"\nFigures and table: {folder}")
    return table
