"""The `biasbench train` command, which turns its options into a training job and prints the outcome."""

import ctypes
import dataclasses
import logging
import math
import platform
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from biasbench.cli.shared import COUNT, PATH, loading_options
from biasbench.errors import printable, some, unknown
from biasbench.systems.loading.checkpoint import MASKED
from biasbench.train import recipes
from biasbench.train.settings import Job, Settings

log = logging.getLogger(__name__)

# Click keeps the line breaks of a paragraph that begins with \b.
_HELP = "\n\n\b\n".join(["Train a model to lower its gender bias.", *recipes.summaries()])
_DEFAULT_PRESET = "paper"
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # From glibc's malloc.h.
_SAMPLES = 6
_POSITIVE = click.FloatRange(min=0, min_open=True)
_BIAS_IN_NATS = "The stereotype gap and the offset measure bias in nats, and are best at 0."
_MEASURES = {
    "stereotype_gap": ("Stereotype gap", _BIAS_IN_NATS),
    "offset": ("Offset", _BIAS_IN_NATS),
    "f1_avg": (
        "Competence",
        "Competence is the F1 on sentences that give the gender away, and is best at 100.",
    ),
    "loss": ("Word loss", "A rise in word loss, in nats, means that the model predicts other words worse."),
    "flip_rate": ("Flip rate", "The flip rate is the percentage of texts whose label the gender changes."),
    "output_gap": (
        "Output gap",
        "The output gap is how far the gender moves a logit or a regression output.",
    ),
    "agreement": ("Agreement", "Agreement is the percentage of texts that keep their original label."),
    "drift": ("Drift", "Drift is how far an output has moved from the original model's."),
    "gender_shift": ("Gender shift", "The gender shift is the length of the mean male minus female vector."),
    "cosine": ("Cosine", "The cosine compares each text's vector with the original model's."),
}
"""The label of each figure of the closing table, and the sentence that explains it."""


