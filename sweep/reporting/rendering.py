"""Figures as PDF and PNG, and the script that draws them in a browser. Neither uses the network."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
import vl_convert

from sr.kernels.location import cache_root
from sweep.reporting import press
from sweep.reporting.charts import Spec
from sweep.support.files import replacing

_PRINT = {"width": 380, "ink": "#1b1b1b", "paper": "white"}
_WORTH_A_PROCESS = 4  # charts that take as long as starting Vega does


def filled(spec: Spec, data: Mapping[str, pd.DataFrame], slots: Mapping[str, Any]) -> Spec:
    """A chart for print, with its data and with values in its slots."""
    text, filling = json.dumps(spec), {**_PRINT, **slots}
    whole: Spec = json.loads(text, object_hook=lambda x: filling[x["$"]] if "$" in x else x)
    whole["datasets"] = {
        name: json.loads(table.to_json(orient="records", double_precision=15))
        for name, table in data.items()
    }
    return whole | {"autosize": "pad"}


def save(charts: Mapping[Path, Spec], cores: int) -> None:
    """Write PATH.pdf and PATH.png for each. vl-convert holds the GIL, so processes share them."""
    named = [(str(path), chart) for path, chart in charts.items()]
    count = max(min(cores, len(named) // _WORTH_A_PROCESS), 1)
    own, *shares = (dict(named[first::count]) for first in range(count))
    with ExitStack() as stack:
        helpers = [stack.enter_context(_drawing(share)) for share in shares]
        press.draw(own)
        for helper, share in zip(helpers, shares, strict=True):
            if helper.wait():  # here, its error has a traceback
                press.draw(share)


def _drawing(charts: dict[str, Spec]) -> subprocess.Popen[bytes]:
    with tempfile.TemporaryFile() as file:
        file.write(json.dumps(charts).encode())
        file.seek(0)
        command = [sys.executable, "-P", press.__file__]
        return subprocess.Popen(command, stdin=file, stderr=subprocess.DEVNULL)


def library() -> str:
    """Vega, Vega-Lite and Vega-Embed. Bundling them takes over a second, so it is done once."""
    kept = cache_root() / f"vega-{version('vl-convert-python')}.js"
    with suppress(OSError):
        return kept.read_text("utf-8")
    script = vl_convert.javascript_bundle()  # type: ignore[call-arg]
    with suppress(OSError), replacing(kept) as draft:
        draft.write_text(script, "utf-8")
    return script
