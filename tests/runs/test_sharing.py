"""How runs share a machine, what they are estimated to cost, and what the reader sees meanwhile."""

import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tqdm import tqdm
from walk.config import TorchWalkConfig, WalkConfig

from helpers.errors import UserError
from helpers.experiments.nli.config import NliConfig
from helpers.runs import duration, estimate, expand, obtain, progress, stored_runs
from helpers.runs.compute import Job, make_work_folder
from helpers.runs.local import compute_here
from helpers.runs.machine import Machine, Share, this_machine


def started_together(machine, configs):
    held = []
    for index, config in enumerate(configs):
        if share := machine.share(config, held, len(configs) - index):
            held.append(share)
    return held


@pytest.mark.parametrize(
    ("runs", "size", "threads"),
    [(20, 1, [1] * 8), (1, 1, [8]), (3, 1, [2, 3, 3]), (20, 10, [2, 3, 3]), (20, 31, [8])],
)
def test_cores_are_divided_among_as_many_runs_as_memory_allows(runs, size, threads):
    shares = started_together(Machine(8, 32, in_use=2), [WalkConfig(size=size)] * runs)
    assert [share.threads for share in shares] == threads


def test_each_gpu_takes_one_run_and_a_large_run_takes_them_all():
    machine = Machine(8, 256, (40, 80))
    small, medium, large = (TorchWalkConfig(size=size) for size in (10, 60, 100))
    assert [share.gpus for share in started_together(machine, [small] * 3)] == [(0,), (1,)]
    assert [share.gpus for share in started_together(machine, [medium, medium, large, small])] == [(1,), (0,)]
    assert started_together(machine, [large, small]) == [Share(8, gpus=(0, 1))]
    assert started_together(machine, [WalkConfig()])[0].gpus == ()
    with pytest.raises(UserError, match="needs about 130 GB, and this machine has 120 GB of GPU memory"):
        machine.require_room(TorchWalkConfig(size=130))


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.integers(1, 16), st.lists(st.floats(0, 32), min_size=1, max_size=20))
def test_a_machine_is_never_idle_and_never_overcommitted(cores, sizes):
    shares = started_together(Machine(cores, 32), [WalkConfig(size=size) for size in sizes])
    assert 1 <= sum(share.threads for share in shares) <= cores
    assert sum(share.gigabytes for share in shares) <= 32 + 1e-9


def test_a_grid_runs_side_by_side_in_single_threaded_workers_that_are_reused(control):
    control.hold()
    command = control.start("obtain(expand(WalkConfig, seed=list(range(5))))")
    control.wait_for_halt(2)
    assert len(control.events("start")) == 2
    control.release()
    assert command.wait() == 0
    assert len(stored_runs()) == 5
    assert [event["threads"] for event in control.events("start")[:4]] == ["1"] * 4
    assert len({event["pid"] for event in control.events("start")[:4]}) == 2
    assert "[5/5] Stored" in control.output()


