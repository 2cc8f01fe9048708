"""Each study's claim, as a number, at a smaller size."""

import numpy as np
import pandas as pd
import pytest

import sr
from sweep.model.bundled import bundled
from sweep.service.session import Session
from sweep.studies import catalogue, style
from sweep.studies.acting import Goals
from sweep.studies.arena import Arena
from sweep.studies.lab import conduct
from sweep.studies.planning import Model
from sweep.support.errors import BadInput, ServiceError
from sweep.trials.running import run_trials
from sweep.trials.worlds import world_of
from tests.sweep.helpers import plan_of, stored


class InProcess:
    """Ray's dispatcher, without Ray."""

    notes = ()

    def __init__(self, session):
        self.kit = session.plan.kit

    def run(self, trials):
        for key, example in {trial.truth_id: trial for trial in trials}.items():
            group = [trial for trial in trials if trial.truth_id == key]
            truth = world_of(example, self.kit).truth()
            yield list(zip(group, run_trials(group, truth, self.kit), strict=True))


def published(output, name):
    folder = output / "studies" / name
    assert (folder / f"{name}-1.png").exists() and (folder / f"{name}-1.pdf").exists()
    assert len(stored(output / "mlflow.db", "study")) == 1
    assert list(output.glob(f"artifacts/**/{name}-1.png"))
    return pd.read_csv(folder / "table.csv")


@pytest.fixture
def study(tmp_path, monkeypatch):
    """Runs a study in this process."""
    monkeypatch.setattr(Session, "_ray", lambda session: InProcess(session))
    monkeypatch.setattr(Session, "map", lambda self, f, jobs: [f(self.plan.kit, *j) for j in jobs])

    def run(name, *words):
        conduct(name, catalogue.plan(name, [*words, f"output={tmp_path / name}"]))
        return published(tmp_path / name, name)

    return run


@pytest.fixture
def laps(tmp_path):
    """A recording that runs anticlockwise round a ring, and so never visits its middle."""
    rng = np.random.default_rng(0)
    angle = np.cumsum(rng.normal(0.06, 0.03, 6_000))
    position = rng.uniform(0.8, 1, (6_000, 1)) * np.column_stack([np.cos(angle), np.sin(angle)])
    np.savez(tmp_path / "laps.npz", t=np.arange(6_000) / 10, pos=position)
    return tmp_path / "laps.npz"


def test_without_a_name_they_are_listed(shell):
    listing = shell.run("study")
    assert len(bundled("study")) == 9 and all(f"  {name} " in listing for name in bundled("study"))
    assert "Did you mean 'rank'" in shell.run("study", "rnak", status=2)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("grid-cells env=acrobot", "axes, and this study draws one or two"),
        ("gradient data=rat.csv", "is for simulated environments"),
        ("control data=rat.csv", "is for simulated environments"),
        ("control env=acrobot features.tiles=2", "the optimal value needs"),
        ("control lambda=0.9", "use 0"),
        ("control seed=1000000000", "tuned on it"),
        ("control rank=417", "from 1 to 416"),
    ],
)
def test_what_a_study_cannot_take_is_refused_before_anything_is_written(
    study, tmp_path, words, message
):
    with pytest.raises(BadInput, match=message):
        study(*words.split())
    assert not list(tmp_path.iterdir())


def test_a_small_rank_holds_most_of_the_spectrum(study):
    table = study("spectrum", "truth.states=300").pivot(index="setting", columns="matrix")
    assert len(table) == 2 and (table.rank_90.SR < 0.05 * table.n.SR).all()
    assert (0.25 * table.rank_90["features alone"] > table.rank_90.SR).all()


def test_accuracy_is_lost_gracefully(study):
    *ranks, dense = study("rank", "rank=4,16,64", "steps=15000", "seeds=2").value_error
    assert ranks == sorted(ranks, reverse=True)
    assert ranks[-1] < 1.1 * dense and ranks[0] < 3 * dense


def test_both_learners_stay_orthogonal_but_only_deferred_is_steady_under_rounding(study):
    table = study("stability", "steps=20000", "rank=8", "features=tiles")
    assert len(table) == 4 and (table.orthogonality_error < 1e-10).all()
    deferred = table.label.str.startswith("deferred")
    assert (
        table.rounding_effect[deferred].max() < 1e-7 < 1e-3 < table.rounding_effect[~deferred].min()
    )


def test_one_sr_values_unseen_rewards_as_well_as_relearning(study):
    error = (
        study("transfer", "rank=32", "steps=20000", "seeds=1").set_index("method").transfer_error
    )
    assert error["dense"] == pytest.approx(error["TD on all the experience"], rel=0.02)
    assert error["deferred rank=32"] < min(0.15, 0.5 * error["TD on a tenth of it"])


def test_option_models_match_rollouts(study):
    table = study("options", "rank=64", "steps=80000", "truth.rollouts=100", "seeds=1")
    assert (table.return_error < 0.12).all()


def test_the_gradient_predicts_small_changes_but_not_large_ones(study):
    table = study("gradient", "rank=64", "steps=60000", "truth.rollouts=8", "seeds=2")
    assert ((table.slope / table.finite_difference - 1).abs() < 0.25).all()
    assert (table["error_at_0.5"] > 0.5).all()


def test_place_fields_skew_backwards_and_respect_walls(study):
    table = study("place-cells", "steps=300000")
    assert (table[table.setting.str.startswith("track")]["shift"] < -3).all()
    beside_wall = table[table.setting.str.startswith("barrier")].drop_duplicates("sr")
    assert len(beside_wall) == 2 and (beside_wall.path_fit > beside_wall.line_fit + 0.2).all()


