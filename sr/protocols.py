"""What an environment, a policy, a feature map and a learner must offer.

Everything works on batches: the first axis of every array counts states or steps.
"""

from typing import Any, Protocol, TypeGuard

import numpy as np

from sr.arrays import Array, Flags, Indices, Matrix, States


class Environment(Protocol):
    """States are (count, d) floats with bounds `low` and `high`, or integers below `n_states`.

    Optional: `observe(states)`, where policies and features see something other than the state.
    """

    @property
    def n_actions(self) -> int: ...

    def reset(self, count: int, rng: np.random.Generator) -> States:
        """`count` start states."""

    def step(
        self, states: States, actions: Indices, rng: np.random.Generator
    ) -> tuple[States, Array, Flags] | tuple[States, Array, Flags, Flags]:
        """Next states, rewards, whether each episode terminated, and optionally was truncated.

        Truncation ends an episode but not its value, so ground truth steps on beyond it.
        """


class Policy(Protocol):
    def probabilities(self, states: States) -> Array:
        """π(a | s), (count, n_actions)."""


class Features(Protocol):
    @property
    def n_features(self) -> int: ...

    def __call__(self, states: States) -> Matrix:
        """φ(s), (count, n_features), sparse or dense."""


class Learner(Protocol):
    """Optional: `factors()` for evaluation without n × n arrays, and `diagnostics()`."""

    def update(self, phi: Matrix, phi_next: Matrix, terminated: Any, truncated: Any) -> None: ...

    def predict(self, phi: Matrix) -> Array: ...

    def values(self, phi: Matrix, rewards: Any) -> Array: ...


class Factored(Learner, Protocol):
    def factors(self) -> tuple[Array, Array]:
        """`left` and `right`, both (n, k), with Θ = left @ right.T."""


def has_factors(learner: object) -> TypeGuard[Factored]:
    """Whether it has `factors`, and no `predict` that overrides the one that they describe."""
    for owner in (learner, *type(learner).__mro__):
        members = getattr(owner, "__dict__", {})
        if "factors" in members or "predict" in members:
            return "factors" in members
    return False


def missing_members(part: object, protocol: type) -> list[str]:
    """The members of `protocol` that `part`, an instance or a class, lacks."""
    wanted = [name for name in vars(protocol) if not name.startswith("_") or name == "__call__"]
    return [name for name in wanted if name not in dir(part)]
