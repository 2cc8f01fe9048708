"""The places that some experience visited, as the pixels of a picture."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.colors import Normalize, PowerNorm
from scipy import sparse

import sr
from sr.arrays import Array, Indices, States
from sr.features import UnitCube
from sweep.model.plan import Plan
from sweep.model.trial import Trial
from sweep.studies.lab import Setting
from sweep.support.errors import BadInput, ServiceError
from sweep.trials.training import Lesson
from sweep.trials.worlds import Simulation, world_of

_BINS = 32  # pixels along a continuous axis
_MOST_CELLS = 200  # an axis of whole numbers has a pixel for each, up to this many


def require_arenas(plan: Plan) -> None:
    for config in {config.world_id: config for config in plan.configs}.values():
        env = world_of(Trial(config, plan.seeds[0]), plan.kit).env
        if (axes := UnitCube(env).dimensions) > 2:
            key = "data" if "data" in config.settings else "env"
            raise BadInput(
                f"{key}={config.settings[key]} is not allowed: its states have {axes} axes, and "
                "this study draws one or two." + " Choose them with data.state." * (key == "data")
            )


class Arena:
    """A place is a pixel that a step left from. Walls are not, nor is wherever nothing went.

    `states` has the visit nearest to each place's centre, so no picture rests on a state that
    was never seen. `moves[i, j]` counts the steps from place i to place j.
    """

    def __init__(self, env: Any, steps: sr.Transitions) -> None:
        self._env, self._unit = env, UnitCube(env)
        points = self._points(steps.states)
        low, span = points.min(axis=0), np.ptp(points, axis=0)
        whole = (span == 0) | (~(points % 1).any(axis=0) & (span < _MOST_CELLS))
        self._size = np.where(whole, span + 1, _BINS).astype(int)
        self._corner, self._pixel = low - whole / 2, np.where(whole, 1.0, span / _BINS)
        self.grain = np.where(whole, 0.0, self._pixel)  # 0 where places are exact

        pixels = self._pixels(steps.states)
        off_centre = np.square((points - self._corner) / self._pixel % 1 - 0.5).sum(axis=1)
        order = np.argsort(off_centre, kind="stable")
        self._visited, first, self.visits = np.unique(pixels[order], True, return_counts=True)
        self.states = steps.states[order[first]]
        self.points = points[order[first]]
        self.is_track = self._size[1] == 1
        self.names = (*getattr(env, "axis_names", ()), "", "")[:2]

        ends, count = (pixels, self._pixels(steps.next_states)), self._size.prod()
        moves = sparse.csr_array((np.ones(len(steps)), ends), shape=(count, count))
        self.moves = moves[self._visited][:, self._visited]

    def _points(self, states: States) -> Array:
        points = self._unit.points(states)
        return np.pad(points, [(0, 0), (0, 2 - points.shape[1])])

    def _pixels(self, states: States) -> Indices:
        x, y = ((self._points(states) - self._corner) / self._pixel).astype(int).T
        return np.asarray(np.ravel_multi_index((y, x), self._size[::-1], mode="clip"))

    def offsets(self, place: int) -> Array:
        """From a place to each of them, in pixels: the axes may have different units."""
        return np.asarray((self.points - self.points[place]) / self._pixel)

    def nearest(self, shares: tuple[float, float]) -> int:
        """The well-visited place that is nearest to these shares of the width and height."""
        target = self.points.min(axis=0) + np.ptp(self.points, axis=0) * shares
        distance = np.linalg.norm((self.points - target) / self._pixel, axis=1)
        return int(np.where(self.visits >= np.median(self.visits) / 2, distance, np.inf).argmin())

    def bump(self, states: States, place: int, width: float) -> Array:
        """1 at a place, falling off over `width` pixels along the continuous axes."""
        scale = np.maximum(width * self.grain, 1e-3 * self._pixel)
        offsets = (self._points(states) - self.points[place]) / scale
        return np.asarray(np.exp(-0.5 * np.square(offsets).sum(axis=1)))

    def image(self, values: Array) -> Array:
        """One number a place, laid out by [y, x], with NaN elsewhere."""
        image = np.full(self._size[::-1], np.nan)
        image.flat[self._visited] = values
        return image

    def draw(self, axes: Any, values: Array, title: str, signed: bool = False) -> Any:
        """What was not visited is grey."""
        top, span = np.abs(values).max(), self._size * self._pixel
        tails = 0.4 if not self.grain.any() else 0.7  # one cell's field has a far sharper peak
        scale = Normalize(-top, top) if signed else PowerNorm(tails, 0, top, clip=True)
        (left, bottom), (right, upper) = self._corner, self._corner + span
        one_unit = not self.is_track and self._pixel.max() < 4 * self._pixel.min()
        picture = axes.imshow(
            self.image(values),
            "PuOr" if signed else "viridis",
            scale,
            aspect="equal" if one_unit else "auto",
            origin="lower",
            extent=(left, right, bottom, upper),
        )
        axes.set(title=title, facecolor="0.55", yinverted=isinstance(self._env, sr.GridWorld))
        if signed or not self.grain.any():
            axes.set(xticks=[], yticks=[])
        else:
            axes.set(xlabel=self.names[0], ylabel=self.names[1])
        axes.spines[:].set_visible(True)
        return picture


class Source(NamedTuple):
    """An SR to draw."""

    theta: Any  # a learner or a matrix
    features: Any


def sources(setting: Setting, lesson: Lesson) -> dict[str, Source]:
    """By label: the exact SR where there is one, and then each learner's."""
    world, found = lesson.world, {}
    if isinstance(world, Simulation) and isinstance(world.env, sr.Tabular):
        exact = sr.exact_sr(world.env.chain(world.policy)[0], setting.config.settings["gamma"])
        found["exact"] = Source(exact, sr.OneHot(world.env))
    for label, config in setting.learners.items():
        learner = lesson.trained(config)
        with np.errstate(all="ignore"):
            size = np.abs(learner.predict(world.features(lesson.steps.states[:64]))).max()
        if not size < 1e12:
            raise ServiceError(f"{label} diverged on {setting.title}: use a smaller alpha.")
        found[label] = Source(learner, world.features)
    return found
