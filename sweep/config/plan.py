"""Expanding a request into its distinct configurations."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import psutil

from sweep.config.choices import Axes, Choice, check_all_used, choices, points, size
from sweep.config.request import Request, defaults
from sweep.model.keys import LEARNER_KEYS, MOST_TRIALS, SEED, TRIAL_KEYS, Axis, Options, as_axis
from sweep.model.trial import Config, Trial, describe, digest
from sweep.support.errors import BadInput
from sweep.trials import cost, inspection
from sweep.trials.parts import GROUPS, Settings
from sweep.trials.sources import Source


@dataclass(frozen=True)
class Plan:
    arguments: tuple[str, ...]
    options: Options
    configs: list[Config]
    seeds: list[int]
    sources: dict[str, Source]

    @property
    def trials(self) -> list[Trial]:
        return [Trial(config, seed) for config in self.configs for seed in self.seeds]

    @property
    def axes(self) -> dict[str, list[Any]]:
        """The values that each key takes."""
        found: dict[str, dict[str, Any]] = {}
        for config in self.configs:
            for key, value in config.settings.items():
                found.setdefault(key, {})[repr(value)] = value
        return {key: list(values.values()) for key, values in found.items()}


class _Branch(NamedTuple):
    """One environment, with every option that is crossed with it."""

    env: Any
    options: dict[str, list[Choice]]
    common: Axes


def make_plan(request: Request) -> Plan:
    given = request.given
    for key, kind in (LEARNER_KEYS | TRIAL_KEYS).items():  # even on an axis that will collapse
        if key in given:
            as_axis(key, given[key], kind)
    named_seeds = given.get("seed") is not None
    seeds = as_axis("seed", given["seed"], SEED) if named_seeds else range(request.options.seeds)

    branches, total = [], 0
    for branch in _branches(request):
        counts = {g: sum(size(c.axes) for c in options) for g, options in branch.options.items()}
        total += (
            len(seeds)
            * size(branch.common)
            * counts["policy"]
            * counts["features"]
            * counts["learner"]
        )
        _check_count(total)
        branches.append(branch)
    chosen = [choice for b in branches for options in b.options.values() for choice in options]
    check_all_used(request, {key for choice in chosen for key in choice.axes})

    local = request.options.ray_address is None
    configs: dict[str, Config] = {}
    for branch in branches:
        for config in _expand(branch, local, {"rank", "learner.rank"}.isdisjoint(given)):
            configs.setdefault(config.id, config)
    sources = {name: source for choice in chosen for name, source in choice.sources.items()}
    return Plan(request.arguments, request.options, list(configs.values()), list(seeds), sources)


def _check_count(trials: int) -> None:
    if trials > MOST_TRIALS:
        raise BadInput(
            f"this grid has at least {trials:,} trials; the limit is {MOST_TRIALS:,}. "
            "Shorten an axis or lower seeds."
        )


def _branches(request: Request) -> Iterator[_Branch]:
    for choice in choices(request, "env", defaults()):
        _check_count(size(choice.axes))
        for point in points(choice.axes):
            env = inspection.checked_env(point)
            fallback = defaults() | _suited_to(env) | choice.suggests
            fixed = Choice({k: Axis([v]) for k, v in point.items()}, {}, choice.sources)
            options = {group: choices(request, group, fallback) for group in GROUPS[1:]}
            values = fallback | request.given
            common = {key: as_axis(key, values[key], kind) for key, kind in TRIAL_KEYS.items()}
            yield _Branch(env, {"env": [fixed], **options}, common)


def _suited_to(env: Any) -> dict[str, Any]:
    if hasattr(env, "n_states"):
        return {"policy": "random", "features": "one_hot"}
    suited = {"policy": "pumping" if len(env.low) > 1 else "random", "features": "tiles"}
    return suited | ({"features.tiles": 4} if len(env.low) > 3 else {})


def _variants(branch: _Branch, group: str) -> Iterator[tuple[dict[str, Any], dict[str, str]]]:
    """Each setting of a group, with the digest of any user's code behind it."""
    for choice in branch.options[group]:
        texts = {name: source.text for name, source in choice.sources.items()}
        code = {group: digest(texts)} if texts else {}
        yield from ((point, code) for point in points(choice.axes))


def _expand(branch: _Branch, local: bool, rank_left_open: bool) -> Iterator[Config]:
    usual_rank = defaults()["rank"] if rank_left_open else None

    def fitted(learner: dict[str, Any], n: int) -> dict[str, Any]:
        """The default rank gives way to a small n, and the default buffer follows the rank."""
        if learner.get("rank", 0) == usual_rank:
            learner = learner | {"rank": min(learner["rank"], n)}
        return learner | (
            {"buffer": learner.get("rank")} if learner.get("buffer", 0) is None else {}
        )

    ((env, env_code),) = _variants(branch, "env")
    policies = list(_variants(branch, "policy"))
    for policy, _ in policies:
        inspection.check_policy(policy, branch.env, 1 in branch.common["gamma"])
    features = [
        (point, code, inspection.count_features(point, branch.env))
        for point, code in _variants(branch, "features")
    ]
    for choice in branch.options["learner"]:
        largest = {key: axis[0] for key, axis in choice.axes.items()}
        for key in {"rank", "buffer"} & choice.axes.keys():
            largest[key] = max(value or 0 for value in choice.axes[key])
        inspection.check_learner(largest)
        for _, _, n in features:
            longest = {key: max(axis) for key, axis in branch.common.items()}
            _check_fits(fitted(largest, n) | longest, n, local)

    for common in points(branch.common):
        common["evaluations"] = min(common["evaluations"], common["steps"])
        for policy, policy_code in policies:
            for phi, phi_code, n in features:
                for learner, learner_code in _variants(branch, "learner"):
                    code = env_code | policy_code | phi_code | learner_code
                    yield Config(fitted(learner, n) | common | env | policy | phi, code, n)


def _check_fits(settings: Settings, n: int, local: bool) -> None:
    if settings.get("rank", 0) > n:
        raise BadInput(
            f"rank={settings['rank']} is not allowed: use a whole number from 1 to {n:,}, "
            "the number of features."
        )
    needed, memory = cost.memory(settings, n), psutil.virtual_memory().total
    if local and needed > memory:
        raise BadInput(
            f"learner={describe(settings, ['learner', 'rank'])} with n={n:,} features needs about "
            f"{needed / 1e9:,.1f} GB of memory, and this machine has {memory / 1e9:.1f} GB. "
            "Use fewer features, learner=deferred with a low rank, or a cluster."
        )
