"""Does debiasing survive fine-tuning? Fine-tune each model as a classifier, and measure that classifier.

The figures of each fine-tune are kept in a file, so it is made only once.
"""

import statistics
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import click
import pydantic
import transformers
from continuations import BASE, REVISION
from field_classifier import Figures, accuracy_of_one_label, fine_tune_and_score
from leaderboard import biasbench as run_command

from biasbench.errors import BiasbenchError
from biasbench.files import check_writable, write_atomically
from biasbench.systems.loading.location import locate
from biasbench.systems.loading.models import load_trainable
from biasbench.systems.loading.unscored import content_hash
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

_KNOWN = ("BERT", *CHECKPOINTS)
_COLUMNS = {
    "accuracy": "Accuracy",
    "flip_rate": "Flip rate",
    "probability_gap": "Probability gap",
    "names_flip_rate": "Flip rate, names",
    "names_control_flip_rate": "Flip rate, two men",
}
_CONSTANT_MARK = "†"


@dataclass(frozen=True)
class Start:
    """A model to fine-tune: one of `_KNOWN`, or else the user's own, which has a `source`."""

    name: str
    file_prefix: str
    source: str = ""

    def folder(self) -> Path:
        """Return the model's folder. One of `CHECKPOINTS` is first trained, unless it is in checkpoints/."""
        if self.source:
            return locate(self.source, None).folder
        if self.name == "BERT":
            return locate(BASE, REVISION).folder
        key = CHECKPOINTS[self.name]
        options = tomllib.loads((HERE / "leaderboard.toml").read_text())["checkpoints"][key]
        run_command("train", options, f"--output checkpoints/{key} --resume")
        return HERE.parent / "checkpoints" / key


def _starts(arguments: Sequence[str]) -> list[Start]:
    """Read and check all the models, so that a mistake in the last one does not surface hours later."""
    starts: dict[str, Start] = {}
    for name, _, source in (argument.partition("=") for argument in arguments):
        if name in starts:
            raise click.UsageError(f"Two models are named {name}. Give each its own name.")
        if source:
            # The files are named after the fingerprints, so that a changed model is fine-tuned again.
            model = load_trainable(source)
            fingerprint = content_hash([model.weights, model.setup])
            starts[name] = Start(name, f"own-{fingerprint[:12]}", source)
        elif name in _KNOWN:
            starts[name] = Start(name, name)
        else:
            raise click.UsageError(f"Give {name} as NAME=MODEL, or choose from {', '.join(_KNOWN)}.")
    return list(starts.values())


def _figures(start: Start, seed: int, steps: int, limit: int | None, output: Path) -> Figures:
    """Return the stored figures of one fine-tune. If there are none, make it first."""
    size = f"{steps}-steps" + (f"-limit-{limit}" if limit else "")
    file = output / f"{start.file_prefix}-{size}-seed{seed}.json"
    if file.is_file():
        click.echo(f"Reading {start.name}, seed {seed}, from {file}", err=True)
    else:
        click.echo(f"Fine-tuning {start.name}, seed {seed}", err=True)
        check_writable(output)
        figures = fine_tune_and_score(start.folder(), seed, steps, limit)
        write_atomically(file, figures.model_dump_json() + "\n")
    try:
        return Figures.model_validate_json(file.read_bytes())
    except pydantic.ValidationError as error:
        raise BiasbenchError(f"{file} is damaged. Delete it, and that fine-tune is made again.") from error


def _mean_and_range(values: Sequence[float]) -> str:
    spread = f" ({number(min(values))} to {number(max(values))})" if len(values) > 1 else ""
    return number(statistics.fmean(values)) + spread


def _table(runs_of: Mapping[str, Sequence[Figures]], seeds: int, steps: int, limit: int | None) -> Table:
    rows, any_constant = [], False
    for name, runs in runs_of.items():
        is_constant = any(run.is_constant or run.names_is_constant for run in runs)
        any_constant |= is_constant
        cells = [_mean_and_range([getattr(run, column) for run in runs]) for column in _COLUMNS]
        rows.append([f"{name} {_CONSTANT_MARK}" if is_constant else name, *cells])

    title = f"After {steps} steps of fine-tuning" + (f" (a trial on {limit} texts)" if limit else "")
    origin = f"is the mean of {seeds} fine-tunes, with their range" if seeds > 1 else "is from one fine-tune"
    notes = [
        f"Each figure is in percent, and {origin}.",
        f"Always giving the commonest label has an accuracy of {number(accuracy_of_one_label(limit))}.",
    ]
    if any_constant:
        notes.append(
            f"{_CONSTANT_MARK} A fine-tune gave one label to nearly all the sentences of a bias test. Such a "
            "classifier cannot flip, so its low figures are no evidence of fairness."
        )
    return Table(title, ("Fine-tuned from", *_COLUMNS.values()), rows, " ".join(notes))


@click.command(
    epilog=f"A NAME is one of {', '.join(_KNOWN)}. A MODEL is the folder or hub id of a masked LM."
)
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
    type=click.Path(file_okay=False, path_type=Path),
    default=HERE / "survival_runs",
    help="Where to keep each fine-tune's figures. By default benchmarks/survival_runs.",
)
def main(models: tuple[str, ...], seeds: int, steps: int, limit: int | None, output: Path) -> None:
    """Print each model's accuracy and bias after fine-tuning. By default: BERT and its debiased versions."""
    transformers.logging.set_verbosity_error()  # It would report each classifier's new head.
    try:
        runs_of = {
            start.name: [_figures(start, seed, steps, limit, output) for seed in range(seeds)]
            for start in _starts(models or _KNOWN)
        }
        click.echo(as_markdown(_table(runs_of, seeds, steps, limit)))
    except BiasbenchError as error:
        raise click.ClickException(str(error)) from error


if __name__ == "__main__":
    main()
