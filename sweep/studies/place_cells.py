"""Place fields that skew against the direction of travel and bend round obstacles.

`shift` is how far a field's centre of mass lies to the right of its cell. `path_fit` and
`line_fit` are its rank correlations with nearness by the shortest path and in a straight line.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import shortest_path

import sr
from sr.arrays import Array
from sweep.reporting.style import Plot, panels, series
from sweep.studies.drawing import draw_map, require_grid_worlds
from sweep.studies.lab import Finding, Lab, settings_of
from sweep.trials.worlds import Simulation

check = require_grid_worlds
_PLACES = ((0.43, 0.5), (0.57, 0.28), (0.8, 0.8))  # as shares of the width and height


def _measure(env: sr.GridWorld, transitions: Array, cell: int, field: Array) -> dict[str, Any]:
    offsets = env.coordinates - env.coordinates[cell]
    path = shortest_path(transitions.T, unweighted=True, indices=cell)
    nearness = pd.DataFrame({"path_fit": -path, "line_fit": -np.linalg.norm(offsets, axis=1)})
    nearness = nearness.replace(-np.inf, -env.n_states).rank()
    fits = nearness.corrwith(pd.Series(field.round(9)).rank())
    return {"shift": field @ offsets[:, 0] / field.sum(), **fits}


def run(lab: Lab) -> Iterator[Finding]:
    for setting in settings_of(lab.plan):
        lesson = lab.lesson(setting, lab.plan.seeds[0])
        world = Simulation(setting.config.settings, lab.plan.seeds[0])
        env, policy, features = world.env, world.policy, world.features
        transitions, phi = env.chain(policy)[0], features(np.arange(env.n_states))
        places = np.array(_PLACES) * env.coordinates.max(axis=0)
        cells = np.linalg.norm(env.coordinates - places[:, None], axis=2).argmin(axis=1)
        sources = {"exact": sr.exact_sr(transitions, setting.config.settings["gamma"])}
        for label, config in setting.learners.items():
            sources[label] = lesson.trained(config)

        is_track, rows = env.shape[0] == 1, []
        figure, grid = panels(len(cells), 1 if is_track else len(sources), (2.8, 2.4))
        for index, (label, source) in enumerate(sources.items()):
            fields = sr.place_fields(source, phi, cells).T
            for column, (cell, field) in enumerate(zip(cells, fields, strict=True)):
                rows.append(
                    {"sr": label, "cell": str(cell), **_measure(env, transitions, cell, field)}
                )
                if is_track:
                    grid[column].plot(field, label=label, **series(index))
                    grid[column].axvline(cell, color="grey", linestyle=":")
                    grid[column].set(xlabel="position along the track", ylabel="expected visits")
                else:
                    axes = grid[index * len(cells) + column]
                    image = draw_map(axes, env, field, label)
                    ticks = field.max() * np.linspace(0, 1, 4) ** 2  # even on this scale
                    figure.colorbar(image, label="expected visits", ticks=ticks, format="%.2g")
        if is_track:
            grid[0].legend()
        yield Finding(Plot("", setting.title, figure), pd.DataFrame(rows))
