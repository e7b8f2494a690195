"""The language-model engine against its peers, on the CPU: `python benchmarks/lm [JOB ...] [--model M ...]`.

It needs the `bench` extra, and the data sets. `--scale 10` makes every race ten times as large.
"""

import argparse
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import contestants
import numpy as np
from workloads import five_example_prompts, nli_prompts, tool_prompts

from helpers.lm.recipe import Recipe

LENGTHS = ("short", "long")


def apart(function, *arguments):
    """In a new process, so that no contestant inherits another's memory or settings."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(function, *arguments).result()


def scoring(model, scale):
    """prompts | tokens | harness at | harness, s | ours, s | ratio | of matmul rate | error: harness | ours"""
    workloads = [nli_prompts("short", 128 * scale), nli_prompts("long", 16 * scale)]
    exact = apart(contestants.harness_scoring, model, workloads, "float32", [(8,), (2,)])
    rounded = apart(contestants.harness_scoring, model, workloads, "bfloat16", [(8, 32), (1, 4)])
    for length, fp32, bf16, ours in zip(
        LENGTHS, exact, rounded, apart(contestants.our_scoring, model, workloads), strict=True
    ):
        best = min(fp32, bf16, key=lambda each: each["seconds"])
        errors = [f"{np.abs(each['margins'] - fp32['margins']).mean():.3f}" for each in (best, ours)]
        yield (
            length,
            ours["tokens"],
            best["setting"],
            *race(best["seconds"], ours["seconds"]),
            f"{ours['share']:.0%}",
            *errors,
        )


def steps(model, scale):
    """prompts | batch | Trainer, s | ours, s | ratio"""
    shapes = {"short": (1 + 4 * scale, 8), "long": (1 + 2 * scale, 4)}
    workloads = [np.reshape(nli_prompts(length, a * b), (a, b)).tolist() for length, (a, b) in shapes.items()]
    times = zip(
        apart(contestants.peer_steps, model, workloads), apart(contestants.our_steps, model, workloads), strict=True
    )
    for length, (theirs, ours) in zip(LENGTHS, times, strict=True):
        yield length, shapes[length][1], *race(theirs, ours)


def run(model, scale):
    """prompts | steps | checkpoints × test prompts | Trainer, s | ours, s | ratio"""
    for length, tests, size in (("short", 160 * scale, 8), ("long", 16 * scale, 2)):
        prompts, recipe = nli_prompts(length, tests + 2 * size), Recipe(steps=2, checkpoints=2, batch_size=size)
        arguments = model, prompts[tests:], prompts[:tests], recipe
        yield (
            length,
            2,
            f"2 × {tests}",
            *race(apart(contestants.peer_run, *arguments), apart(contestants.our_run, *arguments)),
        )


def generation(model, scale):
    """prompts | count | transformers: best way | transformers, s | ours, s | ratio"""
    workloads = {"tool": tool_prompts(32 * scale), "five-example": five_example_prompts(32 * scale)}
    peers = apart(contestants.peer_generation, model, list(workloads.values()), (8, 32))
    ours = apart(contestants.our_generation, model, list(workloads.values()))
    for name, tries, seconds in zip(workloads, peers, ours, strict=True):
        best = min(tries, key=tries.get)
        yield name, len(workloads[name][0]), best, *race(tries[best], seconds)


def memory(model, scale):
    """five-example prompts | ours, s | peak MB"""
    for count in (256, 2560):  # a batch holds up to 256, and the test set has too few for `scale`
        seconds, peak = apart(contestants.our_memory, model, five_example_prompts(count))
        yield count, f"{seconds:.1f}", f"{peak:,.0f}"


def race(theirs, ours):
    return f"{theirs:.2f}", f"{ours:.2f}", f"{theirs / ours:.2f}×"


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (scoring, steps, run, generation, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=list(jobs), help=", ".join(jobs))
    parser.add_argument("--model", nargs="+", default=["HuggingFaceTB/SmolLM2-135M", "HuggingFaceTB/SmolLM2-360M"])
    parser.add_argument("--scale", type=int, default=1)
    options = parser.parse_args()
    multiprocessing.set_forkserver_preload(["contestants"])
    for job in map(jobs.__getitem__, options.jobs):
        print(f"\n{job.__name__}\n\n| model | {job.__doc__} |\n|{' --- |' * (job.__doc__.count('|') + 2)}")
        for model in options.model:
            for row in job(model, options.scale):
                print("|", " | ".join(map(str, (model.split("/")[-1], *row))), "|", flush=True)