def test_eigenvectors_are_periodic_and_follow_corridors(study):
    table = study("grid-cells", "steps=300000", "rank=32")
    assert (table[table.setting.str.startswith("open_room")].periodicity > 0.85).all()
    assert (table[table.setting.str.startswith("hairpin")].wall_contrast > 2).all()
    assert (table.overlap > 0.9).all()


def test_a_diverged_sr_is_not_drawn(study):
    with pytest.raises(ServiceError, match="diverged"):
        study("grid-cells", "env=mountain_car", "alpha=5", "steps=2000", "rank=4")


def test_a_recording_takes_nothing_from_the_file_for_simulations(laps):
    (config,) = catalogue.plan("place-cells", [f"data={laps}"]).configs
    assert config.most_steps == 6_000 and config.settings.keys().isdisjoint(["env", "steps"])
    assert config.settings["gamma"] == pytest.approx(np.exp(-0.1 / 2))
    (config,) = catalogue.plan("grid-cells", [f"data={laps}", "gamma=0.5", "rank=7"]).configs
    assert (config.settings["gamma"], config.settings["rank"]) == (0.5, 7)


def test_unvisited_places_are_masked(laps):
    recording = sr.Recording.read(laps)
    arena = Arena(recording, sr.Folds(recording, 0.9).training(0))
    _, (axes,) = style.panels(1)
    image = arena.draw(axes, arena.points[:, 1] + 2, "").get_array()
    assert image.mask[10:22, 10:22].all() and not image.mask[16, [1, 30]].any()
    assert image[1].mean() < 1.2 and image[30].mean() > 2.8  # rows are y


def test_a_recording_s_fields_lie_behind_the_direction_of_travel(study, laps):
    table = study("place-cells", f"data={laps}")
    x, y = np.array([cell.strip("()").split(",") for cell in table.cell], dtype=float).T
    assert (x * table.shift_y - y * table["shift"] < -0.1).all()


def test_laps_have_complex_eigenvectors_and_a_low_rank(study, laps):
    assert study("grid-cells", f"data={laps}").complex.item() >= 8
    *learned, features = study("spectrum", f"data={laps}").rank_99
    assert len(learned) == 2 and max(learned) < features


def test_mountain_car_s_fields_follow_its_paths(study):
    fast = study("place-cells", "env=mountain_car", "steps=30000").iloc[-1]  # moving right
    assert fast["shift"] < -0.2 and fast.path_fit > fast.line_fit + 0.2


@pytest.mark.slow
def test_acting_needs_a_high_rank_on_ray(shell):
    words = "env=four_rooms", "rank=4,128", "alpha=50,1", "steps=8000", "seeds=2", "workers=1"
    shell.run("study", "control", *words)
    table = published(shell.folder / "results", "control").set_index("method")
    share = table.share
    assert share["deferred rank=4"] + 0.2 < share["deferred rank=128"] < share["dense"] - 0.1
    assert share["best base policy"] < 0.1 and share[["exact SR", "Q-learning"]].min() > 0.9
    assert share.max() <= 1 + 1e-9 and table.interval["deferred rank=128"] > 0
    assert (table.alpha.dropna() == 1).all()  # the other diverges


def test_improvement_beats_the_base_policies_on_mountain_car(study):
    small = "features.tilings=6", "features.tiles=6", "truth.rewards=6", "seeds=1"
    table = study("control", "env=mountain_car", "learner=dense", "alpha=0.1", *small)
    share = table.set_index("method").share
    assert share["best base policy"] + 0.1 < share["dense"] < share["exact SR"] < 1
    assert share["dense"] == pytest.approx(share["Q-learning"], abs=0.15)


@pytest.mark.parametrize(("env", "error"), [("track", 1e-9), ("mountain_car", 0.1)])
def test_a_model_s_values_are_those_that_a_policy_gets(env, error):
    plan = catalogue.plan("control", [f"env={env}", "truth.rewards=3", "truth.states=2000"])
    goals = Goals(plan.configs[0], 0)
    world, policy = goals.world.env, goals.bases[-1]
    model = Model(world, goals.gamma)
    q = model.action_values(goals.rewards(model.states), policy)
    values = np.einsum("sa,asr->sr", policy.probabilities(model.states), q)
    if model.is_exact:
        means = world.start @ values
    else:
        means = (model.weights(world.reset(20_000, np.random.default_rng(0))) @ values).mean(axis=0)
    assert means.sum() == pytest.approx(goals.values([policy] * 3).sum(), rel=error)


def test_controls_goals_are_spread_beyond_a_single_start():
    goals = Goals(plan_of("env=map", "env.layout='S......R'").configs[0], 0)
    assert goals.rewards(np.arange(8)).any(axis=1).sum() > 4


def test_controls_rewards_are_fitted_on_more_than_the_starts_of_episodes(study):
    room = "env=map", "env.layout='S....'", "learner=dense", "alpha=0.1", "seeds=1"
    table = study("control", *room, "time_limit=10", "steps=45000").set_index("method")
    assert table.share["dense"] == pytest.approx(1)


def test_a_method_that_diverges_has_no_share_and_an_edge_is_named(study, here, capsys):
    words = "control", "env=four_rooms", "learner=dense", "steps=5000", "seeds=1"
    assert np.isnan(study(*words, "alpha=2.2").set_index("method").share["dense"])
    assert "dense diverged" in capsys.readouterr().out
    own = "learner=tests.sweep.parts.OwnRate", "learner.rate=2.2", "name=a"
    assert np.isnan(conduct("control", catalogue.plan("control", [*words[1:], *own])).share[0])
    conduct("control", catalogue.plan("control", [*words[1:], "alpha=0.001,2.2", "name=b"]))
    assert "the best α for dense is on the edge" in capsys.readouterr().out
    assert (here / "results/studies/control-b/table.csv").exists()
