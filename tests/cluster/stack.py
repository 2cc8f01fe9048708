"""docker-compose.yml's services as real processes, each on a host of its own."""

import json
import os
import secrets
import shutil
import subprocess
import sys
from pathlib import Path

from sr.kernels.location import cache_root
from tests.cluster.network import Network
from tests.sweep.helpers import LIVE_RUNS, ROOT, Command, until

SECRETS = {"RAY_AUTH_TOKEN": secrets.token_hex(32), "POSTGRES_PASSWORD": secrets.token_hex(16)}
HOSTS = ["client", "postgres", "mlflow", "ray-head", "worker-1", "worker-2"]
HOME = "/home/sweep"  # in the image


def compose_config(secrets=SECRETS):
    command = ["docker-compose", "--env-file", os.devnull, "config", "--format", "json"]
    return subprocess.run(
        command, cwd=ROOT, env=os.environ | secrets, capture_output=True, text=True
    )


def _in(experiment):
    return f"r.experiment_id = (select experiment_id from experiments where name = '{experiment}')"


class Stack:
    def __init__(self, folder):
        self.folder, self.network = folder, Network(folder, HOSTS)
        self.services = json.loads(compose_config().stdout)["services"]
        self._started = []

    def spawn(self, host, argv, env=(), cwd=None):
        home = self.folder / host
        home.mkdir(exist_ok=True)
        (home / "ray_bootstrap_config.yaml").write_text("{}")  # as the Dockerfile does
        settings = {
            "HOME": str(home),
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "PYTHONPATH": "",
            "RAY_TMPDIR": str(home),
            "SR_CACHE_DIR": str(cache_root()),
        }
        argv = [*self.network.on(host), *argv]
        self._started.append(Command(cwd or home, argv, settings | dict(env)))
        return self._started[-1]

    def start(self, service, host=None, command=None):
        """Run a service's own command, and wait for its own health check."""
        host, spec = host or service, self.services[service]
        home = self.folder / host
        home.mkdir(exist_ok=True)
        for volume in spec["volumes"]:
            if volume["target"].startswith(HOME):
                (shared := self.folder / "volumes" / volume["source"]).mkdir(
                    parents=True, exist_ok=True
                )
                (home / Path(volume["target"]).relative_to(HOME)).symlink_to(shared)
        env = {name: value.replace(HOME, str(home)) for name, value in spec["environment"].items()}
        process = self.spawn(host, command or spec["command"], env)

        def healthy():
            assert process.process.poll() is None, process.output
            check = self.spawn(host, spec["healthcheck"]["test"][1:], env)
            return check.process.wait() == 0

        until(healthy)
        return process

    def start_postgres(self):
        """What the postgres image does on its first start, with Debian's server."""
        programs, home = max(Path("/usr/lib/postgresql").glob("*/bin")), self.folder / "postgres"
        home.mkdir()
        (home / "password").write_text(SECRETS["POSTGRES_PASSWORD"])
        shutil.chown(home, "postgres")
        setup = f"""
            {programs}/initdb -D data -U mlflow --pwfile=password -A scram-sha-256
            echo 'host all all all scram-sha-256' >> data/pg_hba.conf
            echo 'create database mlflow' | {programs}/postgres --single -D data postgres
            exec {programs}/postgres -D data -h '*' -k ''
        """
        self.start("postgres", command=["setpriv", "--reuid=postgres", "sh", "-ec", setup])

    def sql(self, statement):
        psql = ["psql", "-At", "postgresql://mlflow@postgres/mlflow", "-c", statement]
        output = self.spawn("client", psql, {"PGPASSWORD": SECRETS["POSTGRES_PASSWORD"]}).end()
        return [line.split("|") for line in output.splitlines()]

    def stored(self, experiment):
        rows = self.sql(f"{LIVE_RUNS.format(kind='trial')} and {_in(experiment)}")
        return [(status, key, float(error or "nan")) for status, key, error in rows]

    def ids_and_tokens(self, experiment):
        tokens = "runs r join tags t on t.run_uuid = r.run_uuid and t.key = 'token'"
        return self.sql(f"select r.run_uuid, t.value from {tokens} where {_in(experiment)}")

    def fetch(self, path, host_header):
        """MLflow's status and reply, for a browser that knows the server by this name."""
        get = (
            "import http.client, sys; server = http.client.HTTPConnection('mlflow', 5000);"
            "server.request('GET', sys.argv[1], headers={'Host': sys.argv[2]});"
            "reply = server.getresponse(); print(reply.status, reply.read().decode())"
        )
        status, _, text = (
            self.spawn("client", ["python", "-c", get, path, host_header]).end().partition(" ")
        )
        return int(status), text

    def leaks(self, secret, *folders):
        """Where a secret shows: in the database, in what any command printed, or in these files."""
        dump = ["pg_dump", "postgresql://mlflow@postgres/mlflow"]
        self.spawn("client", dump, {"PGPASSWORD": SECRETS["POSTGRES_PASSWORD"]}).end()
        files = [p for name in folders for p in (self.folder / name).rglob("*") if p.is_file()]
        assert files
        printed = [command.process.args for command in self._started if secret in command.output]
        return printed + [path for path in files if secret.encode() in path.read_bytes()]

    def close(self):
        for command in reversed(self._started):
            if command.process.poll() is None:
                command.kill()
        self.network.close()
