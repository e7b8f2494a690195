"""Figures for tables of which the book keeps only counts in bins."""

import altair as alt
import pandas as pd

from helpers.charts import theme
from helpers.charts.trajectories import by_set


def binned(
    bins: pd.DataFrame, curves: pd.DataFrame | None = None, *, x: str, y: str | None = None, unit: str, columns: int = 3
) -> alt.FacetChart:
    """A scatter plot for each `set`, as cells `x, x2, y, y2` shaded by their `count`, under curves `x, y`."""
    frame = pd.concat([bins, curves], ignore_index=True)
    frame = frame.astype(dict.fromkeys(["x", "x2", "y", "y2"], float)).round(4)
    scale, axis = alt.Scale(zero=False, nice=False), alt.Axis(tickCount=4, grid=False)
    base = alt.Chart().encode(
        x=alt.X("x:Q", title=x, scale=scale, axis=axis), y=alt.Y("y:Q", title=y, scale=scale, axis=axis)
    )
    ticks = [count for count in (1, 3, 10, 30, 100, 300) if count <= bins["count"].max()]
    shade = alt.Color(
        "count:Q",
        scale=alt.Scale(type="log", range=["#a6cbe8", "#1b5e9b"]),
        legend=alt.Legend(title=unit, orient="top", titleOrient="left", gradientLength=140, values=ticks, format="d"),
    )
    tooltip = [alt.Tooltip("count:Q", title=unit), "x:Q", "x2:Q", "y:Q", "y2:Q"]
    layers = [
        base.transform_filter("datum.count > 0").mark_rect().encode(x2="x2", y2="y2", color=shade, tooltip=tooltip)
    ]
    if curves is not None:
        layers.append(base.transform_filter("!isValid(datum.count)").mark_line(color=theme.PALETTE[3], strokeWidth=2))
    return by_set(alt.layer(*layers), frame, columns).resolve_scale(y="independent", x="independent")


def choices(pairs: pd.DataFrame) -> alt.LayerChart:
    """Each pair's correlation and interval under each `run`, on one line, with the raw correlation as a cross."""
    frame = pairs.assign(pair=pairs["set_a"] + " · " + pairs["set_b"])
    frame = frame[["pair", "run", "r", "low", "high", "r_raw", "verdict"]].round(3)
    runs = frame["run"].unique().tolist()
    axis = alt.Axis(grid=True, tickBand="extent", ticks=False, domain=False, labelLimit=200)
    rows = alt.Chart().encode(y=alt.Y("pair:N", title=None, sort=None, axis=axis, scale=alt.Scale(type="band")))
    legend = alt.Legend(orient="top", columns=2, title=None, labelLimit=280)
    each = rows.encode(
        yOffset=alt.YOffset("run:N", sort=runs),
        color=alt.Color("run:N", scale=theme.colour_scale(runs), legend=legend),
        tooltip=["pair:N", "run:N", "r:Q", "low:Q", "high:Q", "r_raw:Q", "verdict:N"],
    )

    def x(field: str) -> alt.X:
        return alt.X(f"{field}:Q", title="correlation", scale=alt.Scale(domain=[-1, 1]), axis=alt.Axis(tickCount=5))

    return alt.layer(
        theme.reference_line(x=0, dashed=False),
        each.mark_rule(opacity=0.7).encode(x=x("low"), x2="high"),
        each.mark_circle(size=30, opacity=1).encode(x=x("r")),
        rows.transform_filter(alt.FieldEqualPredicate(field="run", equal=runs[0]))
        .mark_point(shape="cross", filled=True, color=theme.NEUTRAL, size=90, angle=45)
        .encode(x=x("r_raw"), tooltip=["pair:N", "r_raw:Q"]),
        data=frame,
    ).properties(width=460, height=frame["pair"].nunique() * (6 + 6 * len(runs)))
