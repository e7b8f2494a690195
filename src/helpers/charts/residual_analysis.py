"""Figures of a study of fine-tuning runs, from the frames of `helpers.stats.study.Study`."""

from collections.abc import Mapping

import altair as alt
import pandas as pd

from helpers.charts import theme
from helpers.charts.correlations import heatmap
from helpers.charts.pickers import picked, pickers, tooltips
from helpers.charts.trajectories import by_set

NAMES = {
    "gam": "GAM",
    "linear": "linear",
    "mlp": "neural network",
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "auc": "AUC",
}
_SETTING = {"model": "Model", "train_set": "Training set", "shots": "Shots", "variant": "Variant"}
_FULL_RANGE = alt.Scale(domain=[-1, 1])
_FREE = {"scale": alt.Scale(zero=False), "axis": alt.Axis(tickCount=4)}
_PAIR = ["set_a", "set_b"]


def three_fits(fits: pd.DataFrame, in_domain: str) -> alt.FacetChart:
    """One run's scores against its in-domain score, with each regressor's curve."""
    frame = fits[["set", "step", "regressor", "in_domain", "score", "fitted"]].replace({"regressor": NAMES}).round(4)
    base = alt.Chart().encode(x=alt.X("in_domain:Q", title=in_domain, **_FREE))
    points = base.transform_filter("datum.regressor == 'GAM'").mark_circle(size=22, opacity=0.7)
    points = points.encode(
        y=alt.Y("score:Q", title=None, **_FREE),
        color=alt.Color("set:N", scale=theme.colour_scale(frame["set"].unique()), legend=None),
        tooltip=["set:N", "step:Q", "in_domain:Q", "score:Q"],
    )
    dashes = alt.Scale(domain=list(NAMES.values())[:3], range=[[1, 0], [6, 3], [1.5, 2]])
    legend = alt.Legend(title=None, orient="top", symbolStrokeColor=theme.NEUTRAL, symbolSize=400)
    curves = base.mark_line(color=theme.NEUTRAL, strokeWidth=1.6)
    curves = curves.encode(y="fitted:Q", strokeDash=alt.StrokeDash("regressor:N", scale=dashes, legend=legend))
    return by_set(alt.layer(points, curves), frame, 4).resolve_scale(y="independent")


def explorer(pooled: pd.DataFrame, fits: pd.DataFrame, runs: pd.DataFrame, **start: object) -> alt.VConcatChart:
    """The heatmap of the setting, metric and regressor that the reader picks, and the residuals of a clicked cell."""
    titles = {**_SETTING, "metric": "Metric", "regressor": "Regressor"}
    cells = heatmap(pooled)
    cells.data = cells.data.join(pooled[list(titles)].reset_index(drop=True))
    first = (
        cells.data.dropna(subset="r").groupby(_PAIR, sort=False)["at_chance"].agg(lambda flags: (~flags).sum()).idxmax()
    )
    cell = alt.selection_point("cell", fields=_PAIR, value=[dict(zip(_PAIR, first, strict=True))], toggle=False)
    cell.param.select.clear = False
    outline = alt.Chart().mark_rect(fill="transparent", stroke=theme.PALETTE[3], cursor="pointer")
    outline = outline.encode(
        x=cells.layer[0].encoding.x,
        y=cells.layer[0].encoding.y,
        strokeWidth=alt.when(cell).then(alt.value(3)).otherwise(alt.value(0)),
        tooltip=tooltips(cells.data.drop(columns=list(titles))),
    )
    cells = cells.add_layers(outline.add_params(cell)).transform_filter(picked(*titles))
    settings = runs[list(_SETTING)].drop_duplicates()
    absent = alt.Chart(settings).transform_calculate(here=f"{picked(*_SETTING)} ? 1 : 0")
    absent = absent.transform_aggregate(found="sum(here)").transform_filter("datum.found == 0")
    absent = absent.mark_text(fontSize=14, color=theme.NEUTRAL, text="No run has this setting")
    top = alt.layer(cells, absent)
    below = alt.vconcat(*_clicked(fits["set"].unique().tolist()), data=_packed(fits, runs))
    controls = pickers(pooled, titles, sliders=False, **start)
    return alt.vconcat(top, below).resolve_scale(color="independent").add_params(*controls)


