"""MLflow's UI in a real browser, and the `config` runs that it leads from."""

import re
import shutil
import signal
import socket

import pytest

import sweep
from sweep.model.options import Options
from sweep.model.result import Result
from sweep.tracking.addresses import NOTE
from sweep.tracking.store import Store
from sweep.tracking.trial_runs import TrialRecords
from tests.sweep.helpers import (
    FIXTURES,
    SMALL,
    browser_page,
    free_port,
    plan_of,
    query,
    stored,
    until,
)

pytestmark = pytest.mark.slow
COUNTING = [*SMALL, "learner=tests.sweep.watched.Counting"]


@pytest.fixture
def page():
    with browser_page() as page:
        page.context.set_default_timeout(60_000)
        page.set_viewport_size({"width": 3000, "height": 1200})  # the list draws only what fits
        yield page


def links_in(output):
    return dict(re.findall(r"^(.+)\n  (http\S+)", output, re.MULTILINE))


def start_ui(shell, port=None):
    ui = shell.start("ui", f"--port={port or free_port()}")
    until(lambda: "Ctrl-C" in ui.output or ui.process.poll() is not None)
    return ui


def column(page, name, rows):
    """The text of a column of the list, from the top, once it has so many rows."""
    cells = page.locator(f".ag-cell[col-id='{name}']")
    by_row = "all => all.map(c => [+c.parentNode.getAttribute('row-index'), c.innerText.trim()])"

    def texts():
        found = [text for _, text in sorted(cells.evaluate_all(by_row))]
        return found if len(found) == rows and all(found) else None

    return until(texts, pause=0.2)


def names(page, rows):
    cells = column(page, "attributes.`Run Name`", rows)
    return [cell.splitlines()[-1] for cell in cells]  # after the run's colour


def follow(page, text):
    """Click a link in a run's description, which opens a tab."""
    with page.context.expect_page() as opened:
        page.get_by_role("link", name=text).click()
    page.goto("about:blank")  # or it goes on polling
    opened.value.set_viewport_size({"width": 3000, "height": 1200})
    return opened.value


def curves(page, title):
    """The values on each line of the first chart with this title, and its ticks."""
    heading = page.get_by_role("heading", name=title, exact=True)
    card = page.get_by_test_id("experiment-view-compare-runs-card").filter(has=heading).first
    card.scroll_into_view_if_needed()
    plot = card.locator(".js-plotly-plot")
    drawn = "p => (p.data || []).filter(line => line.y?.length > 1).map(line => [...line.y])"
    lines = until(lambda: plot.evaluate(drawn), pause=0.2)
    ticks = until(plot.locator(".ytick").all_text_contents, pause=0.2)
    lines = [list(line) for line in dict.fromkeys(map(tuple, lines))]  # one may be drawn twice
    return lines, [float(tick.replace("−", "-")) for tick in ticks]


@pytest.mark.parametrize("store", ["local", "server"])
def test_a_configuration_leads_to_its_band_and_its_trials_and_back(store, shell, page):
    where, port = [], free_port()
    if store == "server":
        shell.mlflow_server(port)
        where = [f"tracking_uri=http://127.0.0.1:{port}"]
    shell.run(*COUNTING, "alpha=0.1,9", "seeds=2", "confirm=2", *where)
    links = links_in(shell.run("ui", *where) if where else start_ui(shell).output)
    database = shell.folder / ("server.db" if where else "results/mlflow.db")
    history = """
        select m.value from metrics m join runs r using (run_uuid)
        where m.key = 'value_error' and r.name like 'seed={} %α=0.1 %' order by step
    """
    seeds = [[value for (value,) in query(database, history.format(seed))] for seed in (0, 1)]

    page.goto(links["mountain_car γ=0.99"])
    assert column(page, "tags.`verdict`", 2) == ["ok", "2/2 diverged"]
    assert column(page, "tags.`diverged_step`", 2) == ["-", "100"]
    assert re.match("overflow|running away", column(page, "tags.`diverged_reason`", 2)[1])
    assert sorted(status for status, *_ in stored(database, "config")) == ["FAILED", "FINISHED"]
    best = names(page, 2)[0]
    page.get_by_role("link", name=best).click()

    page = follow(page, "value error with its 95% band")
    title = "value_error vs value_error_low vs value_error_high"
    until(lambda: len(curves(page, title)[0]) == 3, pause=0.2)
    low, mean, high = sorted(curves(page, title)[0])
    assert mean == pytest.approx([(a + b) / 2 for a, b in zip(*seeds, strict=True)])
    t = 12.7062  # Student's, for two seeds
    assert high == pytest.approx(
        [(a + b + t * abs(a - b)) / 2 for a, b in zip(*seeds, strict=True)], rel=1e-5
    )
    assert low < mean
    page.get_by_role("link", name=best).first.click()

    page = follow(page, re.compile("^seed 1$"))
    assert curves(page, "value_error")[0] == [pytest.approx(seeds[1])]
    cards = page.get_by_test_id("experiment-view-compare-runs-card").get_by_role("heading")
    assert cards.all_inner_texts()[:2] == ["log10_orthogonality_error", "value_error"]
    ticks = curves(page, "log10_orthogonality_error")[1]
    assert len(set(ticks)) > 1 and all(-17 < tick < -9 for tick in ticks)
    assert curves(page, "hundreds")[0] == [[1, 2, 3]]

    page.get_by_role("tab", name="Overview").click()
    page = follow(page, "Its configuration")
    config, *trials = names(page, 5)
    assert config == best
    starts = ["fresh seed=1000000000", "fresh seed=1000000001", "seed=0", "seed=1"]
    assert sorted(trials) == [f"{start} {best}" for start in starts]
    page.get_by_role("link", name=best, exact=True).click()
    page = follow(page, "4 trials")
    assert names(page, 5)[0] == best

    page.goto("about:blank")
    page.goto(links["mountain_car γ=0.99"] + "&compareRunsMode=CHART")
    assert curves(page, "hundreds")[0] == [[1, 2, 3]]
    assert max(curves(page, "value_error")[1]) < max(e for *_, e in stored(database, "config"))


