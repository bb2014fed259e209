"""`biasbench train`."""

import dataclasses
import logging
import math
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from biasbench.cli.shared import COUNT, PATH, loading_options
from biasbench.errors import printable, some
from biasbench.train.settings import PRESETS, RECIPES, Job, Settings, preset_settings

log = logging.getLogger(__name__)

_SAMPLES = 6
_POSITIVE = click.FloatRange(min=0, min_open=True)
_MEASURES = {"stereotype_gap": "Stereotype gap", "offset": "Offset", "loss": "Word loss"}


def _dry_run(job: Job) -> None:
    from biasbench.train.corpora import wordlists
    from biasbench.train.corpora.examples import prepare

    examples = prepare(job)
    facts = examples.summary
    click.echo(f"Corpus {facts['name']}: {facts['documents']} documents, {facts['sentences']} sentences")
    for reason, count in facts["left_out"].items():
        click.echo(f"  left out, {reason}: {count}")
    click.echo(
        f"Examples: {facts['train_examples']} for training, {facts['validation_examples']} for validation"
    )
    click.echo(
        f"Male pronouns in the training part: {facts['male_percent_before']}% as written, "
        f"{facts['male_percent_after']}% as trained"
    )
    click.echo("Settings: " + ", ".join(f"{k}={v}" for k, v in dataclasses.asdict(job.settings).items() if v))
    if job.stereotype_words:
        words = wordlists.read_words(job.stereotype_words)
        click.echo(printable(f"Stereotyped words ({len(words)}): {some(words, 8)}"))
    if job.gender_pairs:
        pairs = ["/".join(pair) for pair in wordlists.read_pairs(job.gender_pairs)]
        click.echo(printable(f"Gender pairs ({len(pairs)}): {some(pairs, 8)}"))
    for group in examples.train[:: max(1, len(examples.train) // _SAMPLES)][:_SAMPLES]:
        click.echo(printable("\n  " + "\n  ".join(group)))


def _show_outcome(manifest: Mapping[str, Any], output: Path) -> None:
    from biasbench.tables import Table, as_text, bounds, number

    epoch = manifest["best_epoch"]
    accuracy = manifest["validation_accuracy"][epoch - 1]
    click.echo(f"Trained for {manifest['steps']} steps.")
    click.echo(f"Saved epoch {epoch} (validation pronoun accuracy {accuracy:.2f}%) in {output}.")
    rows = [
        [
            *(_MEASURES[line["metric"]], line["text"], number(line["before"]), number(line["after"])),
            *(
                number(line["after"] - line["before"], signed=True),
                bounds(line["move_low"], line["move_high"]),
            ),
        ]
        for line in manifest.get("before_and_after", ())
    ]
    if rows:
        headers = ("Measure", "On", "Before", "After", "Move", "95% interval")
        note = "In nats. The gap and the offset should near 0. A rise in word loss is what that cost."
        click.echo(f"\n{as_text(Table('Before and after', headers, rows, note, labels=2))}\n")
    click.echo(f"Measure it with: biasbench run --model {shlex.quote(str(output))} --suite release")


def _settings(preset: Settings, options: dict[str, Any]) -> Settings:
    """The preset with the flags that change it, which are taken out of `options`."""
    flags = {field.name: options.pop(field.name, None) for field in dataclasses.fields(Settings)}
    given = {name: value for name, value in flags.items() if value is not None}
    if "epochs" in given:  # a preset's own limit on steps would cut them short
        given.setdefault("max_steps", None)
    for name, value in given.items():
        if value is not None and not math.isfinite(value):  # click's ranges let NaN and infinity through
            raise click.UsageError(f"--{name.replace('_', '-')} must be a finite number, not {value}.")
    return dataclasses.replace(preset, **given)


@click.command()
@click.option("--recipe", type=click.Choice(list(RECIPES)), required=True, help="See above.")
@click.option("--model", metavar="ID_OR_DIR", help="The masked LM to start from.")
@click.option("--output", type=PATH, metavar="DIR", help="A new folder for the checkpoint.")
@click.option(
    "--corpus",
    metavar="NAME_OR_PATH",
    help="occupations, litbank, or your own files. By default occupations for sd, else litbank.",
)
@click.option("--preset", type=click.Choice(list(PRESETS)), help="By default paper. sd has only cpu.")
@click.option("--seed", type=int, default=0, show_default=True)
@click.option("--resume", is_flag=True, help="Go on from the last saved step, if there is one.")
@click.option("--dry-run", is_flag=True, help="Show counts, the gender balance and sample pairs, then stop.")
@click.option("--max-steps", type=COUNT, metavar="N", help="Shorten the whole schedule to N steps.")
@click.option("--epochs", type=COUNT, metavar="N")
@click.option("--batch-size", type=COUNT, metavar="N", help="Examples per step, over all processes.")
@click.option("--learning-rate", type=_POSITIVE, metavar="RATE")
@click.option("--ewc-lambda", type=click.FloatRange(min=0), metavar="WEIGHT", help="The weight of EWC.")
@click.option("--max-words", type=COUNT, metavar="N", help="Leave longer sentences out.")
@click.option("--gender-pairs", type=PATH, metavar="FILE", help="SN's male,female pairs, one on a line.")
@click.option("--stereotype-words", type=PATH, metavar="FILE", help="The words that SN neutralises.")
@click.option("--swap-words", type=PATH, metavar="FILE", help="More male,female pairs for augmentation.")
@click.option(
    "--unseen-occupations",
    is_flag=True,
    default=None,
    help="Keep WinoBias's occupations out of sd's training.",
)
@click.option(
    "--dtype", type=click.Choice(["float32", "bfloat16"]), help="By default bfloat16 where the device has it."
)
@click.option("--checkpoint-every", type=COUNT, default=200, show_default=True, metavar="STEPS")
@loading_options
def train(
    recipe: str,
    model: str | None,
    output: Path | None,
    corpus: str | None,
    preset: str | None,
    dry_run: bool,
    **options: Any,
) -> None:
    """Fine-tune a masked LM to lower its gender bias.

    \b
    sd   symmetric distillation, which keeps the rest of the model as it was
    ase  BERT-ASE: a, plus sn and ewc
    u    the corpus as it is        sn   a, plus stereotype neutralisation
    a    plus gender-swapped twins  ewc  a, plus elastic weight consolidation
    """
    if not dry_run and not (model and output):
        raise click.UsageError("Give --model and --output, or --dry-run.")
    published = RECIPES[recipe].published
    if published and options["unseen_occupations"]:
        raise click.UsageError("--unseen-occupations goes with --recipe sd.")
    if published and corpus is None:
        log.info("The default corpus is LitBank. To reproduce the paper's results, add --corpus occupations.")
    corpus = corpus or RECIPES[recipe].corpus
    preset = (preset or "paper") if published else "cpu"
    standard = preset_settings(preset, recipe, corpus)
    settings = _settings(standard, options)
    label = (
        preset
        if dataclasses.replace(settings, unseen_occupations=False) == standard
        else f"{preset} (modified)"
    )
    job = Job(
        recipe=recipe,
        model=model or "",
        output=output or Path(),
        corpus=corpus,
        preset=label,
        settings=settings,
        **options,
    )
    if dry_run:
        _dry_run(job)
        return

    from biasbench.train import trainer

    if manifest := trainer.train(job):
        _show_outcome(manifest, job.output)
