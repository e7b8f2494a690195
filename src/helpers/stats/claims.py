"""The rules by which a study answers the first paper's four claims. The chapter states each one in words."""

from dataclasses import asdict, fields
from typing import NamedTuple

import numpy as np
import pandas as pd

from helpers.stats.intervals import ALPHA, fisher, half_width, holm, interval, p_value, size_for, z_variance
from helpers.stats.seeds import PAIR, Comparison, compare_settings
from helpers.stats.study import DESIGN, Study
from helpers.stats.verdicts import Verdict, lies_below, verdict

ALIKE = 0.2
"""Heatmaps closer than this, as a root-mean-square difference in r, are alike."""
LARGE_CHANGE = 0.5
"""To find no pattern in size is to rule out a change as large as that from r = 0 to this."""
NEARLY_THE_SAME = 0.1
PREDICTS = 0.7
"""The share of the noise ceiling at which one set explains about half of what can be explained in another."""


class Answer(NamedTuple):
    verdict: Verdict
    evidence: str


def comparisons(study: Study, factor: str) -> pd.DataFrame:
    """Compare each two values of `factor` (a model, training set or number of shots) with the other two held fixed.

    `p_adjusted` allows for the number of comparisons.
    """
    held, rows = [name for name in [*DESIGN, "variant"] if name != factor], []
    for _, pairs in study.pairs.groupby(held, sort=False):
        settings = pairs.drop_duplicates("setting")
        for first, second in zip(*np.triu_indices(len(settings), 1), strict=True):
            two = settings.iloc[[first, second]]
            found = compare_settings(pairs[pairs["setting"].isin(two["setting"])], ["setting"])
            rows.append([*two["setting"], two["family"].nunique() == 1, *asdict(found).values()])
    table = pd.DataFrame(rows, columns=["first", "second", "one_family", *(field.name for field in fields(Comparison))])
    return table.assign(p_adjusted=holm(table["p"].to_numpy(float))).astype({"one_family": bool})


def _differ(tests: pd.DataFrame, what: str) -> Answer:
    tested = tests.dropna(subset="p_adjusted")
    if tests.empty:
        return Answer("too noisy to tell", f"These runs have no two {what} to compare.")
    if tested.empty:
        return Answer("too noisy to tell", f"These runs cannot compare {what}: {tests['why_not'].iloc[0]}.")
    clear = int((tested["p_adjusted"] < ALPHA).sum())
    evidence = (
        f"Heatmaps differ by {tested['between'].mean():.2f} between {what} and {tested['within'].mean():.2f} between "
        f"seeds; {clear} of {len(tested)} comparisons clear (smallest adjusted p {tested['p_adjusted'].min():.2g})."
    )
    alike = len(tested) == len(tests) and (tested["between"] < ALIKE).all()
    return Answer("not reproduced" if alike else "reproduced" if clear else "too noisy to tell", evidence)


def depends_on_setting(study: Study, models: pd.DataFrame, train_sets: pd.DataFrame) -> Answer:
    """A1, from the `comparisons` of models and of training sets."""
    by_model, by_set = _differ(models, "models"), _differ(train_sets, "training sets")
    flips = _sign_flips(study.pooled)[study.pooled.groupby(PAIR).size() > 1]  # a flip takes two settings
    flipped = (
        f"{flips.sum()} of {len(flips)} pairs are clearly positive in one setting and clearly negative in another."
    )
    return Answer(by_model.verdict, f"{by_model.evidence} {by_set.evidence} {flipped}")


def _sign_flips(pooled: pd.DataFrame) -> pd.Series:
    return pooled.groupby(PAIR)["verdict"].agg(lambda verdicts: {"positive", "negative"} <= set(verdicts)).astype(bool)


