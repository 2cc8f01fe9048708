"""What a worker hands back."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

Curve: TypeAlias = list[tuple[int, float]]
CURVES = (
    "value_error", "transfer_error", "sr_error", "update_us",
    "orthogonality_error", "condition_number", "discarded_energy",
)  # fmt: skip
PORTRAIT = "values.csv"


@dataclass
class Result:
    outcome: Literal["ok", "diverged", "failed"]
    metrics: dict[str, Curve] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    error: str = ""  # the traceback of a failed trial
