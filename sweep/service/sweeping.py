"""A whole sweep: run what is missing, confirm what the answer names, and publish it."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from sweep.model.options import Options
from sweep.model.plan import Plan
from sweep.model.scope import Scope
from sweep.reporting import views
from sweep.reporting.progress import Meter
from sweep.service import tracks
from sweep.service.loop import follow, most_trials, reuse_note, strategy_of
from sweep.service.session import Session, session_for
from sweep.support.console import say, say_wrapped
from sweep.support.environment import in_ray_job
from sweep.support.shell import command
from sweep.tracking import summary
from sweep.trials.staleness import stale_configs

if TYPE_CHECKING:
    from sweep.reporting.answer import Answer


def run_sweep(plan: Plan, as_step: bool = False) -> Answer:
    """`as_step` of a caller's own loop, it leaves Ray running and draws no report."""
    options, scope = plan.options, Scope.of(plan)
    if in_ray_job():
        say(f"This is a Ray job. Its results folder is {options.output}, on the job's node.")
    with session_for(plan, keep_ray=as_step) as session:
        scope = _search(session, scope)
        _confirm(session, scope)
        session.settle()
        answer, report = _publish(session, scope, with_report=not as_step)
    if report:
        say(f"Report: {report}\nMLflow: {_ui_command(options)}")
    return answer


def _search(session: Session, scope: Scope) -> Scope:
    plan, store, ledger = session.plan, session.store, session.ledger
    most = most_trials(plan, ledger)
    say(reuse_note(plan, most, ledger))
    session.summary = summary.begin(store, plan, scope, idle=not most)
    tracks.keep(store, session.summary, plan.kit.recordings)
    views.save(store, plan.examples, scope.select)
    rounds, meter = strategy_of(plan)(plan, ledger.results), Meter(most, at_most=not scope.settled)
    return replace(follow(session, rounds, scope, meter), settled=True)


def _confirm(session: Session, scope: Scope) -> None:
    from sweep.search.confirmation import confirmation  # pandas is slow, so it waits until here

    rounds = confirmation(scope, session.ledger.results)
    follow(session, rounds, scope, Meter(title="Confirming on fresh seeds"))


def _publish(session: Session, scope: Scope, with_report: bool) -> tuple[Answer, Path | None]:
    from sweep.reporting import config_runs
    from sweep.reporting.answer import Answer
    from sweep.reporting.wording import headline
    from sweep.service.report import publish_report

    plan, store, ledger, run = session.plan, session.store, session.ledger, session.summary
    if run and scope.search != "grid":
        summary.keep_scope(store, run, scope)
    answer = Answer.of(ledger.results.values(), scope)
    say_wrapped(f"\n{answer}\n")
    ours = set(scope.configs)
    others = [config for key, config in ledger.configs.items() if key not in ours]
    stale = stale_configs(others, ledger.folders, plan.options.output)
    config_runs.publish(store, ledger, answer, stale)
    views.save(store, plan.examples, scope.select, answer)
    report = publish_report(answer, store, plan.options, run, attach=True) if with_report else None
    tags = {
        "progress": f"{len(answer.trials):,}/{scope.planned:,} done",
        "best": " ".join(
            f"{p.title}: {headline(p).removeprefix('Best: ')}" for p in answer.problems[:8]
        ),
    }
    session.end_summary("FAILED" if answer.failed else "FINISHED", tags)
    return answer, report


def _ui_command(options: Options) -> str:
    """`ui`, with whatever it needs to find these results."""
    usual, words = Options.of({}), ["ui"]
    for key in ("output", "experiment", "tracking_uri"):
        if getattr(options, key) != getattr(usual, key) or (key == "output" and in_ray_job()):
            words.append(f"{key}={getattr(options, key)}")
    return command(words)
