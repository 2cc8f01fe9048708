"""Recordings from arrays: what is a step, and what is a gap."""

import pickle
import subprocess
import sys

import numpy as np
import pytest

import sr
from sr.recordings import refusals
from sr.recordings.recording import Recording


def walk(frames=100):
    return np.random.default_rng(0).normal(0, 0.01, (frames, 2)).cumsum(axis=0)


def breaks(recording):
    return np.flatnonzero(~recording.continues)[:-1].tolist()


def test_each_kind_of_gap_cuts_and_is_counted():
    states, time, episode = walk(), np.arange(100) * 0.02, np.arange(100) >= 80
    states[10:13] = np.nan
    time[30:] += 0.02
    states[50:] += 5
    time[80:] -= 1.5
    recording = Recording(states, time, episode=episode)
    assert breaks(recording) == [9, 26, 46, 76]
    assert recording.gaps == {"lost": 1, "time": 1, "jump": 1}
    assert recording.dt == 0.02
    for words in "100 frames at 50 Hz", "2 episodes", "x from", "3 gaps", "3.0% of frames dropped":
        assert words in recording.describe()


def test_a_slip_of_one_frame_is_dropped_and_leaves_the_extent_alone():
    states = walk()
    states[40] = 9
    assert len(Recording(states)) == 99
    assert Recording(states).high.max() < 1
    assert breaks(Recording(states, jump=np.inf)) == []


def test_a_chain_may_jump():
    assert breaks(Recording(np.arange(1_000) % 200)) == []


def test_whole_pixels_may_not():
    states = (walk() * 300).round()
    states[50:] += 900
    assert breaks(Recording(states)) == [49]


def test_rounded_times_are_no_gaps():
    recording = Recording(walk(3_001), (np.arange(3_001) / 30).round(2))
    assert breaks(recording) == []
    assert recording.dt == 1 / 30


def test_a_rate_sets_the_step_and_leaves_time_to_find_gaps():
    recording = Recording(walk(), np.delete(np.arange(101), 20), rate=25)
    assert (recording.dt, breaks(recording)) == (0.04, [19])


@pytest.mark.parametrize(("value", "cause"), [(3, "runs backwards by 3"), (6, "stands still")])
def test_time_must_advance(value, cause):
    time = np.arange(100.0)
    time[2], time[7] = np.nan, value
    with pytest.raises(ValueError, match=f"row 7 .*{cause}"):
        Recording(walk(), time)


def test_the_digest_follows_the_content():
    states, time = walk(), np.arange(100) * 0.02
    lost = np.where(np.arange(100)[:, None] == 20, np.nan, states)
    stamps = np.datetime64("2024-01-31") + np.arange(100) * np.timedelta64(20, "ms")
    same = [
        Recording(lost, rate=50, axis_names=["a", "b"]),
        Recording(np.asfortranarray(lost), stamps),
        Recording(np.delete(states, 20, axis=0), np.delete(time, 20) + 1.7e9),
    ]
    assert len({(recording.digest, recording.dt) for recording in same}) == 1
    others = [
        Recording(states, time),
        Recording(states + 1e-12, time),
        Recording(states, 2 * time),
        Recording(states, time, episode=time > 1),
        Recording(states, time, terminated=time == time[-1]),
        Recording(states, time, reward=0 * time),
        Recording(states, time, reward=time),
    ]
    assert len({recording.digest for recording in others}) == len(others)


def test_pictures():
    states = walk()
    states[10] = np.nan
    recording = Recording(states, rate=10)
    np.testing.assert_array_equal(recording.path(), states)
    assert np.isnan(recording.path(20)[:, 0]).tolist() == [False] * 2 + [True] + [False] * 18
    seconds, edges = Recording([[0, 0], [0, 1], [0, 1], [1, 1]], rate=2).occupancy(2)
    assert seconds.tolist() == [[0.5, 1.0], [0.0, 0.5]]
    assert edges[0].tolist() == [0, 0.5, 1]


def test_it_stands_in_for_an_environment():
    recording = Recording(walk())
    assert sr.TileCoding(recording)(recording.states).shape == (100, 1_000)
    assert sr.SmoothRewards(recording)(recording.states).shape == (100, 16)


def test_a_worker_receives_it_without_pandas():
    code = "import pickle, sys; pickle.load(sys.stdin.buffer); sys.exit('pandas' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], input=pickle.dumps(Recording(walk())), check=True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"states": walk().T}, "100 axes"),
        ({"states": np.broadcast_to(0.0, refusals.MOST_FRAMES + 1)}, "limit of 20,000,000"),
        ({"states": ["a", "b"]}, "expected numbers"),
        ({"states": []}, "no step"),
        ({"states": walk() * np.nan}, "every frame lacks"),
        ({"episode": np.arange(100) % 2}, "no two complete frames"),
        ({"time": np.arange(99)}, r"time has shape \(99,\)"),
        ({"terminated": np.arange(100)}, "row 2 .*0 or 1"),
        ({"rate": 0}, "rate=0"),
        ({"jump": 1e-9}, "every move is longer"),
    ],
)
def test_bad_arrays_are_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        Recording(**{"states": walk()} | arguments)
