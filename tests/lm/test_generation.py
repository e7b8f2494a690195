import numpy as np
import pytest
import torch
from tiny_models import ARCHITECTURES, random_prompts
from transformers import AutoModelForCausalLM, AutoTokenizer

from helpers.errors import UserError
from helpers.lm import generate, generation, load_model

PROMPTS = random_prompts(np.random.default_rng(2), 7)


@torch.no_grad()
def plain_greedy(name, prompts, count):
    """One prompt at a time, with no cache."""
    model, tokenizer = AutoModelForCausalLM.from_pretrained(name, dtype="float32"), AutoTokenizer.from_pretrained(name)
    texts = []
    for prompt in prompts:
        tokens, new = tokenizer.encode(prompt), []
        while len(new) < count and (token := int(model(torch.tensor([tokens + new])).logits[0, -1].argmax())):
            new.append(token)
        texts.append(tokenizer.decode(new))
    return texts


@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_text_equals_greedy_decoding_one_prompt_at_a_time(tiny_model, kind, device):
    lm = load_model(tiny_model(kind), device=device, dtype="float32")
    assert generate(lm, PROMPTS, max_new_tokens=5) == plain_greedy(tiny_model(kind), PROMPTS, 5)


@pytest.mark.parametrize("most_rows", [256, 3])
def test_a_shared_prefix_is_computed_once_and_stops_cut_the_text(tiny_model, device, most_rows, monkeypatch):
    monkeypatch.setattr(generation, "MOST_ROWS", most_rows)
    prompts = ["~ some worked examples, shared by all. " * 2 + prompt for prompt in ["", *PROMPTS]]
    whole = plain_greedy(tiny_model(), prompts, 10)
    stops = sorted({letter for text in whole[:4] for letter in text[2:5] if letter.isascii()})
    expected = [text[: min((text.index(stop) for stop in stops if stop in text), default=None)] for text in whole]
    assert len(set(map(len, expected))) > 2
    lm, seen = load_model(tiny_model(), device=device, dtype="float32"), []
    lm.budget = 30
    opening = lm.encode(["~ some"])[0].tobytes()
    lm.model.get_input_embeddings().register_forward_pre_hook(
        lambda _, args: seen.append(args[0].cpu().numpy().tobytes())
    )
    assert generate(lm, prompts, max_new_tokens=10, stop=stops) == expected
    assert sum(opening in tokens for tokens in seen) == 1


@pytest.mark.parametrize("opening", ["", "shared by all: "])
def test_right_guesses_save_steps_and_wrong_ones_change_nothing(tiny_model, device, opening, monkeypatch):
    prompts, random = [opening + prompt for prompt in PROMPTS], np.random.default_rng(0)
    lm, steps, written = load_model(tiny_model(), device=device, dtype="float32"), [], {}
    lm.model.register_forward_pre_hook(lambda *_: steps.append(1))

    def no_guesses(prompt, new, most):
        written[prompt.tobytes()] = new
        return new[-1:]

    def some_right(prompt, new, most):
        guesses = written[prompt.tobytes()][len(new) :][: min(most, random.integers(2, 7))]
        return [new[-1], *(token if random.random() < 0.8 else token ^ 1 for token in guesses)]

    counts = []
    for draft in (no_guesses, some_right):
        monkeypatch.setattr(generation, "draft", draft)
        steps.clear()
        assert generate(lm, prompts, max_new_tokens=20) == plain_greedy(tiny_model(), prompts, 20)
        counts.append(len(steps))
    assert counts[1] < 0.75 * counts[0]


@pytest.mark.parametrize(
    ("prompt", "new", "most", "expected"),
    [
        ([1, 2, 3, 4], [9], 5, [9]),
        ([1, 2, 3, 4], [2], 5, [2, 3]),
        ([2, 7, 1, 2, 3, 4, 5], [1, 2], 5, [2, 3, 4]),
        ([2, 7, 1, 2, 3, 4, 5], [1, 2], 1, [2, 3]),
        ([1, 2, 3], [1], 0, [1]),
        ([0xD800, 250_000], [0xD800], 5, [0xD800, 250_000]),
    ],
)
def test_a_draft_continues_the_longest_earlier_match(prompt, new, most, expected):
    assert generation.draft(np.array(prompt), new, most) == expected


def test_bf16_mostly_agrees_with_fp32(tiny_model, device):
    prompts = ["shared " + prompt for prompt in PROMPTS]
    texts = generate(load_model(tiny_model(), device=device, dtype="bfloat16"), prompts, max_new_tokens=2)
    assert np.mean(np.array(texts) == plain_greedy(tiny_model(), prompts, 2)) > 0.7


def test_a_prompt_with_no_room_for_its_answer_is_refused(tiny_model):
    with pytest.raises(UserError, match=r"Prompt 1 .* needs 2,049 tokens"):
        generate(load_model(tiny_model()), ["a" * 2040], max_new_tokens=10)


@pytest.mark.slow
def test_smollm2_text_equals_greedy_decoding():
    name = "HuggingFaceTB/SmolLM2-135M"
    prompts = [f"English: cat\nGerman: Katze\nEnglish: {word}\nGerman:" for word in ("dog", "the big door", "street")]
    texts = generate(load_model(name, dtype="float32"), prompts, max_new_tokens=8, stop="\n")
    assert texts == [text.split("\n")[0] for text in plain_greedy(name, prompts, 8)]
