"""Figures for function fitting. Frames have `arm, predictor, value, low, high`, and a `panel` for each small plot.

Colour is the arm. A trained model is a solid line or a filled dot, and the Bayes predictor for its mix is dashed or
hollow. Errors lie on logarithmic axes.
"""

import math

import altair as alt
import pandas as pd

from helpers.charts import theme

WIDTH = 600
FLOOR = 1e-5
"""Smaller errors are drawn here: least squares is exact, and would stretch the axis without end."""
ERROR = "relative error"
_ARM_COLOURS = theme.colour_scale(["Baseline", "ComFuncLearner"])
_LEGEND = {"orient": "top", "title": None, "labelLimit": 260}


def _rounded(frame: pd.DataFrame) -> pd.DataFrame:
    numbers = frame.select_dtypes("floating")
    return frame.assign(**{name: [float(f"{value:.3g}") for value in numbers[name]] for name in numbers})


def _order(frame: pd.DataFrame, column: str) -> list:
    return frame[column].drop_duplicates().tolist()


def _log_axis(channel: type, field: str, values: pd.Series, title: str) -> alt.X | alt.Y:
    """From one round number to another around the estimates; an interval that goes further is cut at the edge."""
    low, high = max(values.min(), FLOOR), max(values.max(), 10 * FLOOR)
    powers = range(math.floor(math.log10(low)) - 1, math.ceil(math.log10(high)) + 2)
    steps = [float(f"{step}e{power}") for power in powers for step in (1, 2, 5)]
    domain = [max(step for step in steps if step <= low / 1.2), min(step for step in steps if step >= high * 1.2)]
    ticks = [tick for tick in (steps if high / low < 20 else steps[::3]) if domain[0] <= tick <= domain[1]]
    short = "{'0.0001': '10⁻⁴', '0.00001': '10⁻⁵'}[datum.label] || datum.label"  # or neighbouring panels' labels meet
    axis = alt.Axis(values=ticks, format="~f", labelExpr=short, labelOverlap=True, labelSeparation=4, labelFlush=False)
    return channel(f"{field}:Q", title=title, scale=alt.Scale(type="log", domain=domain, clamp=True), axis=axis)


def _colour(frame: pd.DataFrame, column: str = "arm") -> alt.Color:
    """Other series never take the two arms' colours, and what is not a trained model is grey."""
    names = _order(frame, column)
    scale = theme.colour_scale([*_ARM_COLOURS.domain, *names])
    colours = dict(zip(scale.domain, scale.range, strict=True))
    colours |= dict.fromkeys(["truth", "no training"], theme.NEUTRAL)
    scale = alt.Scale(domain=names, range=[colours[name] for name in names])
    return alt.Color(f"{column}:N", scale=scale, legend=alt.Legend(symbolOpacity=1, **_LEGEND))


def _panels(layers: list[alt.Chart], frame: pd.DataFrame, width: float, height: float, columns: int) -> alt.FacetChart:
    chart = alt.layer(*layers, data=_rounded(frame)).properties(width=int(width), height=int(height))
    panel = {"field": "panel", "type": "nominal", "sort": _order(frame, "panel"), "title": None}
    if "row" in frame:
        row = alt.Row("row:N", sort=_order(frame, "row"), title=None)
        return chart.facet(row=row, column=alt.Column(**panel), spacing=12)
    return chart.facet(alt.Facet(**panel), columns=columns, spacing=14)


def _tooltip(frame: pd.DataFrame) -> list[str]:
    return [f"{name}:{'Q' if pd.api.types.is_numeric_dtype(frame[name]) else 'N'}" for name in frame]


def error_lines(frame: pd.DataFrame, x: str, title: str, *, log_x: bool = False) -> alt.FacetChart:
    """The error against the column `x`, with a band for its interval. A column `row` makes a grid of panels."""
    count, ticks = frame["panel"].nunique(), sorted(_order(frame, x))
    axis = alt.Axis(values=ticks, format="~f", labelOverlap=True) if len(ticks) < 8 else alt.Axis(tickCount=4)
    scale = alt.Scale(type="log" if log_x else "linear", nice=False, padding=5)
    base = alt.Chart().encode(x=alt.X(f"{x}:Q", title=title, scale=scale, axis=axis), color=_colour(frame))
    dashes = alt.Scale(domain=_order(frame, "predictor"), range=[[1, 0], [5, 3], [1, 2], [7, 2, 1, 2]])
    dash = alt.StrokeDash("predictor:N", scale=dashes, legend=alt.Legend(symbolStrokeColor=theme.NEUTRAL, **_LEGEND))
    value, low = (_log_axis(alt.Y, field, frame["value"], ERROR) for field in ("value", "low"))
    layers = [
        base.mark_area(opacity=0.18).encode(y=low, y2="high:Q", detail="predictor:N"),
        base.mark_line(strokeWidth=1.6).encode(y=value, strokeDash=dash),
        base.mark_circle(size=24, opacity=int(len(ticks) < 8)).encode(y=value, tooltip=_tooltip(frame)),
    ]
    return _panels(layers, frame, min(380, WIDTH / count - 18), 125 if "row" in frame else 200, count)


