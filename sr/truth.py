"""What a perfect SR would predict, and a learner's errors against it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from sr.arrays import Array, Matrix, States
from sr.packing import pack, unpack
from sr.protocols import Learner
from sr.reduction import Reduced, column_squares, reduce_rows
from sr.rewards import SmoothRewards
from sr.rollouts import Returns

if TYPE_CHECKING:
    from sr.errors import Judge

__all__ = ["Returns", "Truth", "rms"]


def rms(x: Array) -> float:
    return math.sqrt(np.mean(np.square(x)))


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
        return self._from_squares(column_squares(predicted - self.returns.values))

    def errors(self, learner: Learner) -> dict[str, float]:
        """The value errors and `sr_error`. They are NaN or infinite after an overflow."""
        with np.errstate(all="ignore"):
            squares, distance = self._judge.squares(learner)
            share = np.divide(max(distance, 0.0), self._judge.successors_norm)
            return {**self._from_squares(squares), "sr_error": math.sqrt(share)}

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """Everything, as arrays that `np.savez` stores without pickle. They are not copies."""
        parts = {name: getattr(self, name) for name in self.__dataclass_fields__}
        parts["returns"] = vars(self.returns)
        parts["other_rewards"] = self.other_rewards.get_state()
        parts["reduced"] = self._reduced and vars(self._reduced)
        return pack(parts)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Truth:
        """The truth that gave these arrays. It shares them, and never writes to them."""
        parts = unpack(arrays)
        parts["returns"] = Returns(**parts["returns"])
        parts["other_rewards"] = SmoothRewards.from_state(parts["other_rewards"])
        reduced = parts.pop("reduced", None)
        truth = cls(**parts)
        vars(truth)["_reduced"] = reduced and Reduced(**reduced)
        return truth

    def _from_squares(self, squares: Array) -> dict[str, float]:
        return {
            "value_error": math.sqrt(squares[0] / len(self.states)),
            "transfer_error": math.sqrt(squares[1:].sum() / self._others_norm),
        }

    @cached_property
    def _others_norm(self) -> float:
        return float(column_squares(self.returns.values)[1:].sum())

    @cached_property
    def _reduced(self) -> Reduced | None:
        return reduce_rows(self.phi, self.returns.successors, self.returns.values)

    @cached_property
    def _judge(self) -> Judge:
        from sr.errors import Judge  # computing the truth need not wait for numba

        values = self.returns.values
        whole = Reduced(self.phi, self.returns.successors, values, 0.0, np.zeros(values.shape[1]))
        return Judge(whole, self._reduced or whole, self.weights)
