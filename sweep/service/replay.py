"""`sweep.replay`: a stored trial again, in this process."""

import shlex
from collections.abc import Mapping
from typing import Any

import pandas as pd

from sweep.config.plan import make_plan
from sweep.config.request import parse
from sweep.model.trial import Config
from sweep.support.errors import BadInput
from sweep.support.shell import command
from sweep.trials.running import lesson_of
from sweep.trials.sources import Snapshot
from sweep.trials.threads import one_thread


def replay(row: Any) -> Any:
    if not isinstance(row, pd.Series | Mapping) or not {"trial_id", "command"} <= {*row.keys()}:
        raise BadInput("replay needs one trial's row, such as sweep.load().iloc[0].")
    if "description" in row:
        words = [*Config.from_json(row["description"]).arguments, f"seed={row['seed']}"]
    else:  # an export has only the command, from which anything like a password is missing
        words = shlex.split(row["command"].removeprefix(command([])))
    request = parse(words)
    request.catalogue.code.path += getattr(row, "attrs", {}).get("folders", [])
    plan = make_plan(request)
    if [trial.id for trial in plan.trials] != [row["trial_id"]]:
        raise BadInput("this trial is stale: the code or the data has changed since it ran.")
    (stored,), last = plan.trials, row.get("diverged_step", pd.NA)
    with Snapshot(sources=plan.kit.sources), one_thread():
        return lesson_of(stored, plan.kit).trained(
            stored.config, None if pd.isna(last) else int(last)
        )
