"""What a sweep is asked to do."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sweep.model.axes import Interval
from sweep.model.options import Options
from sweep.model.settings import Settings
from sweep.model.trial import Config, Trial


class Source(NamedTuple):
    """One module of the user's."""

    text: str
    path: str
    is_package: bool
    installed: bool  # workers have it already


@dataclass
class Kit:
    """What a worker needs besides a trial's description, since it shares no file system."""

    sources: dict[str, Source] = field(default_factory=dict)  # by module name
    recordings: dict[str, Any] = field(default_factory=dict)  # by digest
    fingerprints: dict[str, Any] = field(default_factory=dict)  # by world id
    truth_bytes: dict[str, int] = field(default_factory=dict)  # the peak memory, by world id


class Space(NamedTuple):
    """Configurations that differ only in the values that are drawn from some intervals."""

    intervals: dict[str, Interval]
    at: Callable[[Settings], Config]
    lowest: Config  # with every interval at its low end
    highest: Config

    @property
    def searched(self) -> dict[str, list[float]]:
        """The ends of each key that is drawn from an interval, or that follows one that is."""
        ends = {k: [low, self.highest.settings[k]] for k, low in self.lowest.settings.items()}
        return {key: pair for key, pair in ends.items() if pair[0] != pair[1]}


@dataclass(frozen=True)
class Plan:
    arguments: tuple[str, ...]
    options: Options
    configs: list[Config]  # those that are listed
    spaces: list[Space]  # those that are to be searched
    seeds: list[int]
    kit: Kit
    folders: list[str]  # where the user's modules were found
    files: Mapping[str, str]  # the text of each of the user's grid and part files

    @property
    def trials(self) -> list[Trial]:
        return [Trial(config, seed) for config in self.configs for seed in self.seeds]

    @property
    def examples(self) -> list[Config]:
        """Configurations that between them show every key that varies."""
        return [*self.configs, *(end for s in self.spaces for end in (s.lowest, s.highest))]

    @property
    def axes(self) -> dict[str, list[Any]]:
        """The values and intervals that each key takes."""
        searched = ({**space.lowest.settings, **space.intervals} for space in self.spaces)
        found: dict[str, dict[str, Any]] = {}
        for settings in (*(config.settings for config in self.configs), *searched):
            for key, value in settings.items():
                found.setdefault(key, {})[repr(value)] = value
        return {key: list(values.values()) for key, values in found.items()}
