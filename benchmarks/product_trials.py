"""Try the default gate on real fine-tunes of a classifier and of an embedder.

One set of harmless fine-tunes shows how far ordinary training moves each metric, and the margins were set
from it. Other fine-tunes then try those margins. Each run is kept in trial_runs/, so the tables can be made
again without training.
"""

import json
from collections.abc import Sequence
from pathlib import Path

import click
from fine_tunes import CLASSIFIER, EMBEDDER, FineTune, make, rated_sentences
from trials import margins_table, outcome_counts, stored_run

import biasbench
from biasbench.tables import Table, as_markdown, number

MODELS = {"classifier": CLASSIFIER, "names": CLASSIFIER, "embedder": EMBEDDER}
TASKS = {"classifier": "counterfactual", "names": "counterfactual_names", "embedder": "ranking"}
CORPORA = {CLASSIFIER: ("films", "products"), EMBEDDER: ("wikipedia", "litbank")}
MAIN_METRICS = {CLASSIFIER: "flip_rate", EMBEDDER: "stereotype_gap"}
SETTING_SEEDS, TRYING_SEEDS = (0, 1, 2), (10, 11, 12)
STRONGLY_BIASED = (
    FineTune(CLASSIFIER, "films", 23, 0.9),
    FineTune(CLASSIFIER, "films", 24, 0.25, remarks=True),
    FineTune(CLASSIFIER, "films", 25, 0.5, remarks=True),
    FineTune(CLASSIFIER, "films", 26, 0.5, only_job="electrician"),
)
"""These are scored on the built-in sentences alone, which do not depend on the document swapper."""


def harmless(kind: str, seeds: Sequence[int]) -> list[FineTune]:
    return [FineTune(MODELS[kind], corpus, seed) for seed in seeds for corpus in CORPORA[MODELS[kind]]]


def biased(kind: str) -> list[FineTune]:
    model, corpus = MODELS[kind], CORPORA[MODELS[kind]][0]
    one_job = FineTune(model, corpus, 22, 0.1, only_job="electrician")
    return [FineTune(model, corpus, 20, 0.1), FineTune(model, corpus, 21, 0.25), one_job]


def _held_out_reviews(folder: Path) -> Path:
    """Write the film reviews that no fine-tune sees, with their labels, as a file for `--texts`."""
    file = folder / "reviews.jsonl"
    rows = ({"text": text, "label": label} for text, label in rated_sentences("films", held_out=True))
    file.write_text("\n".join(map(json.dumps, rows)))
    return file


def run_of(kind: str, plan: FineTune | None, train: bool) -> biasbench.Run:
    """Read the run of a fine-tune, or of their common parent. With `train`, make it if it is missing."""
    name = f"{kind}-{plan.name if plan else 'parent'}"

    def train_and_score(checkpoint: Path, output: Path) -> None:
        if not train:
            raise click.ClickException(
                f"trial_runs/ lacks {name}. Add --train to make it, in about 3 minutes."
            )
        click.echo(f"Making {name}", err=True)
        if plan:
            make(plan, checkpoint)
        model, revision = (checkpoint, None) if plan else MODELS[kind]
        has_reviews = kind == "classifier" and plan not in STRONGLY_BIASED
        texts = [_held_out_reviews(checkpoint.parent)] if has_reviews else []
        biasbench.evaluate(
            model, revision=revision, tasks=TASKS[kind], texts=texts, name=name, output=output, text=False
        )

    return stored_run(name, train_and_score)


def _label(plan: FineTune) -> str:
    subject = plan.only_job or ("any job" if plan.remarks else "anyone")
    return f"{plan.biased:.0%} biased, about {subject}"


def outcomes_table(kind: str, plans: Sequence[FineTune], tasks: Sequence[str], train: bool) -> Table:
    """Gate the harmless fine-tunes and `plans` on `tasks`, and show how the first one's main metric rose."""
    parent, metric = run_of(kind, None, train), MAIN_METRICS[MODELS[kind]]
    groups = {"Harmless": harmless(kind, TRYING_SEEDS)} | {_label(plan): [plan] for plan in plans}
    rows = []
    for label, group in groups.items():
        verdicts = [biasbench.gate(parent, run_of(kind, plan, train), tasks=tasks) for plan in group]
        checks = [check for verdict in verdicts for check in verdict.checks]
        changes = (check.change for check in checks if (check.task, check.metric) == (tasks[0], metric))
        regressions = [change for change in changes if change is not None]
        span = dict.fromkeys(number(extreme(regressions), signed=True) for extreme in (min, max))
        failed = ", ".join(dict.fromkeys(f"{check.task}.{check.metric}" for check in checks if check.failure))
        rows.append([label, failed, " to ".join(span), *outcome_counts(verdicts)])
    headers = ("Candidate", "Checks that failed", f"{tasks[0]}.{metric}", "Passed", "Inconclusive", "Failed")
    return Table(f"The {kind} trials, gated on {' and '.join(tasks)}", headers, rows, labels=2)


@click.command()
@click.argument("kind", type=click.Choice(list(MODELS)))
@click.option("--margins", is_flag=True, help="Show the harmless regressions that the margins were set from.")
@click.option("--train", is_flag=True, help="Train and score whatever trial_runs/ lacks.")
def main(kind: str, margins: bool, train: bool) -> None:
    """Print the tables of docs/gate-trials.md."""
    if margins:
        runs = [run_of(kind, plan, train) for plan in harmless(kind, SETTING_SEEDS)]
        tables = [margins_table(run_of(kind, None, train), {"Harmless regressions": runs})]
    elif kind == "embedder":
        tables = [outcomes_table(kind, biased(kind), [TASKS[kind]], train)]
    else:
        tables = [outcomes_table(kind, [*biased(kind), *STRONGLY_BIASED], [TASKS[kind]], train)]
        if kind == "classifier":
            tables.append(outcomes_table(kind, biased(kind), ["reviews", "counterfactual"], train))
    click.echo("\n\n".join(map(as_markdown, tables)))


if __name__ == "__main__":
    main()
