"""The command line. Everything slow to import waits until it is needed."""

import argparse
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from sweep.support.errors import BadInput, ServiceError, Stopped, unknown
from sweep.support.redaction import redact
from sweep.support.signals import stop_on_signals

if TYPE_CHECKING:
    from sweep.model.options import Options
    from sweep.model.plan import Plan

_HELP = """\
Sweep successor-representation learners on Ray, and track them in MLflow.

  python -m sweep +grid                      the default grid; also =smoke, =paper, =my.yaml
  python -m sweep +grid rank=8,16 seeds=10   replace some axes; finished trials are reused
  python -m sweep +grid --dry-run            what would run, and about how long it would take
  python -m sweep +grid search=race          the same answer from far fewer trials
  python -m sweep data=rat.csv tau=1,4       learn from a recording
  python -m sweep ui [--port N]              MLflow's UI on the results
  python -m sweep list                       the stored sweeps; name=fig3 names one
  python -m sweep report [NAME] [--all]      a sweep's report again, or one of all trials
  python -m sweep export FILE [NAME] [--curves] [--confirmations]    trials, as .csv or .parquet
  python -m sweep export table.tex [NAME]    the best of each learner and rank; also .md
  python -m sweep study [NAME]               run a ready-made experiment, or list them

Axes take a,b or [a,b] or range(start,stop,step), linspace or logspace(first,last,count), and
with search=tpe or search=random, interval(low,high) or tag(log,interval(low,high)):
  learner    deferred, incremental, dense, lstd
  rank  lambda  gamma  alpha  half_life  buffer  steps  evaluations
  env        mountain_car, four_rooms, open_room, track, hairpin, acrobot, frozen_lake, ...
  policy     pumping, random                 parameters too: policy.epsilon=0,0.3
  features   tiles, one_hot, rbf, fourier    parameters too: features.tilings=4,8

Options (--config-dir DIR adds your own groups and grids):
{options}

Exit status: 0 done, 1 a trial or service failed, 2 bad input, 130 or 143 stopped.
docs/configuration.md has every key.
"""
_WHERE = ("output", "experiment", "tracking_uri", "artifacts")
_TRIALS, _TABLES = (".csv", ".parquet"), (".tex", ".md")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadInput(f"{message}. See python -m sweep --help.")


def _help() -> str:
    from sweep.model.options import OPTIONS

    named = {
        k + f"={o.default}" * bool(o.default): o.metadata["meaning"] for k, o in OPTIONS.items()
    }
    return _HELP.format(options="\n".join(f"  {key:<16} {text}" for key, text in named.items()))


def _dispatch(words: list[str]) -> int:
    if not words or {"-h", "--help"} & set(words):
        print(_help(), end="")
        return 0
    name = words.pop(0) if words[0].isalpha() else ""
    if name not in _COMMANDS:
        raise unknown("command", name, [*filter(None, _COMMANDS), "+grid", "key=value"])
    command, flags = _COMMANDS[name]
    parser = _Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("words", nargs="*")
    for flag in flags:
        parser.add_argument(flag, action="store_true")
    if name == "ui":
        parser.add_argument("--port", type=int, default=5000)
    if "--dry-run" in flags:
        parser.add_argument("-m", "--multirun", action="store_true")  # every run is one
        parser.add_argument("--config-dir", "-cd")
    given = parser.parse_intermixed_args(words)
    if folder := getattr(given, "config_dir", None):
        given.words.append(f"--config-dir={folder}")
    return command(given) or 0


def _preview(plan: Plan) -> int:
    from sweep.service.dry_run import preview

    print(preview(plan))
    return 0


def _sweep(given: argparse.Namespace) -> int:
    from sweep.config.plan import make_plan
    from sweep.config.request import parse

    plan = make_plan(parse(given.words))
    if given.dry_run:
        return _preview(plan)
    from sweep.service.sweeping import run_sweep

    return 1 if run_sweep(plan).failed else 0


def _reading(words: list[str], *also: str) -> tuple[Options, dict[str, Any]]:
    """The options of a command that reads results, and those of `also` that were given.

    A word that is not a setting is a sweep's `name`.
    """
    from sweep.config.request import read_words
    from sweep.model.options import OPTIONS, Options
    from sweep.tracking.location import Location

    def is_name(word: str) -> bool:
        key, equals, _ = word.partition("=")
        return "name" in also and not (equals and key in OPTIONS)

    names = list(filter(is_name, words))
    typed = read_words([word for word in words if not is_name(word)])
    if len(names) + ("name" in typed) > 1:
        raise BadInput(
            f"'{names[-1]}' is not allowed: give one sweep's name, in quotes if it has spaces, "
            f"and any of the keys {', '.join([*_WHERE, *also[1:]])}."
        )
    if names:
        typed["name"] = names[0]
    for key in typed.keys() - {*_WHERE, *also}:
        raise unknown("key for this command", key, [*_WHERE, *also])
    Location.of(options := Options.of(typed)).require()
    return options, {key: getattr(options, key) for key in also if key in typed}


def _ui(given: argparse.Namespace) -> int:
    if not 0 < given.port < 2**16:
        raise BadInput(f"--port {given.port} is not allowed: use 1 to 65535.")
    options, _ = _reading(given.words)
    from sweep.service.ui import show

    try:
        show(options, given.port)
    except Stopped as stop:
        return stop.status
    return 0


def _list(given: argparse.Namespace) -> int:
    options, _ = _reading(given.words)
    from sweep.service.listing import listing

    print(listing(options))
    return 0


def _report(given: argparse.Namespace) -> int:
    options, changes = _reading(given.words, "name", "select", "tolerance")
    from sweep.service.report import rebuild_report

    print(f"Report: {rebuild_report(options, changes.pop('name', None), given.all, **changes)}")
    return 0


def _export(given: argparse.Namespace) -> int:
    from sweep.model.options import OPTIONS

    bare = (word for word in given.words if word.partition("=")[0] not in OPTIONS)
    file = next((word for word in bare if Path(word).suffix.lower() in _TRIALS + _TABLES), None)
    if file is None:
        raise BadInput("export needs a file name that ends in .csv or .parquet, or .tex or .md.")
    given.words.remove(file)
    path = Path(file).expanduser()
    best = path.suffix.lower() in _TABLES
    if best and (given.curves or given.confirmations):
        raise BadInput("--curves and --confirmations need a .csv or .parquet file.")
    options, changes = _reading(given.words, "name", *("select", "tolerance") * best)
    if changes.pop("name", None) and given.all:
        raise BadInput("give a sweep's name or --all, not both.")
    from sweep.service import export

    if best:
        rows = export.export_best(options, path, given.all, **changes)
    else:
        rows = export.export_trials(options, path, given.curves, given.confirmations)
    print(f"Wrote {rows:,} rows to {path}.")
    return 0


def _study(given: argparse.Namespace) -> int:
    from sweep.studies import catalogue

    if not given.words:
        print(catalogue.listing())
        return 0
    plan = catalogue.plan(given.words[0], given.words[1:])
    if given.dry_run:
        return _preview(plan)
    from sweep.studies.lab import conduct

    conduct(given.words[0], plan)
    return 0


_COMMANDS = {
    "": (_sweep, ["--dry-run"]),
    "ui": (_ui, []),
    "list": (_list, []),
    "report": (_report, ["--all"]),
    "export": (_export, ["--curves", "--confirmations", "--all"]),
    "study": (_study, ["--dry-run"]),
}


def main() -> NoReturn:
    stop_on_signals()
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
