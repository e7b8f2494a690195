"""One look for every figure. The colours read on light and dark pages, and under common colour blindness."""

from collections.abc import Iterable
from itertools import cycle
from typing import Any

import altair as alt

NEUTRAL = "#858b93"
"""For chance levels, references and other marks that would be black on paper."""

DASHES = [5, 3]

PALETTE = ("#2f7fc1", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#8f6bd6", "#9a9a2e", "#a9714b", "#e0557a")

_TEST_SETS = ("snli", "mnli", "wnli", "scitail", "rte", "hans", "anli", "paws")
_FIXED = {
    **dict(zip(_TEST_SETS, PALETTE, strict=False)),
    "baseline": PALETTE[0],
    "comfunclearner": PALETTE[1],
}

CORRELATION_SCALE = alt.Scale(
    domain=[-1, -0.5, 0, 0.5, 1], range=["#b35806", "#f1a340", "#f3f3f3", "#92c5de", "#2166ac"], clamp=True
)

_FONT = "system-ui, -apple-system, 'Segoe UI', Roboto, Helvetica, Arial, sans-serif"
CONFIG: dict[str, Any] = {
    "font": _FONT,
    "view": {"continuousWidth": 420, "continuousHeight": 260, "stroke": None},
    "axis": {"labelFontSize": 11, "titleFontSize": 12, "titleFontWeight": 500, "gridColor": "#88888830"},
    "axisX": {"labelSeparation": 4},
    "legend": {"labelFontSize": 11, "titleFontSize": 12, "titleFontWeight": 500},
    "header": {"labelFontSize": 12, "titleFontSize": 12},
    "title": {"fontSize": 13, "fontWeight": 600},
    "range": {"category": list(PALETTE)},
}


def colour_scale(names: Iterable[str]) -> alt.Scale:
    """A scale that gives each test set and arm its own colour in every figure, and other names the colours left."""
    domain = list(dict.fromkeys(names))
    fixed: dict[str, str] = {}
    for name in domain:
        colour = _FIXED.get(str(name).lower())
        if colour and colour not in fixed.values():
            fixed[name] = colour
    spare = cycle([colour for colour in PALETTE if colour not in fixed.values()] or PALETTE)
    return alt.Scale(domain=domain, range=[fixed.get(name) or next(spare) for name in domain])


def reference_line(*, dashed: bool = True, per: str | None = None, **at: float) -> alt.Chart:
    """A grey line at fixed values of `x`, `y`, `x2` or `y2`, to layer with a chart. `per` names a facet's field."""
    once = alt.Chart().transform_aggregate(rows="count()", groupby=[per] if per else [])  # not once for each row
    line = once.mark_rule(color=NEUTRAL, strokeDash=DASHES if dashed else [])
    return line.encode(**{channel: alt.datum(value) for channel, value in at.items()})


def themed_spec(chart: alt.TopLevelMixin) -> dict[str, Any]:
    """The chart as Vega-Lite with its data inside, in the book's look wherever the chart sets none of its own."""
    with alt.data_transformers.enable("default", max_rows=None), alt.theme.enable("none"):
        spec = chart.to_dict(validate=False)  # Altair has checked each part as it was made; checking again is slow
    own = spec.get("config", {})
    merged = {key: {**value, **own.get(key, {})} for key, value in CONFIG.items() if isinstance(value, dict)}
    return {**spec, "config": {**CONFIG, **own, **merged}}
