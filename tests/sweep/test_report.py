"""The stored format, the report and MLflow's UI, the last two in a real browser."""

import csv
import re
import shutil
import signal
import socket

import pandas as pd
import pytest

import sr
import sweep
from sweep.reporting.tables import write_table
from sweep.tracking.records import join_long, split_long
from tests.sweep.helpers import FIXTURES, SMALL, browser_page, query, stored, until


@pytest.fixture
def results(tmp_path):
    """A store written by the first release, with format 1."""
    shutil.unpack_archive(FIXTURES / "format-1.tar.xz", tmp_path)
    return tmp_path / "results"


def test_the_first_format_opens_whole(results):
    for name, curves in (("trials.csv", False), ("curves.csv", True)):
        then = pd.read_csv(results / name).drop(columns="stale")
        now = sweep.load(results, curves=curves, confirmations=True)
        write_table(now, results / "now.csv")
        pd.testing.assert_frame_equal(pd.read_csv(results / "now.csv")[then.columns], then)
    assert "on 2 fresh seeds" in str(sweep.answer(results))
    assert sr.singular_values(sr.load(results / "learner.npz"))[0] > 0


def test_a_newer_format_is_refused(results):
    query(results / "mlflow.db", "update tags set value = '99' where key = 'format'")
    with pytest.raises(sweep.ServiceError, match="upgrade"):
        sweep.load(results)


def test_long_tags_survive():
    tags = {"description": "x" * 12_001, "version.1": "a", "kind": "trial"}
    assert max(map(len, split_long(tags).values())) == 5000
    assert join_long(split_long(tags)) == tags


def test_spreadsheets_get_text_not_formulas(tmp_path):
    write_table(
        pd.DataFrame({"name": ["=1+1", "@x", "fine"], "x": [-1.0, 2, 3]}), tmp_path / "t.csv"
    )
    rows = list(csv.reader((tmp_path / "t.csv").read_text().splitlines()))
    assert rows[1:] == [["'=1+1", "-1.0"], ["'@x", "2.0"], ["fine", "3.0"]]


def test_the_report_stands_alone_and_sorts(results, shell):
    shell.run("report")
    with browser_page() as page:
        fetched, problems = [], []
        page.on("request", lambda request: fetched.append(request.url))
        page.on("pageerror", lambda error: problems.append(error))
        page.goto((results / "report.html").as_uri())
        assert page.locator("h2").first.inner_text() == "The answer"
        assert page.evaluate("[...document.images].filter(i => i.naturalWidth).length") == 7

        heading, column = page.locator("th", has_text="value error"), "tbody td:nth-child(6)"
        heading.click()
        heading.click()
        cells = page.locator(column).all_inner_texts()
        numbers = [float(cell.split()[0]) for cell in cells[:-3]]
        assert numbers == sorted(numbers, reverse=True) and cells[-3:] == ["2/2 diverged"] * 3
    assert not problems and [url for url in fetched if not url.startswith(("file:", "data:"))] == []


def test_an_unfinished_sweep_has_a_report(results, shell):
    seed_one = "select run_uuid from tags where key = 'seed' and value = '1'"
    query(
        results / "mlflow.db", f"update runs set status = 'RUNNING' where run_uuid in ({seed_one})"
    )
    output = shell.run("report")
    assert "unfinished: 9 of 18" in output and "no interval" in output


def test_all_diverged_with_a_hostile_name(shell):
    name = '<script>alert(1)</script> it\'s ${x} "100%", ../é'
    assert "No best" in shell.run(*SMALL, "alpha=9", "seeds=1", f"experiment={name}")
    html = (shell.folder / "results/report.html").read_text()
    assert "<script>alert" not in html and "&lt;script&gt;alert" in html
    assert len(sweep.load(shell.folder / "results", experiment=name)) == 1
    assert "unknown experiment" in shell.run("report", status=2)


def test_the_ui_opens_on_the_sorted_configurations_and_the_report(results, shell):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ui = shell.start("ui", f"--port={taken.getsockname()[1]}")
        until(lambda: "Ctrl-C" in ui.output or ui.process.poll() is not None)
    assert "is busy" in ui.output
    runs, report = re.findall(r"http://\S+", ui.output)
    with browser_page() as page:
        page.set_viewport_size({"width": 3000, "height": 900})
        page.goto(runs)
        cells = page.locator(".ag-cell[col-id='metrics.`value_error`']")
        until(lambda: cells.count() == 9)
        by_row = "cells => cells.map(c => [+c.parentNode.getAttribute('row-index'), c.innerText])"
        shown = [float(text) for _, text in sorted(cells.evaluate_all(by_row))]
        expected = sorted(error for _, _, error in stored(results / "mlflow.db", "config"))
        assert shown == pytest.approx(expected, rel=1e-3)
        headings = page.locator(".ag-header-cell").all_inner_texts()
        assert {"rank", "alpha", "update_us", "orthogonality_error"} <= {
            h.strip() for h in headings
        }

        page.goto(f"{runs}&compareRunsMode=CHART")
        page.get_by_text("param.rank vs. transfer_error").wait_for()
        curve_ticks = page.locator(".js-plotly-plot", has_text="Step").first.locator(".ytick")
        assert max(map(float, until(curve_ticks.all_text_contents))) < 1000  # not up to the cap
        page.goto(report)
        page.frame_locator("iframe").get_by_text("The answer").wait_for()
    ui.process.send_signal(signal.SIGINT)
    ui.end(130)
    until(lambda: not ui.family(), seconds=10)
