"""Prompts for the benchmarks, from the real data, and the machine's own limit."""

import time

import numpy as np
import pandas as pd
import torch

from helpers import settings
from helpers.experiments.nli.config import NliConfig
from helpers.experiments.nli.data import test_examples
from helpers.experiments.nli.prompts import prompt
from helpers.experiments.pretrained.data import load_split

CHOICES = [" Yes", " No"]


def nli_prompts(length, count):
    """Short prompts are a random draw from the eight test sets. A long one has seven more premises before it."""
    rows = test_examples(NliConfig(in_domain_factor=1)).sample(frac=1, random_state=1)
    premises, step = rows["premise"].tolist(), 1 if length == "short" else 8
    return [
        prompt(
            NliConfig().pattern, " ".join(premises[i * step : (i + 1) * step][::-1]), rows["hypothesis"].iloc[i * step]
        )
        for i in range(count)
    ]


def timed(work):
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def matmul_rate(dtype):
    """The best FLOP/s seen for a large product, on all cores."""
    a = torch.randn(2048, 1536).to(dtype)
    return max(2 * 2048 * 1536 * 1536 / timed(lambda: a @ a[:1536].T)[0] for _ in range(12))


def flops_per_token(model):
    """Of the linear layers alone, without the head: the least that any forward pass must do."""
    return 2 * int(np.sum([weight.numel() for weight in model.model.layers.parameters()]))


def tool_prompts(count):
    """The prompts, and how many tokens to write for each."""
    folder = settings.data_dir() / "sealtools"
    tools = pd.read_json(folder / "tool.jsonl", lines=True).set_index("api_name")["api_description"]
    requests = pd.read_json(folder / "test_in_domain.jsonl", lines=True).sample(count, random_state=0)
    calls = []
    for number, (query, calling) in enumerate(zip(requests["query"], requests["calling"], strict=True)):
        names = sorted({*(call["api"] for call in calling), *tools.sample(3, random_state=number).index})
        calls.append("APIs:\n" + "".join(f"{name}: {tools[name]}\n" for name in names) + f"Request: {query}\nCall:")
    return calls, 24


def five_example_prompts(count):
    pairs = load_split("wmt14", "wmt/wmt14", "de-en", "test")["translation"].sample(5 + count, random_state=0)
    examples = "".join(f"German: {pair['de']}\nEnglish: {pair['en']}\n\n" for pair in pairs[:5])
    return [f"{examples}German: {pair['de']}\nEnglish:" for pair in pairs[5:]], 32
