"""Stored results stay valid only while the same description gives the same numbers.

If this fails and the change is meant, raise `NUMERICS` in sweep/trial.py and record the new
version with `python -m tests.sweep.test_recorded`. A recorded version is never rewritten.
"""

import json

import pytest

from sweep.model.trial import NUMERICS
from sweep.trials import worker
from tests.sweep.helpers import FIXTURES, plan_of

RECORDED = FIXTURES / f"numerics-{NUMERICS}.json"
CASES = [
    "learner=deferred rank=8",
    "learner=deferred rank=8 buffer=3 features=rbf gamma=1 policy.epsilon=0.2",
    "learner=incremental rank=5 features=fourier alpha=0.001 env.start=standard",
    "learner=dense time_limit=30",
    "learner=dense alpha=0.5",
    "learner=dense features=one_hot features.bins=8",
    "learner=lstd env=four_rooms features=fourier features.order=2 gamma=0.9",
    "learner=dense env=track alpha=0.1",
]
METRICS = ("value_error", "transfer_error", "sr_error", "discarded_energy", "feature_floor")


def outputs(case):
    (trial,) = plan_of(
        *case.split(), "steps=1500", "evaluations=3", "truth.states=60", "seed=1"
    ).trials
    metrics = worker.run_trial(trial, worker.compute_truth(trial.config)).metrics
    return {"id": trial.id, "numbers": [x for m in METRICS for p in metrics.get(m, []) for x in p]}


@pytest.mark.parametrize("case", CASES)
def test_results_and_ids_are_as_recorded_for_this_numerics_version(case):
    now, then = outputs(case), json.loads(RECORDED.read_text())[case]
    assert now["id"] == then["id"]
    assert now["numbers"] == pytest.approx(then["numbers"], rel=1e-6, abs=1e-8)


if __name__ == "__main__":
    recorded = json.dumps({case: outputs(case) for case in CASES}, indent=1)
    with RECORDED.open("x") as file:
        file.write(recorded + "\n")
