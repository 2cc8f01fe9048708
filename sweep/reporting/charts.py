"""Each kind of chart, once, in Vega-Lite. The page and the PDFs draw these same definitions.

A chart names its data, and leaves slots for what the reader or the medium decides:

| data | rows |
|---|---|
| `rows` | the sheet's, with the chosen metric as `y`, `half` and `text` |
| `curves` | `label`, `step`, `y`, `half`, and `lost` at the last point before a divergence |
| `levels` | `name` and `y` |
"""

from typing import Any

from sweep.reporting.sheet import Axis

type Spec = dict[str, Any]

# Okabe and Ito's palette without its yellow, then some of Tol's. Shapes tell series apart too.
_COLOURS = [
    "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00",
    "#888888", "#8F6BD6", "#999933", "#CC3355", "#44AA99", "#A5713F",
]  # fmt: skip
_SHAPES = ["circle", "square", "diamond", "triangle-up", "triangle-down"]
_CROSS = "M-1,-1L1,1M-1,1L1,-1"
_NUMBER = "abs(datum.value) < 1e6 && abs(datum.value) > 1e-4 || !datum.value ? ',.6~f' : '.2~e'"
_TICK = f"format(datum.value, {_NUMBER})"
_TICKS = {"labelExpr": f"datum.label && {_TICK}", "labelSeparation": 4}
_MOST_TICKS = 8
# An interval that reaches zero must not swallow a logarithmic axis.
_INTERVAL = [
    {
        "calculate": "max(datum.y - datum.half, log ? datum.y / 4 : datum.y > 0 ? 0 : -MAX_VALUE)",
        "as": "low",
    },
    {"calculate": "datum.y + datum.half", "as": "high"},
]
_MEASURED = {"filter": "isValid(datum.y) && (datum.y > 0 || !log)"}


def slot(name: str) -> Spec:
    """`metric`, its title; `scale` and `log`; `width`; `ink` and `paper`; the legend's
    `series` and `columns`; and the labels of all that are `overlaid`.
    """
    return {"$": name}


def _field(name: str, kind: str = "quantitative", **more: Any) -> Spec:
    return {"field": name, "type": kind, **more}


def _wrapped(width: int) -> str:
    """An expression that breaks a label between words."""
    line = f"regexp('(.{{1,{width}}})( |$)', 'g')"
    return rf"split(trim(replace(datum.label, {line}, '$1\n')), '\n')"


def _only(condition: str) -> list[Spec]:
    return [{"filter": condition}]


def _chart(data: str, layers: list[Spec], transform: Any = (), height: int = 250) -> Spec:
    ink = slot("ink")
    text: Spec = {"labelColor": ink, "titleColor": ink, "titleFontWeight": "normal"}
    text |= {"labelFontSize": 11, "titleFontSize": 12}
    lines = {"domainColor": ink, "tickColor": ink, "gridColor": ink, "gridOpacity": 0.08}
    legend = {"orient": "bottom", "labelLimit": 0, "symbolLimit": 0, "titleLimit": 0}
    colours = (
        layer["encoding"]["shape"]["field"] for layer in layers if "shape" in layer["encoding"]
    )
    return {
        "usermeta": {"series": next(colours, None)},  # the field whose values the legend lists
        "data": {"name": data},
        "params": [{"name": "log", "value": slot("log")}],
        "transform": list(transform),
        "layer": layers,
        "width": slot("width"),
        "height": height,
        "autosize": {"type": "fit-x", "contains": "padding"},
        "background": slot("paper"),
        "config": {
            "font": "Liberation Sans, Arial, Helvetica, sans-serif",
            "scale": {"zero": False},
            "view": {"stroke": None},
            "axis": text | lines,
            "legend": text | legend,
            "range": {"category": _COLOURS, "symbol": _SHAPES},
            "mark": {"aria": False},  # the table says it all, and better
        },
    }


def _y(name: str = "y") -> Spec:
    scale = {"type": slot("scale"), "nice": False, "padding": 14}
    return _field(name, title=slot("metric"), scale=scale, axis={"tickCount": 6, **_TICKS})


def _along(axis: Axis) -> Spec:
    if not axis.numeric:
        ticks = {"labelAngle": -30 * (len(axis.values) > 4), "labelLimit": 130}
        return _field(axis.id, "nominal", title=axis.title, axis=ticks, scale={"type": "point"})
    scale = {"type": "log" if axis.log else "linear", "nice": False, "padding": 16}
    few = len(axis.values) <= _MOST_TICKS and not axis.searched
    listed = {"values": axis.values, "labelExpr": _TICK, "labelOverlap": "greedy"}
    return _field(axis.id, title=axis.title, scale=scale, axis=listed if few else _TICKS)


def _series(name: str, order: Any) -> Spec:
    """One legend, for colour and shape together. A filter leaves each series its looks."""
    legend = {"columns": slot("columns"), "labelExpr": _wrapped(52), "symbolOpacity": 1}
    legend["values"] = slot("series")
    shared = _field(name, "nominal", title=None, scale={"domain": order}, legend=legend)
    return {"color": shared, "shape": shared}