def test_workers_see_only_their_gpus_among_those_that_the_reader_made_visible(control, results, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,3")
    make_work_folder(results)
    configs = [TorchWalkConfig(seed=seed, size=size) for seed, size in enumerate([10, 10, 60])]
    compute_here([Job.of(config, results) for config in configs], Machine(2, 64, (40, 40)))
    assert {event["seed"]: event["gpus"] for event in control.events("start")} == {0: "5", 1: "3", 2: "5,3"}


def test_the_estimate_plays_the_schedule_through():
    configs = expand(WalkConfig, seed=[0, 1, 2, 3], steps=60, size=10)  # 600 s each on a core, 60 s on a GPU
    assert estimate(configs, Machine(1, 64)).seconds == 2400
    assert estimate(configs, Machine(2, 16)).seconds == pytest.approx(2400 / 2**0.7)
    assert str(estimate(configs, Machine(2, 64))) == "4 runs to compute: roughly 20 min on 2 cores."
    assert [estimate(configs, Machine(cores, 64)).needs_yes for cores in (2, 4)] == [True, False]
    on_gpus = estimate(expand(TorchWalkConfig, seed=[0, 1, 2], steps=60), Machine(8, 64, (80, 80)))
    assert str(on_gpus) == "3 runs to compute: roughly 2 min on 2 GPUs."
    assert estimate([]).seconds == 0


@pytest.mark.parametrize(("flags", "factor"), [("avx2 avx512_bf16 fma", 1), ("avx2 avx512f", 2), (None, 2)])
def test_a_pretrained_model_is_priced_higher_on_a_cpu_without_bf16(flags, factor, tmp_path, monkeypatch):
    monkeypatch.setattr("helpers.runs.machine.CPU_INFO", tmp_path / "cpuinfo")
    if flags:
        (tmp_path / "cpuinfo").write_text(f"model name\t: Some CPU\nflags\t\t: {flags}\n")
    nli, walk, here = NliConfig(), WalkConfig(), this_machine([])
    assert estimate([nli, walk], here).runs["seconds"].tolist() == [factor * nli.seconds(False), walk.seconds(False)]
    assert Machine(1, 64, (80,), bf16=here.bf16).seconds(nli) == nli.seconds(True)


def test_a_run_too_large_for_the_machine_can_still_be_estimated():
    assert estimate([WalkConfig(size=500)], Machine(1, 8)).runs["gigabytes"].tolist() == [500]


def test_durations_read_naturally():
    assert [duration(seconds) for seconds in (12, 600, 9000, 432000)] == ["12 s", "10 min", "2.5 h", "5.0 days"]


@pytest.fixture
def report_after(tmp_path, monkeypatch, capsys):
    """The report on the second of two runs, 50 minutes in, when its log has grown by each of these pieces in turn."""
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)

    def report(*pieces):
        configs, log = expand(WalkConfig, steps=[1, 3]), tmp_path / "log"
        shown = progress.Progress(configs, Machine(2, 8))
        shown.started -= 3000
        shown.finish(configs[0].id, None, log)
        for count in range(len(pieces)):
            log.write_text("\r".join(pieces[: count + 1]), encoding="utf-8")
            shown.reported = shown.started
            shown.show({configs[1].id: log})
        return capsys.readouterr().err.splitlines()[-1]

    return report


def bar(done, seconds=0):
    return tqdm.format_meter(done, 100, seconds)


@pytest.mark.parametrize(
    ("pieces", "expected"),
    [
        (["", bar(0), bar(10, 9), bar(50, 99)], "62%: 1 of 2 runs in 50 min, about 30 min left"),
        (["", bar(0) + bar(100, 1)], "25%: 1 of 2 runs in 50 min, about 2.5 h left"),
        (["", bar(0), bar(96, 9), bar(100, 99)], "97%: 1 of 2 runs in 50 min, about 2 min left"),
        (["", bar(100, 1), bar(80), bar(80, 9)], "85%: 1 of 2 runs in 50 min, about 30 min left"),
        ([bar(80, 999), bar(0), bar(100, 1)], "85%: 1 of 2 runs in 50 min, about 30 min left"),
    ],
    ids=["half way", "model loaded", "last checkpoint", "resumed", "resumed with its old log"],
)
def test_time_left_counts_the_progress_seen_inside_a_run(report_after, pieces, expected):
    assert report_after(*pieces) == expected


def test_progress_weighs_runs_as_the_estimate_does():
    configs, machine = [NliConfig(), WalkConfig()], Machine(2, 8, bf16=False)
    costs = progress.Progress(configs, machine).costs
    assert list(costs.values()) == estimate(configs, machine).runs["seconds"].tolist()
    assert costs[configs[0].id] == 2 * configs[0].seconds(gpu=False)


@pytest.mark.slow
def test_a_grid_works_in_jupyter_and_stops_when_the_kernel_is_interrupted(control):
    from jupyter_client.manager import start_new_kernel

    manager, client = start_new_kernel(startup_timeout=180)
    code = "from helpers.runs import *; from walk.config import *; obtain(expand(WalkConfig, seed=[0, 1]))"
    shown = []
    try:
        control.hold()
        request = client.execute(code, stop_on_error=False)  # or the kernel drops a request that follows the error
        control.wait_for_halt(2)
        manager.interrupt_kernel()
        replies = iter(lambda: client.get_shell_msg(timeout=120), None)  # a slow start leaves others before ours
        interrupted = next(reply for reply in replies if reply["parent_header"]["msg_id"] == request)
        assert interrupted["content"]["ename"] == "KeyboardInterrupt"
        assert not any(control.alive(event["pid"]) for event in control.events("start"))
        control.release()
        reply = client.execute_interactive(code, output_hook=lambda message: shown.append(message["content"]))
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    assert reply["content"]["status"] == "ok"
    assert "100%|" in "".join(content.get("text", "") for content in shown)
    assert control.steps(0) == control.steps(1) == [1, 2, 3, 4]


@pytest.mark.gpu
def test_a_torch_run_is_given_a_gpu(control):
    obtain([TorchWalkConfig()])
    assert control.events("start")[0]["gpus"]
