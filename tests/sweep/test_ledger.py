"""Which run counts for a trial, and which are debris."""

import pytest

from sweep.model.result import Result
from sweep.tracking.ledger import Ledger
from sweep.tracking.records import Record, Run
from tests.sweep.helpers import plan_of


@pytest.fixture(scope="module")
def trial():
    return plan_of("seeds=1").trials[0]


def runs(trial, statuses):
    tags = {"description": trial.config.json, "seed": "0", "outcome": "ok"}
    return [Run(str(i), status, i, "", tags, {}) for i, status in enumerate(statuses.split())]


@pytest.mark.parametrize(
    ("statuses", "counts", "debris", "if_alone"),
    [
        ("FINISHED FINISHED", "0", "", ""),
        ("FAILED FINISHED FAILED", "1", "0 2", "0 2"),
        ("FAILED FAILED", "1", "0", "0"),
        ("RUNNING FINISHED", "1", "0", "0"),
        ("RUNNING KILLED", None, "", "0 1"),
    ],
)
def test_the_first_complete_run_counts_or_else_the_last_failure(
    statuses, counts, debris, if_alone, trial
):
    ledger = Ledger(reversed(runs(trial, statuses)))
    assert [entry.run_id for entry in ledger.results.values()] == [counts] * bool(counts)
    assert ledger.has(trial) == ("FINISHED" in statuses)
    assert (ledger.debris(alone=False), ledger.debris(alone=True)) == (
        debris.split(),
        if_alone.split(),
    )


def test_a_failure_is_debris_only_once_its_replacement_is_stored(trial):
    ledger = Ledger(runs(trial, "FAILED"))
    ledger.add(trial, Result("ok", {"value_error": [(1, 9.0), (2, 3.0)]}))
    assert ledger.results[trial.key].finals == {"value_error": 3.0} and ledger.debris(True) == []
    record = Record("", {"config": trial.config.id, "seed": "0"})
    ledger.stored(record, runs(trial, "FAILED FINISHED")[1])
    assert ledger.results[trial.key].run_id == "1" and ledger.debris(True) == ["0"]


def test_a_result_that_cannot_be_stored_is_a_failure(trial):
    ledger = Ledger()
    ledger.add(trial, Result("ok"))
    ledger.stored(Record("", {"config": trial.config.id, "seed": "0"}), None)
    assert not ledger.has(trial)


@pytest.mark.parametrize("edit", [{"description": "a note"}, {"description": "{}"}, {"seed": "x"}])
def test_a_run_whose_tags_were_edited_is_passed_over(edit, trial):
    edited, whole = runs(trial, "FINISHED FINISHED")
    ledger = Ledger([edited._replace(tags=edited.tags | edit), whole])
    assert ledger.results[trial.key].run_id == "1"