def size_changes(study: Study) -> pd.DataFrame:
    """Each pair's mean change from a family's smallest model to its largest, where there are two or more comparisons.

    `change`, `low` and `high` are differences in Fisher's z, given as the r that they would make of zero. `pattern` is
    True if the change is clear and always one way, False if it is clearly small or clearly goes both ways, else None.
    """
    sizes = study.runs.drop_duplicates("model").set_index("model")["size"]
    pooled = study.pooled.assign(size=study.pooled["model"].map(sizes)).dropna(subset=["size", "r", "n_eff"])
    pooled = pooled.assign(z=fisher(pooled["r"]), variance=z_variance(pooled["n_eff"]))
    ends = pooled.sort_values("size").groupby(["family", "train_set", "shots", "variant", *PAIR])
    small, large = ends[["size", "z", "variance"]].first(), ends[["size", "z", "variance"]].last()
    each = pd.DataFrame({"z": large["z"] - small["z"], "variance": large["variance"] + small["variance"]})
    each = each[large["size"] > small["size"]].groupby(PAIR).filter(lambda pair: len(pair) > 1)
    if each.empty:
        return pd.DataFrame(columns=[*PAIR, "change", "low", "high", "pattern"])
    each["p"] = p_value(np.tanh(each["z"].to_numpy()), size_for(each["variance"]), np.zeros(len(each)))
    each["clear_z"] = each["z"].where(each.groupby(PAIR)["p"].transform(lambda p: holm(p.to_numpy())) < ALPHA)
    pairs = each.groupby(PAIR)
    change, n_eff = np.tanh(pairs["z"].mean().to_numpy()), size_for(pairs["variance"].sum() / pairs.size() ** 2)
    low, high = interval(change, n_eff)
    found = (holm(p_value(change, n_eff, np.zeros(len(change)))) < ALPHA) & (pairs["z"].min() * pairs["z"].max() > 0)
    absent = (np.maximum(-low, high) < LARGE_CHANGE) | (pairs["clear_z"].min() * pairs["clear_z"].max() < 0)
    pattern = [True if yes else False if no else None for yes, no in zip(found, absent, strict=True)]
    return pd.DataFrame({"change": change, "low": low, "high": high, "pattern": pattern}, found.index).reset_index()


def families_and_sizes(study: Study, models: pd.DataFrame) -> Answer:
    """A2, from the `comparisons` of models and the `size_changes`."""
    families, changes = _differ(models[~models["one_family"]], "families"), size_changes(study)
    found, absent = (int(changes["pattern"].eq(answer).sum()) for answer in (True, False))
    evidence = f"{families.evidence} " + (
        f"Of {len(changes)} pairs, {found} change consistently with size, {absent} clearly do not, and "
        f"{len(changes) - found - absent} are undecided; the median 95% interval of a change is "
        f"{(changes['high'] - changes['low']).median():.2f} wide."
        if len(changes)
        else "They cannot show a pattern in size, which takes two comparisons."
    )
    if found or families.verdict == "not reproduced":
        return Answer("not reproduced", evidence)
    return Answer(families.verdict if absent == len(changes) > 0 else "too noisy to tell", evidence)


def regressors_agree(gam: Study, linear: Study) -> Answer:
    """A3. The interval comes from the spread between runs."""
    both = gam.pairs.merge(linear.pairs, on=["run", *PAIR], suffixes=("", "_linear")).dropna(subset=["r", "r_linear"])
    gaps = (both["r"] - both["r_linear"]).abs().groupby(both["run"]).mean()
    evidence = (
        f"The two differ by {gaps.mean():.2f} on average, where the mean size of r is {both['r'].abs().mean():.2f}"
    )
    if len(gaps) < 2:
        return Answer("too noisy to tell", f"{evidence}. One run gives that difference no interval.")
    half = half_width(gaps)
    low, high = max(gaps.mean() - half, 0), gaps.mean() + half
    evidence += f" (95% interval of the difference over {len(gaps)} runs: {low:.2f} to {high:.2f})."
    return Answer(verdict([lies_below(low, high, NEARLY_THE_SAME)]), evidence)


def no_set_predicts(study: Study) -> Answer:
    """A4, on the pairs whose sets both leave chance."""
    pooled = study.pooled[~study.pooled["at_chance"]].dropna(subset=["r", "n_eff"])
    sets = pd.unique(pooled[PAIR].to_numpy().ravel())
    if len(sets) < 3:
        return Answer("too noisy to tell", "Fewer than three OOD sets leave chance, so these runs cannot test it.")
    pooled = pooled.join(_sign_flips(pooled).rename("flips"), on=PAIR)
    shortfall = np.asarray(fisher(PREDICTS * pooled["ceiling"]) - fisher(pooled["r"].abs()))
    p_weak = p_value(np.tanh(shortfall), pooled["n_eff"].to_numpy(), np.zeros(len(pooled))) / 2
    p_weak[shortfall <= 0] = 1
    strong = (shortfall <= 0) & pooled["verdict"].isin(["positive", "negative"]) & ~pooled["flips"]
    ruled_out = predictors = 0
    for name in sets:
        own = (pooled[PAIR] == name).any(axis=1).to_numpy()
        ruled_out += bool(holm(p_weak[own]).min() < ALPHA or pooled["flips"][own].any())
        predictors += bool(strong[own].all() and len(pooled[own].drop_duplicates(PAIR)) == len(sets) - 1)
    evidence = (
        f"Of {len(sets)} OOD sets that leave chance, {predictors} predict all the others, {ruled_out} clearly do not, "
        f"and {len(sets) - predictors - ruled_out} are undecided."
    )
    if predictors:
        return Answer("not reproduced", evidence)
    return Answer("reproduced" if ruled_out == len(sets) else "too noisy to tell", evidence)
