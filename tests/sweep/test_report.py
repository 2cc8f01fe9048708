"""The report, explored in a real browser, and the exports. No test here needs Ray."""

import csv
import itertools
import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import sr
import sweep
from sweep.model.result import Entry
from sweep.model.scope import Scope
from sweep.model.trial import Config, Trial
from sweep.reporting import overlay, page, prints, states, typeset
from sweep.reporting.answer import Answer
from sweep.reporting.figures import Gallery
from sweep.reporting.sheet import Sheet
from sweep.reporting.tables import write_table
from sweep.service import tracks
from tests.sweep.helpers import FIXTURES, browser_page

CEILING, STEPS = 1e6, [100, 200, 300, 400]
ODD = '</script><img src=x onerror="alert(1)"> $x_1$ & 100% | \\input{a}'
USUAL = {
    "env": "track", "gamma": 0.9, "learner": "deferred", "learner._target_": "sr.DeferredSR",
    "rank": 8, "lambda": 0.5, "alpha": 0.01, "steps": 400, "evaluations": 4,
}  # fmt: skip


def answer_to(axes, diverges=lambda settings: False, finals=(), **scope):
    """The value error is 8 / rank + α, and a little more on each later seed."""
    combinations = (dict(zip(axes, x, strict=True)) for x in itertools.product(*axes.values()))
    configs = [Config(USUAL | settings, {}, 10) for settings in combinations]
    entries = []
    for config, seed in itertools.product(configs, range(3)):
        error = (8 / config.settings["rank"] + config.settings["alpha"]) * (1 + seed / 100)
        found = {"value_error": error, "transfer_error": 1 / error, **dict(finals)}
        if lost := diverges(config.settings):
            found |= {"value_error": CEILING, "diverged_step": 300}
        outcome, reason = ("diverged", "it grew 99-fold") if lost else ("ok", "")
        entries.append(Entry(Trial(config, seed), outcome, found, reason, f"{config.id}-{seed}"))
    given = Scope([c.id for c in configs], [0, 1, 2], ["+grid=my.yaml"], 0, 0.1, name="made-up")
    return Answer.of(entries, replace(given, **scope))


def curves_of(answer):
    def read(trials, metrics):
        points = trials.merge(pd.DataFrame({"step": STEPS}), how="cross").dropna()
        lost = points.run_id.isin(answer.trials.run_id[answer.trials.outcome == "diverged"])
        values = points[metrics[0]].mask(lost & (points.step < 300), 50.0)
        return points.assign(**{metrics[0]: values * 400 / points.step})[
            ~lost | (points.step < 400)
        ]

    return overlay.gather(Sheet(answer), answer.trials, read, np.inf)


def html_of(answer, *more):
    gallery, about = Gallery(Sheet(answer)), {"experiment": "sr", "software": ""}
    figures = [*gallery.figures, *more]
    return page.render(answer, gallery, figures, curves_of(answer), [{}] * len(figures), about)


class Reader:
    """Someone with the page open. Any error or request of the page's fails the test."""

    def __init__(self, tab, folder):
        self.tab, self.folder, self.faults = tab, folder, []
        tab.on("pageerror", lambda error: self.faults.append(error))
        tab.on("dialog", lambda dialog: (self.faults.append(dialog), dialog.dismiss()))
        tab.on("console", lambda line: line.type == "error" and self.faults.append(line.text))
        tab.on("request", lambda r: r.url.startswith("http") and self.faults.append(r.url))

    def open(self, answer, *more):
        (path := self.folder / "report.html").write_text(html_of(answer, *more), "utf-8")
        self.tab.goto(path.as_uri())

    def figure(self, name):
        self.tab.wait_for_selector("#figures[aria-busy=false]", state="attached")
        return self.tab.locator(f"figure[data-name='{name}']")

    def marks(self, name, kind="symbol"):
        """The data behind what is drawn."""
        marks = self.figure(name).locator(f".role-mark.mark-{kind} > *")
        return marks.evaluate_all("marks => marks.map(mark => mark.__data__.datum)")

    def legend(self, name):
        return self.figure(name).locator(".role-legend-label").all_text_contents()

    def column(self, heading):
        place = self.tab.locator("#table th").all_inner_texts().index(heading) + 1
        return self.tab.locator(f"#table td:nth-child({place})").all_inner_texts()

    def box(self, axis, value):
        return self.tab.get_by_role("group", name=axis).get_by_label(value, exact=True)


@pytest.fixture(scope="module")
def browser():
    with browser_page() as first:
        yield first.context.browser


@pytest.fixture
def reader(browser, tmp_path):
    reader = Reader(browser.new_page(viewport={"width": 1400, "height": 900}), tmp_path)
    reader.tab.set_default_timeout(30_000)
    yield reader
    reader.tab.close()
    assert reader.faults == []


