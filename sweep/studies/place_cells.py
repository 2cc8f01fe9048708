"""Place fields that skew against the direction of travel and bend round obstacles.

A field is the value of a reward that is paid at one place: a cell, or a small bump where states
are continuous. `shift` and `shift_y` are how far its centre of mass lies beyond that place along
each axis. `path_fit` and `line_fit` are its rank correlations with nearness by the shortest path
that was seen, and in a straight line.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import shortest_path

import sr
from sr.arrays import Array
from sr.spectral import times
from sweep.studies.arena import Arena, require_arenas, sources
from sweep.studies.lab import Finding, Lab, settings_of
from sweep.studies.style import Plot, panels, series

check = require_arenas
_PLACES = ((0.43, 0.5), (0.57, 0.28), (0.8, 0.8))  # as shares of the width and height
_WIDTH = 2.5  # of a bump, in pixels: the default features can just resolve it
_FIT_STATES = 10_000


def _measure(arena: Arena, place: int, field: Array) -> dict[str, Any]:
    path = shortest_path(arena.moves.T, unweighted=True, indices=place)
    line = np.linalg.norm(arena.offsets(place), axis=1)
    nearness = pd.DataFrame({"path_fit": -path.clip(max=len(path)), "line_fit": -line}).rank()
    fits = nearness.corrwith(pd.Series(field.round(9)).rank())
    shift = np.average(arena.points - arena.points[place], 0, field.clip(1e-300))
    where = ", ".join(f"{x:.4g}" for x in arena.points[place][: 1 if arena.is_track else 2])
    return {"cell": f"({where})", "shift": shift[0], "shift_y": shift[1], **fits}


def run(lab: Lab) -> Iterator[Finding]:
    for setting in settings_of(lab.plan):
        lesson = lab.lesson(setting, lab.plan.seeds[0])
        arena, found = Arena(lesson.world.env, lesson.steps), sources(setting, lesson)
        places = [arena.nearest(shares) for shares in _PLACES]
        spread = lesson.steps.states[:: len(lesson.steps) // _FIT_STATES + 1]
        fit = np.concatenate([arena.states, spread])
        bumps = np.column_stack([arena.bump(fit, place, _WIDTH) for place in places])

        rows = []
        figure, grid = panels(len(places), 1 if arena.is_track else len(found), (3.1, 2.5))
        for index, (label, (theta, features)) in enumerate(found.items()):
            fields = features(arena.states) @ times(theta, sr.fit_rewards(features, fit, bumps))
            for column, (place, field) in enumerate(zip(places, fields.T, strict=True)):
                rows.append({"sr": label, **_measure(arena, place, field)})
                if arena.is_track:
                    grid[column].plot(arena.points[:, 0], field, label=label, **series(index))
                    grid[column].axvline(arena.points[place, 0], color="grey", linestyle=":")
                    grid[column].set(xlabel="position along the track", ylabel="expected visits")
                else:
                    axes = grid[index * len(places) + column]
                    image = arena.draw(axes, field, label)
                    axes.plot(*arena.points[place], "+", color="red")
                    ticks = image.norm.inverse(np.linspace(0, 1, 4))
                    figure.colorbar(image, label="expected visits", ticks=ticks, format="%.3g")
        if arena.is_track:
            grid[0].legend()
        yield Finding(Plot("", setting.title, figure), pd.DataFrame(rows))
