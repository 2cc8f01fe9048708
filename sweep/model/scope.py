"""Which stored trials an answer draws on, and how it was asked for."""

from dataclasses import dataclass, field, replace

from sweep.model.plan import Plan
from sweep.model.settings import digest
from sweep.support.redaction import redact


@dataclass(frozen=True)
class Scope:
    """A sweep's summary run keeps this as scope.json."""

    configs: list[str]
    seeds: list[int]  # with none, every stored seed counts
    arguments: list[str]
    confirm: int
    tolerance: float
    select: str = "value_error"
    name: str = ""
    search: str = "grid"
    searched: dict[str, list[float]] = field(default_factory=dict)  # each interval's ends
    dropped: dict[str, int] = field(default_factory=dict)  # the seeds that a race gave these
    files: dict[str, str] = field(default_factory=dict)  # the user's grid and part files
    settled: bool = True  # False while a search may still propose more
    drawn: dict[str, dict[str, list[float]]] = field(default_factory=dict)  # `searched`, by config

    @staticmethod
    def of(plan: Plan) -> Scope:
        options, arguments = plan.options, [redact(word) for word in plan.arguments]
        searched = {key: ends for space in plan.spaces for key, ends in space.searched.items()}
        configs = [config.id for config in plan.configs]
        work = sorted(c.id for c in plan.examples), plan.seeds, options.select, options.search
        sampling = (options.budget, options.sampler_seed) if plan.spaces else 0
        name = options.name or f"{options.search}-{digest(*work, sampling)[:6]}"
        return Scope(
            configs, plan.seeds, arguments, options.confirm, options.tolerance, options.select,
            name, options.search, searched, {}, {k: redact(v) for k, v in plan.files.items()},
            settled=options.search == "grid",
        )  # fmt: skip

    def after(self, had: dict[str, int], drawn: dict[str, dict[str, list[float]]]) -> Scope:
        """Once a search has given each of these configurations so many seeds."""
        dropped = {config: count for config, count in had.items() if count < len(self.seeds)}
        return replace(self, configs=list(had), dropped=dropped, drawn=drawn) if had else self

    def seeds_of(self, config: str) -> list[int]:
        return self.seeds[: self.dropped.get(config)]

    @property
    def planned(self) -> int:
        return sum(self.dropped.get(config, len(self.seeds)) for config in self.configs)
