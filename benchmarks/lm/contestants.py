"""Each job, done our way and the peers' ways. Every function runs in a process of its own, and returns seconds."""

import resource
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import transformers
from workloads import CHOICES, flops_per_token, matmul_rate, timed

from helpers.lm import generate, hardware, load_model, score_choices
from helpers.lm.recipe import Recipe
from helpers.lm.scoring import questions, score_questions
from helpers.lm.training import Example, Trainer, train

DTYPE = hardware.best_dtype(torch.device("cpu"))


def our_scoring(model, workloads):
    lm, results = load_model(model, device="cpu"), []
    for prompts in workloads:
        score_choices(lm, prompts[:2], CHOICES)
        seconds, scores = timed(lambda prompts=prompts: score_choices(lm, prompts, CHOICES))
        tokens = sum(map(len, lm.encode(prompts)))
        share = tokens * flops_per_token(lm.model) / seconds / matmul_rate(DTYPE)
        results.append({"seconds": seconds, "margins": scores @ [1, -1], "tokens": tokens, "share": share})
    return results


def harness_scoring(model, workloads, dtype, batch_sizes):
    from lm_eval.api.instance import Instance
    from lm_eval.models.huggingface import HFLM

    harness, results = HFLM(model, device="cpu", dtype=dtype), []

    def margins(prompts):
        requests = [Instance("loglikelihood", {}, (prompt, choice), 0) for prompt in prompts for choice in CHOICES]
        return np.array([score for score, _ in harness.loglikelihood(requests, disable_tqdm=True)]).reshape(-1, 2) @ [
            1,
            -1,
        ]

    for prompts, sizes in zip(workloads, batch_sizes, strict=True):
        margins(prompts[:2])
        tries = []
        for harness.batch_size_per_gpu in sizes:
            seconds, found = timed(lambda prompts=prompts: margins(prompts))
            tries.append({"seconds": seconds, "margins": found, "setting": f"{dtype}, {harness.batch_size}"})
        results.append(min(tries, key=lambda each: each["seconds"]))
    return results


def _our_examples(lm, prompts):
    return [Example.of(each.context, each.answers[i % 2]) for i, each in enumerate(questions(lm, prompts, CHOICES))]


def our_steps(model, workloads):
    """Each workload is batches of prompts. The first is not timed."""
    lm = load_model(model, device="cpu")
    trainer = Trainer(lm, Recipe())
    times = [
        [timed(lambda b=batch: trainer.step(_our_examples(lm, b)))[0] for batch in batches] for batches in workloads
    ]
    return [np.mean(each[1:]) for each in times]


def our_run(model, shots, tests, recipe):
    def whole():
        lm = load_model(model, device="cpu")
        asked = questions(lm, tests, CHOICES)
        with tempfile.TemporaryDirectory() as scratch:
            train(
                Trainer(lm, recipe),
                _our_examples(lm, shots),
                Path(scratch),
                lambda _: pd.DataFrame(score_questions(lm, asked), columns=CHOICES),
            )

    return timed(whole)[0]


def _peer_trainer(model, shots, recipe, tests=(), callbacks=(), **arguments):
    import peft

    tokenizer = transformers.AutoTokenizer.from_pretrained(model)
    tokenizer.pad_token = tokenizer.eos_token
    answers = [tokenizer.encode(choice)[0] for choice in CHOICES]
    network = transformers.AutoModelForCausalLM.from_pretrained(model, dtype=DTYPE)
    lora = peft.LoraConfig(
        r=8, lora_alpha=32, lora_dropout=0.1, target_modules=r".*\.[qkvo]_proj", task_type="CAUSAL_LM"
    )

    def rows(prompts):
        encoded = tokenizer(list(prompts))["input_ids"] if prompts else []
        return [
            {"input_ids": [*ids, answers[i % 2]], "labels": [-100] * len(ids) + [answers[i % 2]]}
            for i, ids in enumerate(encoded)
        ]

    settings = {"per_device_train_batch_size": recipe.batch_size, "max_steps": recipe.steps, "save_strategy": "no"}
    trainer = transformers.Trainer(
        peft.get_peft_model(network, lora),
        transformers.TrainingArguments(tempfile.gettempdir(), use_cpu=True, disable_tqdm=True, **settings, **arguments),
        transformers.DataCollatorForSeq2Seq(tokenizer),
        rows(shots),
        rows(tests) or None,
        callbacks=list(callbacks),
        compute_metrics=lambda _: {},
        preprocess_logits_for_metrics=lambda logits, _: logits[..., answers],
    )
    trainer.remove_callback(transformers.PrinterCallback)
    return trainer


def peer_steps(model, workloads):
    results = []
    for batches in workloads:
        ends = []

        class Clock(transformers.TrainerCallback):
            def on_step_end(self, *_, ends=ends, **__):
                ends.append(time.perf_counter())

        recipe = Recipe(steps=len(batches), batch_size=len(batches[0]))
        shots = [prompt for batch in batches for prompt in batch]
        _peer_trainer(model, shots, recipe, callbacks=[Clock], train_sampling_strategy="sequential").train()
        results.append(np.diff(ends).mean())
    return results


def peer_run(model, shots, tests, recipe):
    every = {"eval_strategy": "steps", "eval_steps": recipe.checkpoint_steps()[1], "eval_on_start": True}
    return timed(lambda: _peer_trainer(model, shots, recipe, tests, **every).train())[0]


def our_generation(model, workloads):
    lm = load_model(model, device="cpu")
    generate(lm, ["Warm up"], max_new_tokens=2)
    return [
        timed(lambda p=prompts, n=count: generate(lm, p, max_new_tokens=n, stop="\n"))[0]
        for prompts, count in workloads
    ]


def our_memory(model, workload):
    """Seconds, and the process's peak in MB."""
    (seconds,) = our_generation(model, [workload])
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def peer_generation(model, workloads, batch_sizes):
    """`generate` on batches sorted by length, and continuous batching. Both stop at a token that holds a new line."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(model, padding_side="left")
    tokenizer.pad_token = tokenizer.eos_token
    network = transformers.AutoModelForCausalLM.from_pretrained(model, dtype=DTYPE)
    pieces = tokenizer.batch_decode([[token] for token in range(len(tokenizer))])
    ends = [tokenizer.eos_token_id, *(token for token, piece in enumerate(pieces) if "\n" in piece)]
    network.generate(**tokenizer(["Warm up"], return_tensors="pt"), max_new_tokens=2)

    def static(prompts, config, size):
        for start in range(0, len(prompts), size):
            network.generate(
                **tokenizer(prompts[start : start + size], padding=True, return_tensors="pt"), generation_config=config
            )

    def continuous(prompts, config):
        room = transformers.ContinuousBatchingConfig(page_size=32, num_blocks=1024, max_batch_tokens=512)
        done = network.generate_batch(tokenizer(prompts)["input_ids"], config, room, progress_bar=False)
        assert len(done) == len(prompts)

    results = []
    for prompts, count in workloads:
        prompts = sorted(prompts, key=len)
        config = transformers.GenerationConfig(
            max_new_tokens=count, eos_token_id=ends, pad_token_id=tokenizer.pad_token_id
        )
        tries = {f"generate, {size}": timed(partial(static, prompts, config, size))[0] for size in batch_sizes}
        results.append(tries | {"continuous batching": timed(partial(continuous, prompts, config))[0]})
    return results