@pytest.fixture(scope="module")
def unstable():
    axes = {"rank": [4, 16], "alpha": [0.01, 0.1], "features.tilings": [4, 32]}
    return answer_to(axes, lambda s: s["alpha"] * s["features.tilings"] > 1)


@pytest.fixture
def results(tmp_path):
    """A store written by the first release."""
    shutil.unpack_archive(FIXTURES / "format-1.tar.xz", tmp_path)
    return tmp_path / "results"


def test_a_released_store_has_a_report_with_downloads(results, reader):
    reader.tab.goto((path := sweep.report(results)).as_uri())
    assert reader.tab.locator("h2").first.inner_text() == "The answer"
    assert len(reader.marks("true-values")) > 10 and len(reader.legend("learning-curves")) == 3
    links = reader.tab.locator(".saves a").evaluate_all(
        "all => all.map(a => a.getAttribute('href'))"
    )
    assert sorted(links) == sorted(f"figures/{x.name}" for x in path.parent.glob("figures/*"))
    assert len(links) == 2 * reader.tab.locator("figure").count()
    assert (path.parent / "figures/mountain_car-gamma0.99-rank.pdf").read_bytes()[:4] == b"%PDF"

    heading = reader.tab.locator("th").get_by_text("value error", exact=True)
    heading.press("Enter")
    heading.press("Enter")
    cells = reader.column("value error")
    numbers = [float(cell.split()[0]) for cell in cells[:-3]]
    assert numbers == sorted(numbers, reverse=True) and cells[-3:] == ["2/2 diverged"] * 3


def test_filters_and_the_metric_change_the_figures_and_the_table(reader, unstable):
    reader.open(unstable)
    assert {round(point["y"], 2) for point in reader.marks("rank")} == {2.03, 0.52}
    reader.box("α", "0.01").press("Space")
    assert reader.column("α") == ["0.1"] * 4
    assert {point["y"] and round(point["y"], 2) for point in reader.marks("rank")} == {
        2.12,
        0.61,
        None,
    }

    reader.tab.get_by_label("Metric").select_option(label="error on other rewards")
    assert "error on other rewards" in reader.figure("rank").locator("svg").text_content()
    assert {round(x["y"], 2) for x in reader.marks("rank") if x["y"]} == {0.47, 1.65}
    with reader.tab.expect_download() as download:
        reader.tab.get_by_text("Save these rows").click()
    assert list(pd.read_csv(download.value.path()).alpha) == [0.1] * 4


def test_any_configuration_can_be_overlaid_and_read(reader, unstable):
    reader.open(unstable)
    reader.tab.get_by_text("Overlay none").click()
    reader.tab.get_by_label("Overlay deferred rank=4 α=0.1 features.tilings=4").press("Space")
    assert [x["step"] for x in reader.marks("learning-curves")] == STEPS
    assert len(reader.marks("learning-curves", "area")) == 1
    reader.figure("learning-curves").locator(".role-mark.mark-symbol path").last.hover()
    told = reader.tab.locator("#vg-tooltip-element.visible").inner_text().split()
    assert "rank=4" in told and "400" in told and "2.12" in told


def test_divergence_is_shown_with_its_cause_and_never_as_a_measurement(reader, unstable):
    reader.open(unstable)
    lost = [
        (x["column"], x["line"], x["count"]) for x in reader.marks("stability", "rect") if x["lost"]
    ]
    assert lost == [("0.1", "features.tilings=32", "6/6")]
    assert reader.column("why it diverged").count("it grew 99-fold") == 2
    assert curves_of(unstable)["mean"].max() == 200


def test_every_swept_axis_has_a_figure_and_a_column(reader):
    axes = {"features.tilings": [4, 8], "buffer": [4, 32], "policy.epsilon": [0, 0.2]}
    reader.open(answer_to(axes, finals={"my_own": -3.0}))
    for key, values in axes.items():
        assert reader.column(key) and len(reader.marks(key)) == len(values) * len(
            reader.legend(key)
        )
    assert {point["y"] for point in reader.marks("my_own")} == {-3, -4, -6, -12}
    reader.tab.get_by_label("Problem", exact=True).select_option(index=1)
    assert set(reader.column("policy.epsilon")) == {"0.2"} and not reader.figure("rank").count()


def test_what_is_left_out_is_said(reader, monkeypatch):
    monkeypatch.setattr(page, "_MOST_ROWS", 20)
    monkeypatch.setattr(overlay, "_KEPT", 0)
    reader.open(answer_to({"rank": range(1, 15), "alpha": [0.01, 0.02]}))
    assert "the 8 worst are left out" in reader.tab.get_by_role("status").inner_text()
    reader.box("α", "0.01").uncheck()
    assert "curves of 10 of these are left out" in reader.figure("learning-curves").inner_text()


