"""The files in deploy/ keep in step with the project. These need no cluster."""

import tomllib

import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version
from ray.runtime_env import RuntimeEnv

from tests.sweep.helpers import ROOT


def pins(lines):
    wanted = (Requirement(line) for line in lines if line and not line.startswith("#"))
    return {canonicalize_name(one.name): one.specifier for one in wanted}


def test_a_bare_cluster_is_sent_a_pin_for_every_dependency(monkeypatch):
    monkeypatch.chdir(ROOT)
    sent = RuntimeEnv(**yaml.safe_load((ROOT / "deploy/runtime-env.yaml").read_text()))
    pinned = pins(sent["pip"]["packages"])  # Ray's cache goes by these lines
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    needed = pins([*project["dependencies"], *extras["gym"], *extras["postgres"]])
    assert needed.keys() - pinned.keys() == set()
    assert {clause.operator for name in needed for clause in pinned[name]} == {"=="}


def test_kuberay_is_told_the_version_in_the_image():
    _, cluster = yaml.safe_load_all((ROOT / "deploy/kuberay.yaml").read_text())
    pinned = pins((ROOT / "constraints.txt").read_text().splitlines())
    assert pinned["ray"] == f"=={cluster['spec']['rayVersion']}"


def test_the_lowest_releases_allowed_are_those_that_are_tested():
    pinned = pins((ROOT / "constraints.txt").read_text().splitlines())
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for name, allowed in pins(project["dependencies"]).items():
        (tested,) = (Version(clause.version) for clause in pinned[name])
        (lowest,) = (Version(clause.version) for clause in allowed if clause.operator == ">=")
        assert tested in allowed and lowest.release[:2] == tested.release[:2], name
    assert f"FROM python:{(ROOT / '.python-version').read_text().strip()}-" in (
        (ROOT / "Dockerfile").read_text()
    )
