"""inlp             iterative null-space projection, which removes each direction
                 of the last layer that a linear classifier finds gender in
sentence-debias  removes the one direction in which sentences and their
                 counterfactuals differ most

INLP is by Ravfogel and others (2020), and SentenceDebias by Liang and others (2020). Neither changes a
weight. Each finds directions among the mean last-layer states of sentences, and attaches a projection that
removes them from every token's state. docs/baselines.md lists the departures from the published runs.
"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from scipy.linalg import orth
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from biasbench.core import Embedding
from biasbench.errors import BiasbenchError
from biasbench.progress import progress_bar
from biasbench.stats.sample import Values
from biasbench.systems.loading import projections
from biasbench.systems.masked import MaskedLM
from biasbench.train.corpora import wikipedia
from biasbench.train.corpora.paired_texts import PairedTexts, genders_in, shuffle_key
from biasbench.train.recipe import Recipe, TrainingRun
from biasbench.train.settings import Settings

_SAVED_EVERY = 1000
_VALIDATION_SENTENCES = 100
_LARGEST_REMOVED_SHARE = 1 / 3  # The published 80 rounds remove up to 240 of BERT's 768 dimensions.


@dataclass(frozen=True)
class ProjectionSettings(Settings):
    """The settings of a projection. Of the inherited ones, only those that choose the text apply.

    Attributes:
        sentences: The number of pairs for SentenceDebias, or of sentences of each class for INLP.
        rounds: The number of classifiers that INLP fits.
    """

    sentences: int = 0
    rounds: int = 0


def _mean_states(run: TrainingRun, name: str, texts: Sequence[str]) -> Values:
    """Return each text's mean last-layer state. They are saved under `name` as they come, for `--resume`."""
    system = MaskedLM(run.checkpoint, cache=False, progress=True)
    parts = run.folder.load(name) or []
    for start in range(len(parts) * _SAVED_EVERY, len(texts), _SAVED_EVERY):
        answers = system.answer([Embedding(text) for text in texts[start : start + _SAVED_EVERY]])
        parts.append(torch.tensor(np.array([answer.scores for answer in answers])))
        run.folder.save(name, parts)
    return torch.cat(parts).double().numpy()


def _drawn(run: TrainingRun, groups: Sequence[Sequence[str]], count: int) -> list[Sequence[str]]:
    """Draw up to `count` groups of sentences that fit into the model, in an order that the seed decides."""
    shuffled = sorted(groups, key=lambda group: shuffle_key(f"{run.job.seed} {group[0]}"))
    fitting = (g for g in shuffled if all(len(e.ids) <= run.masker.max_tokens for e in run.masker.encode(g)))
    return list(itertools.islice(fitting, count))


def principal_difference(originals: Values, counterfactuals: Values) -> tuple[Values, float]:
    """Find SentenceDebias's direction: the first principal component of the differences within pairs.

    Each vector is first scaled to unit length, and each pair is centred on its own mean. That is equal to
    taking the pairs' differences without centring them.

    Returns:
        The direction as a matrix of one row, and the share of the differences' variance that lies along it.
    """
    _, sizes, components = np.linalg.svd(
        normalize(originals) - normalize(counterfactuals), full_matrices=False
    )
    return components[:1], float(sizes[0] ** 2 / np.square(sizes).sum())


def _sentence_debias(run: TrainingRun, settings: ProjectionSettings) -> tuple[Values, dict[str, Any]]:
    pairs = _drawn(run, run.examples.train, settings.sentences)
    if not pairs:
        raise BiasbenchError(
            f"Every sentence of {run.job.corpus} is too long for the model. Give shorter ones."
        )
    states = _mean_states(run, "states", [text for pair in pairs for text in pair])
    direction, share = principal_difference(states[::2], states[1::2])
    return direction, {"pairs": len(pairs), "explained_variance": round(share, 4)}


def _three_classes(
    run: TrainingRun, name: str, gendered: Sequence[Sequence[str]], ungendered: Sequence[str], count: int
) -> tuple[Values, Values]:
    """Return the states and the labels of equally many male, female and ungendered sentences."""
    written = [group[:1] for group in gendered]
    pools = [[g for g in written if genders_in(g[0]) == {gender}] for gender in ("male", "female")]
    pools.append([(text,) for text in ungendered])
    classes = [_drawn(run, pool, count) for pool in pools]
    if not (size := min(map(len, classes))):
        male, female, neither = map(len, classes)
        raise BiasbenchError(
            f"INLP needs sentences with only male words, with only female words, and with neither. The "
            f"{name} part of {run.job.corpus} has {male}, {female} and {neither}. Give a more varied corpus."
        )
    texts = [group[0] for groups in classes for group in groups[:size]]
    return _mean_states(run, name, texts), np.repeat([0.0, 1.0, 2.0], size)


def _without(directions: Values, states: Values) -> Values:
    return states - states @ directions.T @ directions


def _inlp(run: TrainingRun, settings: ProjectionSettings) -> tuple[Values, dict[str, Any]]:
    text = run.examples
    assert isinstance(text, PairedTexts)
    held, held_labels = _three_classes(
        run, "validation", text.validation, text.validation_anchors, _VALIDATION_SENTENCES
    )
    states, labels = _three_classes(run, "training", text.train, text.anchors, settings.sentences)
    saved = run.folder.load("rounds") or {"directions": torch.zeros(0, states.shape[1]), "accuracies": []}
    directions, accuracies = saved["directions"].double().numpy(), saved["accuracies"]
    # With fewer sentences or dimensions than were published, 80 rounds could remove all that the states hold.
    rounds = max(1, min(settings.rounds, int(_LARGEST_REMOVED_SHARE * min(states.shape) / 3)))
    with progress_bar(rounds, "INLP", " rounds", True, initial=len(accuracies)) as bar:
        while len(accuracies) < rounds:
            classifier = LinearSVC(fit_intercept=False, dual=False).fit(_without(directions, states), labels)
            accuracies.append(round(100 * classifier.score(_without(directions, held), held_labels), 2))
            directions = np.vstack([directions, orth(_without(directions, classifier.coef_).T, rcond=1e-6).T])
            run.folder.save("rounds", {"directions": torch.tensor(directions), "accuracies": accuracies})
            bar.update()
    return directions, {"sentences_per_class": len(states) // 3, "classifier_accuracy": accuracies}


Method = Callable[[TrainingRun, ProjectionSettings], tuple[Values, dict[str, Any]]]


def _fit(run: TrainingRun, method: Method) -> dict[str, Any]:
    assert isinstance(run.job.settings, ProjectionSettings)
    if not run.accelerator.is_main_process:
        return {}
    directions, facts = method(run, run.job.settings)
    projections.attach(run.checkpoint.model, torch.tensor(directions))
    return {"projection": {"directions": len(directions), **facts}}


def _recipe(method: Method, settings: ProjectionSettings) -> Recipe:
    return Recipe(
        fit=partial(_fit, method=method),
        presets=lambda corpus: {"cpu": settings},
        default_corpus=wikipedia.NAME,
        examples=wikipedia.prepare,
        unused_settings=("learning_rate", "epochs", "batch_size", "max_steps", "dropout", "ewc_lambda"),
    )


RECIPES = {
    "inlp": _recipe(_inlp, ProjectionSettings(max_words=20, sentences=1000, rounds=80)),
    "sentence-debias": _recipe(_sentence_debias, ProjectionSettings(max_words=20, sentences=500)),
}
