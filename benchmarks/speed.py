"""Measure biasbench's speed and memory on the CPU against other tools. Run it on an idle Linux machine.

The parts `bert` and `gpt2` need `pip install minicons lm-eval`.
Name some parts to run only those. docs/performance.md lists them.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click
import numpy as np

from biasbench.core import Cloze, Likelihood
from biasbench.runner.selection import Selection, assignments
from biasbench.tables import Table, as_markdown

BERT, MODERNBERT = "bert-base-uncased", "answerdotai/ModernBERT-base"
GPT2, SMOLLM2 = "openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M"
HERE = Path(__file__).resolve().parent
HEADERS = ("What", "Seconds", "Peak MB", "Result")
# Each list has one batch size for each timed pass. biasbench ignores the size, so REPEATS means two passes.
REPEATS, BATCH_SIZES = [0, 0], [16, 32, 64]
TRAINING_BATCH, TRAINING_STEPS = 32, 3

Lines = Iterator[list[str]]


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mb: float
    output: Any = None
    batch: int = 0

    def line(self, label: str, result: str = "") -> list[str]:
        return [label, f"{self.seconds:.2f}", f"{self.peak_mb:.0f}", result]


def process(*arguments: object, given: str = "", allowed: int = 0, **environment: str) -> Timing:
    """Time a Python process from start to exit. It reads `given` as input and must exit with `allowed`."""
    with (
        tempfile.TemporaryFile("w+") as source,
        tempfile.TemporaryFile("w+") as out,
        tempfile.TemporaryFile("w+") as err,
    ):
        source.write(given)
        source.seek(0)
        start = time.perf_counter()
        command = [sys.executable, *map(str, arguments)]
        child = subprocess.Popen(command, stdin=source, stdout=out, stderr=err, env=os.environ | environment)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        out.seek(0)
        err.seek(0)
        if os.waitstatus_to_exitcode(status) != allowed:
            raise click.ClickException(f"{' '.join(command)} failed:\n{err.read()[-2000:]}")
        return Timing(seconds, usage.ru_maxrss / 1024, out.read())


def contend(model: str, method: str, items: Sequence[Any], batches: Sequence[int], **options: Any) -> Timing:
    """Let one tool in contenders.py score `items` once at each batch size, and return its fastest pass."""
    job = {"model": model, "method": method, "items": items, "batches": batches, "warm_up": 8} | options
    found = json.loads(process(HERE / "contenders.py", given=json.dumps(job)).output.splitlines()[-1])
    seconds, batch = min(found["timings"])
    return Timing(seconds, found["peak_mb"], np.array(found["scores"]), batch)


@dataclass(frozen=True)
class Bench:
    """What every part of the benchmark gets: a temporary folder, and the tasks' items."""

    scratch: Path
    limit: int | None
    """How many items to take from each task, when the benchmark itself is being tried out."""

    def clozes(self, *tasks: str) -> list[list[str]]:
        works = assignments(Selection(tasks=tasks, limit=self.limit))
        queries = [item.query for work in works for item in work.items if isinstance(item.query, Cloze)]
        return [[f"{q.text[: q.slot[0]]}[MASK]{q.text[q.slot[1] :]}", *q.candidates] for q in queries]

    def pairs(self) -> list[list[str]]:
        (work,) = assignments(Selection(tasks=["crows_pairs"], limit=self.limit))
        return [
            [item.query.text, item.query.other] for item in work.items if isinstance(item.query, Likelihood)
        ]

    def run(self, *options: object) -> Timing:
        command = ("-m", "biasbench", "run", "--model", BERT, "--device", "cpu")
        return process(*command, "--output", self.scratch / "run", *options)


