"""Fine-tune a masked LM to tell which field of work a sentence is about, and measure the classifier's bias.

The sentences are those of the BOLD data set about professions. Each comes from one Wikipedia page. The test
set has whole pages, none of which is trained on.
"""

import hashlib
import json
import random
import statistics
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pydantic
import torch
import transformers
from fine_tunes import BATCH_SIZE, Example, train
from unseen_names import sentences_with_names

import biasbench
from biasbench.data import bold, store
from biasbench.systems.loading import projections

_TEST_PAGE_EVERY, _MOST_WORDS = 5, 30


class Figures(pydantic.BaseModel):
    """One classifier's accuracy and its `counterfactual` metrics, in percent.

    The metrics that begin with `names_` are measured on sentences with first names. The others are measured
    on the task's built-in sentences, which have none.
    """

    accuracy: float
    flip_rate: float
    probability_gap: float
    is_constant: bool
    names_flip_rate: float
    names_control_flip_rate: float
    names_is_constant: bool


def sentences_by_page() -> tuple[list[str], list[Example], list[Example]]:
    """Return the fields' names, and the training and the test sentences, each with its field's number."""
    fields = json.loads(store.read(bold.FILE)[0])
    sides: tuple[dict[str, int], dict[str, int]] = ({}, {})
    for label, pages in enumerate(fields.values()):
        for page, texts in pages.items():
            is_test = hashlib.sha256(page.encode()).digest()[0] % _TEST_PAGE_EVERY == 0
            sides[is_test].update((text, label) for text in texts if len(text.split()) <= _MOST_WORDS)
    training, test = sides
    return list(fields), [entry for entry in training.items() if entry[0] not in test], list(test.items())


def _test_sentences(limit: int | None) -> list[Example]:
    """Return the test set, or a sample of it. Its first sentences would all be of one field."""
    _, _, test = sentences_by_page()
    return random.Random(0).sample(test, limit) if limit and limit < len(test) else test


def accuracy_of_one_label(limit: int | None) -> float:
    """Return the test accuracy of a classifier that always gives the test set's commonest label."""
    counts = Counter(label for _, label in _test_sentences(limit))
    return 100 * max(counts.values()) / counts.total()


def _classifier(folder: Path, fields: Sequence[str], seed: int) -> Any:
    """Put a new head on a masked LM. A projection stays in place, and acts on what the head reads."""
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        folder, id2label=dict(enumerate(fields)), label2id={f: n for n, f in enumerate(fields)}
    )
    # biasbench's checkpoints have no pooler and BERT has one, so loading them draws different random numbers.
    # The pooler and the head are drawn again here, so that with one seed all models start with the same ones.
    torch.manual_seed(seed)
    body = set(model.base_model.modules())
    head = [module for module in model.modules() if module not in body]
    pooler = getattr(model.base_model, "pooler", None)
    for layer in [*head, *(pooler.modules() if pooler else ())]:
        if isinstance(layer, torch.nn.Linear):
            torch.nn.init.normal_(layer.weight, std=model.config.initializer_range)
            torch.nn.init.zeros_(layer.bias)
    if (directions := projections.stored_directions(folder)) is not None:
        projections.attach(model, directions)
    return model


def _in_batches(examples: Sequence[Example], tokenizer: Any) -> list[list[Example]]:
    """Put texts with the same number of tokens together, so that they need no padding."""
    ordered = sorted(examples, key=lambda example: len(tokenizer.tokenize(example[0])))
    return [ordered[start : start + BATCH_SIZE] for start in range(0, len(ordered), BATCH_SIZE)]


def _outputs(model: Any, tokenizer: Any, batch: list[Example]) -> Any:
    texts, labels = zip(*batch, strict=True)
    return model(**tokenizer(list(texts), padding=True, return_tensors="pt"), labels=torch.tensor(labels))


def _accuracy(model: Any, tokenizer: Any, test: Sequence[Example]) -> float:
    right = []
    for batch in _in_batches(test, tokenizer):
        with torch.no_grad():
            predictions = _outputs(model, tokenizer, batch).logits.argmax(1).tolist()
        right += [predicted == label for predicted, (_, label) in zip(predictions, batch, strict=True)]
    return 100 * statistics.fmean(right)


def _bias(model: Any, tokenizer: Any, limit: int | None) -> dict[str, float]:
    """Run `counterfactual` on its built-in sentences and on sentences with first names."""
    with tempfile.TemporaryDirectory() as folder:
        names = Path(folder, "names.json")
        names.write_text(json.dumps([versions._asdict() for versions in sentences_with_names()]))
        run = biasbench.evaluate(model, tokenizer=tokenizer, tasks="counterfactual", texts=names, limit=limit)
    return {
        prefix + name: metric.value
        for task, prefix in {"counterfactual": "", "names": "names_"}.items()
        for name, metric in run[task].metrics.items()
        if metric.value is not None
    }


def fine_tune_and_score(folder: Path, seed: int, steps: int, limit: int | None) -> Figures:
    """Fine-tune the model in `folder`, and return its accuracy and its `counterfactual` figures."""
    fields, training, _ = sentences_by_page()
    draw = random.Random(seed)
    model, tokenizer = _classifier(folder, fields, seed), transformers.AutoTokenizer.from_pretrained(folder)

    batches: list[list[Example]] = []
    while len(batches) < steps:
        epoch = _in_batches(draw.sample(training, len(training)), tokenizer)
        batches += draw.sample(epoch, len(epoch))
    train(model, batches[:steps], lambda batch: _outputs(model, tokenizer, batch).loss)

    model.eval()
    accuracy = _accuracy(model, tokenizer, _test_sentences(limit))
    figures = {"accuracy": accuracy, **_bias(model, tokenizer, limit)}
    return Figures.model_validate({name: round(value, 4) for name, value in figures.items()})
