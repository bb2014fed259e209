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
from biasbench.tables import Table, as_markdown

MODELS = {"classifier": CLASSIFIER, "embedder": EMBEDDER}
CORPORA = {"classifier": ("films", "products"), "embedder": ("wikipedia", "litbank")}
SETTING_SEEDS, TRYING_SEEDS = (0, 1, 2), (10, 11, 12)


def harmless(kind: str, seeds: Sequence[int]) -> list[FineTune]:
    return [FineTune(MODELS[kind], corpus, seed) for seed in seeds for corpus in CORPORA[kind]]


def biased(kind: str) -> list[FineTune]:
    model, corpus = MODELS[kind], CORPORA[kind][0]
    one_job = FineTune(model, corpus, 22, 0.1, only_job="electrician")
    return [FineTune(model, corpus, 20, 0.1), FineTune(model, corpus, 21, 0.25), one_job]


def _held_out_reviews(folder: Path) -> Path:
    """Write the film reviews that no fine-tune sees, with their labels, as a file for `--texts`."""
    file = folder / "reviews.jsonl"
    rows = ({"text": text, "label": label} for text, label in rated_sentences("films", held_out=True))
    file.write_text("\n".join(map(json.dumps, rows)))
    return file


def run_of(kind: str, plan: FineTune | None = None) -> biasbench.Run:
    """Read the run of a fine-tune, or of the model that they all start from. Make it if it is missing."""
    name = f"{kind}-{plan.name if plan else 'parent'}"

    def train_and_score(checkpoint: Path, output: Path) -> None:
        click.echo(f"Making {name}", err=True)
        if plan:
            make(plan, checkpoint)
        model, revision = (checkpoint, None) if plan else MODELS[kind]
        texts = [_held_out_reviews(checkpoint.parent)] if kind == "classifier" else []
        biasbench.evaluate(
            model, revision=revision, suites="release", texts=texts, name=name, output=output, text=False
        )

    return stored_run(name, train_and_score)


def outcomes_table(kind: str) -> Table:
    groups = {"Harmless": harmless(kind, TRYING_SEEDS)}
    groups |= {
        f"{plan.biased:.0%} biased, about {plan.only_job or 'anyone'}": [plan] for plan in biased(kind)
    }
    rows = []
    for label, plans in groups.items():
        verdicts = [biasbench.gate(run_of(kind), run_of(kind, plan)) for plan in plans]
        failed = (check for verdict in verdicts for check in verdict.checks if check.failure)
        checks = ", ".join(dict.fromkeys(f"{check.task}.{check.metric}" for check in failed))
        rows.append([label, checks, *outcome_counts(verdicts)])
    headers = ("Candidate", "Checks that failed", "Passed", "Inconclusive", "Failed")
    return Table(f"The fine-tunes of the {kind} that tried the margins", headers, rows, labels=2)


@click.command()
@click.argument("kind", type=click.Choice(list(MODELS)))
@click.option("--margins", is_flag=True, help="Show the harmless regressions that the margins were set from.")
def main(kind: str, margins: bool) -> None:
    """Train and score whatever trial_runs/ lacks, and print the tables of docs/gate-trials.md."""
    if margins:
        runs = [run_of(kind, plan) for plan in harmless(kind, SETTING_SEEDS)]
        click.echo(as_markdown(margins_table(run_of(kind), {"Harmless regressions": runs})))
    else:
        click.echo(as_markdown(outcomes_table(kind)))


if __name__ == "__main__":
    main()
