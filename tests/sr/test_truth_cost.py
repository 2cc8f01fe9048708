"""Estimates of what a ground truth will cost."""

import dataclasses
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

import sr
from sr.pilot import fly
from tests.sr.helpers import CAR, FEATURES, Conveyor


@pytest.mark.parametrize(("name", "states"), [("tiles", 100), ("rbf", 40_000)])
def test_the_estimate_of_memory_is_within_a_factor_of_two(name, states):
    features = FEATURES[name]
    estimate = sr.truth_bytes(features(CAR.reset(5, np.random.default_rng(0))), states)
    tracemalloc.start()
    sr.ground_truth(CAR, sr.Pumping(CAR), features, 0.0, states, time_limit=20)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 0.5 < estimate / peak < 2


def test_a_pilot_learns_how_long_episodes_last(monkeypatch):
    monkeypatch.setattr("sr.pilot._EPISODE_SECONDS", np.inf)
    pilot = fly(Conveyor(), sr.RandomPolicy(Conveyor()), 100)
    assert pilot.truncation == 3 and pilot.survival(50).sum() == 9

    unfinished = dataclasses.replace(pilot, alive=0.98 ** np.arange(61.0))
    assert unfinished.survival(5000).sum() == pytest.approx(50)


@pytest.mark.parametrize(("gamma", "time_limit"), [(0.0, 1), (1.0, 10**9), (0.9999, 5)])
@pytest.mark.parametrize("env", [CAR, Conveyor(), sr.GridWorld("track")])
def test_any_problem_has_a_cost(env, gamma, time_limit):
    cost = sr.truth_cost(env, sr.RandomPolicy(env), sr.OneHot(env), gamma, time_limit=time_limit)
    assert all(0 < x < np.inf for x in cost)


def test_neither_a_truth_nor_its_cost_loads_numba():
    program = """
import sys, sr
env = sr.MountainCar()
problem = env, sr.Pumping(env), sr.TileCoding(env), 0.5, 5
sr.truth_cost(*problem), sr.ground_truth(*problem).to_arrays()
sys.exit("numba" in sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
