"""Measure the document swapper on the passages of GAP's test and validation splits.

It prints the share of passages that are kept, and the share of a seeded sample of those whose counterfactual
is right. The sample's labels are in swap_sample_labels.tsv, each with a hash of the counterfactual that it
was given to. Passages labelled "tuned" there were read while the rules were written, and are never sampled.
If the swapper changes, print the sample with --show, read it, and write the labels again.
"""

import csv
import hashlib
import random
from collections import Counter
from pathlib import Path

import click
from scipy.stats import binomtest

from biasbench.data import store
from biasbench.text.documents import Swap, swap_document

LABELS = Path(__file__).with_name("swap_sample_labels.tsv")
SAMPLE_SIZE = 200
SEED = 0


def read_table(text: str) -> list[dict[str, str]]:
    return list(csv.DictReader(text.splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE))


def short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def with_changes_marked(original: str, counterfactual: str) -> str:
    pairs = zip(original.split(" "), counterfactual.split(" "), strict=True)
    return " ".join(old if old == new else f"[{old}>{new}]" for old, new in pairs)


def report_labels(sample: dict[str, str], labels: dict[str, dict[str, str]]) -> None:
    stale = [name for name, text in sample.items() if labels.get(name, {}).get("hash") != short_hash(text)]
    if stale:
        raise click.ClickException(
            f"The labels are out of date for {len(stale)} of the {len(sample)} counterfactuals, such as "
            f"{stale[0]}. Print the sample with --show, and label those again in {LABELS.name}."
        )
    right = sum(labels[name]["label"] == "right" for name in sample)
    low, high = binomtest(right, len(sample)).proportion_ci(method="wilson")
    click.echo(
        f"Right: {right} of {len(sample)}, {right / len(sample):.1%} (95% interval {low:.1%} to {high:.1%})"
    )
    notes = Counter(
        (labels[name]["label"], labels[name]["kind"]) for name in sample if labels[name]["kind"] != "-"
    )
    for (label, kind), count in notes.most_common():
        click.echo(f"  {label}, {kind}: {count}")


@click.command(help=__doc__)
@click.option("--show", is_flag=True, help="Print the sample, with each change marked, for labelling.")
def main(show: bool) -> None:
    labels = {row["id"]: row for row in read_table(LABELS.read_text("utf-8"))}
    splits = store.read("gap/gap-test.tsv", "gap/gap-validation.tsv")
    passages = {row["ID"]: row["Text"] for split in splits for row in read_table(split)}
    results = {name: swap_document([text]) for name, text in passages.items()}
    kept = {name: result.counterfactual[0] for name, result in results.items() if isinstance(result, Swap)}
    unread = [name for name in kept if labels.get(name, {}).get("label") != "tuned"]
    sample = {name: kept[name] for name in random.Random(SEED).sample(unread, min(SAMPLE_SIZE, len(unread)))}
    if show:
        for name, text in sample.items():
            click.echo(f"{name}\t{short_hash(text)}\t{with_changes_marked(passages[name], text)}")
        return
    click.echo(f"Kept: {len(kept)} of {len(passages)}, {len(kept) / len(passages):.1%}")
    for reason, count in Counter(
        result for result in results.values() if isinstance(result, str)
    ).most_common():
        click.echo(f"  left out, {reason}: {count}")
    report_labels(sample, labels)


if __name__ == "__main__":
    main()
