"""How strongly a model prefers each of a few answers, for many prompts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from tqdm.auto import tqdm

from helpers.errors import UserError
from helpers.lm import hardware
from helpers.lm.model import LanguageModel, quoted
from helpers.lm.packing import Ints, Pack, common_prefix

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Question:
    """A prompt's tokens, and each answer's tokens after it."""

    context: Ints
    answers: list[Ints]


def questions(lm: LanguageModel, prompts: Sequence[str], choices: Sequence[str]) -> list[Question]:
    """Tokenise each prompt together with each choice, since a word alone can split differently than after a prompt."""
    if isinstance(prompts, str) or isinstance(choices, str):
        raise UserError("Give the prompts, and the choices, as lists of strings.")
    if len(choices) < 2 or len(set(choices)) < len(choices) or not all(choices):
        raise UserError(f"The choices must be two or more different, non-empty strings, not {list(choices)}.")
    result = []
    by_choice = [lm.encode([prompt + choice for prompt in prompts]) for choice in choices]
    for number, wholes in enumerate(zip(*by_choice, strict=True), 1):
        split = min(min(common_prefix(wholes[0], whole), len(whole) - 1) for whole in wholes)
        lm.check_length(quoted(number, prompts[number - 1]), split and max(map(len, wholes)) - 1)
        result.append(Question(wholes[0][:split], [whole[split:].copy() for whole in wholes]))
    return result


def score_choices(lm: LanguageModel, prompts: Sequence[str], choices: Sequence[str]) -> Floats:
    """Each choice's logit after each prompt: float32, (prompts, choices).

    Where a choice takes several tokens, that prompt's row holds log-probabilities instead. Either way, the difference
    between two columns is the log-odds of one choice against the other.
    """
    return score_questions(lm, questions(lm, prompts, choices)).reshape(len(prompts), len(choices))


def score_questions(lm: LanguageModel, asked: Sequence[Question]) -> Floats:
    """`score_choices` on prompts that are already tokenised, as when the same ones are scored at many checkpoints."""
    scores = np.empty((len(asked), len(asked[0].answers) if asked else 0), np.float32)
    is_short = np.array([all(len(answer) == 1 for answer in question.answers) for question in asked], bool)
    short, long = np.flatnonzero(is_short).tolist(), np.flatnonzero(~is_short).tolist()
    if short:
        answers = np.array([np.concatenate(asked[i].answers) for i in short])
        vocabulary, columns = np.unique(answers, return_inverse=True)

        def last_logits(pack: Pack) -> list[Floats]:
            logits = lm.logits(pack, np.array([path[-1] for path in pack.paths]), vocabulary).cpu().numpy()
            return list(np.take_along_axis(logits, columns[pack.members], axis=1))

        scores[short] = over_packs(lm, [asked[i].context for i in short], last_logits)
    if long:
        pairs = [(asked[i].context, answer) for i in long for answer in asked[i].answers]
        tokens = score_tokens(lm, [np.concatenate(pair) for pair in pairs], [len(context) for context, _ in pairs])
        scores[long] = np.reshape([each[:, 0].sum() for each in tokens], (len(long), -1))
    return scores


def score_tokens(lm: LanguageModel, sequences: Sequence[Ints], starts: Sequence[int]) -> list[Floats]:
    """For each token of each sequence from its start onwards: (tokens, 3).

    The columns are the token's log-probability, and the mean and standard deviation that the model expected of it.
    """

    def log_probabilities(pack: Pack) -> list[Floats]:
        places = [path[starts[i] - 1 :] for i, path in zip(pack.members, pack.paths, strict=True)]
        targets = lm.tensor(np.concatenate([sequences[i][starts[i] :] for i in pack.members]))
        logs = lm.logits(pack, np.concatenate(places)).log_softmax(-1)
        actual, weights = logs.gather(1, targets[:, None].to(logs.device))[:, 0], logs.exp()
        mean = torch.linalg.vecdot(weights, logs)
        spread = torch.linalg.vecdot(weights, logs.sub_(mean[:, None]).square_()).sqrt()
        table = torch.stack([actual, mean, spread], 1).cpu().numpy()
        return np.split(table, np.cumsum([len(each) for each in places])[:-1])

    return over_packs(lm, [sequence[:-1] for sequence in sequences], log_probabilities, heavy=True)


def over_packs[Result](
    lm: LanguageModel, sequences: Sequence[Ints], function: Callable[[Pack], list[Result]], heavy: bool = False
) -> list[Result]:
    """Apply `function`, which returns one result for each member of a pack, and put the results in the order given."""
    # A few tokens are quickest with all cores on one pack.
    workers = hardware.workers(lm.device) if sum(map(len, sequences)) >= 128 * hardware.workers(lm.device) else 1

    @torch.inference_mode()
    def one(pack: Pack) -> dict[int, Result]:
        return dict(zip(pack.members, function(pack), strict=True))

    def everything() -> list[Result]:
        results: dict[int, Result] = {}
        with tqdm(total=len(sequences), unit="prompt", leave=False, delay=5, mininterval=1, disable=None) as progress:
            for done in hardware.in_parallel(one, lm.packs(sequences, workers, heavy), workers):
                results |= done
                progress.update(len(done))
        return [results[i] for i in range(len(sequences))]

    return lm.within_memory(everything)
