"""From what users type to a plan."""

import shlex

import pytest

from sweep.model.bundled import CONF
from sweep.studies import catalogue
from sweep.support.errors import BadInput
from sweep.support.redaction import redact
from tests.sweep.helpers import ROOT, plan_of

CLEAN = "learner: [deferred, dense]\nrank: [8, 16]\nlambda: 0.5\nalpha: [0.001, 0.01]\nseeds: 2\n"


def ids(*words):
    return sorted(trial.id for trial in plan_of(*words).trials)


@pytest.mark.parametrize(
    "path", sorted(CONF.rglob("*.yaml")), ids=lambda p: f"{p.parent.name}/{p.stem}"
)
def test_each_config_starts_with_a_command_that_plans(path):
    words = shlex.split(path.read_text().splitlines()[0].removeprefix("# python -m sweep"))
    plan = catalogue.plan(words[1], []) if words[:1] == ["study"] else plan_of(*words)
    assert plan.trials


def test_an_axis_that_a_learner_does_not_use_collapses():
    plan = plan_of("learner=deferred,dense,lstd", "rank=4,8", "alpha=0.1,0.2", "lambda=0,1")
    learners = [config.settings["learner"] for config in plan.configs]
    assert [learners.count(name) for name in ("deferred", "dense", "lstd")] == [8, 4, 2]
    assert len(plan_of("features=tiles,rbf", "features.tilings=4,8").configs) == 3


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("alpha=0.001", "α=1e-3,.001,0.0010"),
        ("steps=100000", "steps=1e5"),
        ("rank=8,16", "grid.rank=[16,8,8.0]"),
        ("rank=8,16", "+rank=choice(8,'16')"),
        ("rank=4,8,16", "rank=logspace(4,16,3)"),
        ("lambda=0.1,0.2,0.3", "λ=range(0.1,0.4,0.1)"),
        ("gamma=1 lambda=0", "lambda=0.0 γ=1.0"),
        ("rank=8", "rank=8 buffer=8 policy.epsilon=0 workers=1 output=elsewhere"),
        ("env=frozen_lake", "env=frozen_lake rank=16"),
        ("learner=dense", "learner._target_=sr.learners.dense.DenseSR"),
        ("+grid rank=8", "rank=8 +grid=default"),
    ],
)
def test_spelling_does_not_matter(one, other):
    assert ids(*one.split()) == ids(*other.split())