def _tips(*first: Spec) -> list[Spec]:
    names = {"label": "configuration", "text": slot("metric"), "seeds": "seeds"}
    names |= {"standing": "verdict"}
    return [*first, *(_field(name, "nominal", title=title) for name, title in names.items())]


def _points(place: Spec, looks: Spec, tips: list[Spec], bars: bool) -> list[Spec]:
    """Means, faint if a race dropped them early; and along the top, a cross for a divergence."""
    colour = {"color": looks["color"]}
    faint = {"condition": {"test": "datum.dropped", "value": 0.4}, "value": 1}
    interval = {
        "transform": [_MEASURED, *_only("!datum.dropped"), *_INTERVAL],
        "mark": {"type": "rule", "opacity": 0.6},
        "encoding": {**place, **colour, "y": _y("low"), "y2": {"field": "high"}},
    }
    means = {
        "transform": [_MEASURED],
        "mark": {"type": "point", "filled": True, "size": 55},
        "encoding": {**place, **looks, "y": _y(), "opacity": faint, "tooltip": tips},
    }
    crosses = {
        "transform": [
            *_only("datum.lost"),
            {"window": [{"op": "row_number", "as": "pile"}], "groupby": [place["x"]["field"]]},
        ],
        "mark": _cross(y={"expr": "2 - 7 * min(datum.pile, 12)"}),
        "encoding": {**place, **colour, "tooltip": tips},
    }
    return [*[interval] * bars, means, crosses]


def _cross(**more: Any) -> Spec:
    hoverable = {"fill": "transparent", "filled": False}
    return {"type": "point", "shape": _CROSS, "size": 40, "opacity": 1, **hoverable, **more}


def _levels() -> list[Spec]:
    shared = {"data": {"name": "levels"}, "transform": [_MEASURED]}
    label = {"type": "text", "align": "left", "x": 4, "dy": -6, "fontSize": 10}
    tips = [_field("name", "nominal", title="level"), _field("y", title="value", format=".3~g")]
    rule = {"type": "rule", "strokeDash": [1, 3], "color": slot("ink")}
    return [
        shared | {"mark": rule, "encoding": {"y": _y(), "tooltip": tips}},
        shared | {
            "mark": label | {"color": slot("ink")},
            "encoding": {"y": _y(), "text": _field("name", "nominal")},
        },
    ]  # fmt: skip


def _best_of(*groups: str) -> list[Spec]:
    """A configuration that had every seed goes before one that a race dropped."""
    order = [{"field": name} for name in ("lost", "early", "order")]
    return [
        {"calculate": "datum.dropped > 0", "as": "early"},
        {"window": [{"op": "row_number", "as": "place"}], "groupby": groups, "sort": order},
        *_only("datum.place == 1"),
    ]


def curves() -> Spec:
    looks = _series("label", slot("overlaid"))
    x = _field("step", title="environment step", axis={"tickCount": 5}, scale={"nice": False})
    line = {"x": x, "y": _y(), "color": looks["color"]}
    tips = [
        _field("label", "nominal", title="configuration"),
        _field("step", format=","),
        _field("y", title=slot("metric"), format=".3~g"),
        _field("half", title="±", format=".2~g"),
    ]
    marks: list[Spec] = [
        {
            "transform": _INTERVAL,
            "mark": {"type": "area", "opacity": 0.15},
            "encoding": line | {"y": _y("low"), "y2": {"field": "high"}},
        },
        {"mark": {"type": "line", "strokeWidth": 1.5}, "encoding": line},
        {
            "mark": {"type": "point", "filled": True, "size": 22, "opacity": 1}
            | {"stroke": "transparent", "strokeWidth": 10},  # easier to hover over
            "encoding": line | looks | {"tooltip": tips},
        },
        {"transform": _only("datum.lost"), "mark": _cross(size=110), "encoding": line},
    ]
    return _chart("curves", [*marks, *_levels()], [_MEASURED])


def effect(axis: Axis, series: str, order: list[str], across: bool = False) -> Spec:
    """The metric along one axis. A series without that axis, as dense has no rank, is a rule."""
    looks, place = _series(series, order), {"x": _along(axis)}
    tips = _tips(_field(axis.id, "nominal", title=axis.title))
    line = {
        "transform": [_MEASURED, *_only("!datum.dropped")],
        "mark": {"type": "line", "strokeWidth": 1.5},
        "encoding": {**place, "y": _y(), "color": looks["color"]},
    }
    marks = [line] * (axis.numeric and not axis.searched)
    marks += _points(place, looks, tips, bars=not axis.searched)
    for mark in marks:
        mark["transform"] = [*_only(f"isValid(datum.{axis.id})"), *mark["transform"]]
    rule = {
        "transform": [*_only(f"!isValid(datum.{axis.id})"), _MEASURED],
        "mark": {"type": "rule", "strokeDash": [6, 3], "strokeWidth": 1.5},
        "encoding": {"y": _y(), "color": looks["color"], "tooltip": _tips()},
    }
    return _chart("rows", [rule, *marks, *([] if across else _levels())], _best_of(series, axis.id))


