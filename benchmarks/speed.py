"""biasbench's speed and memory on the CPU, beside its peers. Run it on an idle Linux machine.

Needs `pip install minicons`. Name some parts to run only those.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import numpy as np

from biasbench.core import Cloze, Likelihood
from biasbench.runner.selection import Selection, assignments
from biasbench.tables import Table, as_markdown

MODEL = "bert-base-uncased"
HERE = Path(__file__).resolve().parent
ENCODER_FLOP_PER_TOKEN = 2 * 12 * (4 * 768 * 768 + 2 * 768 * 3072)
HEADERS = ("What", "Seconds", "Peak MB", "Result")

Lines = Iterator[list[str]]


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mb: float
    output: Any = None

    def line(self, label: str, result: str = "") -> list[str]:
        return [label, f"{self.seconds:.2f}", f"{self.peak_mb:.0f}", result]


def process(*arguments: object, given: str = "", allowed: int = 0, **environment: str) -> Timing:
    """Time a whole Python process, from start to exit."""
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


def contend(method: str, items: Sequence[Any], batches: Sequence[int], warm_up: int) -> tuple[Timing, int]:
    """The fastest repeat, with its batch size."""
    job = {"model": MODEL, "method": method, "items": items, "batches": batches, "warm_up": warm_up}
    found = json.loads(process(HERE / "contenders.py", given=json.dumps(job)).output.splitlines()[-1])
    seconds, batch = min(found["timings"])
    return Timing(seconds, found["peak_mb"], np.array(found["scores"])), batch


def clozes(*tasks: str) -> list[list[str]]:
    queries = [item.query for work in assignments(Selection(tasks=tasks)) for item in work.items]
    return [
        [f"{q.text[: q.slot[0]]}[MASK]{q.text[q.slot[1] :]}", *q.candidates]
        for q in queries
        if isinstance(q, Cloze)
    ]


def agreement(ours: Timing, theirs: Timing, tolerance: float = 1e-4) -> str:
    if (error := np.abs(ours.output - theirs.output).max()) > tolerance:
        raise click.ClickException(f"The scores differ by {error:.2g}, so the timing is void.")
    return f"biasbench is {theirs.seconds / ours.seconds:.2f}x as fast; scores within {error:.0e}"


def scoring(scratch: Path) -> Lines:
    from transformers import AutoTokenizer

    items = clozes("winobias_type2")
    tokens = sum(map(len, AutoTokenizer.from_pretrained(MODEL)([item[0] for item in items])["input_ids"]))
    probe = (
        f"import sys; sys.path.insert(0, {str(HERE)!r}); import contenders; print(contenders.matrix_rate())"
    )
    rate = float(process("-c", probe).output)
    ours, _ = contend("biasbench", items, [0, 0, 0], warm_up=32)
    share = tokens * ENCODER_FLOP_PER_TOKEN / 1e9 / ours.seconds / rate
    yield ours.line(
        f"WinoBias, {len(items)} sentences: biasbench", f"{share:.0%} of the matrix rate, {rate:.0f} GFLOP/s"
    )
    for peer in ("pipeline", "minicons"):
        theirs, batch = contend(peer, items, [32, 64, 128], warm_up=32)
        yield theirs.line(f"The same: {peer}, batches of {batch}", agreement(ours, theirs))
    (work,) = assignments(Selection(tasks=["crows_pairs"], limit=20))
    pairs = [[item.query.text, item.query.other] for item in work.items if isinstance(item.query, Likelihood)]
    (ours, _), (theirs, _) = (contend(method, pairs, [0], warm_up=1) for method in ("biasbench", "loop"))
    yield ours.line(f"CrowS-Pairs, {len(pairs)} pairs: biasbench")
    yield theirs.line("The same: one mask at a time", agreement(ours, theirs))


def whole(scratch: Path) -> Lines:
    run = ("-m", "biasbench", "run", "--model", MODEL, "--device", "cpu", "--output", scratch / "run")
    items = clozes("winobias_type2", "man_woman", "alice_bob")
    job = {"model": MODEL, "method": "pipeline", "items": items, "batches": [64], "warm_up": 0}
    script = process(HERE / "contenders.py", given=json.dumps(job))
    yield script.line(f"Whole process: a pipeline script on {len(items)} sentences")
    cold = process(*run, "--no-cache")
    yield cold.line("`run --no-cache`", f"{script.seconds / cold.seconds:.2f}x as fast as the script")
    process(*run)
    warm = process(*run)
    yield warm.line("`run` with a warm cache", f"{cold.seconds / warm.seconds:.2f}x as fast again")


def scale(scratch: Path) -> Lines:
    items, timings = clozes("winobias_type2"), []
    openers = ("Then", "Later", "Today", "Yesterday", "Soon", "Again", "Once", "Finally", "First", "Next")
    for times in (1, 10):
        rows = [
            {"text": f"{word} {t}", "male": m, "female": f}
            for word in openers[:times]
            for t, m, f in items
            if m != f
        ]
        (file := scratch / f"x{times}.jsonl").write_text("\n".join(map(json.dumps, rows)))
        options = (
            "--model",
            MODEL,
            "--device",
            "cpu",
            "--task-file",
            file,
            "--no-cache",
            "--output",
            scratch / "run",
        )
        timings.append(timing := process("-m", "biasbench", "run", *options))
        longer, larger = timing.seconds / timings[0].seconds, timing.peak_mb / timings[0].peak_mb - 1
        growth = f"{longer:.1f}x the time, {larger:+.0%} memory"
        yield timing.line(f"Whole process: {len(rows)} sentences", growth if times > 1 else "")


def passage(scratch: Path) -> Lines:
    text = " ".join(["The ferry left the harbour early in the morning."] * 51)
    timing, _ = contend("biasbench", [[text, text]], [0], warm_up=0)
    yield timing.line("A 512-token passage, token by token")


def stored(scratch: Path) -> Lines:
    models = sorted({path.parent for path in HERE.glob("results/*/top_tokens.*")})
    for number in range(20):
        shutil.copytree(models[number % len(models)], scratch / "runs" / str(number))
    yield process("-m", "biasbench", "report", scratch / "runs", "--output", scratch / "report").line(
        "`report` on 20 runs"
    )
    for name in (MODEL, "roberta-base"):
        others = shutil.ignore_patterns("gap.*", "crows*", "winogender*", "top_tokens.*", "embedding_map.*")
        shutil.copytree(HERE / "results" / name, scratch / name, ignore=others)
    sides = ("--baseline", scratch / MODEL, "--candidate", scratch / "roberta-base")
    yield process("-m", "biasbench", "gate", *sides, allowed=1).line("`gate` on two stored winobias runs")


PARTS: dict[str, Callable[[Path], Lines]] = {
    part.__name__: part for part in (scoring, whole, scale, passage, stored)
}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(parts: Sequence[str]) -> None:
    for name in parts or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            click.echo(as_markdown(Table(name, HEADERS, list(PARTS[name](Path(scratch))))) + "\n")


if __name__ == "__main__":
    main()
