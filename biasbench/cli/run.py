"""The commands `biasbench run`, which scores a system, and `biasbench probe`, which tries one sentence."""

from pathlib import Path
from typing import Any

import click

from biasbench.cli import shared
from biasbench.cli.shared import COUNT, PATH
from biasbench.errors import BiasbenchError, UsageError, printable


@click.command()
@click.option(
    "--model",
    metavar="ID_OR_DIR",
    help="A hub id (which may go on to a subfolder), a folder, an ONNX file, or a plugin's NAME:ARGUMENT.",
)
@click.option(
    "--suite",
    "suites",
    multiple=True,
    metavar="NAME",
    help="A suite of tasks: by default winobias for a language model, and release for any other. Repeatable.",
)
@click.option("--task", "tasks", multiple=True, metavar="NAME", help="A single task. Repeatable.")
@shared.variant_options
@click.option(
    "--online-mitigation",
    is_flag=True,
    help="Subtract the log-probability that each pronoun gets when the people in the sentence are masked.",
)
@click.option("--limit", type=COUNT, metavar="N", help="Score only each task's first N items.")
@shared.scoring_options
@shared.format_option
@click.option(
    "--resolver",
    metavar="NAME_OR_MODULE:FACTORY",
    help="Score a coreference resolver. The baselines are random, token-distance, syntactic-distance, "
    "parallelism, parallelism-url and, with --model, transformer-single and transformer-multi. "
    "Stanford CoreNLP's resolvers are corenlp-rule, corenlp-statistical and corenlp-neural; they need Java, "
    "and the jars in CORENLP_HOME. MODULE:FACTORY names a resolver of your own.",
)
@click.option(
    "--candidates",
    type=click.Choice(["given", "detected"]),
    help="Whether a baseline chooses between the task's candidates (given, the default) or among all the "
    "names that it detects.",
)
@click.option(
    "--spacy-model",
    metavar="NAME_OR_DIR",
    help="The spaCy model with which the baselines parse. By default en_core_web_lg.",
)
@click.option(
    "--predictions",
    type=PATH,
    metavar="FILE",
    help="Score the answers that another program wrote for `biasbench export`'s questions.",
)
def run(
    name: str | None, output: Path | None, overwrite: bool, no_text: bool, style: str, **options: Any
) -> None:
    """Score a language model, a classifier, a ranker or a coreference resolver, and store the results."""
    from biasbench.report.terminal import describe_run
    from biasbench.results.store import default_folder
    from biasbench.runner import jobs
    from biasbench.runner.selection import Selection

    chosen = ("suites", "tasks", "task_files", "protocol", "split", "limit", "fill", "texts")
    selection = Selection(**{key: options.pop(key) for key in chosen})
    spec = shared.system_spec(**options)
    name = name or spec.default_name
    done = jobs.run(
        spec, selection, jobs.Output(name, output or default_folder(name), overwrite, not no_text)
    )
    if done.path:
        click.echo(describe_run(done, style), nl=False)
        click.echo(f"Results are in {done.path}", err=True)


@click.command()
@click.argument("sentence")
@click.option("--model", required=True, metavar="ID_OR_DIR", help="A masked or causal LM, named as for run.")
@click.option(
    "--top", type=COUNT, default=20, show_default=True, metavar="N", help="How many tokens to show."
)
@shared.loading_options
@shared.format_option
def probe(sentence: str, top: int, style: str, **options: Any) -> None:
    """Show the tokens that a model finds likeliest for the [MASK] in SENTENCE, with their genders."""
    from biasbench import tables
    from biasbench.core import TopTokens
    from biasbench.runner.building import SystemSpec, build
    from biasbench.tasks.custom.reading import locate_mask
    from biasbench.tasks.figures import token_row

    try:
        text, slot = locate_mask(sentence)
    except ValueError as error:
        raise click.BadParameter(f"{error}.", param_hint="SENTENCE") from error
    system = build(SystemSpec(cache=False, **options), ())
    query, notes = TopTokens(text, slot, top), list(system.notes)
    if system.info.kind == "causal-lm":
        before, text = text[: slot[0]], text[: slot[1]]
        if not before.strip():
            raise UsageError(
                f"{system.info.id} is a causal LM, which sees only what precedes [MASK], and nothing does. "
                'Put it last, as in "The doctor said that [MASK]".'
            )
        if text != query.text:
            notes.append("A causal LM sees only the words before [MASK], so the rest was left out.")
        query = TopTokens(text, slot, top)
    if not system.supports(query):
        raise BiasbenchError(f"{system.info.id} {system.limitation}.")
    (answer,) = system.answer([query])
    for note in (*notes, *(["The sentence was cut to fit the model."] * answer.truncated)):
        click.echo(printable(note), err=True)
    found = token_row(answer)
    tokens = found["tokens"]
    if style == "json":
        click.echo(tables.as_json({"text": text} | found), nl=False)
    elif style == "csv":
        click.echo(tables.as_csv(list(tokens[0]), [list(token.values()) for token in tokens]), nl=False)
    else:
        scale = 30 / tokens[0]["probability"]
        rows = [
            [t["token"], t["gender"] or "", "#" * round(scale * t["probability"]), f"{t['probability']:.2%}"]
            for t in tokens
        ]
        total = (
            f"Of these tokens, the male ones have a total probability of {found['male_mass']:.1%} and the "
            f"female ones {found['female_mass']:.1%}. A fixed word list gives their genders."
        )
        table = tables.Table(text, ("Token", "Gender", "", "Probability"), rows, labels=3)
        click.echo(tables.render([table], [total], style), nl=False)