def _packed(fits: pd.DataFrame, runs: pd.DataFrame) -> pd.DataFrame:
    """A row for each run and metric, whose cells are lists in percentage points: tidy rows would be ten times the size.

    `score`, and the residuals under each regressor's name, hold a list for each of `sets`.
    """
    rows, values = [], ["in_domain", "score", "residual"]
    fits = fits.assign(**(100 * fits[values]).round(2))
    for (run, metric), fitted in fits.groupby(["run", "metric"], sort=False):
        sets, regressors = fitted["set"].unique().tolist(), fitted["regressor"].unique()
        shape = (len(regressors), len(sets), -1)
        step, in_domain, score, residual = (
            fitted[name].fillna(0).to_numpy().reshape(shape) for name in ["step", *values]
        )
        row = {"run": run, "metric": metric, "sets": sets, "step": step[0, 0].tolist(), "score": score[0].tolist()}
        rows.append(
            {**row, "in_domain": in_domain[0, 0].tolist(), **dict(zip(regressors, residual.tolist(), strict=True))}
        )
    return runs[["run", *_SETTING, "seed"]].merge(pd.DataFrame(rows), on="run")


def _clicked(sets: list[str]) -> list[alt.HConcatChart]:
    """For the two sets of the clicked cell: residuals over training and against each other, then the fits."""
    where = {end: f"indexof(datum.sets, cell.set_{end}[0])" for end in "ab"}
    lists = {end: f"datum[pick_regressor][{index}]" for end, index in where.items()}
    lists |= {f"score_{end}": f"datum.score[{index}]" for end, index in where.items()}
    base = alt.Chart().transform_filter(f"{picked(*_SETTING, 'metric')} && {where['a']} >= 0 && {where['b']} >= 0")
    base = base.transform_calculate(**lists).transform_flatten(["step", "in_domain", *lists])
    both = base.transform_fold(["a", "b"], ["end", "residual"]).transform_calculate(
        set="cell['set_' + datum.end][0]", scored="datum['score_' + datum.end]", fitted="datum.scored - datum.residual"
    )
    scale = theme.colour_scale(sets)
    both = both.encode(
        color=alt.Color("set:N", scale=scale, legend=None),
        detail="seed:N",
        tooltip=["set:N", "seed:N", "step:Q", alt.Tooltip("scored:Q", title="score"), "residual:Q"],
    )
    over_time = both.mark_line(strokeWidth=1.3, point=alt.OverlayMarkDef(size=12)).encode(
        x=alt.X("step:Q", axis=alt.Axis(tickCount=5)), y=alt.Y("residual:Q", title="residual, points")
    )
    scatter = base.mark_point(size=26, color=theme.NEUTRAL, filled=True).encode(
        x=alt.X("a:Q", title=None, **_FREE),
        y=alt.Y("b:Q", title=None, **_FREE),
        shape=alt.Shape("seed:N", legend=None),
        tooltip=["seed:N", "step:Q"],
    )
    panels = []
    for end in "ab":
        one = both.transform_filter(f"datum.end == '{end}'")
        one = one.encode(x=alt.X("in_domain:Q", title="in-domain score, %", **_FREE))
        points = one.mark_circle(size=20).encode(y=alt.Y("scored:Q", title="score, %", **_FREE))
        curve = one.mark_line(strokeWidth=1.3).encode(y="fitted:Q")
        panels.append(alt.layer(points, curve).properties(width=255, height=130, title=_title(f"cell.set_{end}[0]")))
    over_time = over_time.properties(width=340, height=170, title=_title("cell.set_a[0] + ' and ' + cell.set_b[0]"))
    scatter = scatter.properties(width=185, height=170, title=_title("cell.set_b[0] + ' against ' + cell.set_a[0]"))
    return [over_time | scatter, alt.hconcat(*panels)]


