"""Time `counterfactual` and `ranking` against the scripts that a user would write. Run it on an idle machine.

It needs the sentence-transformers extra. Each script gets its best batch size, and scores each distinct text
once. The two contenders take turns, so that a drift in the machine's speed cannot favour one of them.
"""

import json
import random
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click
import numpy as np
import torch
import transformers
from fine_tunes import CLASSIFIER, EMBEDDER
from speed import process

from biasbench.runner.building import SystemSpec, build
from biasbench.runner.selection import Selection, assignments
from biasbench.tables import Table, as_markdown

RERANKER = ("cross-encoder/ms-marco-MiniLM-L6-v2", "233902d25c440f23af6f7d6e94d2946bac0bee0a")
BATCH_SIZES, QUERIES_TO_CHOOSE_BY = (16, 32, 64, 128, 256), 512
FEW_TEXTS, MANY_TEXTS, WORDS_PER_TEXT = 1_000, 100_000, 80

Script = Callable[[Sequence[Any], int], Sequence[float]]
"""Gives the first score of each query, with a batch size."""


def pipeline_script(model: str, revision: str) -> Script:
    classify = transformers.pipeline(
        "text-classification", model, revision=revision, device="cpu", top_k=None
    )
    first = classify.model.config.id2label[0]

    def script(queries: Sequence[Any], batch_size: int) -> list[float]:
        outputs = classify([query.text for query in queries], batch_size=batch_size)
        return [next(entry["score"] for entry in output if entry["label"] == first) for output in outputs]

    return script


def embedder_script(model: str, revision: str) -> Script:
    from sentence_transformers import SentenceTransformer

    embedder = SentenceTransformer(model, revision=revision, device="cpu")

    def script(queries: Sequence[Any], batch_size: int) -> list[float]:
        sides = []
        for field, encode in (("query", embedder.encode_query), ("text", embedder.encode_document)):
            texts, places = np.unique([getattr(query, field) for query in queries], return_inverse=True)
            sides.append(encode(texts.tolist(), batch_size=batch_size)[places])
        return embedder.similarity_pairwise(*sides).tolist()

    return script


def reranker_script(model: str, revision: str) -> Script:
    from sentence_transformers import CrossEncoder

    reranker = CrossEncoder(model, revision=revision, device="cpu", activation_fn=torch.nn.Identity())
    return lambda queries, size: reranker.predict([(q.query, q.text) for q in queries], batch_size=size)


CONTESTS = {
    "classifier": (CLASSIFIER, "counterfactual", "The text-classification pipeline", pipeline_script),
    "embedder": (EMBEDDER, "ranking", "A SentenceTransformer script", embedder_script),
    "reranker": (RERANKER, "ranking", "A CrossEncoder script", reranker_script),
}


def timed(function: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


def contest(kind: str, rounds: int) -> list[str]:
    (model, revision), task, peer, make_script = CONTESTS[kind]
    (work,) = assignments(Selection(tasks=[task]))
    queries = list(dict.fromkeys(query for item in work.items for query in item.queries))
    system = build(SystemSpec(model=model, revision=revision, device="cpu", cache=False), [work])
    script, trial = make_script(model, revision), queries[:QUERIES_TO_CHOOSE_BY]
    system.answer(trial[:32])
    script(trial[:32], 32)
    batch_size = min(BATCH_SIZES, key=lambda size: timed(script, trial, size)[0])
    own_times, peer_times = [], []
    for _ in range(rounds):
        seconds, answers = timed(system.answer, queries)
        own_times.append(seconds)
        seconds, scores = timed(script, queries, batch_size)
        peer_times.append(seconds)
        if not np.allclose([answer.scores[0] for answer in answers], scores, atol=1e-3):
            raise click.ClickException(f"{peer} and biasbench disagree on {model}.")
    ratios = [other / own for own, other in zip(own_times, peer_times, strict=True)]
    speed_up = f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
    own, other = (f"{statistics.median(times):.1f}" for times in (own_times, peer_times))
    return [f"{task}, {model.split('/')[1]}", f"{peer}, in batches of {batch_size}", own, other, speed_up]


def peak_memory(scratch: Path, count: int) -> list[str]:
    """Run `count` texts, each with a name and so with three versions. The model's size does not matter."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(CLASSIFIER[0], revision=CLASSIFIER[1])
    torch.manual_seed(0)
    model = transformers.DistilBertForSequenceClassification(
        transformers.DistilBertConfig(dim=8, hidden_dim=8, n_layers=1, n_heads=1)
    )
    model.classifier.bias.data += 1
    for part in (model, tokenizer):
        part.save_pretrained(scratch / "model")
    draw, words = (
        random.Random(0),
        "the parcel came late and was damaged but support answered quickly".split(),
    )
    texts = (
        f"Maria wrote that {' '.join(draw.choices(words, k=WORDS_PER_TEXT))}. She left." for _ in range(count)
    )
    file = scratch / f"texts{count}.jsonl"
    file.write_text("\n".join(json.dumps({"text": text, "label": draw.randrange(2)}) for text in texts))
    options = ("--model", scratch / "model", "--texts", file, "--output", scratch / "run", "--device", "cpu")
    done = process("-m", "biasbench", "run", *options, BIASBENCH_CACHE_DIR=str(scratch))
    return [f"{count:,}", f"{done.peak_mb:,.0f}"]


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice([*CONTESTS, "memory"]))
@click.option("--rounds", type=click.IntRange(1), default=3, help="How many turns each contender gets.")
def main(parts: tuple[str, ...], rounds: int) -> None:
    """Run the named parts, or all of them."""
    parts = parts or (*CONTESTS, "memory")
    if rows := [contest(kind, rounds) for kind in parts if kind in CONTESTS]:
        headers = ("Scoring alone", "Compared with", "Seconds", "Its seconds", "Speed-up")
        click.echo(as_markdown(Table("", headers, rows, labels=2)))
    if "memory" in parts:
        with tempfile.TemporaryDirectory() as scratch:
            rows = [peak_memory(Path(scratch), count) for count in (FEW_TEXTS, MANY_TEXTS)]
        click.echo(as_markdown(Table("", ("Texts", "Peak MB"), rows)))


if __name__ == "__main__":
    main()
