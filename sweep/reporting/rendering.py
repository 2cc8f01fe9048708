"""Figures as PDF and PNG, and the script that draws them in a browser. Neither uses the network."""

import json
from collections.abc import Mapping
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
import vl_convert

from sr.kernels.location import cache_root
from sweep.reporting.charts import Spec
from sweep.support.files import replacing

_PRINT = {"width": 380, "ink": "#1b1b1b", "paper": "white"}
_DPI = 150


def save(
    spec: Spec, data: Mapping[str, pd.DataFrame], slots: Mapping[str, Any], path: Path
) -> None:
    """Write PATH.pdf and PATH.png. The layout is the slow part, so both come from one SVG."""
    text, filling = json.dumps(spec), {**_PRINT, **slots}
    whole = json.loads(text, object_hook=lambda part: filling[part["$"]] if "$" in part else part)
    whole["datasets"] = {
        name: json.loads(table.to_json(orient="records", double_precision=15))
        for name, table in data.items()
    }
    whole["autosize"] = "pad"
    svg = vl_convert.vegalite_to_svg(whole, allowed_base_urls=[])
    Path(f"{path}.pdf").write_bytes(vl_convert.svg_to_pdf(svg))
    Path(f"{path}.png").write_bytes(vl_convert.svg_to_png(svg, ppi=_DPI))


def library() -> str:
    """Vega, Vega-Lite and Vega-Embed. Bundling them takes over a second, so it is done once."""
    kept = cache_root() / f"vega-{version('vl-convert-python')}.js"
    with suppress(OSError):
        return kept.read_text("utf-8")
    script = vl_convert.javascript_bundle()  # type: ignore[call-arg]
    with suppress(OSError), replacing(kept) as draft:
        draft.write_text(script, "utf-8")
    return script
