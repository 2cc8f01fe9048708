"""Eigenvectors that are periodic in an open room and follow the corridors of a hairpin maze.

`periodicity` is the share of an eigenvector's energy at its strongest spatial wavelength.
`wall_contrast` compares cells two apart: the squared difference across a wall over that across
open floor. `overlap` is the share of the eigenvectors that lies in the span of the exact ones.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.fft import dctn

import sr
from sr.arrays import Array
from sweep.reporting.style import Plot, panels
from sweep.studies.drawing import draw_map, require_grid_worlds
from sweep.studies.lab import Finding, Lab, settings_of
from sweep.trials.worlds import Simulation

check = require_grid_worlds
_COUNT = 16
_SHOWN = (1, 3, 6, 8, 11, 15)


def _periodicity(image: Array) -> float:
    energy = dctn(np.nan_to_num(image), norm="ortho") ** 2
    frequency = np.hypot(*np.indices(image.shape)).round().astype(int)
    return float(np.bincount(frequency.ravel(), energy.ravel()).max() / energy.sum())


def _wall_contrast(images: Array) -> float:
    sides = [images, images.transpose(0, 2, 1)]
    gaps = np.concatenate([((x[:, 2:] - x[:, :-2]) ** 2).ravel() for x in sides])
    walled = np.concatenate([np.isnan(x[:, 1:-1]).ravel() for x in sides])
    across, along = (pd.Series(gaps[mask]).mean() for mask in (walled, ~walled))
    return float(across / along)


def run(lab: Lab) -> Iterator[Finding]:
    for setting in settings_of(lab.plan):
        lesson = lab.lesson(setting, lab.plan.seeds[0])
        world = Simulation(setting.config.settings, lab.plan.seeds[0])
        env, policy = world.env, world.policy
        exact = sr.exact_sr(env.chain(policy)[0], setting.config.settings["gamma"])
        sources = {"exact": exact}
        for label, config in setting.learners.items():
            sources[label] = lesson.trained(config)
        span = np.linalg.qr(sr.eigenvectors(exact, _COUNT + 4)[1])[0]  # ties straddle any cut

        figure, grid = panels(len(_SHOWN), len(sources), (1.6, 1.9))
        rows = []
        for axes, (label, source) in zip(
            grid.reshape(len(sources), -1), sources.items(), strict=True
        ):
            vectors = sr.eigenvectors(source, _COUNT)[1]
            images = np.array([env.image(vector) for vector in vectors.real.T])
            for panel, index in zip(axes, _SHOWN, strict=True):
                if index < len(images):
                    draw_map(panel, env, vectors[:, index].real, f"eigenvector {index + 1}", True)
            axes[0].set_ylabel(label)
            rows.append(
                {
                    "sr": label,
                    "periodicity": np.mean([_periodicity(image) for image in images]),
                    "wall_contrast": _wall_contrast(images),
                    "overlap": np.linalg.norm(span.conj().T @ vectors) ** 2 / len(images),
                }
            )
        yield Finding(Plot("", setting.title, figure), pd.DataFrame(rows))
