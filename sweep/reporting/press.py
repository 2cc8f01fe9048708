"""Vega-Lite charts as PDF and PNG files. As a script, it draws those on its standard input.

It imports nothing of ours, so that such a process starts at once.
"""

import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import vl_convert

_DPI = 150


def draw(charts: Mapping[str, dict[str, Any]]) -> None:
    """Write PATH.pdf and PATH.png. The layout is the slow part, so both come from one SVG."""
    for path, chart in charts.items():
        svg = vl_convert.vegalite_to_svg(chart, allowed_base_urls=[])
        Path(f"{path}.pdf").write_bytes(vl_convert.svg_to_pdf(svg))
        Path(f"{path}.png").write_bytes(vl_convert.svg_to_png(svg, ppi=_DPI))


if __name__ == "__main__":
    draw(json.load(sys.stdin))
