"""A whole sweep: run what is missing, confirm what the answer names, and publish it."""

from dataclasses import replace
from typing import TYPE_CHECKING

from sweep.model.options import Options
from sweep.model.plan import Plan
from sweep.model.scope import Scope
from sweep.reporting import views
from sweep.reporting.progress import Meter
from sweep.service import tracks
from sweep.service.loop import follow, most_trials, reuse_note, strategy_of
from sweep.service.session import session_for
from sweep.support.console import say, say_wrapped
from sweep.support.environment import in_ray_job
from sweep.support.shell import command
from sweep.tracking import summary
from sweep.trials.staleness import stale_configs

if TYPE_CHECKING:
    from sweep.reporting.answer import Answer


def run_sweep(plan: Plan, as_step: bool = False) -> "Answer":
    """`as_step` of a caller's own loop, it leaves Ray running and draws no report."""
    options, scope = plan.options, Scope.of(plan)
    if in_ray_job():
        say(f"This is a Ray job. Its results folder is {options.output}, on the job's node.")
    with session_for(plan, keep_ray=as_step) as session:
        store, ledger = session.store, session.ledger
        most = most_trials(plan, ledger)
        say(reuse_note(plan, most, ledger))
        run = session.summary = summary.begin(store, plan, scope, idle=not most)
        tracks.keep(store, run, plan.kit.recordings)
        views.save(store, plan.examples, options.select)

        rounds = strategy_of(plan)(plan, ledger.results)
        meter = Meter(most, at_most=options.search != "grid")
        searching, scope = (
            not scope.settled,
            replace(follow(session, rounds, scope, meter), settled=True),
        )
        if searching:
            summary.keep_scope(store, run, scope)

        # pandas is slow to import, so these wait until the workers are busy or done.
        from sweep.reporting import config_runs
        from sweep.reporting.answer import Answer
        from sweep.reporting.wording import headline
        from sweep.search.confirmation import confirmation
        from sweep.service.report import publish_report

        follow(
            session,
            confirmation(scope, ledger.results),
            scope,
            Meter(title="Confirming on fresh seeds"),
        )
        session.settle()
        answer = Answer.of(ledger.results.values(), scope)
        say_wrapped(f"\n{answer}\n")
        ours = set(scope.configs)
        others = [config for key, config in ledger.configs.items() if key not in ours]
        config_runs.publish(
            store, ledger, answer, stale_configs(others, ledger.folders, options.output)
        )
        views.save(store, plan.examples, options.select, answer)
        report = None if as_step else publish_report(answer, store, options, run, attach=True)
        best = "; ".join(f"{p.title}: {headline(p)}" for p in answer.problems[:8])
        done = f"{len(answer.trials):,}/{scope.planned:,} done"
        session.end_summary(
            "FAILED" if answer.failed else "FINISHED", {"progress": done, "best": best}
        )
    if report:
        say(f"Report: {report}\nMLflow: {_ui_command(options)}")
    return answer


def _ui_command(options: Options) -> str:
    """`ui`, with whatever it needs to find these results."""
    usual, words = Options.of({}), ["ui"]
    for key in ("output", "experiment", "tracking_uri"):
        if getattr(options, key) != getattr(usual, key) or (key == "output" and in_ray_job()):
            words.append(f"{key}={getattr(options, key)}")
    return command(words)
