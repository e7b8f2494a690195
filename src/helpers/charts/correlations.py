"""The three steps of the analysis as figures: the fits, what they leave over, and how those residuals correlate."""

import altair as alt
import numpy as np
import pandas as pd

from helpers.charts import theme
from helpers.charts.trajectories import by_set, step_axis

HEATMAP_KEY = (
    "An outlined cell is clearly positive or negative after allowing for the number of pairs. "
    "Small figures, or the tooltip, give the 95% interval. † marks a pair with a set that never leaves chance."
)
"""For the caption of a `heatmap`."""


def fits(frame: pd.DataFrame, *, in_domain: str = "in-domain score", columns: int = 4) -> alt.FacetChart:
    """Each set's score against the in-domain score, with the fitted curve. `frame` is `Analysis.fits`."""
    frame = _for_drawing(frame, ["in_domain", "score", "fitted"])
    base = alt.Chart().encode(x=_axis(alt.X, "in_domain", in_domain))
    points = _points(base, frame).encode(y=_axis(alt.Y, "score", None))
    curve = base.mark_line(color=theme.NEUTRAL, strokeWidth=2).encode(y=_axis(alt.Y, "fitted", None))
    return _one_run_at_a_time([points, curve], frame, columns).resolve_scale(y="independent")


def residuals(frame: pd.DataFrame, *, log_steps: bool = False, columns: int = 4) -> alt.FacetChart:
    """Each set's residual against the step, or for separate models against the in-domain score."""
    ordered = frame["step"].notna().all()
    frame = _for_drawing(frame, ["residual"] if ordered else ["in_domain", "residual"])
    x = step_axis(frame["step"], log_steps) if ordered else _axis(alt.X, "in_domain", "in-domain score")
    base = alt.Chart().encode(x=x, y=_axis(alt.Y, "residual", None))
    layers = [theme.reference_line(y=0, dashed=False, per="set"), _points(base, frame)]
    if ordered:
        layers.insert(1, base.mark_line(strokeWidth=1).encode(color=_colour(frame)))
    # On one scale, a set that strays far stands out. But its residuals must not flatten the others'.
    spread = frame.groupby("set")["residual"].std().loc[lambda spread: spread > 0]
    scale = "shared" if spread.max() < 5 * spread.min() else "independent"
    return _one_run_at_a_time(layers, frame, columns).resolve_scale(y=scale)


def _for_drawing(frame: pd.DataFrame, values: list[str]) -> pd.DataFrame:
    labels = [name for name in ("run", "set", "step", "model", "group") if name in frame and frame[name].notna().any()]
    return frame[labels].astype({"run": str, "set": str}).join(frame[values].astype(float).round(4))


def _axis(channel: type, field: str, title: str | None) -> alt.X | alt.Y:
    return channel(f"{field}:Q", title=title, scale=alt.Scale(zero=False), axis=alt.Axis(tickCount=3))


def _colour(frame: pd.DataFrame) -> alt.Color:
    return alt.Color("set:N", scale=theme.colour_scale(frame["set"].unique()), legend=None)


def _points(base: alt.Chart, frame: pd.DataFrame) -> alt.Chart:
    crowded = frame.groupby(["run", "set"]).size().max() > 200
    tooltip = [f"{name}:{'Q' if frame[name].dtype.kind in 'fiu' else 'N'}" for name in frame]
    points = base.mark_circle(size=8 if crowded else 24, opacity=0.4 if crowded else 0.85)
    return points.encode(color=_colour(frame), tooltip=tooltip)


def _one_run_at_a_time(layers: list[alt.Chart], frame: pd.DataFrame, columns: int) -> alt.FacetChart:
    chart = by_set(alt.layer(*layers), frame, columns)
    runs = frame["run"].unique().tolist()
    if len(runs) == 1:
        return chart
    shown = alt.param(name="shown_run", value=runs[0], bind=alt.binding_select(options=runs, name="Run "))
    return chart.transform_filter("datum.run === shown_run").add_params(shown)


