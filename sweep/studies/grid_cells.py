"""Eigenvectors that are periodic in an open room and follow the corridors of a hairpin maze.

`periodicity` is the share of an eigenvector's energy at its strongest spatial wavelength.
`wall_contrast` compares places two apart: the squared difference across a wall, or whatever else
was not visited, over that across open floor. `complex` counts the eigenvectors that are.
`overlap` is the share of the eigenvectors that lies in the span of the exact ones.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.fft import dctn
from scipy.linalg import orth
from scipy.ndimage import distance_transform_edt

import sr
from sr.arrays import Array
from sweep.studies.arena import Arena, Source, require_arenas, sources
from sweep.studies.lab import Finding, Lab, settings_of
from sweep.studies.style import Plot, panels

check = require_arenas
_COUNT = 16
_SHOWN = (1, 3, 6, 8, 11, 15)


def _periodicity(image: Array) -> float:
    nearest = distance_transform_edt(np.isnan(image), return_distances=False, return_indices=True)
    energy = dctn(image[tuple(nearest)], norm="ortho") ** 2  # a hole would add every wavelength
    frequency = np.hypot(*np.indices(image.shape)).round().astype(int)
    return float(np.bincount(frequency.ravel(), energy.ravel()).max() / energy.sum())


def _wall_contrast(images: Array) -> float:
    sides = [images, images.transpose(0, 2, 1)]
    gaps = np.concatenate([((x[:, 2:] - x[:, :-2]) ** 2).ravel() for x in sides])
    walled = np.concatenate([np.isnan(x[:, 1:-1]).ravel() for x in sides])
    across, along = (pd.Series(gaps[mask]).mean() for mask in (walled, ~walled))
    return float(across / along)


def _patterns(source: Source, arena: Arena, count: int) -> tuple[Array, list[str]]:
    """The leading eigenvectors as unit maps φ(s)ᵀv, (places, count), and their titles.

    A complex pair is a wave that travels. Its real and imaginary parts span the same plane.
    """
    values, vectors = sr.eigenvectors(source.theta, count, source.features.n_features)
    maps = source.features(arena.states) @ np.where(values.imag < 0, vectors.imag, vectors.real)
    parts = np.array(["", ", real", ", imag."])[np.sign(values.imag).astype(int)]
    titles = [f"eigenvector {number}{part}" for number, part in enumerate(parts, 1)]
    return maps / np.linalg.norm(maps, axis=0).clip(1e-300), titles


def run(lab: Lab) -> Iterator[Finding]:
    for setting in settings_of(lab.plan):
        lesson = lab.lesson(setting, lab.plan.seeds[0])
        arena, found = Arena(lesson.world.env, lesson.steps), sources(setting, lesson)
        span = None
        if "exact" in found:  # with a few more, because ties straddle any cut
            span = orth(_patterns(found["exact"], arena, _COUNT + 4)[0])

        figure, grid = panels(len(_SHOWN), len(found), (1.6, 1.9))
        rows = []
        for axes, (label, source) in zip(grid.reshape(len(found), -1), found.items(), strict=True):
            maps, titles = _patterns(source, arena, _COUNT)
            images = np.array([arena.image(values) for values in maps.T])
            for panel, index in zip(axes, _SHOWN, strict=True):
                if index < len(images):
                    arena.draw(panel, maps[:, index], titles[index], signed=True)
                else:
                    panel.set_axis_off()
            axes[0].set_ylabel(label)
            row = {
                "sr": label,
                "periodicity": np.mean([_periodicity(image) for image in images]),
                "wall_contrast": _wall_contrast(images),
                "complex": sum("," in title for title in titles),
            }
            if span is not None:
                row["overlap"] = np.linalg.norm(span.T @ maps) ** 2 / len(images)
            rows.append(row)
        yield Finding(Plot("", setting.title, figure), pd.DataFrame(rows))
