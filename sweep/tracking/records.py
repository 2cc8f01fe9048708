"""MLflow runs as plain data: a `Record` is one to write, and a `Run` is one that was read."""

import re
import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

from sweep.model.result import Curve
from sweep.model.settings import digest

FORMAT = 2
NUMERIC = "param."  # MLflow sorts params as text, so numeric ones are also metrics
CURVES = "curves/"  # the UI charts the metrics with a slash first
FOR_THE_UI = NUMERIC, CURVES  # these metrics repeat what a run holds already
TAG_LENGTH = 5_000  # the most that every MLflow backend keeps


def _token() -> str:
    """As long as a run's id. It rises with time, which keeps inserts at the end of each index."""
    return f"{time.time_ns():016x}{secrets.token_hex(8)}"


@dataclass
class Record:
    name: str
    tags: dict[str, str]
    params: dict[str, str] = field(default_factory=dict)
    metrics: dict[str, Curve] = field(default_factory=dict)  # finite, in order of step
    files: dict[str, str] = field(default_factory=dict)
    status: str = "FINISHED"
    token: str = field(default_factory=_token)  # finds an earlier attempt to write this record

    def storable(self) -> Record:
        """With the tags that every run has, and nothing that MLflow would refuse or cut short."""
        tags = {**self.tags, "format": str(FORMAT), "token": self.token}
        return replace(
            self,
            name=self.name[:200],
            tags=split_long(tags),
            params={safe_key(key): value for key, value in self.params.items()},
            metrics={safe_key(key): curve for key, curve in self.metrics.items()},
        )


class Run(NamedTuple):
    id: str
    status: str
    started: int
    artifacts: str
    tags: dict[str, str]
    metrics: dict[str, float]  # the last value of each, without those `FOR_THE_UI`


@lru_cache(maxsize=1024)
def safe_key(key: str) -> str:
    """MLflow takes only these characters. The digest keeps keys apart that differ in others."""
    if key.startswith(CURVES):
        return CURVES + safe_key(key.removeprefix(CURVES))
    safe = re.sub(r"[^\w.\- ]", "_", key)[:240]
    return key if safe == key else f"{safe}_{digest(key)[:4]}"


def split_long(tags: Mapping[str, str]) -> dict[str, str]:
    """MLflow cuts long values short, so they continue under NAME.2, NAME.3 and so on."""
    return {
        name + (f".{i + 1}" if i else ""): text[i * TAG_LENGTH : (i + 1) * TAG_LENGTH]
        for name, text in tags.items()
        for i in range(-(-len(text) // TAG_LENGTH))
    }


def join_long(tags: dict[str, str]) -> dict[str, str]:
    """In place."""
    for name in [name for name, text in tags.items() if len(text) == TAG_LENGTH]:
        part = 2
        while name in tags and f"{name}.{part}" in tags:
            tags[name] += tags.pop(f"{name}.{part}")
            part += 1
    return tags
