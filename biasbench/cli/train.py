"""The `biasbench train` command, which turns its options into a training job and prints the outcome."""

import ctypes
import dataclasses
import math
import platform
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from biasbench.cli.shared import COUNT, PATH, loading_options
from biasbench.errors import printable, some, unknown
from biasbench.train import recipes
from biasbench.train.settings import Job, Settings

# Click keeps the line breaks of a paragraph that begins with \b.
_HELP = "\n\n\b\n".join(["Fine-tune a masked LM to lower its gender bias.", *recipes.summaries()])
_DEFAULT_PRESET = "paper"
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # From glibc's malloc.h.
_SAMPLES = 6
_POSITIVE = click.FloatRange(min=0, min_open=True)
_MEASURES = {"stereotype_gap": "Stereotype gap", "offset": "Offset", "loss": "Word loss"}


def _dry_run(job: Job) -> None:
    from biasbench.train.corpora import examples, wordlists

    text = recipes.find(job.recipe).examples(job)
    facts = text.summary
    click.echo(f"Corpus {facts['name']}: {facts['documents']} documents, {facts['sentences']} sentences")
    for reason, count in facts["left_out"].items():
        click.echo(f"  left out, {examples.describe_reason(reason)}: {count}")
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
    for group in text.train[:: max(1, len(text.train) // _SAMPLES)][:_SAMPLES]:
        click.echo(printable("\n  " + "\n  ".join(group)))


def _show_outcome(manifest: Mapping[str, Any], output: Path) -> None:
    from biasbench.tables import Table, as_text, bounds, number

    saved = "the model"
    if epoch := manifest["best_epoch"]:  # A recipe without a training loop has no epochs.
        click.echo(f"Trained for {manifest['steps']} steps.")
        saved = (
            f"epoch {epoch} (validation pronoun accuracy {manifest['validation_accuracy'][epoch - 1]:.2f}%)"
        )
    click.echo(f"Saved {saved} in {output}.")
    rows = [
        [
            *(
                _MEASURES.get(line["metric"], line["metric"]),
                line["text"],
                number(line["before"]),
                number(line["after"]),
            ),
            *(
                number(line["after"] - line["before"], signed=True),
                bounds(line["move_low"], line["move_high"]),
            ),
        ]
        for line in manifest.get("before_and_after", ())
    ]
    if rows:
        headers = ("Measure", "On", "Before", "After", "Difference", "95% interval")
        note = (
            "All figures are in nats. The stereotype gap and the offset measure bias, and are best at 0. "
            "A rise in word loss means that the model has become worse at predicting other words."
        )
        click.echo(f"\n{as_text(Table('Before and after', headers, rows, note, labels=2))}\n")
    click.echo(f"Measure it with: biasbench run --model {shlex.quote(str(output))} --suite release")


def _choose_preset(name: str, presets: Mapping[str, Settings]) -> str:
    """Return the name of the preset to use. If the recipe lacks the default preset, use its first one."""
    if name not in {_DEFAULT_PRESET, *presets}:
        raise click.UsageError(unknown("preset", name, presets))
    return name if name in presets else next(iter(presets))


def _apply_flags(preset: Settings, options: dict[str, Any]) -> Settings:
    """Return the preset with the given flags applied, and remove all such flags from `options`."""
    flags = {field.name: options.pop(field.name, None) for field in dataclasses.fields(Settings)}
    given = {name: value for name, value in flags.items() if value is not None}
    if "epochs" in given:  # The preset's own limit on steps must not cut the requested epochs short.
        given.setdefault("max_steps", None)
    for name, value in given.items():
        if value is not None and not math.isfinite(value):  # Click's ranges accept NaN and infinity.
            raise click.UsageError(f"--{name.replace('_', '-')} must be a finite number, not {value}.")
    return dataclasses.replace(preset, **given)


def keep_freed_memory() -> None:
    """Tell glibc's allocator to keep freed memory, for the rest of the process.

    By default it returns large blocks to the system at once, so on a CPU every training step would cause a
    page fault for each page of its gradients. The setting affects the whole process and cannot be read back,
    so only the `train` command changes it, and library code never does.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, -1)


@click.command(help=_HELP)
@click.option("--recipe", metavar="NAME", required=True, help="One of the recipes above.")
@click.option("--model", metavar="ID_OR_DIR", help="The masked LM to start from.")
@click.option("--output", type=PATH, metavar="DIR", help="A new folder for the checkpoint.")
@click.option(
    "--corpus",
    metavar="NAME_OR_PATH",
    help="The text to train on: occupations, litbank, or your own file or folder. "
    "Each recipe has a default, which --dry-run shows.",
)
@click.option(
    "--preset",
    metavar="NAME",
    default=_DEFAULT_PRESET,
    help="The default settings: paper for the published ones, or cpu for a shorter run. "
    "By default paper, if the recipe has that preset.",
)
@click.option("--seed", type=int, default=0, show_default=True, help="The seed of every random choice.")
@click.option("--resume", is_flag=True, help="Continue from the last saved step, if there is one.")
@click.option(
    "--dry-run", is_flag=True, help="Show the corpus's counts, its gender balance and samples, and stop."
)
@click.option("--max-steps", type=COUNT, metavar="N", help="Shorten the whole schedule to N steps.")
@click.option("--epochs", type=COUNT, metavar="N", help="The number of passes over the corpus.")
@click.option("--batch-size", type=COUNT, metavar="N", help="Examples in a step, over all processes.")
@click.option("--learning-rate", type=_POSITIVE, metavar="RATE", help="Adam's rate, before it decays.")
@click.option("--ewc-lambda", type=click.FloatRange(min=0), metavar="WEIGHT", help="The weight of EWC.")
@click.option("--max-words", type=COUNT, metavar="N", help="Leave out sentences of more than N words.")
@click.option(
    "--gender-pairs",
    type=PATH,
    metavar="FILE",
    help="The word pairs that define the gender direction, such as king,queen, one on each line.",
)
@click.option(
    "--stereotype-words", type=PATH, metavar="FILE", help="The words to neutralise along that direction."
)
@click.option(
    "--swap-words", type=PATH, metavar="FILE", help="More male,female pairs to swap in counterfactuals."
)
@click.option(
    "--unseen-occupations",
    is_flag=True,
    default=None,
    help="Keep WinoBias's occupations out of training, to measure how well it generalises.",
)
@click.option(
    "--dtype",
    type=click.Choice(["float32", "bfloat16"]),
    help="The precision to compute in. By default bfloat16 where the device has it.",
)
@click.option(
    "--checkpoint-every",
    type=COUNT,
    default=200,
    show_default=True,
    metavar="STEPS",
    help="How often to save the state for --resume.",
)
@loading_options
def train(
    recipe: str,
    model: str | None,
    output: Path | None,
    corpus: str | None,
    preset: str,
    dry_run: bool,
    device: str | None,
    dtype: str | None,
    **options: Any,
) -> None:
    if not dry_run and not (model and output):
        raise click.UsageError("Give --model and --output, or --dry-run.")
    from biasbench.train import hardware, trainer

    chosen = recipes.find(recipe)
    corpus = corpus or chosen.default_corpus
    presets = chosen.presets(corpus)
    preset = _choose_preset(preset, presets)
    settings = _apply_flags(presets[preset], options)
    # Holding occupations out changes the data and not the method, so it does not count as a modification.
    is_modified = dataclasses.replace(settings, unseen_occupations=False) != presets[preset]
    job = Job(
        recipe=recipe,
        model=model or "",
        output=output or Path(),
        corpus=corpus,
        preset=f"{preset} (modified)" if is_modified else preset,
        settings=settings,
        **options,
    )
    if dry_run:
        _dry_run(job)
        return

    accelerator = hardware.make_accelerator(device, dtype)
    if accelerator.device.type == "cpu":
        keep_freed_memory()
    if manifest := trainer.train(job, accelerator):
        _show_outcome(manifest, job.output)
