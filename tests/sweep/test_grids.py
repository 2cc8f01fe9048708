"""Grid files: cases, interpolation, defaults lists, and parts' own values."""

import shlex

import pytest

import sr
from sweep.model.options import OPTIONS
from sweep.support.errors import BadInput
from sweep.trials.parts import build
from sweep.trials.sources import Snapshot
from tests.sweep.helpers import ROOT, plan_of

PAID = "env:\n  _target_: tests.sweep.parts.Paid\n"


@pytest.fixture
def grid(here):
    def plan(text, *words):
        (here / "grid.yaml").write_text(text)
        return plan_of("+grid=grid.yaml", *words)

    return plan


def column(plan, *keys):
    return {tuple(config.settings.get(key) for key in keys) for config in plan.configs}


def ids(plan):
    return {trial.id for trial in plan.trials}


CASES = """
defaults: [smoke]
learner: deferred
rank: [8, 32]
cases:
  - features.tilings: [3, 16]
    alpha: ${div:0.3,${features.tilings}}
  - {features: fourier, alpha: [0.003, 0.01]}
"""


def test_cases_are_a_union_and_interpolations_resolve_for_each_trial(grid):
    plan = grid(CASES)
    assert len(plan.configs) == 8 and plan.seeds == [0, 1] and column(plan, "steps") == {(2000,)}
    assert column(plan, "features", "features.tilings", "alpha") == {
        ("tiles", 3, 0.1), ("tiles", 16, 0.01875), ("fourier", None, 0.003),
        ("fourier", None, 0.01),
    }  # fmt: skip
    assert ids(
        plan_of("+grid=smoke", "learner=deferred", "rank=8", "features.tilings=3", "alpha=0.1")
    ) < ids(plan)


def test_the_command_line_replaces_a_key_in_every_case(grid):
    assert column(grid(CASES, "alpha=0.5"), "alpha") == {(0.5,)}


@pytest.mark.parametrize(
    ("words", "keys", "expected"),
    [
        ("rank=4,8 buffer=${mul:2,${rank}}", "rank buffer", {(4, 8), (8, 16)}),
        ("learner=dense rank=4,8 alpha=${div:1,${rank}}", "rank alpha",
         {(None, 0.25), (None, 0.125)}),
        ("gamma=0.5,0.9 lambda=${γ}", "gamma lambda", {(0.5, 0.5), (0.9, 0.9)}),
        ("env=frozen_lake buffer=${mul:2,${rank}}", "rank buffer", {(16, 32)}),
        ("rank=logspace(2,50,3) lambda=linspace(0,0.3,2)", "rank", {(2,), (10,), (50,)}),
        ("lambda=linspace(0,0.9,4)", "lambda", {(0,), (0.3,), (0.6,), (0.9,)}),
        ("features.tilings=linspace(1,4,3)", "features.tilings", {(1,), (2,), (4,)}),
        ("learner=dense,lstd half_life=null,100", "learner half_life",
         {("dense", None), ("dense", 100), ("lstd", None)}),
    ],
)  # fmt: skip
def test_tied_and_spaced_axes(words, keys, expected):
    assert column(plan_of(*words.split()), *keys.split()) == expected


def test_a_grid_builds_on_a_file_beside_it_and_a_config_dir_adds_groups(here):
    for name, text in {
        "conf/features/coarse.yaml": "defaults: [tiles]\ntiles: 4",
        "conf/grid/base.yaml": "rank: 2\nalpha: 0.2\nfeatures: coarse",
        "conf/grid/mine.yaml": "defaults:\n- base\n- override /env: four_rooms\n- _self_\nrank: 3",
    }.items():
        (here / name).parent.mkdir(parents=True, exist_ok=True)
        (here / name).write_text(text)
    plan = plan_of("+grid=mine", "--config-dir=conf")
    keys = "rank", "alpha", "env", "features", "features.tiles", "features.tilings"
    assert column(plan, *keys) == {(3, 0.2, "four_rooms", "coarse", 4, 10)}
    assert ids(plan_of(*shlex.split(plan.trials[0].command)[3:])) == {plan.trials[0].id}


def test_a_parts_own_values_beat_what_the_environment_suggests(grid):
    plan = grid(
        "env: acrobot\nfeatures: {_target_: sr.TileCoding, tiles: [2, 3]}\n"
        "policy: {_target_: sr.Pumping, axis: 4}"
    )
    assert column(plan, "features.tiles", "policy.axis") == {(2, 4), (3, 4)}


def test_a_learners_own_alpha_holds_unless_the_command_line_sets_one(grid):
    text = "alpha: 0.1\nlearner:\n- deferred\n- {_target_: sr.DenseSR, alpha: 0.2}"
    assert column(grid(text), "rank", "alpha") == {(32, 0.1), (None, 0.2)}
    assert column(grid(text, "alpha=0.3"), "alpha") == {(0.3,)}