def error_dots(frame: pd.DataFrame, *, title: str = ERROR, rule: float | None = None) -> alt.FacetChart:
    """A dot and its interval for each `label`, with a vertical line at `rule`."""
    count, arms = frame["panel"].nunique(), _order(frame, "arm")
    values = pd.Series([*frame["value"], *([rule] if rule else [])])
    value, low = (_log_axis(alt.X, field, values, title) for field in ("value", "low"))
    label = alt.Y("label:N", sort=_order(frame, "label"), title=None, axis=alt.Axis(grid=True, tickBand="extent"))
    base = alt.Chart().encode(y=label, yOffset=alt.YOffset("arm:N", sort=arms), color=_colour(frame))
    shapes = alt.Scale(domain=_order(frame, "predictor"), range=["circle", "diamond", "square", "triangle"])
    dots = base.mark_point(size=45, opacity=1, strokeWidth=1.4).encode(
        x=value, shape=alt.Shape("predictor:N", scale=shapes, legend=alt.Legend(**_LEGEND)), tooltip=_tooltip(frame)
    )
    layers = [
        base.mark_rule(strokeWidth=1.6).encode(x=low, x2="high:Q"),
        dots,
        base.mark_circle(size=45, opacity=1).encode(x=value).transform_filter("datum.predictor == 'model'"),
    ]
    if rule:
        layers.insert(0, theme.reference_line(x=rule, dashed=False))
    height = frame["label"].nunique() * (12 + 11 * len(arms))
    return _panels(layers, frame, min(380, (WIDTH - 70) / count - 14), height, count)


def against_bayes(frame: pd.DataFrame) -> alt.LayerChart:
    """Each test class's error against the column `Bayes`, shaped by `level`, with the line on which they are equal."""
    values = pd.concat([frame["value"], frame["Bayes"]])
    x = _log_axis(alt.X, "Bayes", values, "error of the Bayes predictor for the training mix")
    y = _log_axis(alt.Y, "value", values, "error of the trained model")
    ends = x["scale"]["domain"]
    equal = alt.Chart(pd.DataFrame({"Bayes": ends, "value": ends})).mark_line(color=theme.NEUTRAL, strokeWidth=1)
    colour = _colour(frame).legend(title=None)
    shape = alt.Shape("level:N", title=None, sort=["intra-task", "look-alike", "intra-problem", "inter-problem"])
    dots = alt.Chart(_rounded(frame)).mark_point(size=55, opacity=0.9, strokeWidth=1.5)
    dots = dots.encode(x=x, y=y, color=colour, shape=shape, tooltip=_tooltip(frame))
    return alt.layer(equal.encode(x=x, y=y), dots).properties(width=380, height=320)


def fitted_curves(frame: pd.DataFrame) -> alt.FacetChart:
    """From `panel, curve, x, y`: the curve `truth` as a broad grey line, `examples` as dots, and the others as fits."""
    columns = min(4, frame["panel"].nunique())
    colour = _colour(frame[frame["curve"] != "examples"], "curve")
    base = alt.Chart().encode(x=alt.X("x:Q", scale=alt.Scale(nice=False)), y="y:Q", tooltip=_tooltip(frame))
    layers = [
        base.mark_line(strokeWidth=5, opacity=0.4).encode(color=colour).transform_filter("datum.curve == 'truth'"),
        base.mark_line(strokeWidth=1.6)
        .encode(color=colour)
        .transform_filter("datum.curve != 'truth' && datum.curve != 'examples'"),
        base.mark_circle(size=16, opacity=1, color=theme.NEUTRAL).transform_filter("datum.curve == 'examples'"),
    ]
    return _panels(layers, frame, min(420, WIDTH / columns - 14), 110 if columns > 1 else 220, columns)