def cost(metric: str, title: str, series: str, order: list[str]) -> Spec:
    scale = {"type": "log", "nice": False, "padding": 16}
    place = {"x": _field(metric, title=title, scale=scale, axis={"tickCount": 5, **_TICKS})}
    tips = _tips(_field(metric, title=title, format=".3~g"))
    marks = _points(place, _series(series, order), tips, bars=True)[:-1]
    return _chart("rows", marks, [*_best_of("cell"), *_only(f"datum.{metric} > 0")])


def landscape(x: Axis, y: Axis) -> Spec:
    """Every configuration in the plane of two axes."""
    place = {"x": _along(x), "y": _along(y), "tooltip": _tips()}
    scale = {"type": slot("scale"), "scheme": "viridis", "reverse": True}
    colour = _field("y", title=slot("metric"), scale=scale, legend={"format": ".3~g"})
    means = {
        "transform": [_MEASURED],
        "mark": {"type": "circle", "size": 80, "opacity": 1, "stroke": "grey", "strokeWidth": 0.5},
        "encoding": place | {"color": colour},
    }
    lost = {"transform": _only("datum.lost"), "mark": _cross(stroke="#D55E00"), "encoding": place}
    return _chart("rows", [means, lost], _only(f"isValid(datum.{x.id}) && isValid(datum.{y.id})"))


def divergence(title: str, columns: list[str], lines: list[str]) -> Spec:
    """Trials that diverged, of all those with the same `column` and `line`."""
    sums = [{"op": "sum", "field": name, "as": name} for name in ("lost", "seeds")]
    counted = [
        {"aggregate": sums, "groupby": ["column", "line"]},
        {"calculate": "datum.lost / datum.seeds", "as": "share"},
        {"calculate": "datum.lost + '/' + datum.seeds", "as": "count"},
    ]
    ticks = {"labelAngle": 0, "labelOverlap": True, "labelSeparation": 4}
    wrapped = {
        "labelLimit": 0,
        "labelExpr": _wrapped(24),
        "labelBaseline": "bottom",
    }
    place = {
        "x": _field("column", "ordinal", title=title, sort=columns, axis=ticks),
        "y": _field("line", "nominal", title=None, sort=lines, axis=wrapped),
        "tooltip": [
            _field("column", "nominal", title=title),
            _field("line", "nominal", title="with"),
            _field("count", "nominal", title="diverged"),
        ],
    }
    scale = {"domain": [0, 1], "range": ["#E4EEF5", "#E8823C"], "interpolate": "rgb"}
    shares = {"format": "%", "values": [0, 0.5, 1]}
    shade = _field("share", title="share of trials diverged", scale=scale, legend=shares)
    cells = {
        "mark": {"type": "rect", "stroke": slot("paper")},
        "encoding": place | {"color": shade},
    }
    counts = {
        "mark": {"type": "text", "fontSize": 10, "color": "black"},
        "encoding": place | {"text": _field("count", "nominal")},
    }
    height = len(lines) * (12 + 14 * min(1 + max(map(len, lines)) // 20, 4))
    return _chart("rows", [cells, *[counts] * (len(columns) <= _MOST_TICKS)], counted, height)


def _plane(names: list[str]) -> Spec:
    """States, as `u` and `v`. A grid world's rows count downwards."""
    return {
        channel: _field(field, title=name, axis={"tickCount": 5, "grid": False}, scale=scale)
        for channel, field, name in zip("xy", "uv", names, strict=False)
        for scale in [{"nice": False, "padding": 6, "reverse": name == "row"}]
    }


def _shade(name: str, title: str, **scale: Any) -> Spec:
    return {"color": _field(name, title=title, scale=scale), "tooltip": _field(name, title=title)}


def values(names: list[str], shown: str, title: str, scale: Spec) -> Spec:
    """One column of the portrait, over the states."""
    encoding = _plane(names) | _shade(shown, title, **scale)
    encoding.setdefault("y", _field(shown, title=title))
    mark = {"type": "circle", "size": 36, "opacity": 1}
    return _chart("states", [{"mark": mark, "encoding": encoding}])


def path(names: list[str]) -> Spec:
    """`run` counts the gaps so far, which the line must not bridge."""
    order = {"order": _field("frame"), "detail": _field("run", "nominal")}
    encoding = _plane(names) | order
    if len(names) == 1:
        encoding |= {"x": _field("frame", title="sample"), "y": encoding["x"]}
    mark = {"type": "line", "strokeWidth": 0.6, "color": _COLOURS[0], "strokeJoin": "round"}
    return _chart("states", [{"mark": mark, "encoding": encoding}], height=300)


def occupancy(names: list[str]) -> Spec:
    encoding = _plane(names) | _shade("seconds", "time spent (s)", scheme="viridis")
    encoding |= {"x2": {"field": "u2"}, "y2": {"field": "v2" if len(names) > 1 else "v"}}
    if len(names) == 1:
        encoding |= {"y": _field("seconds", title="time spent (s)"), "y2": {"datum": 0}}
    return _chart("states", [{"mark": "rect", "encoding": encoding}], height=300)
