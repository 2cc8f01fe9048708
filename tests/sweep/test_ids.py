"""An id covers the code behind a result, and every command agrees on what is stale."""

import importlib
import shutil
import sys

import pytest

import sweep
from tests.sweep.helpers import SMALL, plan_of, swept

MINE = """
import knobs, sr
class Mine(sr.DenseSR):
    def __init__(self, n_features, gamma, scale: float = {scale}):
        super().__init__(n_features, gamma, 0.5, scale * knobs.ALPHA)
"""
WALK = """
import gymnasium as gym
class Walk(gym.Env):
    observation_space, action_space = gym.spaces.Discrete(5), gym.spaces.Discrete(2)
    def reset(self, *, seed=None, options=None):
        self.cell = 0
        return 0, {{}}
    def step(self, action):
        self.cell = min(max(self.cell + 2 * action - 1, 0), 4)
        return self.cell, {pay} * (self.cell == 4), self.cell == 4, False, {{}}
"""
GRID = [*SMALL, "learner=mine.Mine", "seeds=1"]


@pytest.fixture
def project(here):
    (here / "mine.py").write_text(MINE.format(scale=1))
    (here / "knobs.py").write_text("ALPHA = 0.01\n")
    yield here
    for name in ("mine", "knobs"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize(
    ("text", "same"),
    [
        (b"ALPHA = 0.01\r\n", True),
        (b'"""Knobs."""\n\n# tuned\nALPHA = (1e-2)  # small\n', True),
        (b"ALPHA = 0.02\n", False),
    ],
)
def test_code_is_in_the_id_and_comments_are_not(text, same, project):
    before = plan_of(*GRID).trials[0].id
    (project / "knobs.py").write_bytes(text)
    assert (plan_of(*GRID).trials[0].id == before) == same


def test_the_code_on_disk_decides_what_is_stale(project, capsys):
    def edit(alpha):
        (project / "knobs.py").write_text(f"ALPHA = {alpha}\n")

    def current():
        table = sweep.load()
        return list(table.trial_id[~table.stale])

    first = list(swept(*GRID).trials.trial_id)
    edit(0.02)
    assert current() == [] and "are stale" in str(sweep.answer())
    with pytest.raises(sweep.BadInput, match="only stale"):
        sweep.answer(everything=True)
    second = list(swept(*GRID).trials.trial_id)
    assert "stale: the source of your learner changed" in capsys.readouterr().out
    assert current() == second != first
    edit(0.01)
    assert current() == first == list(sweep.answer(everything=True).trials.trial_id)
    (project / "mine.py").unlink()
    assert current() == second  # with no source to be found, the code that ran last


def test_code_beside_a_grid_is_found_from_a_copy_of_the_project(project, monkeypatch):
    (project / "paper").mkdir()
    for name in ("mine.py", "knobs.py"):
        (project / name).rename(project / "paper" / name)
    (project / "paper/grid.yaml").write_text("learner: mine.Mine")
    swept("+grid=paper/grid.yaml", *SMALL, "seeds=1", "output=paper/results")
    shutil.copytree(project / "paper", project / "copy")
    (project / "copy/knobs.py").write_text("ALPHA = 0.5")
    assert [sweep.load(f"{name}/results").stale[0] for name in ("paper", "copy")] == [False, True]
    assert sweep.replay(sweep.load("paper/results").iloc[0]).alpha == 0.01


def test_a_notebooks_older_import_is_neither_used_nor_disturbed(project):
    held = importlib.import_module("mine")
    (project / "mine.py").write_text(MINE.format(scale=3))
    row = swept(*GRID).trials.iloc[0]
    assert row["learner.scale"] == 3 and sweep.replay(row).alpha == pytest.approx(0.03)
    assert sys.modules["mine"] is held
    (project / "knobs.py").write_text("ALPHA = 0.02\n")
    with pytest.raises(sweep.BadInput, match="stale"):
        sweep.replay(row)


@pytest.mark.filterwarnings("ignore:.*Overriding environment")
def test_a_gymnasium_module_is_hashed_and_reaches_workers_that_cannot_see_it(here):
    (here / "register.py").write_text(
        "import gymnasium\ngymnasium.register('Walk-v0', 'walk:Walk')"
    )
    grid = (
        "env=gym",
        "env.id=register:Walk-v0",
        "steps=200",
        "truth.states=9",
        "gamma=0.5",
        "seeds=1",
    )
    errors = []
    for pay in (1, 2):
        (here / "walk.py").write_text(WALK.format(pay=pay))
        errors += list(swept(*grid).trials.value_error)
    assert errors[1] == pytest.approx(2 * errors[0]) and sorted(sweep.load().stale) == [False, True]


def test_a_world_that_differs_between_processes_fails_its_trials(here, capsys):
    answer = swept("features=tests.sweep.parts.FeaturesOfTheProcess", "steps=100", "seeds=2")
    assert answer.failed == 2 and "would not share one world" in capsys.readouterr().out


def test_a_kept_truth_does_not_judge_a_world_whose_file_has_changed(here):
    words = *SMALL, "env=tests.sweep.parts.Tolled", f"env.path={here / 'toll'}", "seeds=1"
    errors = []
    for toll in ("1", "10"):
        (here / "toll").write_text(toll)
        (here / "results/mlflow.db").unlink(missing_ok=True)
        errors.append(swept(*words).trials.value_error[0])
    assert errors[1] == pytest.approx(10 * errors[0])
