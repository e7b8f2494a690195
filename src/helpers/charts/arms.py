"""Scores of arms with their intervals, from frames of `panel, label, arm, value, low, high`, and tables of outputs."""

import altair as alt
import pandas as pd

from helpers.charts import theme
from helpers.charts.display import plain
from helpers.charts.trajectories import by_set

COLOURS = {"Untrained": theme.PALETTE[2], "no model": theme.NEUTRAL}


def _prepared(frame: pd.DataFrame, title: str) -> tuple[pd.DataFrame, list[alt.Tooltip]]:
    numbers = [alt.Tooltip(f"{name}:Q", title=title if name == "value" else name) for name in ("value", "low", "high")]
    return frame.round(3), [alt.Tooltip("label:N", title="arm"), alt.Tooltip("panel:N", title="set"), *numbers]


def _colours(frame: pd.DataFrame) -> dict[str, str]:
    usual = theme.colour_scale(frame["arm"].unique())
    return dict(zip(usual.domain, usual.range, strict=True)) | COLOURS


def _scale(colours: dict[str, str]) -> alt.Scale:
    return alt.Scale(domain=list(colours), range=list(colours.values()))


def dots(
    frame: pd.DataFrame, title: str, *, rule: float | None = None, columns: int = 3, zero: bool = True
) -> alt.FacetChart:
    """A row for each label and a panel for each set, with a line at `rule`."""
    frame, tooltip = _prepared(frame, title)
    labels, panels, colours = list(frame["label"].unique()), list(frame["panel"].unique()), _colours(frame)
    columns, margin = min(columns, len(panels)), min(290, 6 * max(map(len, labels)) + 24)
    base = alt.Chart().encode(
        y=alt.Y("label:N", title=None, scale=alt.Scale(domain=labels), axis=alt.Axis(labelLimit=280, ticks=False)),
        color=alt.Color("arm:N", scale=_scale(colours), legend=None),
        tooltip=tooltip,
    )
    axis = {"title": title, "axis": alt.Axis(tickCount=3, format="~f"), "scale": alt.Scale(zero=zero)}
    layers = [
        base.mark_rule(strokeWidth=2).encode(x=alt.X("low:Q", **axis), x2="high:Q"),
        base.mark_circle(size=60, opacity=1).encode(x=alt.X("value:Q", **axis)),
    ]
    if rule is not None:
        layers.insert(0, theme.reference_line(x=rule, per="panel"))
    size = {"width": min(300, (670 - margin) // columns - 22), "height": 20 * len(labels) + 8}
    facet = alt.Facet("panel:N", title=None, sort=panels, header=alt.Header(labelFontWeight=600, labelPadding=2))
    spacing = {"row": 28, "column": 18}
    chart = alt.layer(*layers).properties(**size).facet(facet, columns=columns, data=frame, spacing=spacing)
    return chart.resolve_axis(x="independent")


def curves(frame: pd.DataFrame, title: str, x_title: str, *, columns: int = 3) -> alt.FacetChart:
    """A line and a band for each label against the column `x`. Labels of one arm share a colour and differ in dash."""
    frame, tooltip = _prepared(frame, title)
    colours, lines = _colours(frame), frame.drop_duplicates("label")
    dashes = [[1, 0], [6, 3], [2, 2], [8, 2, 2, 2]]
    domain = list(lines["label"])
    legend = alt.Legend(title=None, orient="top", columns=3, labelLimit=200, symbolType="stroke", symbolSize=500)
    colour = alt.Scale(domain=domain, range=[colours[arm] for arm in lines["arm"]])
    dash = alt.Scale(domain=domain, range=[dashes[turn % 4] for turn in lines.groupby("arm").cumcount()])
    ticks = alt.Axis(values=sorted(frame["x"].unique().tolist()), format=".6~g", grid=False)
    base = alt.Chart().encode(x=alt.X("x:Q", title=x_title, axis=ticks, scale=alt.Scale(nice=False, zero=False)))
    y = {"title": title, "axis": alt.Axis(tickCount=4)}
    filled = base.encode(fill=alt.Fill("arm:N", scale=_scale(colours), legend=None), detail="label:N")
    layers = [
        filled.mark_area(opacity=0.12).encode(y=alt.Y("low:Q", **y), y2="high:Q"),
        base.mark_line(strokeWidth=1.6).encode(
            y=alt.Y("value:Q", **y),
            stroke=alt.Stroke("label:N", scale=colour, legend=legend),
            strokeDash=alt.StrokeDash("label:N", scale=dash, legend=legend),
        ),
        filled.mark_circle(size=24, opacity=1).encode(
            y=alt.Y("value:Q", **y), tooltip=[*tooltip, alt.Tooltip("x:Q", title=x_title)]
        ),
    ]
    return by_set(alt.layer(*layers), frame.assign(set=frame["panel"]), columns)


def table(frame: pd.DataFrame) -> str:
    """A Markdown table in which a model's output is only ever text, with ⏎ for its line breaks."""
    rows = [list(frame.columns), *frame.to_numpy().tolist()]
    head, *body = (" | ".join(plain(str(cell).replace("\n", " ⏎ ")) for cell in row) for row in rows)
    return "\n".join(f"| {line} |" for line in (head, " | ".join(["---"] * frame.shape[1]), *body))
