"""Parallel files, mixed sentences, and the three measures of a translation."""

import lzma

import numpy as np
import pandas as pd
import pytest
import sacrebleu

from helpers.errors import UserError
from helpers.experiments.pretrained.echoes import repeats
from helpers.experiments.pretrained.task import text_of
from helpers.experiments.translation import corpus, data
from helpers.experiments.translation.config import TranslationConfig
from helpers.experiments.translation.switching import Aligner, switch
from helpers.publish.chapters import load
from helpers.runs import expand, missing, obtain


@pytest.fixture(scope="module")
def tiny_bert(tmp_path_factory, tiny_model):
    import torch
    from tokenizers.processors import TemplateProcessing
    from transformers import AutoTokenizer, BertConfig, BertModel

    folder, tokenizer = tmp_path_factory.mktemp("bert"), AutoTokenizer.from_pretrained(tiny_model())
    end = tokenizer.eos_token
    tokenizer.backend_tokenizer.post_processor = TemplateProcessing(f"{end} $A {end}", special_tokens=[(end, 0)])
    tokenizer.save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 16}
    BertModel(BertConfig(vocab_size=len(tokenizer), initializer_range=0.3, **sizes)).save_pretrained(folder)
    return str(folder)


@pytest.mark.parametrize("frame", [0, 1])
def test_half_of_the_words_are_swapped_for_their_translations(parallel, dictionary, frame):
    pairs = pd.read_csv(parallel)
    aligner = Aligner(pairs["de"], pairs["en"])
    for german, english in pairs.to_numpy():
        mixed, share = switch(aligner, german, english, 0.5, frame)
        words = mixed.removesuffix(".").split()
        assert " ".join(dictionary.get(word, word) for word in words).capitalize() + "." == english
        assert (sum(word in dictionary for word in words), share) == (2, 0.5)


def test_the_arms_learn_the_same_targets_and_never_the_unseen_direction(parallel):
    baseline, mixed = (
        data.task(TranslationConfig(corpus=str(parallel), arm=arm, steps=4)) for arm in ("baseline", "mixed")
    )
    assert [[answer for _, answer in each] for each in baseline.lessons] == [
        [a for _, a in each] for each in mixed.lessons
    ]
    directions = [(each[0][0].split(":")[0], each[0][0].split("\n")[1]) for each in mixed.lessons]
    assert pd.Series(directions).value_counts().to_dict() == {
        ("English", "German:"): 4,
        ("German", "English:"): 2,
        ("Mixed", "English:"): 2,
    }
    assert baseline.items.equals(mixed.items)
    taught = "".join(map(text_of, mixed.lessons))
    for row in mixed.items.itertuples():
        assert row.answer not in taught + row.prompt
        assert row.prompt.count("\n") == 2 * 5 + 1


def test_a_file_may_name_its_columns_in_words_and_bring_its_own_mixed_sentences(parallel):
    pairs = pd.read_csv(parallel).rename(columns={"de": "German", "en": "English"})
    pairs.assign(Mixed="own " + pairs["English"]).iloc[:, ::-1].to_csv(
        parallel, sep=";", index=False, encoding="utf-8-sig"
    )
    items = data.task(TranslationConfig(corpus=str(parallel), steps=1)).items.query("set == 'mixed→en'")
    assert len(items) > 20
    assert (items["source"] == "own " + items["answer"]).all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("fr,en\nun,one\n", 'no column "de"'),
        ("de,German,en\na,b,c\n", "two columns"),
        ("de,en\neins,one\n", "too small"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, text, message):
    (path := tmp_path / "pairs.csv").write_text(text)
    with pytest.raises(UserError, match=message):
        data.task(TranslationConfig(corpus=str(path)))


def test_cc100_is_read_from_its_start_and_kept(tmp_path, monkeypatch, parallel):
    monkeypatch.delenv("GENBOOK_DATA", raising=False)
    monkeypatch.setattr(corpus, "CC100", tmp_path.as_uri())
    for name in ("de", "en"):
        text = "".join(f"line {number} of größer {name} text\n\nshort\n" for number in range(9))
        (tmp_path / f"{name}.txt.xz").write_bytes(lzma.compress(text.encode()))
    lessons = data.task(TranslationConfig(corpus=str(parallel), steps=1, cc100_lines=2)).lessons
    assert lessons[2:] == [
        [("", f"line {number} of größer {name} text\n")] for name in ("de", "en") for number in (0, 1)
    ]
    (tmp_path / "de.txt.xz").unlink()
    assert len(corpus.cc100("de", 2)) == 2
    with pytest.raises(UserError, match="GENBOOK_DATA"):
        corpus.cc100("de", 3)


