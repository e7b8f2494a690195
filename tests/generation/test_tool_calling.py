"""Reading requests, offering candidates, and marking calls."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers.errors import UserError
from helpers.experiments.pretrained import answering
from helpers.experiments.pretrained.echoes import repeats
from helpers.experiments.pretrained.task import marked_references, text_of
from helpers.experiments.tool_calling import data
from helpers.experiments.tool_calling.calls import Call, mark, marks, parse, write
from helpers.experiments.tool_calling.config import SIZES, ToolCallingConfig
from helpers.experiments.tool_calling.formats import Tool, known_requests, read_requests
from helpers.experiments.tool_calling.run import ECHO
from helpers.publish.chapters import load
from helpers.runs import expand, missing, obtain

WANTED = [Call("math_add", {"x": 12, "y": ["a"]}), Call("stop", {})]
PLAIN = '[{"name": "math_add", "arguments": {"x": 12, "y": ["a"]}}, {"name": "stop", "arguments": {}}]'
PROPERTY = settings(max_examples=100, derandomize=True, deadline=None, database=None)
SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()


@pytest.mark.parametrize(
    "output",
    [
        PLAIN,
        f"```json\n{json.dumps(json.loads(PLAIN), indent=1)}\n```",
        f"{PLAIN}\nI hope that helps.",
        PLAIN.replace('"', "'"),
        PLAIN.replace("12", "12.0"),
        "stop(), math.add(y=['a'], x=12)",
        json.dumps([{"function": {"name": "math_add", "arguments": '{"x": 12, "y": ["a"]}'}}, {"name": "stop"}]),
    ],
)
def test_formatting_that_changes_no_meaning_is_no_error(output):
    assert marks(output, WANTED) == {"exact": True, "f1": 1, "whole": True, "several": True, "unparsable": False}


@pytest.mark.parametrize(
    "output",
    ["stop, math_add", "`stop` and `math.add`.", "- stop\n- math_add", "[stop, math_add]", '["stop", "math_add"]'],
)
def test_names_may_be_listed_in_any_usual_way(output):
    assert marks(output, WANTED)["exact"]


@pytest.mark.parametrize(
    ("old", "new"), [("12", "13"), ("12", '"12"'), ('["a"]', '"a"'), ("{}", '{"z": 1}'), ("}}]", '}}, "stop"]')]
)
def test_a_different_argument_or_an_extra_call_is_wrong(old, new):
    found = marks(PLAIN.replace(old, new), WANTED)
    assert (found["exact"], found["whole"]) == (True, False)


def test_partial_credit_and_truth_values():
    assert marks("stop, other, more", WANTED)["f1"] == 2 / 5
    assert not marks("f(x=True)", [Call("f", {"x": 1})])["whole"]


@pytest.mark.parametrize(
    "output", ["", "[]", "I would call stop here", PLAIN[:-9], "[" * 5000, "stop(x=open('made', 'w'))"]
)
def test_an_unparsable_output_is_wrong_is_counted_and_is_not_run(output, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert marks(output, WANTED) == {"exact": False, "f1": 0, "whole": False, "several": False, "unparsable": True}
    assert not list(tmp_path.iterdir())


@PROPERTY
@given(
    st.lists(
        st.dictionaries(st.text(), st.recursive(SCALARS, st.lists, max_leaves=3), max_size=3), min_size=1, max_size=3
    )
)
def test_any_arguments_survive_the_output_format(arguments):
    calls = [Call(f"f{number}", each) for number, each in enumerate(arguments)]
    assert parse(write(calls, True)) == calls
    assert "\n" not in write(calls, True)


@PROPERTY
@given(st.text(st.sampled_from(list("[]{}()\"':,=`\\\n\0 .-*ab1"))))
def test_no_output_stops_the_marking(output):
    assert not marks(output, WANTED)["exact"]


def test_openai_files_are_read_as_people_save_them(tmp_path, conversation):
    chat = {"messages": [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi"}]}
    records = [chat, conversation([{"type": "text", "text": "Do\nbóth"}], "a", "b")]
    for text in ("\ufeff" + "\r\n".join(map(json.dumps, records)) + "\r\n\r\n", json.dumps(records, indent=2)):
        (path := tmp_path / "mine.jsonl").write_bytes(text.encode())
        (request,) = read_requests(path)
        assert request[:3] == ("2", "Do bóth", (Call("a", {"n": 2}), Call("b", {"n": 2})))
        assert request.tools[0] == Tool("a", "Does a", "n: integer")


def test_a_bad_file_is_refused_with_its_place(tmp_path, conversation):
    good = json.dumps(conversation("Go", "a"))
    cases = {
        "": "no request",
        f"{good}\n{good[:-1]}": "line 2",
        json.dumps(conversation("Go", "z")): 'record 1 calls "z"',
        json.dumps(conversation("", "a")): "any text",
        good.replace('"tools"', '"tool"'): "no 'tools'",
        '{"prompt": "Go"}': "no 'messages'",
        "3": "record 1 cannot be read",
    }
    for text, message in cases.items():
        (path := tmp_path / "bad.jsonl").write_text(text)
        with pytest.raises(UserError, match=message):
            read_requests(path)


def test_arms_train_on_equally_many_requests_and_on_no_test_request(requests_file):
    own = {"train_set": str(requests_file), "test_sets": [], "arm": "mixed", "mixed_share": [0, 0.5, 1]}
    for config in expand(ToolCallingConfig, train_size=0, prompt_examples=2, **own):
        trained, shown = data.training_requests(config)
        assert (len(trained), sum(each.multi for each in trained)) == (6, 6 * config.mixed_share)
        assert [each.multi for each in shown] == [True, False]
        assert not {each.text for each in trained + shown} & set(data.task(config).items["request"])
    with pytest.raises(UserError, match="has 6 single-API requests left"):
        data.training_requests(expand(ToolCallingConfig, **own)[0])


def test_a_run_on_a_readers_file_stores_none_of_its_text(tiny_model, requests_file):
    own = {"train_set": str(requests_file), "test_sets": [], "train_size": 4, "test_size": 2, "candidates": 3}
    (run,) = obtain(expand(ToolCallingConfig, model=tiny_model(), arm="mixed", steps=1, prompt_examples=1, **own))
    assert set(run.table("scores")["set"]) == {"mine.jsonl single", "mine.jsonl multi"}
    assert len(run.table("worked")) == len(data.WORKED_EXAMPLES)
    stored = json.dumps(run.manifest) + "".join(run.table(name).to_csv() for name in run.tables)
    assert "Secret" not in stored
    assert str(requests_file.parent) not in stored


@pytest.mark.parametrize("echo", [lambda prompt: prompt, lambda prompt: prompt.rpartition("Request: ")[2]])
def test_a_model_that_repeats_its_prompt_puts_none_of_it_in_the_store(tiny_model, requests_file, monkeypatch, echo):
    monkeypatch.setattr(answering, "generate", lambda lm, prompts, **_: list(map(echo, prompts)))
    own = {"train_set": str(requests_file), "test_sets": [], "test_size": 2, "candidates": 3, "prompt_examples": 1}
    (run,) = obtain(expand(ToolCallingConfig, model=tiny_model(), arm="untrained", **own))
    assert set(run.table("outputs")["output"]) == {ECHO}
    assert "Secret" not in "".join(run.table(name).to_csv() for name in run.tables)


@pytest.mark.parametrize(
    ("output", "text", "expected"),
    [
        ('"find a train, from Oslo to Paris', "Please find a train from Oslo to Bergen.", True),
        ("find a train from Oslo", "Please find a train from Oslo to Bergen.", False),
        ("Well. Is it raining", "Is it raining?", True),
        ("findTrains, bookHotel", "- findTrains: Find trains\n- bookHotel: Reserve a room", False),
        ("anything", "", False),
    ],
)
def test_an_echo_is_six_words_in_a_row_or_a_whole_shorter_text(output, text, expected):
    assert repeats(output, text, 6) == expected


@pytest.mark.parametrize(
    ("source", "count", "single"), [("sealtools", 2054, 494), ("toolbench", 765, 27), ("bfcl", 1477, 1270)]
)
def test_every_real_answer_is_right_after_a_round_trip(real_data, source, count, single):
    requests = known_requests(source)
    assert (len(requests), sum(not request.multi for request in requests)) == (count, single)
    for request in requests:
        assert marks(write(request.calls, False), request.calls)["exact"]
        assert marks(write(request.calls, True), request.calls)["whole"]


def test_the_published_runs_repeat_no_request(real_data):
    configs = load("tool_calling").plan()
    assert missing(configs) == []
    for config, run in zip(configs, obtain(configs), strict=True):
        requests = {
            f"{source} {data.KINDS[request.multi]}/{request.id}": request.text
            for source in config.sources()
            for request in data.requests_of(source)
        }
        assert not any(repeats(row.output, requests[row.item], 6) for row in run.table("outputs").itertuples()), run.id


def test_the_real_test_sets_use_unseen_apis_and_defeat_the_trivial_baselines(real_data):
    task = data.task(ToolCallingConfig(arm="mixed"))
    sizes = task.items.groupby("set")["item"].nunique()
    assert sizes.drop(["worked", "toolbench single"]).tolist() == [200] * (2 * len(SIZES) - 1)
    tested = {call.name for calls in task.items.query("set.str.startswith('seal')")["calls"] for call in calls}
    offered = {line[2:].partition(":")[0] for lesson in task.lessons for line in text_of(lesson).splitlines()}
    assert len(offered) > 500
    assert not tested & offered
    for row in task.items.itertuples():
        assert all(f"- {call.name}:" in row.prompt for call in row.calls)
        assert row.prompt.count("\n- ") >= max(6, row.needed + 2)
    scores = marked_references(task, lambda rows: mark(rows, False)).groupby(["reference", "set"])["exact"].mean()
    assert scores["call everything"].max() == 0
    assert scores["call the first", "sealtools single"] == pytest.approx(1 / 6, abs=0.07)
