"""Each study's claim, as a number, at a smaller size."""

import pandas as pd
import pytest

from sweep.model.bundled import bundled
from tests.sweep.helpers import stored


@pytest.fixture
def study(shell):
    def run(name, *words):
        shell.run("study", name, *words)
        folder = shell.folder / "results/studies" / name
        assert (folder / f"{name}-1.png").exists() and (folder / f"{name}-1.pdf").exists()
        assert len(stored(shell.folder / "results/mlflow.db", "study")) == 1
        assert list(shell.folder.glob(f"results/artifacts/**/{name}-1.png"))
        return pd.read_csv(folder / "table.csv")

    return run


def test_without_a_name_they_are_listed(shell):
    listing = shell.run("study")
    assert len(bundled("study")) == 8 and all(f"  {name} " in listing for name in bundled("study"))
    assert "Did you mean 'rank'" in shell.run("study", "rnak", status=2)
    assert "4 axes" in shell.run("study", "grid-cells", "env=acrobot", status=2)
    assert not (shell.folder / "results").exists()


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
