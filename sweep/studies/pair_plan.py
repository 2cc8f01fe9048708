"""Plans for SRs of state-action pairs, whose ranks may exceed the number of state features."""

from dataclasses import replace

from sweep.config.plan import make_plan
from sweep.config.request import Case, Request
from sweep.model.axes import Axis, as_axis
from sweep.model.keys import LEARNER_KEYS
from sweep.model.plan import Plan
from sweep.model.trial import Config
from sweep.support.errors import BadInput
from sweep.trials.parts import build
from sweep.trials.sources import Snapshot


def pair_plan(request: Request) -> Plan:
    """`make_plan` knows only of φ(s), so it is given each rank's number in a list, from 1."""
    listed = [as_axis("rank", case.given["rank"], LEARNER_KEYS["rank"]) for case in request.cases]
    ranks = list(dict.fromkeys(rank for axis in listed for rank in axis))
    if not all(isinstance(rank, int) for rank in ranks) or "${rank}" in str(request.cases):
        raise BadInput("rank is not allowed in a formula or an interval here: list the values.")
    numbers = ({"rank": Axis(ranks.index(rank) + 1 for rank in axis)} for axis in listed)
    pairs = zip(request.cases, numbers, strict=True)
    plan = make_plan(request._replace(cases=[Case(*(x | n for x in case)) for case, n in pairs]))
    keys = ["rank", *["buffer"] * all(case.given.get("buffer") is None for case in request.cases)]

    def restored(config: Config) -> Config:
        real = {key: ranks[value - 1] for key, value in config.settings.items() if key in keys}
        n = config.n_features * build(config.settings, "env").n_actions
        if real.get("rank", 0) > n:
            raise BadInput(
                f"rank={real['rank']} is not allowed: use a whole number from 1 to {n:,}, the "
                "number of features of a state and an action."
            )
        return replace(config, settings={**config.settings, **real}, n_features=n)

    with Snapshot(sources=plan.kit.sources):
        return replace(plan, configs=[restored(config) for config in plan.configs])
