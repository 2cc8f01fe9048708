"""How often a verdict is wrong, on simulated errors."""

import numpy as np
import pandas as pd
import pytest

from sweep.analysis import pairing

LAWS = {  # of the noise in log errors
    "normal": lambda rng, shape: rng.normal(size=shape),
    "heavy": lambda rng, shape: rng.standard_t(2, shape),
    "skewed": lambda rng, shape: rng.exponential(size=shape),
    "uneven": lambda rng, shape: rng.normal(size=shape) * rng.lognormal(0, 0.7, (shape[0], 1)),
}


def share(verdict, law, factors, seeds, noise, repeats=150):
    """Of all rows but the first. Seeds move every row alike, which pairing must remove."""
    rng, found = np.random.default_rng(0), []
    for _ in range(repeats):
        logs = noise * LAWS[law](rng, (len(factors), seeds)) + rng.normal(size=seeds)
        errors = pd.DataFrame(np.exp(logs) * np.c_[factors], list(map(str, range(len(factors)))))
        best = pairing.leader(errors)
        found += list(pairing.verdicts(pairing.gaps(errors, best), best, 0.1).iloc[1:] == verdict)
    return np.mean(found)


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize(("seeds", "noise"), [(2, 0.3), (5, 0.3), (5, 1.0)])
def test_twice_as_bad_is_hardly_ever_tied(law, seeds, noise):
    assert share("tied", law, [1, *[2] * 9], seeds, noise, repeats=100) < 0.01


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize(("count", "seeds", "repeats"), [(2, 5, 500), (60, 5, 100), (15, 20, 150)])
def test_an_equal_one_is_seldom_worse(law, count, seeds, repeats):
    assert share("worse", law, [1] * count, seeds, 0.2, repeats) < 0.06


def test_verdicts_are_reached_when_the_evidence_is_there():
    assert share("worse", "normal", [1, *[1.5] * 59], 5, 0.05, 20) > 0.97
    assert share("tied", "normal", [1, *[1.03] * 5], 5, 0.01, 20) > 0.97
    assert share("undecided", "normal", [1, 1.03, 5], 1, 0.01, 5) >= 0.9


def test_wild_but_always_far_worse_is_worse():
    errors = pd.DataFrame(
        [[0.2, 0.21, 0.19, 0.2, 0.22], [3.5, 40, 4, 9, 7], [0.28, 0.3, 0.26, 0.28, 0.3]],
        list("abc"),
    )
    assert list(pairing.verdicts(pairing.gaps(errors, "a"), "a", 0.1)) == ["best", "worse", "worse"]
