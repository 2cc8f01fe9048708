"""What a perfect SR would predict, and a learner's errors against it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sr.arrays import Array, Matrix, States
from sr.errors import Judge, rms
from sr.packing import pack, unpack
from sr.protocols import Learner
from sr.rewards import SmoothRewards
from sr.rollouts import Returns

__all__ = ["Returns", "Truth"]


@dataclass(frozen=True)
class Truth:
    """What a perfect SR would predict at held-out on-policy states."""

    states: States
    phi: Matrix
    returns: Returns
    weights: Array  # (n, 1 + r): R for the task's reward, then for the others
    other_rewards: SmoothRewards
    feature_floor: float  # the value error of a direct least-squares fit to returns
    value_scale: float = 1.0  # the size of the task's values if no rewards cancelled; above 0
    baselines: dict[str, float] = field(default_factory=dict)  # errors of trivial predictions

    @property
    def standard_error(self) -> float:
        """The RMS uncertainty of the task's true values."""
        return rms(self.returns.standard_error[:, 0])

    def value_errors(self, predicted: Array) -> dict[str, float]:
        """`value_error` and `transfer_error` of predicted values, (states, 1 + r)."""
        true = self.returns.values
        return {
            "value_error": rms(predicted[:, 0] - true[:, 0]),
            "transfer_error": rms(predicted[:, 1:] - true[:, 1:]) / rms(true[:, 1:]),
        }

    def errors(self, learner: Learner) -> dict[str, float]:
        """The value errors and `sr_error`. They are NaN or infinite after an overflow."""
        with np.errstate(all="ignore"):
            predicted = np.asarray(learner.values(self.phi, self.weights))
            distance = max(self._judge.squared_distance(learner), 0.0)
            sr_error = math.sqrt(distance / self._judge.squared_norm)
            return {**self.value_errors(predicted), "sr_error": sr_error}

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """Everything, as arrays that `np.savez` stores without pickle. They are not copies."""
        parts = {name: getattr(self, name) for name in self.__dataclass_fields__}
        rewards = self.other_rewards.get_state()
        return pack(parts | {"returns": vars(self.returns), "other_rewards": rewards})

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> "Truth":
        """The truth that gave these arrays. It shares them, and never writes to them."""
        parts = unpack(arrays)
        parts["returns"] = Returns(**parts["returns"])
        parts["other_rewards"] = SmoothRewards.from_state(parts["other_rewards"])
        return cls(**parts)

    @cached_property
    def _judge(self) -> Judge:
        return Judge(self.phi, self.returns.successors)