@pytest.mark.parametrize(
    "change",
    ["rank=31", "buffer=5", "steps=19999", "evaluations=3", "gamma=0.9", "time_limit=99",
     "truth.states=9", "env.start=standard", "policy.epsilon=0.1", "features.tiles=9",
     "learner.repair=false", "seed=5"],
)  # fmt: skip
def test_all_that_affects_a_result_affects_the_id(change):
    assert not set(ids("seeds=5")) & set(ids(change))


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf" + CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.encode("utf-16"),
        "# mine\nseeds: '2'\nα: [1e-3, \"1E-2\"]  # small\n"
        "λ: .5\nrank:\n- 016\n- 8\nlearner: deferred, dense".encode(),
        ("grid:\n" + "".join(f"  {line}\n" for line in CLEAN.splitlines())).encode(),
        CLEAN.replace("[0.001, 0.01]", "logspace(1e-3, 1e-2, 2)").encode(),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_plan(content, tmp_path):
    (tmp_path / "clean.yaml").write_text(CLEAN)
    (tmp_path / "ma grille é.yaml").write_bytes(content)
    assert ids(f"+grid={tmp_path}/ma grille é.yaml") == ids(f"+grid={tmp_path}/clean.yaml")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("rnak=8", "'rnak'.*Did you mean 'rank'"),
        ("features.tilngs=8", "Did you mean 'features.tilings'"),
        ("+grid=smok", "Did you mean 'smoke'"),
        ("learner=defered", "Did you mean 'deferred'"),
        ("rank=[]", r"rank=\[\] is an empty axis"),
        ("learner=", "empty axis"),
        ("rank=0", "rank=0 .*from 1"),
        ("rank=true", "rank=true"),
        ("rank=2.5", "rank=2.5"),
        ("rank=1001", "rank=1001 .*1,000"),
        ("learner=dense rank=-1", "rank=-1"),
        ("gamma=1.01", "gamma=1.01 .*0 to 1"),
        ("lambda=0,-0.1", "lambda=-0.1"),
        ("alpha=0", "alpha=0 .*above 0"),
        ("alpha=nan", "alpha=nan"),
        ("alpha=inf", "alpha=inf"),
        ("alpha=1/8", "alpha=1/8"),
        ("alpha=interval(0.1,1)", "add search=tpe"),
        ("seeds=1,2", "one count"),
        ("policy.epsilon=2", "policy.epsilon=2.*0 to 1"),
        ("env=four_rooms gamma=1", "never end"),
        ("learner=dense features.tiles=900", "GB of memory"),
        ("rank=range(1,1000) alpha=logspace(0.001,1,999)", "limit is 1,000,000"),
        ("steps=range(1,1000000000000)", "limit is 1,000,000"),
        ("learner=tests.sweep.parts.NoPredict", "lacks predict, values"),
        ("env=tests.sweep.parts.NoPredict", "lacks n_actions, reset, step"),
        ("learner=no.such.Thing", "cannot be imported"),
        ("tracking_uri=ftp://me:secret@host", r"me:\*\*\*@host"),
        ("rank 8", "not a setting"),
        ("tilings=4", "Did you mean 'features.tilings'"),
        ("learning_rate=0.1", "Did you mean 'alpha'"),
        ("steps=20,000", "write 20000"),
        ("env=frozen_lake rank=32", "from 1 to 16"),
        ("features=tests.sweep.parts.Buggy", r"NameError.* at .*parts.py, line \d+"),
    ],
)
def test_bad_input_names_the_key_the_value_and_what_is_allowed(words, message):
    with pytest.raises(BadInput, match=message):
        plan_of(*words.split())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rank: 8\nalpha: [1, 2\nseeds: 3", "line 3: broken YAML.*line 2"),
        ("rank: 8\nlambda: 0\nλ: 1", "line 3: 'lambda' is set twice"),
        ("rank:\n", "rank=null"),
        ("learner:\n", "learner"),
        ("buffer: ${rnak}", "buffer=.*'rnak' not found"),
        ("rank: ${buffer}\nbuffer: ${rank}", "rank → buffer → rank"),
        ("", "key: value"),
        ("rank:8\nseeds: 2", "space after the colon"),
        ("lambda: np.linspace(0, 1, 5)", r"range\(start,stop,step\)"),
        ("seed: 1\nseeds: 3", "both `seed` and `seeds`"),
    ],
)
def test_a_broken_file_is_refused(text, message, tmp_path):
    (tmp_path / "grid.yaml").write_text(text)
    with pytest.raises(BadInput, match=message):
        plan_of(f"+grid={tmp_path}/grid.yaml")


def test_bad_input_exits_2_and_writes_nothing(shell):
    output = shell.run("+grid", "rank=0", status=2)
    assert output.startswith("error: rank=0") and output.count("\n") == 1
    assert not (shell.folder / "results").exists()


def test_a_dry_run_writes_nothing(shell):
    assert "600 trials: 0 reused, 600 to run" in shell.run("+grid", "--dry-run")
    assert not (shell.folder / "results").exists()


@pytest.mark.parametrize(
    "words",
    [
        ["+grid=smoke", "alpha=1e-7"],
        [f"+grid={ROOT}/examples/own_parts.yaml"],
        ["env=four_rooms", 'env.layout="S.#\n..G"', "rank=2", "policy.weights=[1,2,3,4]"],
        ["env=tabular", "env.transitions=[[0.5,0.5],[1,0]]", "rank=1"],
        ["env=frozen_lake", "env.is_slippery=false", "env.map_name=8x8"],
    ],
)
def test_a_trials_command_describes_that_trial_alone(words):
    for trial in plan_of(*words).trials[::4]:
        assert ids(*shlex.split(trial.command)[3:], f"--config-dir={ROOT}/examples") == [trial.id]


def test_passwords_are_redacted():
    text = "at postgresql://me:p@ss/w@db:5432/x?password=two&a=1 and http://host:5000/x"
    assert (
        redact(text) == "at postgresql://me:***@db:5432/x?password=***&a=1 and http://host:5000/x"
    )
