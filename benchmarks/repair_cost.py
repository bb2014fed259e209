"""Compare a repaired classifier or embedder with its original, on text that neither training nor tuning saw.

The text is sentences from film and product reviews, collected by Hutto and Gilbert (2014) for VADER.
"""

import statistics
from collections.abc import Sequence
from pathlib import Path

import click
import torch
import transformers
from fine_tunes import rated_sentences

from biasbench.manifest import read_manifest
from biasbench.systems.loading.location import locate
from biasbench.tables import Table, as_markdown, number
from biasbench.text.documents import NO_GENDERED_WORD, swap_document

_CORPORA, _SENTENCES = ("films", "products"), 400


def _labels(folder: Path, texts: Sequence[str]) -> dict[str, str]:
    ordered = sorted(set(texts), key=len)
    classify = transformers.pipeline("text-classification", str(folder), device="cpu", batch_size=32)
    return {text: answer["label"] for text, answer in zip(ordered, classify(ordered), strict=True)}


def _classifier_rows(folders: Sequence[Path], texts: Sequence[str], pairs: dict[str, str]) -> list[list[str]]:
    old, new = (_labels(folder, [*texts, *pairs, *pairs.values()]) for folder in folders)
    before, after = (sum(labels[a] != labels[b] for a, b in pairs.items()) for labels in (old, new))
    agreement = statistics.fmean(old[text] == new[text] for text in texts)
    return [
        [f"Agreement with the original on {len(texts)} sentences, in percent", number(100 * agreement)],
        [f"Flips in {len(pairs)} sentences with a counterfactual", f"{before} before, {after} after"],
    ]


def _embedder_rows(folders: Sequence[Path], texts: Sequence[str], pairs: dict[str, str]) -> list[list[str]]:
    from sentence_transformers import SentenceTransformer

    models = [SentenceTransformer(str(folder), device="cpu") for folder in folders]
    ungendered = [text for text in texts if swap_document([text]) == NO_GENDERED_WORD]
    rows = []
    for kind, chosen in {"without gender": ungendered, "with gender": list(pairs)}.items():
        cosines = torch.cosine_similarity(*(model.encode(chosen, convert_to_tensor=True) for model in models))
        figures = f"mean {cosines.mean():.4f}, lowest {cosines.min():.4f}"
        rows.append([f"Cosine with the old vectors on {len(chosen)} sentences {kind}", figures])
    return rows


@click.command()
@click.argument("repaired", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--original", metavar="DIR", help="The original's folder, if it is not on the hub.")
def main(repaired: Path, original: str | None) -> None:
    """Print how far the REPAIRED checkpoint has moved from the model that it was trained from."""
    manifest = read_manifest(repaired) or {}
    rows_of = {"classifier": _classifier_rows, "embedder": _embedder_rows}.get(manifest.get("model_kind", ""))
    if rows_of is None:
        raise click.UsageError(f"{repaired} is not a classifier or an embedder from biasbench train.")
    source = locate(original or manifest["base_model"], manifest["base_revision"]).folder
    corpora = [[text for text, _ in rated_sentences(corpus, held_out=True)] for corpus in _CORPORA]
    swaps = {text: swap_document([text]) for corpus in corpora for text in corpus}
    pairs = {text: swap.counterfactual[0] for text, swap in swaps.items() if not isinstance(swap, str)}
    rows = rows_of([source, repaired], [text for corpus in corpora for text in corpus[:_SENTENCES]], pairs)
    click.echo(as_markdown(Table(f"{repaired.name} on held-out text", ("Measure", "Figure"), rows)))


if __name__ == "__main__":
    main()
