"""PostgreSQL, the MLflow server and a Ray cluster, as docker-compose.yml describes them."""

import json
import re
import shutil
import tempfile
from pathlib import Path

import pytest

from tests.cluster.stack import SECRETS, Stack, compose_config
from tests.sweep.helpers import ROOT, SLOW, SMALL, assert_complete, assert_whole, until

pytestmark = pytest.mark.cluster
TOKEN = {"RAY_AUTH_TOKEN": SECRETS["RAY_AUTH_TOKEN"]}
PASSWORD = SECRETS["POSTGRES_PASSWORD"]
JOBS = "--address=http://ray-head:8265"


def test_the_compose_file_is_valid_and_closed_to_the_outside():
    services = json.loads(compose_config().stdout)["services"]
    assert set(services) == {"postgres", "mlflow", "ray-head", "ray-worker"}
    for service in services.values():
        assert service["healthcheck"]["test"] and service["user"] != "root"
        assert {port["host_ip"] for port in service.get("ports", [])} <= {"127.0.0.1"}
        assert {volume["type"] for volume in service["volumes"]} == {"volume"}
    assert "set it in .env" in compose_config(dict.fromkeys(SECRETS, "")).stderr


@pytest.fixture(scope="module")
def stack():
    with tempfile.TemporaryDirectory(prefix="s", dir="/tmp") as name:  # short, for Ray's sockets
        folder = Path(name)
        folder.chmod(0o755)
        for part in ("sr", "sweep", "conf", "tests"):
            shutil.copytree(ROOT / part, folder / "checkout" / part)
        stack = Stack(folder)
        try:
            stack.network.open()
            stack.start_postgres()
            stack.start("mlflow")
            stack.start("ray-head")
            stack.start("ray-worker", "worker-1")
            yield stack
        finally:
            stack.close()


def client(stack, *argv, env=TOKEN):
    """A laptop sees none of the cluster's processes, which Ray would take for a local node."""
    apart = ["unshare", "--pid", "--fork", "--mount-proc"]
    return stack.spawn("client", [*apart, *argv], env, cwd=stack.folder / "checkout")


def submit(stack, name, *words):
    job = ["ray", "job", "submit", JOBS, f"--submission-id={name}", "--working-dir", "."]
    return client(stack, *job, "--", "python", "-m", "sweep", *words)


def test_a_job_stores_in_bulk_and_survives_the_death_of_a_node_that_joined(stack):
    grid = [*SLOW, "seeds=100", "experiment=nodes", "name=nodes"]
    job = submit(stack, "nodes", *grid)
    until(lambda: stack.stored("nodes"))
    newcomer = stack.start("ray-worker", "worker-2")
    until(lambda: any(p.name().startswith("ray::trial_task") for p in newcomer.family()))
    newcomer.kill()

    output = job.end()
    assert "100/100 done, 0 diverged, 0 failed" in output
    assert f"results folder is {stack.folder}/volumes/results/results" in output
    assert_complete(stack.stored("nodes"), *grid)
    runs = stack.ids_and_tokens("nodes")  # through a server, MLflow would have chosen the ids
    assert len(runs) > 100 and all(run == token for run, token in runs)

    ((summary,),) = stack.sql("select run_uuid from tags where key = 'name' and value = 'nodes'")
    status, page = stack.fetch(f"/get-artifact?path=report.html&run_uuid={summary}", "mlflow:5000")
    assert status == 200 and "<html" in page
    assert stack.leaks(PASSWORD, "volumes", "ray-head/ray") == []


def test_mlflow_answers_through_a_tunnel_on_any_port(stack):
    path = "/api/2.0/mlflow/experiments/get?experiment_id=0"
    expected = {"localhost:5000": 200, "localhost:15000": 200, "127.0.0.1:81": 200, "other": 403}
    assert {host: stack.fetch(path, host)[0] for host in expected} == expected


def test_a_stopped_job_goes_on_when_it_is_submitted_again(stack):
    grid = [*SLOW, "seeds=30", "experiment=stopped"]
    job = submit(stack, "first", *grid)
    until(lambda: len(stack.stored("stopped")) > 2)
    client(stack, "ray", "job", "stop", JOBS, "first").end()
    job.process.wait(60)
    assert "run the same command" in client(stack, "ray", "job", "logs", JOBS, "first").end()

    assert 2 <= int(re.search(r"(\d+) reused", submit(stack, "second", *grid).end())[1]) < 30
    assert_complete(stack.stored("stopped"), *grid)
    assert stack.sql("select name from runs where status = 'RUNNING'") == []


def test_a_driver_outside_the_cluster_sends_its_code_and_ignores_a_ray_of_its_own(stack):
    large = ["learner=tests.sweep.parts.Slow,dense", "features.tiles=42"]  # dense reserves memory
    grid = [*SMALL, *large, "seeds=2", "ray.address=ray-head:6379"]
    assert "no token" in client(stack, "python", "-m", "sweep", *grid, env={}).end(1)
    unrelated = "ray start --head --port=6379 --num-cpus=0 --include-dashboard=false"
    both = ["sh", "-ec", f'{unrelated}; python -m sweep "$@"', "sh", *grid]
    quiet = stack.services["ray-worker"]["environment"]
    assert "ray://ray-head:10001" in client(stack, *both, env=quiet).end()
    assert_whole(stack.folder / "checkout/results/mlflow.db", *grid)


def test_postgresql_without_a_server_keeps_its_password_secret(stack):
    grid = [*SLOW, "seeds=2", "experiment=direct", "output=direct", "ray.address=ray://ray-head"]
    uri = f"tracking_uri=postgresql://mlflow:{PASSWORD}@postgres/mlflow"
    client(stack, "python", "-m", "sweep", *grid, uri).end()
    assert_complete(stack.stored("direct"), *grid)
    assert stack.leaks(PASSWORD, "checkout/direct") == []