def test_a_search_shows_its_points_and_who_was_dropped(reader):
    axes = {"alpha": [0.00123456, 0.02, 0.3], "lambda": [0.2, 0.7]}
    last = answer_to(axes).configs.index[-1]
    searched = {"alpha": [0.001, 1], "lambda": [0, 1]}
    reader.open(answer_to(axes, search="tpe", searched=searched, dropped={last: 1}))
    assert len(reader.marks("search")) == 6 and not reader.marks("alpha", "line")
    assert sum("dropped after 1 seed" in cell for cell in reader.column("verdict")) == 1
    reader.tab.get_by_label("α to").fill("0.1")
    reader.tab.keyboard.press("Tab")
    assert set(reader.column("α")) == {"0.00123", "0.02"}


@pytest.mark.parametrize("dimensions", [1, 2])
def test_a_recording_has_its_path_and_its_baselines(reader, dimensions):
    walk = np.random.default_rng(0).normal(size=(300, dimensions)).cumsum(axis=0)
    walk[100] = np.nan
    track = json.loads(json.dumps(tracks.track_of(sr.Recording(walk, rate=10))))
    baselines = {"transfer_error_mean": 0.7, "transfer_error_stay": 0.4}
    answer = answer_to(
        {"data": ["rat.csv"], "rank": [4, 8]}, finals=baselines, select="transfer_error"
    )
    reader.open(answer, *states.tracks(track, [0]))
    assert len(reader.marks("path", "line")) == 2
    assert sum(x["seconds"] for x in reader.marks("occupancy", "rect")) == pytest.approx(29.9)
    assert [level["y"] for level in reader.marks("rank", "text")] == pytest.approx([0.7, 0.4])
    assert reader.column("… of staying put") == ["0.4", "0.4"]
    assert reader.column("rank") == ["4", "8"] and "value" not in reader.tab.inner_text("#metric")


def test_it_fits_a_phone_and_follows_the_dark_and_paper(reader, unstable):
    reader.tab.set_viewport_size({"width": 360, "height": 700})
    reader.tab.emulate_media(color_scheme="dark")
    reader.open(unstable)
    title = reader.figure("rank").locator(".role-axis-title text").first
    assert reader.tab.evaluate("document.documentElement.scrollWidth") == 360
    assert title.evaluate("text => getComputedStyle(text).fill") == "rgb(228, 230, 232)"
    reader.tab.emulate_media(media="print")
    assert title.evaluate("text => getComputedStyle(text).fill") == "rgb(27, 27, 27)"


def test_users_text_stays_text_and_the_page_says_what_ran(reader, tmp_path):
    axes, files = {"features.kind": ["a", ODD[:60]], "rank": [4, 8]}, {"my.yaml": f"\n# {ODD}\n"}
    reader.open(answer := answer_to(axes, lambda s: s["rank"] == 4, name=ODD, files=files))
    assert reader.tab.inner_text("h1") == f"SR sweep: {ODD}" and reader.marks("features.kind")
    assert ODD[:60] in reader.column("features.kind") and not reader.tab.locator("img").count()
    assert reader.tab.text_content("pre.file") == files["my.yaml"]
    assert re.search(r"steps\s+400", reader.tab.inner_text("dl"))

    gallery = Gallery(Sheet(answer))
    stems = prints.write(gallery, gallery.figures[2:3], curves_of(answer), tmp_path)
    assert stems == [{0: "track-gamma0.9-rank-transfer"}]


def test_all_diverged_and_nothing_done_have_pages(reader):
    reader.open(answer_to({"alpha": [3.0, 9.0]}, lambda settings: True))
    assert (
        "No best" in reader.tab.inner_text("main") and len(reader.marks("stability", "rect")) == 2
    )
    reader.open(Answer.of([], Scope(["x"], [0], [], 0, 0.1)))
    assert "0 of 1 trials" in reader.tab.inner_text("main")


def test_tables_for_papers(tmp_path):
    axes = {"rank": [4, 16], "alpha": [0.1, 0.01], "features.kind": ["a_b|50%", "a_b|50%&"]}
    table = typeset.best_table(answer_to(axes, lambda s: s["features.kind"].endswith("&")))
    assert r"16 & 0.5 & 0.01 & a\_b$|$50\% & 3 & 0.515 $\pm$ 0.013" in typeset.latex(table)
    assert r"| deferred | 4 | 0.5 | 0.01 | a_b\|50% | 3 | 2.030 ± 0.050" in typeset.markdown(table)
    assert list(table.verdict) == ["worse", "best"]
    assert r"\input" not in typeset.latex(pd.DataFrame({"name": [ODD]}))


def test_spreadsheets_get_text_not_formulas(tmp_path):
    table = pd.DataFrame({"name": ["=1+1", "@x", "fine"], "x": [-1.0, 2, 3]})
    write_table(table, tmp_path / "t.csv")
    rows = list(csv.reader((tmp_path / "t.csv").read_text().splitlines()))
    assert rows[1:] == [["'=1+1", "-1.0"], ["'@x", "2.0"], ["fine", "3.0"]]
