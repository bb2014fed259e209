"""Why BERT-ASE misses the published skew and SQ. Needs checkpoints/bert-a, which leaderboard.py trains."""

from pathlib import Path

import click
import pandas as pd
from biasbench.train.wordlists import gender_pairs, stereotype_words

import biasbench
from biasbench.core import Cloze
from biasbench.runner.selection import Selection, assignments
from biasbench.systems.lm.loading import load
from biasbench.train.regularisers import Neutraliser

ROOT = Path(__file__).resolve().parent.parent


def projections() -> None:
    """Set the listed words' projections directly in BERT-A, and score WinoBias dev."""
    checkpoint = load(ROOT / "checkpoints/bert-a", device="cpu")
    weights = checkpoint.model.get_input_embeddings().weight.detach()
    sn = Neutraliser(weights, checkpoint.tokenizer, gender_pairs(None), stereotype_words(None))
    mean = float((weights @ sn.direction).mean())
    for label, target in (("As trained", None), ("0", 0.0), (f"The vocabulary's mean, {mean:.2f}", mean)):
        if target is not None:
            weights[sn.rows] -= (weights[sn.rows] @ sn.direction - target)[:, None] * sn.direction
        run = biasbench.evaluate(checkpoint.model, checkpoint.tokenizer, tasks="winobias_type2", split="dev")
        found = run["winobias_type2"].metrics
        click.echo(f"{label}: stereotype {found['stereotype'].value:.1f}, skew {found['skew'].value:.1f}")


def sq_by_slot() -> None:
    """Split the committed BERT-ASE's SQ by pronoun pair."""
    (work,) = assignments(Selection(tasks=["sq"]))
    slots = {item.id: "/".join(item.query.candidates) for item in work.items if isinstance(item.query, Cloze)}
    rows = pd.DataFrame(biasbench.load_run(ROOT / "benchmarks/results/BERT-ASE")["sq"].rows)
    sq = rows[["male", "female"]].var(axis="columns", ddof=0)
    click.echo(sq.groupby(rows["id"].map(slots)).agg(["count", "mean"]).round(2))
    click.echo(f"The 20 highest sentences give {sq.nlargest(20).sum() / sq.sum():.0%} of SQ.")


if __name__ == "__main__":
    projections()
    sq_by_slot()