def test_a_parts_own_rank_is_not_lowered(grid):
    with pytest.raises(BadInput, match="from 1 to 16"):
        grid("env: frozen_lake\nlearner: {_target_: sr.DeferredSR, rank: 32}")


@pytest.mark.parametrize(
    ("line", "name", "values"),
    [
        ("slippery: no", "slippery", [False]),
        ("slippery: [Off, yes]", "slippery", [False, True]),
        ('label: "x,y"', "label", ["x,y"]),
        ("label: x, y", "label", ["x", "y"]),
        ("label: [no, '007', '1.10']", "label", ["no", "007", "1.10"]),
        (r"label: 'a\${b}'", "label", ["a${b}"]),
        ('bonus: {"(0,1)": 5}', "bonus", [{"(0,1)": 5}]),
    ],
)
def test_a_part_gets_its_values_as_they_were_written(line, name, values, grid):
    plan = grid(f"{PAID}  {line}")
    assert [getattr(build(config.settings, "env"), name) for config in plan.configs] == values
    assert ids(plan_of(*shlex.split(plan.trials[0].command)[3:])) == {plan.trials[0].id}


@pytest.mark.parametrize(
    "inner",
    [
        "{_target_: sr.MountainCar, start: [random, standard]}",
        "[{_target_: sr.MountainCar}, {_target_: sr.MountainCar, start: standard}]",
    ],
)
def test_a_part_inside_a_part_is_built(inner, grid):
    plan = grid(f"{PAID}  inner: {inner}")
    built = [build(config.settings, "env").inner for config in plan.configs]
    assert [(type(x), x.start) for x in built] == [
        (sr.MountainCar, "random"),
        (sr.MountainCar, "standard"),
    ]
    assert ids(plan_of(*shlex.split(plan.trials[-1].command)[3:])) == {plan.trials[-1].id}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("env: frozen_lake\nenv.is_slippery: ${foo}", "env.is_slippery=.*'foo' not found"),
        ("alpha: ${div:1,0}", "alpha=.*cannot be resolved"),
        ("rank: ${div:64,3}", "rank=21.3"),
        ("defaults: [grid]", "unknown grid 'grid'"),
        ("defaults: [smok]", "Did you mean 'smoke'"),
        ("cases: [8]", "use a list"),
        ("cases:\n- {seeds: 3}", "key for a case 'seeds'"),
        ("cases:\n- {features.tilngs: 3}", "Did you mean 'features.tilings'"),
        ("search: tpe\ngamma: interval(0.5, 0.9)", "changes the problem"),
        ("features: [tiles, rbf]\nselect: sr_error", "across different features"),
        ("env: frozen_lake\nenv.map_name: null", "each time"),
        ("features: tests.sweep.parts.RandomFeatures\nfeatures.seed: null", "each time"),
        ("cases: [{features.tiles: 4}, {features: rbf, features.tiles: 5}]", "features.tiles"),
        ("rank: [4, 8]\nname: r${rank}", "name=.*'rank' not found"),
        ("truth: {states: 5}\ntruth.states: 6", "set twice"),
        ("cases:\n- {rank: 1}\n- rank: 2\n  rank: 3\n- {rank: 4}", "line 4: 'rank' is set twice"),
        ("features: tests.sweep.parts.Buffered", "return a copy"),
        ("tau: 4", "add data=FILE"),
    ],
)
def test_what_cannot_be_meant_is_refused(text, message, grid):
    with pytest.raises(BadInput, match=message):
        grid(text)


def test_two_grids_that_build_on_each_other_are_refused(here, grid):
    (here / "other.yaml").write_text("defaults: [grid]")
    with pytest.raises(BadInput, match="builds on itself"):
        grid("defaults: [other]")


