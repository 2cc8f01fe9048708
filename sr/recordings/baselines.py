"""The errors of two predictions that need no learning."""

import math

import numpy as np
from scipy import sparse

from sr.arrays import Array, Matrix
from sr.truth import Truth


def baselines(
    truth: Truth, gamma: float, mean_successors: Array, mean_values: Array
) -> dict[str, float]:
    """`…_mean` predicts the training mean everywhere; `…_stay` predicts φ/(1 − γ)."""
    true, stay = truth.returns.successors, truth.phi / (1 - gamma)
    norm, centre = _squared(true), np.asarray(true.mean(axis=0)).ravel()
    # About the truth's own centre, so that a sparse truth is never made dense.
    off_mean = norm + true.shape[0] * (_squared(centre - mean_successors) - _squared(centre))
    predictions = {
        "mean": (off_mean, np.broadcast_to(mean_values, truth.returns.values.shape)),
        "stay": (_squared(stay - true), np.asarray(stay @ truth.weights)),
    }
    errors: dict[str, float] = {}
    for name, (distance, values) in predictions.items():
        found = {"sr_error": math.sqrt(max(distance, 0.0) / norm), **truth.value_errors(values)}
        errors |= {f"{metric}_{name}": error for metric, error in found.items()}
    return errors


def _squared(x: Matrix) -> float:
    return float((x.multiply(x) if sparse.issparse(x) else np.square(x)).sum())