@pytest.mark.parametrize("metric", [sacrebleu.BLEU(tokenize="intl"), sacrebleu.CHRF()], ids=["bleu", "chrf"])
def test_contributions_give_sacrebleus_score_and_its_bootstrap_interval(parallel, metric):
    from helpers.experiments.translation.metrics import contributions

    references, random = pd.read_csv(parallel)["en"].tolist(), np.random.default_rng(0)
    outputs = [" ".join(word for word in text.split() if random.random() < 0.8) for text in references]
    values = contributions(metric, outputs, references)
    assert values.mean() == pytest.approx(metric.corpus_score(outputs, [references]).score)
    half = metric.corpus_score(outputs, [references], n_bootstrap=1000)._ci
    assert 1.96 * values.std(ddof=1) / len(values) ** 0.5 == pytest.approx(half, rel=0.15)


def test_bertscore_matches_its_definition_one_pair_at_a_time(tiny_bert):
    import torch
    from transformers import AutoModel, AutoTokenizer

    from helpers.experiments.translation.metrics import BertScore

    model, tokenizer = AutoModel.from_pretrained(tiny_bert), AutoTokenizer.from_pretrained(tiny_bert)
    with torch.no_grad():
        a, b = (
            model(torch.tensor([tokenizer.encode(text)]), output_hidden_states=True).hidden_states[2][0]
            for text in ("a cat", "the dogs")
        )
    cosines = torch.cosine_similarity(a[:, None], b[None], dim=-1)
    precision, recall = cosines[1:-1].max(1).values.mean(), cosines[:, 1:-1].max(0).values.mean()
    found = BertScore(tiny_bert, 2)(["a cat", "", "a dog"], ["the dogs", "a dog", "a dog"])
    assert found == pytest.approx([float(2 * precision * recall / (precision + recall)), 0, 1], abs=1e-5)


def test_a_model_that_copies_scores_as_copying_and_leaves_no_text_in_the_store(
    tiny_model, tiny_bert, parallel, monkeypatch
):
    def copy(lm, prompts, **_):
        return [prompt.split("\n")[-2].partition(":")[2] for prompt in prompts]

    monkeypatch.setattr("helpers.experiments.pretrained.answering.generate", copy)
    own = {"model": tiny_model(), "corpus": str(parallel), "bert_model": tiny_bert, "steps": 1, "test_size": 8}
    with pytest.raises(UserError, match="has 3 layers"):
        obtain(expand(TranslationConfig, **own))
    (run,) = obtain(expand(TranslationConfig, bert_layer=2, **own))
    outputs, measures = run.table("outputs"), ["bleu", "chrf", "bertscore", "copied"]
    assert outputs[measures].equals(run.table("references")[measures])
    assert set(outputs["output"]) == {""}
    assert "tok:intl" in run.manifest["provenance"]["signatures"]["bleu"]


def test_the_published_runs_repeat_no_test_sentence(real_data):
    configs = load("translation").plan()
    assert missing(configs) == []
    items = data.task(configs[0]).items
    for run in obtain(configs):
        rows = run.table("outputs").merge(items, on=["set", "item"])
        assert len(rows) == len(run.table("outputs"))
        assert not any(repeats(row.output, text) for row in rows.itertuples() for text in (row.source, row.answer))


def test_wmt14_gives_enough_mixed_sentences_and_sound_links(real_data):
    task = data.task(TranslationConfig(arm="mixed"))
    items = task.items.query("set == 'mixed→en'")
    assert items["item"].nunique() == 200
    assert 0.25 < items["switched"].mean() <= 0.5
    assert len({answer for lesson in task.lessons for _, answer in lesson}) > 0.98 * 48 * 2 * 6
    assert "The Kinder need sauberes Wasser today." in set(task.items["source"])
    assert not set(items["answer"]) & {answer.strip() for lesson in task.lessons for _, answer in lesson}
