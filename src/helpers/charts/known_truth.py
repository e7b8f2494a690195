"""Figures of the simulations: each takes the `summary` table of a `known_truth` run."""

import altair as alt
import pandas as pd

from helpers.charts import theme
from helpers.charts.pickers import picked, pickers, tooltips
from helpers.stats.intervals import Z95

METHODS = {"raw": "raw correlation", "linear": "linear", "gam": "GAM", "mlp": "neural network"}
TESTS = {"usual": "usual interval", "ours": "our interval", "judged": "ours, against in-domain noise"}
WORLD = {
    "correlation": "Planted correlation",
    "checkpoints": "Checkpoints",
    "memory": "Memory φ of the noise",
    "curve": "Relation to in-domain skill",
    "in_domain_size": "In-domain examples",
    "test_size": "Examples in other sets",
}
_SHARE = alt.Axis(format="%", tickCount=5)


def _test_colour(tests: list[str]) -> alt.Color:
    colours = dict(zip(TESTS.values(), (theme.PALETTE[1], theme.PALETTE[0], theme.PALETTE[2]), strict=True))
    scale = alt.Scale(domain=[TESTS[test] for test in tests], range=[colours[TESTS[test]] for test in tests])
    return alt.Color("test:N", scale=scale, legend=alt.Legend(title=None, orient="top", labelLimit=240))


def _shares(summary: pd.DataFrame, keep: list[str], tests: list[str]) -> pd.DataFrame:
    """A row for each world, method and test: how often it fired, and `within` how much at 95%."""
    parts = [
        summary[[*keep, "method"]].assign(test=TESTS[test], share=summary[test], within=Z95 * summary[f"{test}_se"])
        for test in tests
    ]
    return pd.concat(parts, ignore_index=True).dropna(subset="share").replace({"method": METHODS})


def _rates(summary: pd.DataFrame, keep: list[str], tests: list[str]) -> pd.DataFrame:
    """`_shares`, with the two ends of each interval."""
    rates = _shares(summary, keep, tests)
    within = rates.pop("within")
    return rates.assign(low=(rates["share"] - within).clip(0), high=(rates["share"] + within).clip(0, 1)).round(3)


def explorer(summary: pd.DataFrame) -> alt.VConcatChart:
    """What each method estimates, and how often each test fires, in the world that the reader sets."""
    sizes = {name: summary[name].astype(str).replace("0", "exact score") for name in ("in_domain_size", "test_size")}
    summary = summary.assign(**sizes)
    estimates = summary[[*WORLD, "method", "q05", "q25", "median", "q75", "q95"]].replace({"method": METHODS}).round(2)
    method = alt.Y("method:N", title=None, scale=alt.Scale(domain=list(METHODS.values())))
    r = alt.X("q05:Q", title="estimated correlation", scale=alt.Scale(domain=[-1, 1]))
    base = alt.Chart(estimates).transform_filter(picked(*WORLD)).encode(y=method, tooltip=tooltips(estimates)[-6:])
    planted = alt.Chart(estimates).transform_filter(picked(*WORLD) + " && datum.method == 'linear'")
    top = alt.layer(
        planted.mark_rule(color=theme.NEUTRAL, strokeWidth=2, strokeDash=theme.DASHES).encode(x="correlation:Q"),
        base.mark_rule(color=theme.PALETTE[6], strokeWidth=2).encode(x=r, x2="q95"),
        base.mark_bar(color=theme.PALETTE[6], height=12, opacity=0.5).encode(x="q25:Q", x2="q75"),
        base.mark_tick(color=theme.PALETTE[6], thickness=3, size=18, opacity=1).encode(x="median:Q"),
    ).properties(width=520, height=120, title="What comes back")

    # Thousands of rows travel in the page, so each holds one short number for its interval.
    rates = _shares(summary[summary["method"].isin(["linear", "gam"])], list(WORLD), list(TESTS))
    rates = rates.round({"share": 2, "within": 2})
    base = alt.Chart(rates).transform_filter(picked(*WORLD))
    base = base.transform_calculate(low="max(datum.share - datum.within, 0)", high="min(datum.share + datum.within, 1)")
    base = base.encode(
        y=alt.Y("method:N", title=None, sort=list(METHODS.values())),
        yOffset=alt.YOffset("test:N", sort=list(TESTS.values())),
        tooltip=tooltips(rates)[-4:],
    )
    share = alt.X("share:Q", title="pairs for which a link is found", scale=alt.Scale(domain=[0, 1]), axis=_SHARE)
    bottom = alt.layer(
        base.mark_bar().encode(x=share, color=_test_colour(list(TESTS))),
        base.mark_rule(color=theme.NEUTRAL, strokeWidth=1.5).encode(x="low:Q", x2="high:Q"),
    ).properties(width=520, height=110, title="How often each test fires")
    controls = pickers(summary, WORLD, correlation=0, checkpoints=60, memory=1)
    return alt.vconcat(top, bottom).resolve_legend(color="independent").add_params(*controls)


