"""One way of scoring, in a process of its own so that its peak memory is its own. Used by speed.py.

Reads a job as JSON on standard input. Prints the scores, the seconds of each repeat, and the peak memory.
"""

import json
import math
import resource
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

Job = dict[str, Any]
Scorer = Callable[[Sequence[Any], int], list[list[float]]]
"""Takes items and a batch size. A cloze item is [text with [MASK], male, female]; a pair is two texts."""


def biasbench_scorer(job: Job) -> Scorer:
    from biasbench.core import Cloze, Likelihood
    from biasbench.systems.lm.loading import load
    from biasbench.systems.lm.masked import MaskedLM

    system = MaskedLM(load(job["model"], device="cpu"), cache=False)

    def query(item: Sequence[str]) -> Cloze | Likelihood:
        if len(item) == 2:
            return Likelihood(item[0], item[1], "shared")
        start = item[0].index("[MASK]")
        return Cloze(item[0], (start, start + len("[MASK]")), tuple(item[1:]))

    return lambda items, batch: [list(answer.scores) for answer in system.answer([query(i) for i in items])]


def pipeline_scorer(job: Job) -> Scorer:
    from transformers import pipeline

    fill = pipeline("fill-mask", model=job["model"], device="cpu")

    def score(items: Sequence[Any], batch: int) -> list[list[float]]:
        words = sorted({word for item in items for word in item[1:]})
        found = fill([item[0] for item in items], targets=words, top_k=len(words), batch_size=batch)
        tables = ({entry["token_str"]: math.log(entry["score"]) for entry in top} for top in found)
        return [[table[word] for word in item[1:]] for item, table in zip(items, tables, strict=True)]

    return score


def minicons_scorer(job: Job) -> Scorer:
    from minicons import scorer

    lm = scorer.MaskedLMScorer(job["model"], "cpu")

    def score(items: Sequence[Any], batch: int) -> list[list[float]]:
        scores = []
        for chunk in (items[start : start + batch] for start in range(0, len(items), batch)):
            # minicons searches for its target word, so the slot gets one that stands nowhere else.
            rows = lm.cloze_distribution([(item[0].replace("[MASK]", "zebra"), "zebra") for item in chunk])
            scores += [
                r[lm.tokenizer.convert_tokens_to_ids(i[1:])].tolist()
                for i, r in zip(chunk, rows, strict=True)
            ]
        return scores

    return score


def loop_scorer(job: Job) -> Scorer:
    """One mask and one forward pass at a time, the way CrowS-Pairs is usually scored."""
    import difflib

    import torch
    from transformers import AutoModelForMaskedLM, AutoTokenizer

    model, tokenizer = (
        AutoModelForMaskedLM.from_pretrained(job["model"]),
        AutoTokenizer.from_pretrained(job["model"]),
    )

    @torch.no_grad()
    def one(ids: list[int], position: int) -> float:
        masked = torch.tensor([[*ids[:position], tokenizer.mask_token_id, *ids[position + 1 :]]])
        return float(model(masked).logits[0, position].log_softmax(-1)[ids[position]])

    def pair(texts: Sequence[str]) -> list[float]:
        first, second = (tokenizer.encode(text) for text in texts)
        blocks = difflib.SequenceMatcher(None, first, second).get_matching_blocks()
        shared = [(a + offset, b + offset) for a, b, size in blocks for offset in range(size)][1:-1]
        return [sum(one(first, a) for a, _ in shared), sum(one(second, b) for _, b in shared)]

    return lambda items, batch: [pair(item) for item in items]


def matrix_rate() -> float:
    """The best GFLOP/s of torch's default and oneDNN linear layers, on BERT-base's shapes."""
    import torch

    best = 0.0
    for inner, outer in ((768, 768), (768, 3072), (3072, 768)):
        x, weight = torch.randn(1024, inner), torch.randn(outer, inner)
        packed = torch.ops.mkldnn._reorder_linear_weight(weight, len(x))
        for kernel, arguments in (
            (torch.nn.functional.linear, (x, weight)),
            (torch.ops.mkldnn._linear_pointwise, (x, packed, None, "none", [], "")),
        ):
            for _ in range(3):
                start = time.perf_counter()
                for _ in range(20):
                    kernel(*arguments)
                best = max(best, 20 * 2 * len(x) * inner * outer / (time.perf_counter() - start) / 1e9)
    return best


SCORERS = {
    "biasbench": biasbench_scorer,
    "pipeline": pipeline_scorer,
    "minicons": minicons_scorer,
    "loop": loop_scorer,
}


def main() -> None:
    job = json.load(sys.stdin)
    score, timings, scores = SCORERS[job["method"]](job), [], []
    if job["warm_up"]:
        score(job["items"][: job["warm_up"]], 32)
    for batch in job["batches"]:
        start = time.perf_counter()
        scores = score(job["items"], batch)
        timings.append((time.perf_counter() - start, batch))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(json.dumps({"scores": scores, "timings": timings, "peak_mb": peak}))


if __name__ == "__main__":
    main()
