"""Scores against the training step, a panel for each test set."""

from math import ceil

import altair as alt
import pandas as pd

from helpers.charts import theme
from helpers.stats.intervals import Z95

MOST_LABELS = 20
"""A longer legend would be taller than the figure, so past this the tooltips alone name the lines."""


def panel_size(columns: int) -> dict[str, int]:
    """The size at which `columns` panels, each with its own axis, fill a page's width."""
    width = min(420, 670 // columns - 56)
    return {"width": width, "height": min(220, max(100, int(0.8 * width)))}


def by_set(chart: alt.LayerChart, frame: pd.DataFrame, columns: int) -> alt.FacetChart:
    """The chart once for each set, in their order of appearance."""
    panels = frame["set"].nunique()
    columns = ceil(panels / ceil(panels / columns))  # five panels make rows of three and two, not four and one
    size = panel_size(columns)
    header = alt.Header(labelFontWeight=600, labelPadding=2, labelLimit=size["width"] + 30)
    facet = alt.Facet("set:N", title=None, header=header, sort=list(frame["set"].unique()))
    return chart.properties(**size).facet(facet, columns=columns, data=frame, spacing=12).resolve_axis(x="independent")


def step_axis(steps: pd.Series, log_steps: bool = False) -> alt.X:
    """With `log_steps`, a logarithmic axis that still has room for step 0."""
    label = "format(datum.value, abs(datum.value) < 1000 ? '~g' : '~s')"
    if not log_steps:
        return alt.X("step:Q", scale=alt.Scale(nice=False), axis=alt.Axis(tickCount=3, labelExpr=label, grid=False))
    ticks = [0, *(10**power for power in range(1, 16, 2) if 10**power <= steps.max())]
    axis = alt.Axis(values=ticks, labelExpr=label, grid=False)
    return alt.X("step:Q", scale=alt.Scale(type="symlog", nice=False), axis=axis)


def trajectories(scores: pd.DataFrame, *, by: str = "run", log_steps: bool = False, columns: int = 4) -> alt.FacetChart:
    """A line for each run of a one-metric score table, coloured by the column `by`. The legend picks lines out.

    Where `chance` is known it is a dashed line, and with `n` a band holds 95% of the scores that guessing would get.
    """
    known = [name for name in ("n", "chance") if name in scores and scores[name].notna().any()]
    frame = scores[list(dict.fromkeys(["run", by, "set", "step", "score", *known]))].astype({by: str, "set": str})
    frame = frame.assign(**{name: frame[name].astype(float).round(4) for name in ("score", *known)})
    metric = str(scores["metric"].iloc[0]) if "metric" in scores else "score"
    labels = frame[by].unique().tolist()

    picked = alt.selection_point(fields=[by], bind="legend")
    across = 3 if max(map(len, labels)) <= 32 else 2
    legend = alt.Legend(
        orient="top", columns=across, title=None, labelLimit=600 // across, symbolOpacity=1, symbolType="stroke"
    )
    base = alt.Chart().encode(
        x=step_axis(frame["step"], log_steps),
        y=alt.Y("score:Q", title=metric, scale=alt.Scale(zero=False), axis=alt.Axis(tickCount=4)),
        color=alt.Color(
            f"{by}:N", scale=theme.colour_scale(labels), legend=legend if 1 < len(labels) <= MOST_LABELS else None
        ),
    )
    opacity = alt.condition(picked, alt.value(1 if frame["run"].nunique() <= 4 else 0.7), alt.value(0.08))
    lines = base.mark_line(strokeWidth=1.4).encode(detail="run:N", opacity=opacity).add_params(picked)
    tooltip = [f"{name}:{'N' if name in ('run', by, 'set') else 'Q'}" for name in frame]
    layers = [lines, base.mark_circle(size=60, opacity=0).encode(tooltip=tooltip)]

    if "chance" in known:
        level = alt.Chart().transform_aggregate(**{name: f"mean({name})" for name in known}, groupby=["set"])
        layers.insert(
            0, level.mark_rule(color=theme.NEUTRAL, strokeDash=theme.DASHES).encode(y=alt.Y("chance:Q", title=metric))
        )
        if "n" in known:
            half = f"{Z95:.2f} * sqrt(datum.chance * ((datum.chance > 1 ? 100 : 1) - datum.chance) / datum.n)"
            band = level.transform_filter("datum.n > 0 && isValid(datum.chance)")
            band = band.transform_calculate(low=f"datum.chance - {half}", high=f"datum.chance + {half}")
            band = band.mark_rect(color=theme.NEUTRAL, opacity=0.18)
            layers.insert(0, band.encode(y=alt.Y("low:Q", title=metric), y2="high:Q"))
    chart = by_set(alt.layer(*layers), frame, columns)
    # One scale shows which sets are learnt at all, unless the sets are in different units.
    same_unit = frame.groupby("set")["score"].max().gt(1).nunique() == 1
    return chart.resolve_scale(y="shared" if same_unit else "independent")
