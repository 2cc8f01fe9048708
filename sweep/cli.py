"""The command line. Everything slow to import waits until it is needed."""

import argparse
import os
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from sweep.support.errors import BadInput, ServiceError, Stopped, unknown
from sweep.support.shell import redact

if TYPE_CHECKING:
    from sweep.config.request import Request

_HELP = """\
Sweep successor-representation learners on Ray, and track them in MLflow.

  python -m sweep +grid                      the default grid; also =smoke, =paper, =my.yaml
  python -m sweep +grid rank=8,16 seeds=10   replace some axes; finished trials are reused
  python -m sweep +grid --dry-run            what would run, and about how long it would take
  python -m sweep ui [--port N]              MLflow's UI on the results
  python -m sweep report [--all]             rebuild the latest sweep's report, or one of all trials
  python -m sweep export FILE [--curves] [--confirmations]    one row a trial, .csv or .parquet
  python -m sweep study [NAME]               run a ready-made experiment, or list them

Axes take a,b or [a,b] or range(start,stop,step) or logspace(first,last,count):
  learner    deferred, incremental, dense, lstd
  rank  lambda  gamma  alpha  buffer  steps  evaluations
  env        mountain_car, four_rooms, open_room, track, hairpin, acrobot, frozen_lake, ...
  policy     pumping, random                 parameters too: policy.epsilon=0,0.3
  features   tiles, one_hot, rbf, fourier    parameters too: features.tilings=4,8

Options:
  seeds=5  output=results  experiment=sr  workers=N  tracking_uri=URI  ray.address=HOST:PORT

Exit status: 0 done, 1 a trial or service failed, 2 bad input, 130 or 143 stopped.
docs/configuration.md has every key.
"""
_FLAGS = {
    "": ["--dry-run"],
    "ui": [],
    "report": ["--all"],
    "export": ["--curves", "--confirmations"],
    "study": ["--dry-run"],
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadInput(f"{message}. See python -m sweep --help.")


def _dispatch(words: list[str]) -> int:
    if not words or {"-h", "--help"} & set(words):
        print(_HELP, end="")
        return 0
    name = words.pop(0) if words[0].isalpha() else ""
    if name not in _FLAGS:
        raise unknown("command", name, [*filter(None, _FLAGS), "+grid", "key=value"])
    parser = _Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("words", nargs="*")
    for flag in _FLAGS[name]:
        parser.add_argument(flag, action="store_true")
    if name == "ui":
        parser.add_argument("--port", type=int, default=5000)
    commands = {"": _sweep, "ui": _ui, "report": _report, "export": _export, "study": _study}
    return commands[name](parser.parse_intermixed_args(words)) or 0


def _sweep(given: argparse.Namespace) -> int:
    from sweep.config.plan import make_plan
    from sweep.config.request import parse

    plan = make_plan(parse(given.words))
    if given.dry_run:
        from sweep.service.dry_run import preview

        print(preview(plan))
        return 0
    from sweep.service.sweeping import run_sweep

    return 1 if run_sweep(plan).failed else 0


def _where(words: list[str], *also: str) -> "Request":
    """Parse the settings of a command that reads results, and check that there are some."""
    from sweep.config.request import parse
    from sweep.tracking.location import Location

    request, allowed = parse(words), ["output", "experiment", "tracking_uri", *also]
    for key in request.given.keys() - request.in_file.keys() - set(allowed):
        raise unknown("key for this command", key, allowed)
    Location.of(request.options).require()
    return request


def _ui(given: argparse.Namespace) -> int:
    if not 0 < given.port < 2**16:
        raise BadInput(f"--port {given.port} is not allowed: use 1 to 65535.")
    options = _where(given.words).options
    from sweep.service.ui import show

    try:
        show(options, given.port)
    except Stopped as stop:
        return stop.status
    return 0


def _report(given: argparse.Namespace) -> int:
    request = _where(given.words, "tolerance")
    from sweep.service.results import rebuild_report

    tolerance = request.options.tolerance if "tolerance" in request.given else None
    print(f"Report: {rebuild_report(request.options, given.all, tolerance)}")
    return 0


def _export(given: argparse.Namespace) -> int:
    names = [w for w in given.words if w.lower().endswith((".csv", ".parquet"))]
    if not names:
        raise BadInput("export needs a file name that ends in .csv or .parquet.")
    options = _where([word for word in given.words if word is not names[0]]).options
    from sweep.reporting.tables import write_table
    from sweep.service.results import Stored

    path = Path(names[0]).expanduser()
    table = Stored(options).table(given.confirmations, given.curves)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_table(table.drop(columns="description", errors="ignore"), path)
    print(f"Wrote {len(table):,} rows to {path}.")
    return 0


def _study(given: argparse.Namespace) -> int:
    from sweep.studies import catalogue

    if not given.words:
        print(catalogue.listing())
        return 0
    plan = catalogue.plan(given.words[0], given.words[1:])
    if given.dry_run:
        from sweep.service.dry_run import preview

        print(preview(plan))
        return 0
    from sweep.studies.lab import conduct

    conduct(given.words[0], plan)
    return 0


def _stop(number: int, _frame: object) -> None:
    raise Stopped(number)


def main() -> NoReturn:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _stop)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        status = _dispatch(sys.argv[1:])
    except Stopped as stop:
        print(stop, file=sys.stderr)
        status = stop.status
    except (BadInput, ServiceError, OSError) as error:
        print(f"error: {redact(str(error))}", file=sys.stderr)
        status = getattr(error, "status", 1)
    sys.stdout.flush()
    # All is closed by now. Ray's exit hooks can hang after a signal, and unloading takes a second.
    os._exit(status)