def test_the_address_for_jobs_in_the_environment_is_left_to_ray_job(monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", "http://127.0.0.1:8265")
    assert plan_of().options.ray_address is None


def test_the_manual_has_every_option():
    manual = (ROOT / "docs/configuration.md").read_text()
    assert [key for key in OPTIONS if f"`{key}`" not in manual] == []


TILES = "{_target_: sr.TileCoding, tilings: 8}"


@pytest.mark.parametrize(
    ("text", "words", "key", "expected"),
    [
        ("features.tilings: 4", ["features={_target_:sr.TileCoding,tilings:8}"],
         "features.tilings", {8}),
        (f"features.tilings: 4\ncases: [{{features: {TILES}}}]", [], "features.tilings", {8}),
        (f"features.tilings: 4\nfeatures: {TILES}", [], "features.tilings", {4}),
        ("learner.alpha: 0.2\ncases: [{alpha: 0.3}, {alpha: 0.4}]", [], "alpha", {0.3, 0.4}),
        ("learner.lambda_: 0.2\nlambda: 0.3", [], "lambda", {0.2}),
        ("features.tilings: 4", ["features=fourier"], "features", {"fourier"}),
        ("features: [fourier, tiles]\nalpha: ${div:0.3,${oc.select:features.tilings,1}}", [],
         "alpha", {0.3, 0.03}),
        (f"{PAID}  inner: [{{_target_: sr.MountainCar}}]",
         ["env.inner.start=standard"], "env.inner._target_", {"sr.MountainCar"}),
        (f"{PAID}  inner: {{_target_: sr.MountainCar}}", ["env.inner=null"],
         "env.inner._target_", {None}),
        (f"{PAID}  bonus: {{α: 1}}", [], "env.bonus.α", {1}),
        (PAID, ["env.label=3,no"], "env.label", {3, "no"}),
    ],
)  # fmt: skip
def test_a_higher_layer_wins_and_in_one_layer_the_inner_value(text, words, key, expected, grid):
    assert column(grid(text, *words), key) == {(value,) for value in expected}


def test_a_part_file_may_lie_beside_its_grid_and_an_option_may_refer_to_a_key(here):
    (here / "sub").mkdir()
    (here / "sub/g.yaml").write_text("features: f.yaml\nrank: 4\nname: r${rank}")
    (here / "sub/f.yaml").write_text("defaults: [fourier]\norder: 3")
    plan = plan_of("+grid=sub/g.yaml")
    assert column(plan, "features.order") == {(3,)} and plan.options.name == "r4"


def test_quotes_leave_no_trace_in_the_settings(grid):
    (config,) = grid(
        'learner: "sr.DenseSR"\nenv: {_target_: "sr.MountainCar", start: "random"}'
    ).configs
    assert {type(value) for value in config.settings.values()} == {str, int, float}


def test_annotations_may_name_what_only_a_type_checker_imports(grid, here):
    (here / "typed.py").write_text(
        "import sr\n"
        "class Tiles(sr.TileCoding):\n"
        "    def __init__(self, env: Env, count: int = 2, sizes: list[Size] | None = None):\n"
        "        super().__init__(env, count)\n"
    )
    plan = grid("features: {_target_: typed.Tiles, count: [3, 4], sizes: [[1, 2]]}")
    assert [config.n_features for config in plan.configs] == [300, 400]
    with pytest.raises(BadInput, match="a whole number"):
        grid("features: {_target_: typed.Tiles, count: 2.5}")


def test_a_part_that_changes_its_argument_does_not_change_the_next_parts(grid):
    settings = grid(f"{PAID}  label: [[1, 2]]").configs[0].settings
    build(settings, "env").label.pop()
    assert build(settings, "env").label == [1, 2]


ANNOTATED = """
import enum, pathlib, numpy as np, sr
from collections.abc import Iterable
from dataclasses import InitVar
type Count = int
type Lazy = Missing
class Wind(enum.Enum):
    calm, strong = "calm", "strong"
class Inner:
    def __init__(self, wind: Wind = Wind.calm):
        self.wind = wind
class Env(sr.MountainCar):
    def __init__(self, x: {} = None):
        super().__init__()
        self.x = x
"""


@pytest.mark.parametrize(
    ("annotation", "written", "arrives"),
    [
        ("InitVar[bool]", "false", "[False]"),
        ("object", "0.5", "[0.5]"),
        ("float | str", "[0, 0.0, auto, '1']", "[0.0, 'auto', '1']"),
        ("str | list[str]", "12", "['12']"),
        ("Wind", "strong", "[<Wind.strong: 'strong'>]"),
        ("tuple[int, int]", "[1, 2]", "[(1, 2)]"),
        ("pathlib.PurePosixPath", "a/b", "[PurePosixPath('a/b')]"),
        ("Iterable[float]", "[1, 2]", "[[1.0, 2.0]]"),
        ("Count", "logspace(2, 20, 3)", "[2, 6, 20]"),
        ("Lazy", "0.5", "[0.5]"),
        ("list[Lazy]", "[[0.5]]", "[[0.5]]"),
        ("np.NDArray[float]", "0.5", "[0.5]"),
        ("np.float64", "1", "[1.0]"),
    ],
)
def test_a_value_arrives_as_its_annotation_asks(annotation, written, arrives, grid, here):
    (here / "noted.py").write_text(ANNOTATED.format(annotation))
    plan = grid(f"env:\n  _target_: noted.Env\n  x: {written}")
    with Snapshot(sources=plan.kit.sources):
        assert repr([build(config.settings, "env").x for config in plan.configs]) == arrives


def test_an_enum_reaches_a_part_inside_a_part(grid, here):
    (here / "noted.py").write_text(ANNOTATED.format("Inner"))
    plan = grid("env: {_target_: noted.Env, x: {_target_: noted.Inner, wind: strong}}")
    with Snapshot(sources=plan.kit.sources):
        assert build(plan.configs[0].settings, "env").x.wind.name == "strong"


def test_a_module_in_the_working_folder_is_found_from_a_script_elsewhere(tmp_path, monkeypatch):
    (tmp_path / "nearby.py").write_text("import sr\nclass Car(sr.MountainCar): ...")
    monkeypatch.chdir(tmp_path)
    assert plan_of("env=nearby.Car").folders == [str(tmp_path)]
