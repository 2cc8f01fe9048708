"""Results that wait on disk."""

import os
from dataclasses import replace

import pytest

from sweep.model.result import Result
from sweep.tracking.ledger import Ledger
from sweep.tracking.outbox import Outbox
from sweep.tracking.store import Store
from sweep.tracking.trial_runs import TrialRecords
from tests.sweep.helpers import plan_of


@pytest.fixture
def plan(here):
    return plan_of("seeds=5")


@pytest.fixture
def records(plan):
    return [
        TrialRecords(plan, "").of(t, Result("ok", {"value_error": [(1, 2.0)]})) for t in plan.trials
    ]


def recovered(plan):
    with Store(plan.options, writable=True) as store:
        ledger = Ledger.read(store)
        Outbox(plan.options).recover(store, ledger.stored)
        assert ledger.results == Ledger.read(store).results
        assert len(store.runs("trial")) == len(ledger.results)
    assert not list(plan.options.output.glob("outbox/*/*.*"))
    return sorted(seed for _, seed in ledger.results)


def test_what_a_killed_sweep_left_is_stored_once(plan, records):
    Outbox(plan.options).put(records)
    assert Outbox(plan.options).left_over() == {trial.key for trial in plan.trials}
    with Store(plan.options, writable=True) as store:
        store.write(records[:2])  # it died before it could remove the file
    assert recovered(plan) == [0, 1, 2, 3, 4]


def test_what_cannot_be_stored_is_set_aside_and_named(plan, records, capsys):
    records[1] = replace(records[1], params={"x": "\ud800"})
    records[2].params["bonus.(0,1)"] = "5"
    Outbox(plan.options).put(records)
    (path,) = plan.options.output.glob("outbox/*/*.json")
    path.write_bytes(path.read_bytes()[:-40])
    path.with_name("empty.json").touch()
    path.with_name("other.json").write_text("[1, 2]")
    assert recovered(plan) == [0, 2, 3]
    aside, output = list(path.parent.glob("set-aside/*")), capsys.readouterr().out
    assert len(aside) == 4 and all(str(path) in output for path in aside)


def test_a_file_is_on_the_disk_before_it_has_its_name(plan, records, monkeypatch):
    named, sync = [], os.fsync
    monkeypatch.setattr(os, "fsync", lambda fd: (sync(fd), named.append(len(outbox.left_over()))))
    outbox = Outbox(plan.options)
    outbox.put(records)
    assert named == [0, 5]  # the file, then its folder


def test_the_sender_stores_all_before_flush_returns(plan, records):
    outbox, done = Outbox(plan.options), []
    with Store(plan.options, writable=True) as store:
        outbox.open(store, lambda record, run: done.append(run.id))
        for record in records:
            outbox.put([record])
        outbox.flush()
        assert done == [run.id for run in store.runs("trial")] and len(done) == 5
    assert not outbox.left_over()
