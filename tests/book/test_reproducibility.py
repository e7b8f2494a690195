"""The reproducibility page says what the manifests say."""

import re
from html import escape

from helpers.publish.chapters import chapter_names, load
from helpers.publish.reproducibility import parts
from helpers.runs import stored_runs


def test_each_published_run_has_a_row_with_its_hardware_and_number_format():
    rows = {
        re.findall("<td>(.*?)</td>", row)[0]: row
        for row in re.findall("(?s)<tr>.*?</tr>", parts([], {})["runs"])
        if "<td>" in row
    }
    formats = set()
    for run in stored_runs():
        hardware, provenance = run.manifest["hardware"], run.manifest["provenance"]
        assert hardware["gpus"] or escape(hardware["cpu"]) in rows[run.id]
        formats |= set(shown := re.findall(r"b?float\d\d", rows[run.id]))
        assert shown == ([provenance["dtype"]] if "dtype" in provenance else [])
    assert "bfloat16" in formats


def test_a_chapter_outside_the_build_and_a_missing_paper_run_are_named():
    lines = parts([load("nli_finetuning")], {"nli_finetuning": []})["never-run"].splitlines()
    left_out = [line.split("`")[1] for line in lines if "is not in this build" in line]
    assert left_out == [name for name in chapter_names() if name != "nli_finetuning"]
    assert re.fullmatch(r"- `genbook run nli_finetuning --profile paper`: \d+ of its \d+ runs have no .*", lines[-1])
