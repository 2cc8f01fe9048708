"""Stored results stay valid only while the same description gives the same numbers.

If this fails and the change is meant, raise `NUMERICS` in sweep/model/trial.py and record the new
version with `python -m tests.sweep.test_recorded`. A recorded version is never rewritten.
"""

import json

import pytest

from sweep.model.bundled import bundled
from sweep.model.trial import NUMERICS
from tests.sweep.helpers import FIXTURES, ROOT, plan_of, results_of

RECORDED = FIXTURES / f"numerics-{NUMERICS}.json"
CASES = [
    "learner=deferred rank=8",
    "learner=deferred rank=8 buffer=3 features=rbf gamma=1 policy.epsilon=0.2",
    "learner=incremental rank=5 features=fourier alpha=0.001 env.start=standard",
    "learner=dense time_limit=30",
    "learner=dense alpha=0.5",
    "learner=dense features=one_hot features.bins=8",
    "learner=lstd env=four_rooms features=fourier features.order=2 gamma=0.9",
    "learner=dense env=track alpha=0.1 half_life=500",
    "learner=dense env=barrier gamma=0.9",
    "learner=dense env=hairpin gamma=0.9",
    "learner=dense env=open_room gamma=0.9",
    "learner=dense env=map",
    "learner=dense env=tabular env.transitions=[[0.9,0.1],[0.5,0.5]]",
    "learner=dense env=frozen_lake",
    # Chaotic, so only short episodes are the same on every machine.
    "learner=dense env=acrobot gamma=0.5 time_limit=20 features=rbf features.centers=2",
    "learner=dense env=gym env.id=CartPole-v1 gamma=0.8 features=rbf features.centers=3",
    "learner=deferred rank=8 data=FORAGER tau=1 data.reward=food",
]
METRICS = ("value_error", "transfer_error", "sr_error", "discarded_energy", "feature_floor")


def outputs(case):
    words = case.replace("FORAGER", str(ROOT / "examples/forager.csv")).split()
    plan = plan_of(
        *words, "steps=1500", "evaluations=3", "truth.states=60", "truth.rollouts=4", "seed=1"
    )
    (trial,), metrics = plan.trials, results_of(plan)[0].metrics
    return {"id": trial.id, "numbers": [x for m in METRICS for p in metrics.get(m, []) for x in p]}


@pytest.mark.parametrize("case", CASES)
def test_results_and_ids_are_as_recorded_for_this_numerics_version(case):
    now, then = outputs(case), json.loads(RECORDED.read_text())[case]
    assert now["id"] == then["id"]
    assert now["numbers"] == pytest.approx(then["numbers"], rel=1e-6, abs=1e-8)


def test_every_bundled_environment_is_recorded():
    named = {word[4:] for case in CASES for word in case.split() if word.startswith("env=")}
    assert named | {"mountain_car"} == set(bundled("env"))


if __name__ == "__main__":
    recorded = json.dumps({case: outputs(case) for case in CASES}, indent=1)
    with RECORDED.open("x") as file:
        file.write(recorded + "\n")
