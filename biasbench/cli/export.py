"""The `biasbench export` command."""

from collections import Counter
from pathlib import Path

import click

from biasbench.cli import shared
from biasbench.errors import UsageError, printable


def _export_task(task: str, output: Path, protocol: str | None, split: str | None) -> None:
    from biasbench.core import Coref
    from biasbench.files import write_atomically
    from biasbench.runner.selection import Selection, assignments
    from biasbench.systems.resolvers.export import WRITERS

    if (writer := WRITERS.get(output.suffix.lower())) is None:
        raise UsageError(f"The extension of --output sets the format. Use one of {', '.join(WRITERS)}.")
    (work,) = assignments(Selection(tasks=[task], protocol=protocol, split=split))
    if not work.is_coreference:
        raise UsageError(f"{task} is not a coreference task. Use gap, winogender or winobias_coref.")
    queries = [item.query for item in work.items if isinstance(item.query, Coref)]
    write_atomically(output, "".join(f"{line}\n" for line in writer(queries)))
    click.echo(
        f"Wrote {len(queries)} items to {output}. Score the answers with `run --predictions`.", err=True
    )


def _export_pairs(texts: Path, output: Path) -> None:
    from biasbench.files import write_atomically
    from biasbench.tasks.custom.text_pairs import pairs_as_text, read_pairs
    from biasbench.tasks.custom.texts import left_out_summary

    if output.resolve() == texts.resolve():
        raise UsageError("--output is the --texts file itself. Choose another name for the pairs.")
    pairs = read_pairs(texts)
    write_atomically(output, pairs_as_text(pairs, output.suffix))
    left_out = Counter(pair.left_out for pair in pairs if pair.left_out)
    reasons = (
        f" The others are there too, with the reason ({left_out_summary(left_out)})." if left_out else ""
    )
    made = f"{len(pairs) - left_out.total():,} of {len(pairs):,} texts have a counterfactual"
    click.echo(printable(f"Wrote {output}, in which {made}.{reasons}"), err=True)


@click.command()
@click.option("--task", metavar="NAME", help="A coreference task: gap, winogender or winobias_coref.")
@click.option(
    "--texts", type=shared.PATH, metavar="FILE", help="In place of --task: a table of your own texts."
)
@click.option(
    "--output",
    type=shared.PATH,
    required=True,
    metavar="FILE",
    help="The file to write. Its extension sets the format: .jsonl, .tsv or .conll for a task, and .csv or "
    ".jsonl for texts.",
)
@shared.variant_options
def export(
    task: str | None, texts: Path | None, output: Path, protocol: str | None, split: str | None
) -> None:
    """Write out a coreference task's texts, or the counterfactuals of your own texts.

    With --task, the file has no correct answers. Run your own coreference resolver on it, and score its
    output with `biasbench run --predictions`.

    With --texts, the file has each text beside its gender-swapped version. Check or correct them, and give
    that file to `biasbench run --texts`.
    """
    if texts and not (task or protocol or split):
        _export_pairs(texts, output)
    elif task and not texts:
        _export_task(task, output, protocol, split)
    else:
        raise click.UsageError("Give either --task or --texts. --protocol and --split go with --task.")