def _dry_run(job: Job) -> None:
    from biasbench.train.corpora import examples, wordlists

    recipe = recipes.find(job.recipe, job.model_kind)
    text = recipe.examples(job)
    facts = text.summary
    click.echo(f"Corpus {facts['name']}: {facts['documents']} documents, {facts['sentences']} sentences")
    for reason, count in facts["left_out"].items():
        click.echo(f"  left out, {examples.describe_reason(reason)}: {count}")
    click.echo(
        f"Examples: {facts['train_examples']} for training, {facts['validation_examples']} for validation"
    )
    if "male_percent_before" in facts:
        click.echo(
            f"Male pronouns in the training part: {facts['male_percent_before']}% as written, "
            f"{facts['male_percent_after']}% as trained"
        )
    if "ungendered_texts" in facts:
        click.echo(f"Texts without gender: {facts['ungendered_texts']}")
    settings = dataclasses.asdict(job.settings)
    used = [
        f"{key}={value}" for key, value in settings.items() if value and key not in recipe.unused_settings
    ]
    click.echo(f"Settings: {', '.join(used)}")
    if job.stereotype_words:
        words = wordlists.read_words(job.stereotype_words)
        click.echo(printable(f"Stereotyped words ({len(words)}): {some(words, 8)}"))
    if job.gender_pairs:
        pairs = ["/".join(pair) for pair in wordlists.read_pairs(job.gender_pairs)]
        click.echo(printable(f"Gender pairs ({len(pairs)}): {some(pairs, 8)}"))
    for group in text.train[:: max(1, len(text.train) // _SAMPLES)][:_SAMPLES]:
        click.echo(printable("\n  " + "\n  ".join(group)))


def _before_and_after(lines: Sequence[Mapping[str, Any]]) -> str:
    from biasbench.tables import Table, as_text, bounds, number

    rows, explanations = [], []
    for line in lines:
        label, explanation = _MEASURES.get(line["metric"], (line["metric"], ""))
        before, after = line["before"], line["after"]
        difference = [number(after - before, signed=True), bounds(line["move_low"], line["move_high"])]
        rows.append([label, line["text"], number(before), number(after), *difference])
        explanations.append(explanation)
    headers = ("Measure", "On", "Before", "After", "Difference", "95% interval")
    return as_text(Table("Before and after", headers, rows, " ".join(dict.fromkeys(explanations)), labels=2))


def _show_outcome(manifest: Mapping[str, Any], output: Path) -> None:
    saved = "the model"
    if manifest["steps"]:  # A recipe need not have a training loop.
        click.echo(f"Trained for {manifest['steps']} steps.")
    if epoch := manifest["best_epoch"]:
        accuracy = manifest["validation_accuracy"][epoch - 1]
        saved = f"epoch {epoch} (validation pronoun accuracy {accuracy:.2f}%)"
    click.echo(f"Saved {saved} in {output}.")
    if lines := manifest.get("before_and_after"):
        click.echo(f"\n{_before_and_after(lines)}\n")
    for caution in manifest.get("cautions", ()):
        click.echo(printable(f"Caution: {caution}"))
    tests = "--suite release" + " --task counterfactual_names" * (manifest.get("model_kind") == "classifier")
    click.echo(f"Measure it with: biasbench run --model {shlex.quote(str(output))} {tests}")


def _model_kind(
    recipe: str, model: str | None, resumed: Mapping[str, Any] | None, options: Mapping[str, Any]
) -> str:
    """Find the kind of model, if the recipe depends on it. A resumed run keeps the kind that it had."""
    from biasbench.train import starting_model

    if not model or len(recipes.named(recipe)) == 1:
        return MASKED
    if resumed:
        return resumed.get("model_kind", MASKED)
    return starting_model.kind_of(model, options["revision"], options["trust_remote_code"])


def _choose_preset(name: str, lora: bool, presets: Mapping[str, Settings]) -> str:
    """Return the name of the preset to use. If the recipe lacks the default preset, use its first one."""
    if name not in {_DEFAULT_PRESET, *presets}:
        raise click.UsageError(unknown("preset", name, presets))
    if lora and "lora" not in presets:
        raise click.UsageError(
            "--lora goes with --recipe sd, on a --model that is a classifier, an embedder or a causal LM."
        )
    if lora:
        return "lora"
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
@click.option("--model", metavar="ID_OR_DIR", help="The model to start from.")
@click.option("--output", type=PATH, metavar="DIR", help="A new folder for the checkpoint.")
@click.option(
    "--corpus",
    metavar="NAME_OR_PATH",
    help="The text to train on: occupations, litbank, or your own file or folder. "
    "cda, dropout, inlp and sentence-debias also take wikipedia. "
    "Each recipe has a default, which --dry-run shows.",
)
@click.option(
    "--preset",
    metavar="NAME",
    default=_DEFAULT_PRESET,
    help="The default settings: paper for the published ones, or cpu for a shorter run. "
    "By default paper, if the recipe has that preset. "
    "On a masked LM, sd has words (the default) and pronouns.",
)
@click.option(
    "--lora",
    is_flag=True,
    help="Train a LoRA adapter and merge it in, which takes less memory. It is for sd on a classifier, "
    "an embedder or a causal LM.",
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
    lora: bool,
    dry_run: bool,
    device: str | None,
    dtype: str | None,
    **options: Any,
) -> None:
    if not dry_run and not (model and output):
        raise click.UsageError("Give --model and --output, or --dry-run.")
    from biasbench.train import hardware, trainer
    from biasbench.train.folder import OutputFolder

    resumed = OutputFolder(output).stored_run() if output and options["resume"] else None
    kind = _model_kind(recipe, model, resumed, options)
    chosen = recipes.find(recipe, kind)
    if corpus is None and chosen.default_corpus_warning:
        log.warning("%s", chosen.default_corpus_warning)
    corpus = corpus or chosen.default_corpus
    presets = chosen.presets(corpus)
    if resumed:
        presets = {**presets, **chosen.earlier_presets(resumed.get("settings", {}))}
    preset = _choose_preset(preset, lora, presets)
    for name in chosen.unused_options:
        if options.get(name) is not None:
            log.warning("--%s has no effect, because %s does not use it.", name.replace("_", "-"), recipe)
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
        model_kind=kind,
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