def test_a_running_sweep_shows_its_progress_and_best_so_far(shell, page):
    (gate := shell.folder / "closed").touch()
    running = shell.start(*SMALL, "learner=tests.sweep.watched.Gated", "gamma=0.9,0.5", "seeds=1")
    database = shell.folder / "results/mlflow.db"
    until(lambda: stored(database))
    until(lambda: query(database, "select 1 from tags where key = 'best' and value != ''"))
    links = links_in(start_ui(shell).output)
    assert "Report" not in links

    page.goto(links["Sweeps and their progress"])
    assert column(page, "tags.`progress`", 1)[0].startswith("1/2 done")
    ((_, _, error),) = stored(database)
    assert re.search(rf"γ=0.9: .*Gated.*{error:.3g}", column(page, "tags.`best`", 1)[0])
    page.goto("about:blank")
    page.goto(links["mountain_car γ=0.9"])
    assert [column(page, f"tags.`{tag}`", 1) for tag in ("seed", "kind")] == [["0"], ["trial"]]
    gate.unlink()
    running.end()


def test_the_first_release_s_store_opens_sorted_and_unchanged(shell, page):
    shutil.unpack_archive(FIXTURES / "format-1.tar.xz", shell.folder)
    database = shell.folder / "results/mlflow.db"
    before = database.read_bytes()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ui = start_ui(shell, taken.getsockname()[1])
    assert "is busy" in ui.output and "numerics" in ui.output
    runs, report = links_in(ui.output).values()
    page.goto(runs)
    by_name = "select name, value from runs join latest_metrics using (run_uuid) where key = "
    errors = dict(query(database, f"{by_name} 'value_error'"))
    expected = sorted(error for *_, error in stored(database, "config"))
    assert [errors[name] for name in names(page, 9)] == expected
    page.goto(report)
    page.frame_locator("iframe").get_by_text("The answer").wait_for()
    ui.process.send_signal(signal.SIGINT)
    ui.end(130)
    until(lambda: not ui.family(), seconds=10)
    assert database.read_bytes() == before


def config_runs(shell):
    with Store(Options.of({"output": str(shell.folder / "results")})) as store:
        return store.runs("config")


def test_what_a_user_adds_survives_more_seeds_and_names_follow_a_new_axis(shell):
    shell.run(*SMALL, "seeds=1")
    (first,) = config_runs(shell)
    with Store(Options.of({"output": str(shell.folder / "results")}), writable=True) as store:
        store.amend(first, {NOTE: f"Use <this> one.\n\n{first.tags[NOTE]}P.S.", "paper": "fig. 2"})
    query(shell.folder / "results/mlflow.db", f"insert into tags values ('star', '', '{first.id}')")

    shell.run(*SMALL, "seeds=2")
    (second,) = config_runs(shell)
    note = second.tags[NOTE]
    assert second.id != first.id and second.tags["paper"] == "fig. 2" and "star" in second.tags
    assert note.startswith("Use <this> one.\n\nP.S.") and first.id not in note
    assert note.count("[seed 0]") == note.count("[seed 1]") == 1

    shell.run(*(word for word in SMALL if "tilings" not in word), "features.tilings=4", "seeds=1")
    runs = {run.tags["mlflow.runName"].split()[-1]: run for run in config_runs(shell)}
    assert set(runs) == {"features.tilings=3", "features.tilings=4"}
    assert runs["features.tilings=3"].tags[NOTE].startswith("Use <this> one.")
    assert not [name for name in sweep.load(shell.folder / "results") if "curves/" in name]


def test_a_diverged_trial_opens_on_its_errors_without_the_ceiling():
    plan = plan_of(*SMALL, "seeds=1")
    errors = [(100, 5.0), (200, 50.0), (300, 615.0)]
    result = Result("diverged", {"value_error": errors, "diverged_step": [(300, 300.0)]})
    metrics = TrialRecords(plan, "").of(plan.trials[0], result).storable().metrics
    assert metrics["curves/value_error"] == errors[:2] and metrics["value_error"] == errors
