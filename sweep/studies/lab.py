"""What a study has to work with, and what happens to what it finds."""

import importlib
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import pandas as pd

from sweep.model.plan import Plan
from sweep.model.scope import Scope
from sweep.model.settings import describe, root, varying
from sweep.model.trial import Config, Trial, problem_titles
from sweep.reporting.answer import Answer
from sweep.reporting.progress import Meter
from sweep.reporting.tables import write_table
from sweep.search.strategy import full_grid
from sweep.service.loop import follow, most_trials, reuse_note
from sweep.service.session import Session, session_for
from sweep.service.shelf import folder_name
from sweep.studies import style
from sweep.studies.catalogue import module_name
from sweep.support.console import say
from sweep.support.errors import ServiceError
from sweep.tracking import summary
from sweep.trials.running import lesson_of
from sweep.trials.sources import Snapshot
from sweep.trials.threads import one_thread
from sweep.trials.training import Lesson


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
    def __init__(self, session: Session) -> None:
        self._session = session
        self.plan, self.store, self.map = session.plan, session.store, session.map

    def lesson(self, setting: Setting, seed: int) -> Lesson:
        return lesson_of(Trial(setting.config, seed), self.plan.kit)

    def sweep(self) -> Answer:
        """Run the plan's trials as any sweep would, reusing those that are stored."""
        plan, ledger, scope = self.plan, self._session.ledger, Scope.of(self.plan)
        missing = most_trials(plan, ledger)
        say(reuse_note(plan, missing, ledger))
        follow(self._session, full_grid(plan, ledger.results), scope, Meter(missing))
        self._session.settle()
        answer = Answer.of(ledger.results.values(), scope)
        if answer.failed:
            raise ServiceError(answer.caveats()[0])
        return answer


def settings_of(plan: Plan) -> Iterator[Setting]:
    titles, examples = problem_titles(plan.configs), {c.lesson_id: c for c in plan.configs}
    swept = varying(config.settings for config in examples.values())
    shown = [key for key in swept if root(key) in ("features", "steps")]
    for lesson, example in examples.items():
        configs = [config for config in plan.configs if config.lesson_id == lesson]
        keys = ["learner", "rank", *varying(config.settings for config in configs)]
        title = f"{titles[example.problem_id]} {describe(example.settings, shown)}".strip()
        yield Setting(title, {describe(config.settings, keys): config for config in configs})


def conduct(name: str, plan: Plan) -> pd.DataFrame:
    """Run a study, write its figures and table to output/studies/NAME, and log them."""
    module = importlib.import_module(f"sweep.studies.{module_name(name)}")
    code = Snapshot(sources=plan.kit.sources)
    if check := getattr(module, "check", None):
        with code:
            check(plan)
    run: Callable[[Lab], Iterator[Finding]] = module.run
    own = f"{name}-{plan.options.name}" if plan.options.name else name
    folder = plan.options.output / "studies" / folder_name(own)
    with session_for(plan) as session, code, style.styled(), one_thread():
        findings = list(run(Lab(session)))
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

        record = summary.provenance(plan, f"study {own}", "study")
        record.tags["study"] = name
        for column, values in table.select_dtypes("number").items():  # the step is the row
            finite = values[values.abs() < 1e300].dropna()
            record.metrics[re.sub(r"[^\w-]", "_", column)] = list(finite.astype(float).items())
        session.store.attach(session.store.write([record])[0], folder)
    for plot, part in findings:
        text = part.to_string(index=False, float_format="{:.4g}".format, na_rep="")
        say(f"\n{plot.caption}\n{text}")
    say(f"\nFigures and table: {folder}")
    return table
