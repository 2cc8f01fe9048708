"""The SR's singular values, and the rank that holds 90% and 99% of its energy.

A tabular SR is exact. Otherwise these are the singular values of the Monte Carlo successor
features at the held-out states: the matrix that φᵀΘ has to match. A recording has one return
a frame, whose noise would pass for rank, so there they are those of φᵀΘ at visited states.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse

import sr
from sr.arrays import Array, Matrix
from sweep.studies.arena import sources
from sweep.studies.lab import Finding, Lab, Setting, settings_of
from sweep.studies.style import Plot, logarithmic, panels, series
from sweep.trials.worlds import Simulation


def _spectra(lab: Lab, setting: Setting) -> dict[str, Array]:
    """The singular values of the successor features, and of the features themselves."""
    lesson = lab.lesson(setting, lab.plan.seeds[0])
    world, settings = lesson.world, setting.config.settings
    if not isinstance(world, Simulation):
        frames = np.linspace(0, len(lesson.steps) - 1, settings["truth.states"]).astype(int)
        phi = world.features(lesson.steps.states[frames])
        found = {f"SR, {k}": x.theta.predict(phi) for k, x in sources(setting, lesson).items()}
    elif isinstance(env := world.env, sr.Tabular):
        phi = world.features(np.arange(env.n_states))
        found = {"SR": sr.exact_sr(env.chain(world.policy)[0], settings["gamma"]) @ phi}
    else:
        truth = world.truth()
        phi, found = truth.phi, {"SR": truth.returns.successors}
    return {name: _from_gram(x) for name, x in (found | {"features alone": phi}).items()}


def _from_gram(x: Matrix) -> Array:
    """Through the smaller Gram matrix: either the states or the features may be very many."""
    gram = x @ x.T if x.shape[0] < x.shape[1] else x.T @ x
    energy = np.linalg.eigvalsh(sparse.csr_array(gram).toarray())
    return np.asarray(np.sqrt(energy[::-1].clip(0)))


def run(lab: Lab) -> Iterator[Finding]:
    for setting in settings_of(lab.plan):
        figure, (decay, energy) = panels(2)
        rows = []
        for index, (name, values) in enumerate(_spectra(lab, setting).items()):
            values = values[values > 1e-6 * values[0]]
            ranks, look = np.arange(1, len(values) + 1), {"color": series(index)["color"]}
            decay.plot(ranks, values / values[0], label=name, **look)
            energy.plot(ranks, np.cumsum(values**2) / np.sum(values**2), **look)
            needed = {f"rank_{p}": sr.rank_for_energy(values, p / 100) for p in (90, 99)}
            rows.append({"matrix": name, "n": setting.config.n_features, **needed})
        for share in (0.9, 0.99):
            energy.axhline(share, color="grey", linestyle=":")
        decay.set(xlabel="index", ylabel="singular value / largest")
        energy.set(xlabel="rank", ylabel="share of energy")
        decay.legend()
        for axes, which in ((decay, "x"), (decay, "y"), (energy, "x")):
            logarithmic(axes, which)
        yield Finding(Plot("", setting.title, figure), pd.DataFrame(rows))
