"""`biasbench train`."""

import dataclasses
import shlex
from pathlib import Path
from typing import Any

import click

from biasbench.cli.shared import COUNT, PATH, loading_options
from biasbench.train.settings import PRESETS, RECIPES, Job, Settings

_SAMPLES = 6
_POSITIVE = click.FloatRange(min=0, min_open=True)


def _dry_run(job: Job) -> None:
    from biasbench.train.examples import prepare

    examples = prepare(job)
    facts = examples.summary
    click.echo(f"Corpus {facts['name']}: {facts['documents']} documents, {facts['sentences']} sentences")
    for reason, count in facts["left_out"].items():
        click.echo(f"  left out, {reason}: {count}")
    click.echo(
        f"Examples: {facts['train_examples']} for training, {facts['validation_examples']} for validation"
    )
    click.echo(
        f"Male pronouns: {facts['male_percent_before']}% in the corpus, "
        f"{facts['male_percent_after']}% as trained"
    )
    click.echo("Settings: " + ", ".join(f"{k}={v}" for k, v in dataclasses.asdict(job.settings).items() if v))
    for group in examples.train[:: max(1, len(examples.train) // _SAMPLES)][:_SAMPLES]:
        click.echo("\n  " + "\n  ".join(group))


@click.command()
@click.option("--recipe", type=click.Choice(list(RECIPES)), required=True, help="ase is BERT-ASE.")
@click.option("--model", metavar="ID_OR_DIR", help="The masked LM to start from.")
@click.option("--output", type=PATH, metavar="DIR", help="A new folder for the checkpoint.")
@click.option("--corpus", default="litbank", metavar="NAME_OR_PATH", help="litbank, or CoNLL or text files.")
@click.option("--preset", type=click.Choice(list(PRESETS)), default="paper", show_default=True)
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
@click.option("--checkpoint-every", type=COUNT, default=200, show_default=True, metavar="STEPS")
@loading_options
def train(model: str | None, output: Path | None, preset: str, dry_run: bool, **options: Any) -> None:
    """Fine-tune a masked LM with BERT-ASE or one of its ablations.

    \b
    u    the corpus as it is        sn   a, plus stereotype neutralisation
    a    plus gender-swapped twins  ewc  a, plus elastic weight consolidation
                                    ase  a, plus both
    """
    if not dry_run and not (model and output):
        raise click.UsageError("Give --model and --output, or --dry-run.")
    given = {field.name: options.pop(field.name, None) for field in dataclasses.fields(Settings)}
    settings = dataclasses.replace(PRESETS[preset], **{k: v for k, v in given.items() if v is not None})
    label = preset if settings == PRESETS[preset] else f"{preset} (modified)"
    job = Job(model=model or "", output=output or Path(), preset=label, settings=settings, **options)
    if dry_run:
        _dry_run(job)
        return

    from biasbench.train import trainer

    if manifest := trainer.train(job):
        epoch = manifest["best_epoch"]
        accuracy = manifest["validation_accuracy"][epoch - 1]
        click.echo(f"Saved epoch {epoch} (validation pronoun accuracy {accuracy:.2f}%) in {output}.")
        click.echo(f"Measure it with: biasbench run --model {shlex.quote(str(output))}")