def false_alarms(summary: pd.DataFrame, target: float) -> alt.FacetChart:
    """A dot for each world with nothing planted, by kind of noise."""
    rates = _rates(summary[summary["method"] != "raw"], ["noise", "memory", "checkpoints", "wobble"], ["usual", "ours"])
    axis = alt.Axis(format="%", values=[0, 0.05, 0.2, 0.5, 1], labelOverlap=False)
    dots = alt.Chart().mark_circle(size=22, opacity=0.55)
    dots = dots.encode(
        x=alt.X("share:Q", title="false alarms", scale=alt.Scale(type="sqrt", domain=[0, 1]), axis=axis),
        y=alt.Y("noise:N", title=None, sort=rates["noise"].unique().tolist()),
        yOffset=alt.YOffset("test:N", sort=list(TESTS.values())),
        color=_test_colour(["usual", "ours"]),
        tooltip=tooltips(rates),
    )
    chart = alt.layer(theme.reference_line(x=target), dots).properties(width=260, height=250)
    return chart.facet(column=alt.Column("method:N", title=None), data=rates)


def power(summary: pd.DataFrame) -> alt.FacetChart:
    """How often our interval excludes zero, by the number of checkpoints and the planted correlation."""
    rates = _rates(summary, ["correlation", "checkpoints"], ["ours"]).drop(columns="test")
    legend = alt.Legend(title="planted correlation", orient="top", titleOrient="left")
    base = alt.Chart().encode(
        x=alt.X("checkpoints:Q", scale=alt.Scale(type="log", nice=False)).axis(values=rates["checkpoints"].unique()),
        color=alt.Color("correlation:N", legend=legend),
        tooltip=tooltips(rates),
    )
    share = alt.Y("share:Q", title="interval excludes zero", scale=alt.Scale(domain=[0, 1]), axis=_SHARE)
    chart = alt.layer(base.mark_line(point=True).encode(y=share), base.mark_rule().encode(y="low:Q", y2="high"))
    return chart.properties(width=270, height=200).facet(column=alt.Column("method:N", title=None), data=rates)


def drift(summary: pd.DataFrame) -> alt.FacetChart:
    """The mean estimate by each metric as the threshold drifts more, for each planted correlation."""
    error = Z95 * summary["r_se"]
    frame = summary[["correlation", "drift", "method", "r"]].assign(low=summary["r"] - error, high=summary["r"] + error)
    frame = frame.assign(metric=frame.pop("method").str.replace("_", " ").replace("auc", "AUC")).round(3)
    base = alt.Chart().encode(
        x=alt.X("drift:Q", title="drift of the threshold", axis=alt.Axis(tickCount=5)),
        color=alt.Color("metric:N", sort=None, legend=alt.Legend(title=None, orient="top")),
        tooltip=tooltips(frame),
    )
    chart = alt.layer(
        alt.Chart().mark_rule(color=theme.NEUTRAL, strokeDash=theme.DASHES).encode(y="mean(correlation):Q"),
        base.mark_line(point=True).encode(y=alt.Y("r:Q", title="mean partial correlation")),
        base.mark_rule().encode(y="low:Q", y2="high"),
    )
    header = alt.Header(labelExpr="'planted: ' + datum.value")
    return chart.properties(width=270, height=200).facet(
        column=alt.Column("correlation:N", title=None, header=header), data=frame
    )