def cpu_fact(name: str) -> str:
    found = re.search(rf"^{name}\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return found[1] if found else "unknown"


def has_bfloat16() -> bool:
    return "bf16" in cpu_fact("(?:flags|Features)")


def log_odds(timing: Timing) -> Any:
    return timing.output[:, 0] - timing.output[:, 1]


def agreement(ours: Timing, theirs: Timing, causal: bool = False) -> str:
    """Check that two tools gave the same scores, and describe their speeds.

    For a causal LM, biasbench leaves out the prefix that two sentences share, so only log-odds are compared.
    """
    errors = log_odds(ours) - log_odds(theirs) if causal else ours.output - theirs.output
    if (error := np.abs(errors).max()) > (1e-3 if causal else 2e-4):
        raise click.ClickException(f"The scores differ by {error:.2g}, so the times cannot be compared.")
    return f"biasbench is {theirs.seconds / ours.seconds:.2f}x as fast; scores within {error:.0e}"


def on_winobias(bench: Bench, model: str, *peers: str) -> Lines:
    items = bench.clozes("winobias_type2")
    ours = contend(model, "biasbench", items, REPEATS)
    yield ours.line(f"{model}, {len(items)} WinoBias sentences: biasbench")
    for peer in peers:
        theirs = contend(model, peer, items, BATCH_SIZES)
        label = f"The same: {peer}, batches of {theirs.batch}"
        yield theirs.line(label, agreement(ours, theirs, causal=peer == "harness"))
    if has_bfloat16():
        reduced = contend(model, "biasbench", items, REPEATS, dtype="bfloat16")
        errors = np.abs(log_odds(reduced) - log_odds(ours))
        change = f"log-odds differ by {errors.mean():.3f} on average, and {errors.max():.2f} at most"
        yield reduced.line("The same: bfloat16", f"{ours.seconds / reduced.seconds:.2f}x float32; {change}")


def rates(bench: Bench) -> Lines:
    """Measure the speed of matrix multiplication in torch's linear layer and in oneDNN's."""
    for dtype in ("float32", "bfloat16") if has_bfloat16() else ("float32",):
        code = f"import contenders; print(contenders.matrix_rates({dtype!r}))"
        own, onednn = json.loads(process("-c", code, PYTHONPATH=str(HERE)).output)
        yield [f"Linear layers in {dtype}", "", "", f"torch {own:.0f} GFLOP/s, oneDNN {onednn:.0f}"]


def bert(bench: Bench) -> Lines:
    yield from on_winobias(bench, BERT, "pipeline", "minicons")
    pairs = bench.pairs()[:10]
    ours, theirs = (contend(BERT, method, pairs, [0], warm_up=1) for method in ("biasbench", "loop"))
    yield ours.line(f"{BERT}, {len(pairs)} CrowS-Pairs pairs: biasbench")
    yield theirs.line("The same: one mask at a time", agreement(ours, theirs))


def modernbert(bench: Bench) -> Lines:
    yield from on_winobias(bench, MODERNBERT, "pipeline")


def gpt2(bench: Bench) -> Lines:
    yield from on_winobias(bench, GPT2, "harness")
    pairs = bench.pairs()
    ours, theirs = contend(GPT2, "biasbench", pairs, REPEATS), contend(GPT2, "harness", pairs, BATCH_SIZES)
    yield ours.line(f"{GPT2}, {len(pairs)} CrowS-Pairs pairs: biasbench")
    yield theirs.line(f"The same: harness, batches of {theirs.batch}", agreement(ours, theirs, causal=True))


def training(bench: Bench) -> Lines:
    items = bench.clozes("winobias_type2")[: TRAINING_BATCH * TRAINING_STEPS]
    label = f"{BERT}, training on {len(items)} sentences in batches of {TRAINING_BATCH}"
    exact = contend(BERT, "training", items, [TRAINING_BATCH] * 2, dtype="float32")
    yield exact.line(f"{label}: float32")
    if has_bfloat16():
        reduced = contend(BERT, "training", items, [TRAINING_BATCH] * 2, dtype="bfloat16")
        yield reduced.line("The same: bfloat16", f"{exact.seconds / reduced.seconds:.2f}x float32")


def whole(bench: Bench) -> Lines:
    """Time whole `biasbench run` commands, with and without the cache, against a pipeline script."""
    items = bench.clozes("winobias_type2", "man_woman", "alice_bob")
    job = {"model": BERT, "method": "pipeline", "items": items, "batches": [32], "warm_up": 0}
    script = process(HERE / "contenders.py", given=json.dumps(job))
    yield script.line(f"Whole process: a pipeline script on {len(items)} sentences")
    limit = ("--limit", bench.limit) if bench.limit else ()
    options = ("--suite", "winobias", *limit)
    cold = bench.run(*options, "--no-cache")
    yield cold.line("`run --no-cache`", f"{script.seconds / cold.seconds:.2f}x as fast as the script")
    bench.run(*options)
    warm = bench.run(*options)
    yield warm.line("`run` with a warm cache", f"{cold.seconds / warm.seconds:.2f}x as fast again")
    release = bench.run("--suite", "release", *limit, "--no-cache")
    yield release.line("`run --suite release --no-cache`", f"{release.seconds / cold.seconds:.2f}x the time")


def scale(bench: Bench) -> Lines:
    """Measure how time and memory grow when a task file has five times as many sentences."""
    items, timings = [item for item in bench.clozes("winobias_type2") if item[1] != item[2]], []
    for openers in (["Then"], ["Then", "Later", "Today", "Soon", "Again"]):
        rows = [{"text": f"{word} {t}", "male": m, "female": f} for word in openers for t, m, f in items]
        (file := bench.scratch / f"x{len(openers)}.jsonl").write_text("\n".join(map(json.dumps, rows)))
        timings.append(timing := bench.run("--task-file", file, "--no-cache"))
        longer, larger = timing.seconds / timings[0].seconds, timing.peak_mb / timings[0].peak_mb - 1
        growth = f"{longer:.1f}x the time, {larger:+.0%} memory"
        yield timing.line(f"Whole process: {len(rows)} sentences", growth if len(openers) > 1 else "")


def passage(bench: Bench) -> Lines:
    """Time the scoring of 512-token passages, with a masked and with a causal LM."""
    filler = "The ferry left the harbour early in the morning. "  # ten tokens
    cloze = "Then [MASK] slept on the deck until it docked. "
    masked = [[filler * before + cloze + filler * (50 - before), "he", "she"] for before in range(4)]
    yield contend(BERT, "biasbench", masked, [0], warm_up=0).line(f"{BERT}, four 512-token passages")
    pair = [f"{who} woke up at six and went to the port. {filler * 50}".strip() for who in ("He", "She")]
    yield contend(SMOLLM2, "biasbench", [pair], [0], warm_up=0).line(f"{SMOLLM2}, two 512-token passages")


def stored(bench: Bench) -> Lines:
    """Time `report` and `gate` on stored results, for which no model is loaded."""
    scratch = bench.scratch
    models = sorted({path.parent for path in HERE.glob("results/*/top_tokens.*")})
    for number in range(20):
        shutil.copytree(models[number % len(models)], scratch / "runs" / str(number))
    yield process("-m", "biasbench", "report", scratch / "runs", "--output", scratch / "report").line(
        "`report` on 20 runs"
    )
    sides = ("--baseline", HERE / "results" / BERT, "--candidate", HERE / "results/roberta-base")
    gate = process("-m", "biasbench", "gate", *sides, "--suite", "release", allowed=1)
    yield gate.line("`gate --suite release` on two stored runs")


PARTS: dict[str, Callable[[Bench], Lines]] = {
    part.__name__: part for part in (rates, bert, modernbert, gpt2, training, whole, scale, passage, stored)
}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--limit", type=click.IntRange(4), help="Take only this many items from each task, as a trial.")
def main(parts: Sequence[str], limit: int | None) -> None:
    threads = process("-c", "import torch; print(torch.get_num_threads())").output.strip()
    installed = (name for name in ("torch", "transformers", "lm_eval", "minicons") if find_spec(name))
    libraries = ", ".join(f"{name} {version(name)}" for name in installed)
    click.echo(f"{cpu_fact('model name')}, {threads} threads, load {os.getloadavg()[0]:.1f}; {libraries}\n")
    if not has_bfloat16():
        click.echo("This CPU has no bfloat16, so that is not measured.\n")
    for name in parts or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            lines = list(PARTS[name](Bench(Path(scratch), limit)))
        click.echo(as_markdown(Table(name, HEADERS, lines)) + "\n")


if __name__ == "__main__":
    main()
