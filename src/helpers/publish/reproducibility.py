"""The parts of the reproducibility page, made from the manifests of the runs that are published or used."""

import json
from collections.abc import Sequence
from html import escape
from typing import Any

import pandas as pd
import yaml

from helpers import runs as store
from helpers.charts import plain
from helpers.publish.chapters import Chapter, chapter_names, configure, profile_file
from helpers.publish.listing import as_word, config_table, varying
from helpers.publish.myst import fence, table
from helpers.settings import project_root, published_dir


def parts(chapters: Sequence[Chapter], runs: dict[str, list[store.Run]]) -> dict[str, str]:
    """MyST for book/reproducibility.md to include, by name. `runs` holds each chapter's."""
    by_experiment: dict[str, list[store.Run]] = {}
    published = [run for run in store.stored_runs() if (published_dir() / run.experiment / run.id).exists()]
    for run in {run.id: run for group in (*runs.values(), published) for run in group}.values():
        by_experiment.setdefault(run.experiment, []).append(run)
    return {
        "cost": _cost(chapters, runs),
        "differences": _differences([run for group in runs.values() for run in group]),
        "never-run": _never_run(chapters),
        "runs": _runs(by_experiment),
    }


def _time(runs: Sequence[store.Run], key: str = "seconds") -> str:
    return store.duration(sum(run.manifest[key] for run in runs))


def _hardware(run: store.Run) -> str:
    """With the number format, which the hardware decides and a run's id does not show."""
    hardware, provenance = run.manifest["hardware"], run.manifest["provenance"]
    if hardware["gpus"] and not str(provenance.get("device", "")).startswith("cpu"):
        words = list(dict.fromkeys(map(as_word, hardware["gpus"])))
    else:
        words = [hardware["cpu"], f"{hardware['threads']} thread{'s' * (hardware['threads'] != 1)}"]
    return ", ".join([*words, provenance["dtype"]] if "dtype" in provenance else words)


def _cost(chapters: Sequence[Chapter], runs: dict[str, list[store.Run]]) -> str:
    rows = [("Chapter", "Runs", "Time that they took", "Hardware")]
    for chapter in chapters:
        used = runs[chapter.name]
        machines = "; ".join(plain(machine) for machine in dict.fromkeys(map(_hardware, used)))
        rows.append((f"{{doc}}`/notebooks/{chapter.name}`", str(len(used)), _time(used) if used else "", machines))
    return table(rows)


def _values(runs: Sequence[store.Run], field: str) -> str:
    """The values that a field takes across the runs. One that no manifest has is a fault in differences.yml."""
    values = {as_word(run.config[field]): run.config[field] for run in runs if field in run.config}
    if not values:
        raise KeyError(f'book/differences.yml names "{field}", which no {runs[0].experiment} run has')
    numbers = all(isinstance(value, int | float) for value in values.values())
    return ", ".join(plain(word) for word in sorted(values, key=values.__getitem__ if numbers else str))


def _differences(used: Sequence[store.Run]) -> str:
    sections = []
    for experiment, section in yaml.safe_load((project_root() / "book" / "differences.yml").read_bytes()).items():
        if runs := [run for run in used if run.experiment == experiment]:
            fields = _Fields(runs)
            rows = [(what, paper, ours.format_map(fields)) for what, paper, ours in section["rows"]]
            sections.append(f"**{section['title']}**\n\n{table([('', 'The paper', 'This book'), *rows])}")
    return "\n\n".join(sections)


class _Fields(dict[str, str]):
    def __init__(self, runs: Sequence[store.Run]) -> None:
        self.runs = runs

    def __missing__(self, field: str) -> str:
        return _values(self.runs, field)


def _never_run(chapters: Sequence[Chapter]) -> str:
    built = [chapter.name for chapter in chapters]
    lines = [
        f"- `{name}` is not in this build, so none of its results are published. `genbook run {name}` computes them."
        for name in chapter_names()
        if name not in built
    ]
    for chapter in configure([name for name in built if profile_file("paper", name).exists()], "paper"):
        configs = chapter.plan()
        if absent := len(store.missing(configs)):
            lines.append(f"- `{chapter.command}`: {absent} of its {len(configs)} runs have no stored result.")
    return "\n".join(lines)


def _html(frame: pd.DataFrame, summary: str) -> str:
    rows = frame.to_html(index=False, border=0, justify="left")
    scrolling = f'<div class="genbook-table" tabindex="0">{rows}</div>'
    return fence("{raw} html", f"<details><summary>{escape(summary)}</summary>{scrolling}</details>")


def _software(run: store.Run) -> str:
    return json.dumps(run.manifest["versions"], sort_keys=True)


def _commit(code: dict[str, Any]) -> str:
    if not code["commit"]:
        return f"source {code['source'][:8]}"
    return f"{code['commit'][:8]}{', edited' if code['modified'] else ''}"


def _runs(by_experiment: dict[str, list[store.Run]]) -> str:
    everything = [run for runs in by_experiment.values() for run in runs]
    stacks = {stack: f"S{number}" for number, stack in enumerate(dict.fromkeys(map(_software, everything)), 1)}
    sections = []
    for experiment, runs in by_experiment.items():
        configs = config_table(runs)
        frame = configs[["id", *varying(configs)]].assign(
            time=[_time([run]) for run in runs],
            **{"CPU time": [_time([run], "cpu_seconds") for run in runs]},
            hardware=[_hardware(run) for run in runs],
            software=[stacks[_software(run)] for run in runs],
            code=[_commit(run.manifest["code"]) for run in runs],
        )
        sections.append(_html(frame, f"{experiment}: {len(runs)} run{'s' * (len(runs) != 1)}, {_time(runs)} in all"))
    versions = pd.DataFrame({name: json.loads(stack) for stack, name in stacks.items()}).fillna("")
    return "\n\n".join([*sections, _html(versions.reset_index(names="software"), "Software versions")])
