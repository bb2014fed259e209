"""Does debiasing survive fine-tuning? Fine-tune each model as a classifier, and measure that classifier.

The task is to tell which field of work a Wikipedia sentence from BOLD is about. The test set has whole pages,
none of which is trained on. The figures of each fine-tune are kept in a file, so it is made only once.
"""

import hashlib
import json
import random
import statistics
import tempfile
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
import torch
import transformers
from fine_tunes import BATCH_SIZE, Example, train
from leaderboard import biasbench as run_command
from unseen_names import sentences_with_names

import biasbench
from biasbench.data import bold, store
from biasbench.systems.loading import projections
from biasbench.systems.loading.location import locate
from biasbench.systems.loading.models import load
from biasbench.tables import Table, as_markdown, number

HERE = Path(__file__).parent
CHECKPOINTS = {
    "BERT-ASE": "ase-0",
    "BERT-SD-words": "sd-words-0",
    "BERT-CDA": "cda-0",
    "BERT-Dropout": "dropout-0",
    "BERT-INLP": "inlp-0",
    "BERT-SentenceDebias": "sentence-debias-0",
}
"""The checkpoints of leaderboard.toml that are compared with BERT, by their names in the table."""

_BERT = ("bert-base-uncased", "86b5e0934494bd15c9632b12f734a8a67f723594")
_TEST_PAGE_EVERY, _MOST_WORDS = 5, 30
_COLUMNS = {
    "accuracy": "Accuracy",
    "flip_rate": "Flip rate",
    "probability_gap": "Probability gap",
    "names_flip_rate": "Flip rate, names",
    "names_control_flip_rate": "Flip rate, two men",
}

Figures = dict[str, float]
"""One fine-tune's value for each key of `_COLUMNS`, in percent."""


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


def _bias(model: Any, tokenizer: Any, limit: int | None) -> Figures:
    """Run `counterfactual` on its built-in sentences, which have no names, and on sentences that have."""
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
    fields, training, test = sentences_by_page()
    draw = random.Random(seed)
    model, tokenizer = _classifier(folder, fields, seed), transformers.AutoTokenizer.from_pretrained(folder)

    batches: list[list[Example]] = []
    while len(batches) < steps:
        epoch = _in_batches(draw.sample(training, len(training)), tokenizer)
        batches += draw.sample(epoch, len(epoch))
    train(model, batches[:steps], lambda batch: _outputs(model, tokenizer, batch).loss)

    model.eval()
    figures = {"accuracy": _accuracy(model, tokenizer, test[:limit]), **_bias(model, tokenizer, limit)}
    return {name: round(figures[name], 4) for name in _COLUMNS}


def _mean_and_range(values: Sequence[float]) -> str:
    spread = f" ({number(min(values))} to {number(max(values))})" if len(values) > 1 else ""
    return number(statistics.fmean(values)) + spread


def _folder_of(name: str) -> Path:
    """Return the folder of BERT or of one of `CHECKPOINTS`, which is trained if it is not in checkpoints/."""
    if name == "BERT":
        return locate(*_BERT).folder
    options = tomllib.loads((HERE / "leaderboard.toml").read_text())["checkpoints"][CHECKPOINTS[name]]
    run_command("train", options, f"--output checkpoints/{CHECKPOINTS[name]} --resume")
    return HERE.parent / "checkpoints" / CHECKPOINTS[name]


@click.command()
@click.argument("models", nargs=-1, metavar="[NAME | NAME=MODEL]...")
@click.option(
    "--seeds", type=click.IntRange(1), default=3, show_default=True, help="Fine-tunes of each model."
)
@click.option(
    "--steps", type=click.IntRange(1), default=300, show_default=True, help="Steps of 16 sentences."
)
@click.option("--limit", type=click.IntRange(1), help="Score only this many texts, to try the script out.")
@click.option(
    "--output",
    type=click.Path(path_type=Path),
    default=HERE / "survival_runs",
    help="Where to keep each fine-tune's figures.",
)
def main(models: tuple[str, ...], seeds: int, steps: int, limit: int | None, output: Path) -> None:
    """Print each model's accuracy and bias after fine-tuning. By default: BERT and its debiased versions."""
    transformers.logging.set_verbosity_error()  # It would report each classifier's new head.
    rows, known = [], ("BERT", *CHECKPOINTS)
    for name, _, model in (entry.partition("=") for entry in models or known):
        if not model and name not in known:
            raise click.UsageError(f"Give {name} as NAME=MODEL, or choose from {', '.join(known)}.")
        # The weights are in the name of a user's own model, so that a changed one is fine-tuned again.
        stem = f"{name}-{load(model).weights[:12]}" if model else name
        size = f"{steps}-steps" + (f"-limit-{limit}" if limit else "")
        files = [output / f"{stem}-{size}-seed{seed}.json" for seed in range(seeds)]
        for seed, file in enumerate(files):
            if not file.is_file():
                click.echo(f"Making {file.stem}", err=True)
                folder = locate(model, None).folder if model else _folder_of(name)
                figures = fine_tune_and_score(folder, seed, steps, limit)
                output.mkdir(parents=True, exist_ok=True)
                file.write_text(json.dumps(figures) + "\n")
        runs = [json.loads(file.read_text()) for file in files]
        rows.append([name, *(_mean_and_range([run[column] for run in runs]) for column in _COLUMNS)])
    headers = ("Fine-tuned from", *_COLUMNS.values())
    note = f"Each figure is in percent, and is the mean of {seeds} fine-tune(s), with their range."
    click.echo(as_markdown(Table(f"After {steps} steps of fine-tuning", headers, rows, note)))


if __name__ == "__main__":
    main()
