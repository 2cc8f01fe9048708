"""A whole sweep: run what is missing, confirm the winners, and publish the answer."""

from typing import TYPE_CHECKING

from sweep.config.plan import Plan
from sweep.config.request import in_ray_job, parse
from sweep.model.keys import Options
from sweep.service.progress import say
from sweep.service.session import reuse_note, running
from sweep.support.shell import command
from sweep.tracking.summary import Scope

if TYPE_CHECKING:
    from sweep.analysis.answer import Answer


def run_sweep(plan: Plan) -> "Answer":
    if in_ray_job():
        say(f"This is a Ray job. Its results folder is {plan.options.output}, on the job's node.")
    with running(plan) as runner:
        from sweep.analysis.answer import Answer  # pandas comes with MLflow, so wait for that
        from sweep.reporting import config_runs

        trials, scope = plan.trials, Scope.of(plan)
        missing = runner.missing(trials)
        say(reuse_note(len(trials), missing, runner.ledger))
        summary = runner.begin_summary(idle=not missing)
        runner.run(missing)

        answer = Answer.of(runner.ledger, scope)
        if fresh := runner.missing(answer.confirmation_trials()):
            say(f"Confirming the best on fresh seeds: {len(fresh):,} more trials.")
            runner.run(fresh)
            answer = Answer.of(runner.ledger, scope)
        runner.release_ray()

        say(f"\n{answer}\n")
        from sweep.reporting.publishing import publish_report

        config_runs.publish(runner.store, runner.ledger, scope.configs)
        report = publish_report(answer, runner.store, plan.options, summary)
        runner.end_summary("FAILED" if answer.failed else "FINISHED")
    say(f"Report: {report}\nMLflow: {_ui_command(plan.options)}")
    return answer


def _ui_command(options: Options) -> str:
    """`ui`, with whatever it needs to find these results."""
    usual, words = parse([]).options, ["ui"]
    for key in ("output", "experiment", "tracking_uri"):
        if getattr(options, key) != getattr(usual, key) or (key == "output" and in_ray_job()):
            words.append(f"{key}={getattr(options, key)}")
    return command(words)
