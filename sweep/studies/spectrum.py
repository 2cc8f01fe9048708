"""The SR's singular values, and the rank that holds 90% and 99% of its energy.

A tabular SR is exact. Otherwise these are the singular values of the Monte Carlo successor
features at the held-out states: the matrix that φᵀΘ has to match.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse

import sr
from sr.arrays import Array, Matrix
from sweep.model.trial import Config
from sweep.reporting.style import Plot, logarithmic, panels, series
from sweep.studies.lab import Finding, Lab, settings_of
from sweep.trials.worlds import Simulation


def _singular_values(config: Config) -> tuple[Array, Array]:
    """Of the successor features, and of the features themselves."""
    world = Simulation(config.settings, 0)
    env, policy, features = world.env, world.policy, world.features
    if isinstance(env, sr.Tabular):
        phi = features(np.arange(env.n_states))
        successors = sr.exact_sr(env.chain(policy)[0], config.settings["gamma"]) @ phi
    else:
        truth = world.truth()
        phi, successors = truth.phi, truth.returns.successors
    return _from_gram(successors), _from_gram(phi)


def _from_gram(x: Matrix) -> Array:
    """Through the smaller Gram matrix: either the states or the features may be very many."""
    gram = x @ x.T if x.shape[0] < x.shape[1] else x.T @ x
    energy = np.linalg.eigvalsh(sparse.csr_array(gram).toarray())
    return np.asarray(np.sqrt(energy[::-1].clip(0)))


def run(lab: Lab) -> Iterator[Finding]:
    for setting in settings_of(lab.plan):
        figure, (decay, energy) = panels(2)
        rows = []
        spectra = zip(("SR", "features alone"), _singular_values(setting.config), strict=True)
        for index, (name, values) in enumerate(spectra):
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
