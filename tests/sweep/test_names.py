"""Sweeps by name: their folders, `list`, and `report` and `export` of an earlier one."""

import shutil
from contextlib import chdir
from pathlib import Path

import pandas as pd
import pytest

import sweep
from sweep import cli
from sweep.model.options import Options
from sweep.reporting import rendering
from sweep.service import shelf, workspace
from tests.sweep.helpers import FIXTURES, ROOT, Shell, query

ODD = "../it's <b>=100%.csv"


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    """A sweep of a recording that is gone by now, and a later one of a part of it."""
    shell = Shell(tmp_path_factory.mktemp("names"))
    data = shutil.copy(ROOT / "examples/forager.csv", shell.folder / "rat.csv")
    words = ["data=rat.csv", "features.centers=3", "evaluations=2", "seeds=2", "confirm=0"]
    try:
        shell.run(*words, "rank=2,4", f"name={ODD}")
    finally:
        shell.close()
    with chdir(shell.folder):
        sweep.run(*words, rank=2, name="fig3")  # all reused, so it needs no Ray
    data.unlink()
    return shell.folder / "results"


@pytest.fixture
def drawn(monkeypatch):
    """The figures that are drawn from now on. They are left blank, for speed."""
    names = []

    def save(charts, _cores):
        for path in charts:
            names.append(path.name)
            Path(f"{path}.pdf").touch()

    monkeypatch.setattr(rendering, "save", save)
    return names


@pytest.fixture
def results(swept, tmp_path, monkeypatch, drawn):
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(swept, tmp_path / "results")


@pytest.fixture
def run(capsys):
    def run(*words):
        assert cli._dispatch(list(words)) == 0
        return capsys.readouterr().out

    return run


def test_each_sweep_keeps_its_report_and_the_latest_is_on_top(swept):
    first, second = (swept / "sweeps" / shelf.folder_name(name) for name in (ODD, "fig3"))
    assert sorted(swept.glob("sweeps/*")) == sorted([first, second]) and second.name == "fig3"
    assert [len(pd.read_csv(x / "configs.csv")) for x in (first, second, swept)] == [2, 1, 1]
    assert (swept / "report.html").read_bytes() == (second / "report.html").read_bytes()
    assert list(first.glob("figures/*-rank.pdf")) and not list(swept.glob("figures/*-rank.pdf"))


def test_a_folder_is_one_safe_step_and_differs_with_the_name():
    names = [
        "a b",
        "a/b",
        "a\\b",
        "..",
        ".",
        "_all",
        "con",
        "x.",
        "é" * 100,
        "𝛼" * 100,
        "a\nb",
        ODD,
    ]
    folders = list(map(shelf.folder_name, names))
    assert len({*folders, shelf.EVERYTHING}) == len(names) + 1 and folders[0] == "a b"
    for folder in folders:
        assert (
            folder[0].isalnum() and not set(folder) & set("/\\\n<") and len(folder.encode()) < 255
        )


def test_an_earlier_sweep_is_read_by_name_and_the_store_is_left_alone(results, run, drawn):
    def store():
        files = [results / "mlflow.db", *results.glob("artifacts/**/*.*")]
        return {path: path.read_bytes() for path in files}

    before = store()
    shutil.rmtree(results / "sweeps")
    (mine := results / "figures/mine.pdf").touch()
    assert shelf.folder_name(ODD) in run("report", ODD)
    assert {"rank", "path", "occupancy"} <= {name.rpartition("-")[2] for name in drawn}
    assert len(pd.read_csv(results / "configs.csv")) == 2 and mine.exists()
    assert "4 rows" in run("export", "t.csv", ODD) and "2 rows" in run("export", "fig3", "t.csv")
    assert "2 rows" in run("export", "t.tex", ODD) and "1 row" in run("export", "t.md")
    table = Path("t.md").read_text()
    assert "of staying put" in table and "value error" not in table
    assert ODD in run("list")
    assert store() == before


def test_a_report_is_drawn_again_only_if_it_would_differ(results, drawn):
    page = sweep.report(results, name=ODD)
    assert not drawn and (results / "report.html").read_bytes() == page.read_bytes()
    next(page.parent.glob("figures/*.png")).unlink()
    sweep.report(results, name=ODD)
    assert (once := len(drawn))
    sweep.report(results, name=ODD, tolerance=0.5)
    assert len(drawn) == 2 * once and "within 50%" in page.read_text()


def test_the_list_tells_a_running_sweep_from_a_killed_one(results, run):
    table = sweep.sweeps(results)
    assert table[["name", "status", "done", "planned"]].to_numpy().tolist() == [
        [ODD, "finished", 4, 4],
        ["fig3", "finished", 2, 2],
    ]
    assert "rank=4" in table.best[0] and "rank=2" in table.best[1]
    unfinished = "(key = 'seed' and value = '1') or (key = 'name' and value = 'fig3')"
    query(
        results / "mlflow.db",
        f"update runs set status = 'RUNNING' where run_uuid in "
        f"(select run_uuid from tags where {unfinished})",
    )
    assert run("list").splitlines()[2].split()[3:5] == ["killed", "1/2"]
    with workspace.claimed(Options.of({})):
        assert list(sweep.sweeps(results).status) == ["finished", "running"]
    assert "unfinished: 1 of 2" in run("report")


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("report fig4", "fig3"),
        ("report fig3 --all", "not both"),
        ("report fig 3", "one sweep's name"),
        ("export t.txt", "ends in"),
        ("export t.tex --curves", "need a .csv"),
        ("export t.csv tolerance=1", "unknown key"),
    ],
)
def test_a_mistake_is_explained(results, run, words, complaint):
    with pytest.raises(sweep.BadInput, match=complaint):
        run(*words.split())


def test_a_released_store_works_with_its_sweep_and_without(tmp_path, monkeypatch, run, drawn):
    shutil.unpack_archive(FIXTURES / "format-1.tar.xz", tmp_path)
    monkeypatch.chdir(tmp_path)
    Path("results/figures").mkdir(exist_ok=True)
    (old := Path("results/figures/problem1-rank.png")).touch()
    name, _, _, status, done, *_ = run("list").splitlines()[1].split()
    assert (status, done) == ("finished", "18/18")
    assert f"sweeps/{name}/report.html" in run("report", name) and not old.exists()
    assert "3 rows" in run("export", "t.tex", name)

    query(Path("results/mlflow.db"), "delete from tags where key = 'kind' and value = 'summary'")
    assert "No sweeps yet" in run("list") and "3 rows" in run("export", "t.md", "--all")
    assert "sweeps/_all/report.html" in run("report", "--all")