def _title(expression: str) -> alt.Title:
    return alt.Title(alt.ExprRef(expression), fontSize=12, limit=260)


def agreement(pairs: pd.DataFrame, title: str, others: Mapping[str, object]) -> alt.FacetChart:
    """Each pair's `r`, called `title`, against other versions of it: a panel for each of `others`, row for row."""
    base = pairs[["setting", "seed", *_PAIR, "r"]]
    frame = pd.concat([base.assign(version=name, other=values) for name, values in others.items()]).round(2)
    axis = alt.Axis(values=[-1, -0.5, 0, 0.5, 1])
    dots = alt.Chart().mark_circle(size=34 if len(pairs) < 100 else 14, color=theme.PALETTE[0], opacity=0.6)
    dots = dots.encode(
        x=alt.X("r:Q", title=title, scale=_FULL_RANGE, axis=axis),
        y=alt.Y("other:Q", title=None, scale=_FULL_RANGE, axis=axis),
        tooltip=tooltips(frame),
    )
    diagonal = theme.reference_line(x=-1, y=-1, x2=1, y2=1)
    chart = alt.layer(diagonal, dots).properties(width=250, height=250)
    return chart.facet(column=alt.Column("version:N", title=None, sort=list(others)), data=frame)


def noise_shares(sets: pd.DataFrame) -> alt.Chart:
    """How much of each set's residual is sampling noise, a mark for each run."""
    frame = sets[["setting", "seed", "set", "noise_share"]].dropna().round(3)
    frame["AUC"] = sets["at_chance"].map({False: "leaves chance", True: "never leaves chance"})
    shapes = alt.Scale(domain=["leaves chance", "never leaves chance"], range=["circle", "cross"])
    chart = alt.Chart(frame).mark_point(size=70, filled=True, opacity=0.7)
    return chart.encode(
        x=alt.X(
            "noise_share:Q", title="share of the residual that is sampling noise", scale=alt.Scale(domain=[0, 1])
        ).axis(format="%"),
        y=alt.Y("set:N", title=None, sort=None),
        color=alt.Color("set:N", scale=theme.colour_scale(frame["set"].unique()), legend=None),
        shape=alt.Shape("AUC:N", scale=shapes, legend=alt.Legend(orient="top", title=None)),
        tooltip=tooltips(frame),
    ).properties(width=520, height=alt.Step(24))


def across_settings(pooled: pd.DataFrame) -> alt.FacetChart:
    """A panel for each pair: its correlation and interval by model and number of shots, for one training set."""
    titles = {name: _SETTING[name] for name in ("train_set", "variant")}
    frame = pooled[[*_SETTING, "seeds", "r", "low", "high"]].round(2)
    frame["pair"] = (
        pooled["set_a"]
        + " – "
        + pooled["set_b"]
        + pooled["at_chance"]
        .groupby([pooled[name] for name in ["train_set", *_PAIR]])
        .transform("all")
        .map({True: " †", False: ""})
    )
    models = frame["model"].unique().tolist()
    base = alt.Chart().encode(
        x=alt.X("shots:O", axis=alt.Axis(labelAngle=0)),
        xOffset=alt.XOffset("model:N", sort=models),
        color=alt.Color(
            "model:N", scale=theme.colour_scale(models), legend=alt.Legend(orient="top", title=None, columns=4)
        ),
        tooltip=tooltips(frame),
    )
    y = alt.Y("r:Q", title=None, scale=_FULL_RANGE, axis=alt.Axis(values=[-1, 0, 1], labelOverlap=False))
    zero = theme.reference_line(y=0, dashed=False)
    chart = alt.layer(
        zero, base.mark_line(point=True, strokeWidth=1).encode(y=y), base.mark_rule().encode(y="low:Q", y2="high")
    )
    facet = alt.Facet("pair:N", title=None, header=alt.Header(labelFontSize=11, labelPadding=2, labelLimit=115))
    panels = chart.properties(width=110, height=70).facet(facet, columns=5, data=frame, spacing=10)
    return panels.transform_filter(picked(*titles)).add_params(*pickers(frame, titles))