def heatmap(table: pd.DataFrame, *, by: str = "run", columns: int = 2) -> alt.LayerChart | alt.FacetChart:
    """The lower triangle of each correlation matrix in a table of pairs, a panel for each value of `by`.

    The table needs `set_a, set_b, r`; `low, high, verdict, at_chance, r_noise, note` are shown if it has them.
    """
    extras = [c for c in ("low", "high", "verdict", "r_noise", "at_chance", "note") if c in table]
    frame = table[[*([by] if by in table else []), "set_a", "set_b", "r", *extras]].round(4).reset_index(drop=True)
    frame = frame.astype(dict.fromkeys({by, "set_a", "set_b"} & set(frame), str))
    sets = list(pd.unique(frame[["set_a", "set_b"]].to_numpy().ravel()))
    # Runs may list their sets in different orders, and every pair belongs below the diagonal.
    above = frame["set_a"].map(sets.index) > frame["set_b"].map(sets.index)
    frame.loc[above, ["set_a", "set_b"]] = frame.loc[above, ["set_b", "set_a"]].to_numpy()

    panels = frame[by].unique().tolist() if by in frame else [""]
    columns = min(columns, len(panels))
    margin = min(160, 24 + 7 * max(map(len, sets)))
    cell = int(np.clip(((670 - margin) / columns - 14) / (len(sets) - 1), 5, 76))
    upright = 6 * max(map(len, sets)) > cell + 6
    axis = {"ticks": False, "domain": False, "labelLimit": 140, "labelPadding": 4, "labelOverlap": cell < 7}
    axis["labelFontSize"] = int(np.clip(cell, 7, 11))
    base = alt.Chart().encode(
        x=alt.X(
            "set_a:N",
            title=None,
            scale=alt.Scale(domain=sets[:-1]),
            axis=alt.Axis(labelAngle=(-40 if cell > 20 else -90) * upright, **axis),
        ),
        y=alt.Y("set_b:N", title=None, scale=alt.Scale(domain=sets[1:]), axis=alt.Axis(**axis)),
        tooltip=[f"{name}:{'Q' if frame[name].dtype.kind == 'f' else 'N'}" for name in frame],
    )
    legend = alt.Legend(title="correlation", orient="top", titleOrient="left", gradientLength=160, format=".1f")
    colour = alt.Color("r:Q", scale=theme.CORRELATION_SCALE, legend=legend)
    inset = alt.RelativeBandSize(0.94)
    layers = [
        base.transform_filter("!isValid(datum.r)").mark_rect(
            color=theme.NEUTRAL, opacity=0.2, width=inset, height=inset
        ),
        base.transform_filter("isValid(datum.r)").mark_rect(width=inset, height=inset).encode(color=colour),
    ]
    ink = {"expr": "isValid(datum.r) ? (abs(datum.r) > 0.8 ? '#ffffff' : '#1c1e21') : '" + theme.NEUTRAL + "'"}
    if "verdict" in frame:
        clear = base.transform_filter("datum.verdict === 'positive' || datum.verdict === 'negative'")
        inner = alt.RelativeBandSize(0.86)
        layers.append(
            clear.mark_rect(filled=False, stroke=ink, strokeWidth=min(1.5, cell / 16), width=inner, height=inner)
        )
    intervals = cell >= 44 and "low" in frame and frame["low"].notna().any()
    if cell >= 28:
        label = "isValid(datum.r) ? format(datum.r, '.2f') + (datum.at_chance ? '†' : '') : '–'"
        text = base.transform_calculate(label=label).encode(text="label:N")
        layers.append(text.mark_text(color=ink, fontSize=min(13, cell // 5 + 3), dy=-5 * intervals, aria=False))
    if intervals:
        low, high = (f"replace(format(datum.{end}, '.2f'), '0.', '.')" for end in ("low", "high"))
        text = base.transform_calculate(span=f"isValid(datum.low) ? {low} + ', ' + {high} : ''").encode(text="span:N")
        layers.append(text.mark_text(color=ink, fontSize=10 if cell >= 60 else 8, dy=8, aria=False))

    size = {"width": cell * (len(sets) - 1), "height": min(cell, 46) * (len(sets) - 1)}
    if len(panels) == 1:
        return alt.layer(*layers, data=frame).properties(**size)
    header = alt.Header(labelFontWeight=600, labelPadding=2, labelLimit=size["width"])
    facet = alt.Facet(f"{by}:N", title=None, header=header, sort=panels)
    return (
        alt.layer(*layers)
        .properties(**size)
        .facet(facet, columns=columns, data=frame, spacing=14)
        .resolve_axis(x="independent")
    )
