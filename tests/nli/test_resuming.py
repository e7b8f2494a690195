"""The world changes during a run, or between two attempts at it. The Hub here is a download cache, read offline."""

import shutil

import pandas as pd
import pytest
import torch

from helpers.errors import UserError
from helpers.experiments.nli import data, run
from helpers.experiments.nli.config import NliConfig

MODEL, OLD, NEW = "lab/tiny", "a" * 40, "b" * 40


@pytest.fixture
def push(tiny_model, tmp_path, monkeypatch):
    """Points a branch at a commit. The two commits hold different weights."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    repository = tmp_path / "hub" / "models--lab--tiny"
    for commit, kind in ((OLD, "llama"), (NEW, "olmo2")):
        shutil.copytree(tiny_model(kind), repository / "snapshots" / commit)
    (repository / "refs").mkdir()

    def point(branch, commit):
        (repository / "refs" / branch).write_text(commit)

    for branch, commit in {"main": OLD, "step1": NEW, "step2": OLD}.items():
        point(branch, commit)
    return point


@pytest.fixture
def attempt(tmp_path):
    def once(config, folder="scratch"):
        (tmp_path / folder).mkdir(exist_ok=True)
        return run.run(config, tmp_path / folder)

    return once


@pytest.fixture
def interrupted(attempt, monkeypatch):
    """An attempt that is stopped while it scores a checkpoint, with some `scored` before it."""

    def once(config, scored=1):
        scorers = iter([run.margins] * scored)

        def margins(*arguments):
            return next(scorers)(*arguments)

        with monkeypatch.context() as patch, pytest.raises(StopIteration):
            patch.setattr(run, "margins", margins)
            attempt(config)

    return once


def assert_same(one, other):
    pd.testing.assert_frame_equal(one.tables["margins"], other.tables["margins"], check_exact=True)
    assert one.provenance == other.provenance


def test_the_commit_recorded_is_the_one_that_was_loaded(settings, push, attempt, monkeypatch):
    margins = run.margins
    monkeypatch.setattr(run, "margins", lambda *arguments: push("main", NEW) or margins(*arguments))
    config = NliConfig(**settings | {"model": MODEL})
    assert [attempt(config, folder).provenance["model_revision"] for folder in ("first", "second")] == [OLD, NEW]


def test_a_run_resumes_on_the_commit_that_it_began_with(settings, push, attempt, interrupted):
    config = NliConfig(**settings | {"model": MODEL})
    unbroken = attempt(config, "unbroken")
    interrupted(config)
    push("main", NEW)
    assert_same(attempt(config), unbroken)


def test_revisions_are_scored_and_recorded_as_they_were_when_loaded(settings, push, attempt, interrupted, tiny_model):
    config = NliConfig(**settings | {"model": MODEL}, checkpoints_from=["step2", "step1"])
    interrupted(config)
    push("step1", OLD)
    outcome = attempt(config)
    assert outcome.provenance["model_revision"] == f"{NEW} {OLD}"
    for step, kind in ((1, "olmo2"), (2, "llama")):
        folder = attempt(NliConfig(**settings, checkpoints_from=[tiny_model(kind)]), kind).tables["margins"]
        assert outcome.tables["margins"].query(f"step == {step}")["margin"].tolist() == folder["margin"].tolist()


def test_a_run_resumes_in_the_number_format_that_it_began_with(settings, attempt, interrupted, monkeypatch):
    config = NliConfig(**settings)
    monkeypatch.setattr("helpers.lm.hardware.best_dtype", lambda device: torch.float32)
    unbroken = attempt(config, "unbroken")
    interrupted(config)
    monkeypatch.setattr("helpers.lm.hardware.best_dtype", lambda device: torch.bfloat16)
    assert_same(attempt(config), unbroken)
    assert attempt(config, "new").provenance["dtype"] == "bfloat16"


def test_an_attempt_that_made_no_progress_settles_nothing(settings, push, attempt, interrupted, monkeypatch):
    """As when a run is tried on a login node, given up, and then sent to a GPU."""
    config = NliConfig(**settings | {"model": MODEL})
    monkeypatch.setattr("helpers.lm.hardware.best_dtype", lambda device: torch.float32)
    interrupted(config, scored=0)
    monkeypatch.setattr("helpers.lm.hardware.best_dtype", lambda device: torch.bfloat16)
    push("main", NEW)
    assert attempt(config).provenance.items() >= {"dtype": "bfloat16", "model_revision": NEW}.items()


def test_a_run_does_not_resume_on_other_examples_and_keeps_its_progress(settings, attempt, interrupted, monkeypatch):
    config = NliConfig(**settings)
    interrupted(config)
    fewer = data.test_examples(config).iloc[1:]
    with monkeypatch.context() as patch, pytest.raises(UserError, match="A data set has changed"):
        patch.setattr(data, "test_examples", lambda config: fewer)
        attempt(config)
    assert_same(attempt(config), attempt(config, "unbroken"))
