"""What the store keeps of the two published tables."""

import numpy as np
import pandas as pd
import pytest

from helpers.errors import UserError
from helpers.experiments.beyond_nli import data
from helpers.experiments.beyond_nli.config import PretrainingConfig, VisionConfig
from helpers.experiments.beyond_nli.run import summarise
from helpers.publish.chapters import load
from helpers.runs import obtain, recompute, stored_runs


def test_a_summary_recovers_the_planted_curve_and_link_and_holds_no_row():
    rng = np.random.default_rng(0)
    x, shared = rng.uniform(0.5, 0.9, 600), rng.normal(0, 0.01, 600)
    wide = pd.DataFrame({"in": x, "a": x**2 + shared, "b": x + shared, "c": x / 2}) + rng.normal(0, 0.001, (600, 4))
    wide = wide.assign(model=[f"m{i}" for i in range(600)], group=np.arange(600) // 10)
    tables = summarise(wide.melt(["model", "group"], var_name="set", value_name="score"), "gam")

    assert tables["pairs"]["r"][0] > 0.95
    assert tables["pairs"]["r_raw"][1] == pytest.approx(wide["a"].corr(wide["c"]))
    curve = tables["curves"].query("set == 'a'")
    np.testing.assert_allclose(curve["y"], curve["x"] ** 2, atol=0.008)
    assert tables["bins"].groupby("set")["count"].sum().tolist() == [600] * 3
    assert not {"model", "step", "score"} & {column for table in tables.values() for column in table}


def test_published_runs_keep_no_outside_rows():
    runs = [run for run in stored_runs() if run.experiment == "beyond_nli"]
    assert {VisionConfig().id, PretrainingConfig().id} <= {run.id for run in runs}
    assert not {"model", "step", "score"} & {c for run in runs for name in run.tables for c in run.table(name)}


def test_a_local_copy_that_is_not_the_pinned_file_is_refused(write, tmp_path, monkeypatch):
    write("model,top1\n", "timm/results-imagenet-a.csv")
    monkeypatch.setenv("GENBOOK_DATA", str(tmp_path))
    with pytest.raises(UserError, match="not the pinned file"):
        data.files("timm")


def test_the_published_vision_correlations_are_those_of_pandas_and_pygam(real_data):
    from pygam import LinearGAM, s

    columns = {
        name: pd.read_csv(real_data / "timm" / f"{file}.csv", index_col=["model", "img_size"])["top1"]
        for file, name in data.VISION_SETS.items()
    }
    wide = pd.DataFrame(columns).dropna()
    x = wide.pop("ImageNet").to_numpy()[:, None]
    expected = wide.apply(lambda y: y - LinearGAM(s(0)).fit(x, y).predict(x)).corr()
    for pair in obtain([VisionConfig()])[0].table("pairs").itertuples():
        assert pair.r == pytest.approx(expected.loc[pair.set_a, pair.set_b], abs=1e-5)


def test_the_published_runs_come_out_again(real_data):
    """They hold intervals, so a change to the statistics must raise their version."""
    configs = load("beyond_nli").plan()
    assert {type(config) for config in configs} == {VisionConfig, PretrainingConfig}
    differences = recompute(configs)
    assert set(differences["id"]) == {config.id for config in configs}
    assert differences["largest_difference"].max() < 1e-4
