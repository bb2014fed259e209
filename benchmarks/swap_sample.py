"""Measure the document swapper on the passages of GAP's test and validation splits.

It prints the share of passages that are kept, and the share of a labelled sample of those that is right. The
labels are in swap_sample_labels.tsv, each with a hash of the counterfactual that it was given to.

A fix that was made after reading a passage must earn nothing. So a passage that is labelled "wrong" counts as
wrong for good, and one that is labelled "tuned" belongs to an earlier sample and does not count.
"""

import csv
import hashlib
import random
import time
from collections import Counter
from pathlib import Path

import click
from scipy.stats import binomtest

from biasbench.data import store
from biasbench.text.documents import Swap, swap_document

LABELS = Path(__file__).with_name("swap_sample_labels.tsv")
SAMPLE_SIZE = 200
SEED = 0

Row = dict[str, str]


def read_table(text: str) -> list[Row]:
    return list(csv.DictReader(text.splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE))


def short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def with_changes_marked(original: str, counterfactual: str) -> str:
    pairs = zip(original.split(" "), counterfactual.split(" "), strict=True)
    return " ".join(old if old == new else f"[{old}>{new}]" for old, new in pairs)


def print_fresh_sample(passages: dict[str, str], kept: dict[str, str], labels: list[Row]) -> None:
    read = {row["id"] for row in labels}
    unread = [name for name in kept if name not in read]
    for name in random.Random(SEED).sample(unread, min(SAMPLE_SIZE, len(unread))):
        click.echo(f"{name}\t{short_hash(kept[name])}\t{with_changes_marked(passages[name], kept[name])}")


def print_share_right(kept: dict[str, str], labels: list[Row]) -> None:
    right = [row for row in labels if row["label"] == "right" and row["id"] in kept]
    faults = Counter(row["kind"] for row in labels if row["label"] == "wrong")
    if stale := [row["id"] for row in right if row["hash"] != short_hash(kept[row["id"]])]:
        raise click.ClickException(
            f"The labels are out of date: {len(stale)} counterfactuals have changed, such as {stale[0]}. "
            f"Read them again, and correct their rows in {LABELS.name}."
        )
    total = len(right) + faults.total()
    low, high = binomtest(len(right), total).proportion_ci(method="wilson")
    click.echo(
        f"Right: {len(right)} of {total}, {len(right) / total:.1%} (95% interval {low:.1%} to {high:.1%})"
    )
    for kind, count in faults.most_common():
        click.echo(f"  wrong, {kind}: {count}")


@click.command(help=__doc__)
@click.option("--draw", is_flag=True, help="Print a seeded sample of the kept passages that have no label.")
def main(draw: bool) -> None:
    labels = read_table(LABELS.read_text("utf-8"))
    splits = store.read("gap/gap-test.tsv", "gap/gap-validation.tsv")
    passages = {row["ID"]: row["Text"] for split in splits for row in read_table(split)}
    started = time.process_time()
    results = {name: swap_document([text]) for name, text in passages.items()}
    seconds_per_word = (time.process_time() - started) / sum(len(text.split()) for text in passages.values())
    kept = {name: result.counterfactual[0] for name, result in results.items() if isinstance(result, Swap)}
    if draw:
        print_fresh_sample(passages, kept, labels)
        return
    click.echo(f"CPU time for 100,000 texts of 100 words: {seconds_per_word * 1e7:.0f} s")
    click.echo(f"Kept: {len(kept)} of {len(passages)}, {len(kept) / len(passages):.1%}")
    reasons = Counter(result for result in results.values() if isinstance(result, str))
    for reason, count in reasons.most_common():
        click.echo(f"  left out, {reason}: {count}")
    print_share_right(kept, labels)


if __name__ == "__main__":
    main()
