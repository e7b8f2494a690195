"""Figures of the fine-tuning and contamination chapters."""

import altair as alt
import pandas as pd

from helpers.charts import theme
from helpers.charts.trajectories import trajectories


def by_setting(scores: pd.DataFrame) -> alt.FacetChart:
    """Trajectories in which the seeds of one `setting` share a colour."""
    return trajectories(scores.assign(run=scores["label"]), by="setting")


def estimates(
    table: pd.DataFrame, value: str, *, rows: str, colour: str, title: str, rule: float | None = None
) -> alt.LayerChart:
    """A point for each `value`, with a line from `low` to `high`, and a reference line at `rule`."""
    frame = table[[rows, colour, value, "low", "high"]].round(3)
    base = alt.Chart().encode(
        y=alt.Y(f"{rows}:N", sort=None, title=None),
        color=alt.Color(
            f"{colour}:N",
            scale=theme.colour_scale(frame[colour]),
            legend=alt.Legend(orient="top", title=None, labelLimit=220),
        ),
        tooltip=list(frame.columns),
    )
    if frame[rows].duplicated().any():
        base = base.encode(yOffset=alt.YOffset(f"{colour}:N", sort=None))
    scale = alt.Scale(zero=False, padding=10)
    layers = [
        base.mark_rule(strokeWidth=2).encode(x=alt.X("low:Q", title=title, scale=scale), x2="high:Q"),
        base.mark_circle(size=60, opacity=1).encode(x=alt.X(f"{value}:Q", title=title, scale=scale)),
    ]
    if rule is not None:
        layers.append(theme.reference_line(x=rule))
    return alt.layer(*layers, data=frame).properties(width=480, height=max(16 * len(frame), 60))
