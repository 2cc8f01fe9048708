"""The cells of a search: within one only the best matters, and an answer compares their bests."""

from collections.abc import Collection
from functools import partial

from sweep.model.plan import Plan, Space
from sweep.model.settings import TUNED, digest, is_label
from sweep.model.trial import Config
from sweep.trials import cost


def cell_of(config: Config, searched: Collection[str] = ()) -> str:
    """All but the step size, λ and what is `searched`."""
    free = {*TUNED, *searched}
    fixed = {k: v for k, v in config.settings.items() if k not in free and not is_label(k)}
    return digest(fixed, config.source.get("data"))


def spaces_by_cell(plan: Plan) -> list[list[Space]]:
    """A listed configuration is a space of one point. The order does not depend on the spelling."""
    points = [Space({}, partial(_itself, config), config, config) for config in plan.configs]
    cells: dict[str, dict[tuple[str, str], Space]] = {}
    for space in (*plan.spaces, *points):
        cell = cells.setdefault(cell_of(space.lowest, space.searched), {})
        cell[space.lowest.id, space.highest.id] = space
    return [[cell[key] for key in sorted(cell)] for _, cell in sorted(cells.items())]


def _itself(config: Config, _values: object) -> Config:
    return config


def at_most(plan: Plan) -> list[Config]:
    """As many configurations as the search can try, each as costly as any that it stands for."""
    if not plan.spaces:
        return plan.configs
    found = []
    for spaces in spaces_by_cell(plan):
        ends = [end for space in spaces for end in (space.lowest, space.highest)]
        sampled = any(space.intervals for space in spaces)
        found += [max(ends, key=cost.seconds)] * plan.options.budget if sampled else ends[::2]
    return found
