"""How a sweep runs: each option's default, type and meaning, in one place."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from sweep.model.keys import MOST_TRIALS, POSITIVE, TEXT, Kind, coerce, optional, whole
from sweep.model.metrics import ERRORS
from sweep.model.settings import Settings
from sweep.support.environment import in_ray_job
from sweep.support.errors import BadInput
from sweep.support.redaction import redact


def _option(default: Any, kind: Kind, meaning: str, text: bool = False, variable: str = "") -> Any:
    """A `text` option is taken as it is typed. `variable` in the environment can set it too."""
    about = {"meaning": meaning, "text": text, "variable": variable}
    return field(default=default, metadata={"kind": kind if default else optional(kind), **about})


def _one_of(names: Iterable[str]) -> Kind:
    return Kind(Literal[tuple(names)], f"one of {', '.join(names)}")


def _name(most: int) -> Kind:
    return Kind(Annotated[str, Field(min_length=1, max_length=most)], f"1 to {most} characters")


_COUNT = f"one count, from 1 to the limit of {MOST_TRIALS:,}, or name particular seeds with `seed`"
_SHARE = Kind(Annotated[float, Field(ge=0)], "a share of at least 0, such as 0.1")


@dataclass(frozen=True)
class Options:
    """None of this affects a trial's result."""

    seeds: int = _option(5, Kind(whole(1, MOST_TRIALS).type, _COUNT), "seeds 0 to N − 1")
    confirm: int = _option(5, whole(0, 10_000), "fresh seeds on which the answer is checked")
    tolerance: float = _option(0.1, _SHARE, "how far above another error still counts as close")
    select: str = _option(None, _one_of(ERRORS), "the metric that ranks; by default value_error")
    search: str = _option(
        "grid", _one_of(["grid", "race", "random", "tpe"]), "or race, random, tpe"
    )
    budget: int = _option(32, whole(1, 10_000), "configurations that a sampler tries in each cell")
    sampler_seed: int = _option(1, whole(0, 2**31), "the sampler's own seed")
    timeout: float | None = _option(None, POSITIVE, "seconds after which a trial fails")
    name: str | None = _option(None, _name(100), "the sweep's name, for list and report", True)
    output: Path = _option("results", TEXT, "the results folder", True)
    experiment: str = _option("sr", _name(256), "the MLflow experiment", True)
    tracking_uri: str | None = _option(
        None, TEXT, "the MLflow store; by default OUTPUT/mlflow.db", True, "MLFLOW_TRACKING_URI"
    )
    artifacts: Path | None = _option(
        None, TEXT, "where a database's runs keep their files", True, "SR_ARTIFACTS"
    )
    store_wait: float = _option(300, POSITIVE, "seconds to wait for a store that is down")
    workers: int | None = _option(None, whole(1, 1_000_000), "the most cores to use")
    ray_address: str | None = _option(None, TEXT, "a cluster's HOST:PORT", True, "RAY_ADDRESS")

    @staticmethod
    def of(given: Settings) -> Options:
        """Checked, and with absolute paths."""
        values = {}
        for key, option in OPTIONS.items():
            usual = os.environ.get(option.metadata["variable"]) or option.default
            if key == "ray.address" and str(usual).startswith("http"):
                usual = "auto" if in_ray_job() else None  # that variable is meant for `ray job`
            value = (
                usual
                if given.get(key, usual) is None and not option.default
                else given.get(key, usual)
            )
            values[option.name] = coerce(key, value, option.metadata["kind"])
        return Options(**values)._located()

    def _located(self) -> Options:
        # A job's working folder is temporary, so relative paths must not point into it.
        home = Path.home() / "sr-sweep" if in_ray_job() else Path.cwd()
        output = (home / Path(self.output).expanduser()).resolve()
        if any(path.exists() and not path.is_dir() for path in (output, *output.parents)):
            raise BadInput(f"output={output} is not allowed: use a folder, not a file.")
        uri, address = self.tracking_uri, self.ray_address
        if uri and not uri.startswith(("http://", "https://", "sqlite:///", "postgresql", "mysql")):
            raise BadInput(
                f"tracking_uri={redact(uri)} is not allowed: use http(s)://HOST:PORT, "
                "sqlite:///FILE, postgresql://... or mysql://..."
            )
        if uri and uri.startswith("sqlite:///"):
            uri = f"sqlite:///{home / uri.removeprefix('sqlite:///')}"
        if address and address.startswith("http"):
            raise BadInput(
                f"ray.address={redact(address)} is not allowed: that is the address for `ray job "
                "submit`. Use the head's HOST:6379 or ray://HOST:10001, auto or local."
            )
        return replace(
            self,
            output=output,
            artifacts=self.artifacts and home / Path(self.artifacts).expanduser(),
            tracking_uri=uri,
            ray_address=None if address == "local" else address,
        )


OPTIONS = {option.name.replace("ray_", "ray."): option for option in fields(Options)}
"""By the key that users type."""
TEXT_KEYS = {"data", *(key for key, option in OPTIONS.items() if option.metadata["text"])}
