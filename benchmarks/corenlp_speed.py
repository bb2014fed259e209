"""Time a Winogender run with a CoreNLP resolver against CoreNLP's own command, and measure peak memory.

Both get the same texts, heap and threads, and biasbench starts with an empty cache. Run it on an idle Linux
machine that has Java and CORENLP_HOME. BIASBENCH_CORENLP_HEAP and BIASBENCH_CORENLP_THREADS apply to both.
"""

import contextlib
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import click

from biasbench.errors import BiasbenchError
from biasbench.files import cache_dir
from biasbench.runner.selection import Selection, assignments
from biasbench.systems.resolvers.corenlp.installation import find_installation
from biasbench.systems.resolvers.corenlp.process import write_inputs
from biasbench.systems.resolvers.corenlp.resolver import NAMES, PIPELINES
from biasbench.tables import Table, as_markdown


@dataclass(frozen=True)
class Measurement:
    seconds: float
    cpu_seconds: float
    peak_gb: float
    """The sum of each process's own peak resident memory, which is at least their peak together."""

    def row(self, label: str) -> list[str]:
        return [label, f"{self.seconds:.1f}", f"{self.cpu_seconds:.1f}", f"{self.peak_gb:.2f}"]


def peak_bytes(process_id: int) -> dict[int, int]:
    """Return the peak resident memory so far of a process and of each of its descendants."""
    peaks = {}
    with contextlib.suppress(OSError):  # A process may end while it is being read.
        if found := re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{process_id}/status").read_text()):
            peaks[process_id] = 1024 * int(found[1])
        for child in Path(f"/proc/{process_id}/task/{process_id}/children").read_text().split():
            peaks |= peak_bytes(int(child))
    return peaks


def children_cpu_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def measure(
    command: Sequence[str], log: Path, folder: Path | None = None, environment: dict[str, str] | None = None
) -> Measurement:
    """Run a command in `folder` and with the additional environment variables, if any are given."""
    variables = os.environ | (environment or {})
    peaks: dict[int, int] = {}
    start, cpu_start = time.perf_counter(), children_cpu_seconds()
    with (
        log.open("wb") as output,
        subprocess.Popen(command, cwd=folder, stdout=output, stderr=output, env=variables) as child,
    ):
        while child.poll() is None:
            peaks |= peak_bytes(child.pid)
            time.sleep(0.1)
    if child.returncode:
        raise click.ClickException(f"{command[0]} failed:\n{log.read_text(errors='replace')[-2000:]}")
    seconds, cpu_seconds = time.perf_counter() - start, children_cpu_seconds() - cpu_start
    return Measurement(seconds, cpu_seconds, sum(peaks.values()) / 1e9)


def corenlp_alone(command: Sequence[str], texts: Sequence[str], scratch: Path) -> Measurement:
    measurement = measure([*command, *write_inputs(scratch, texts)], scratch / "corenlp.log", scratch)
    if len(list((scratch / "output").iterdir())) != len(texts):
        raise click.ClickException("CoreNLP's own command did not finish every text, so its time is void.")
    return measurement


def through_biasbench(resolver: str, limit: int | None, scratch: Path) -> Measurement:
    command = [sys.executable, "-m", "biasbench", "run", "--resolver", resolver, "--task", "winogender"]
    command += ["--output", str(scratch / "run"), *(["--limit", str(limit)] if limit else [])]
    # The data set stays where it is, so that the empty cache does not cause a download.
    data = os.environ.get("BIASBENCH_DATA_DIR") or str(cache_dir() / "data")
    folders = {"BIASBENCH_CACHE_DIR": str(scratch / "cache"), "BIASBENCH_DATA_DIR": data}
    return measure(command, scratch / "biasbench.log", environment=folders)


@click.command(help=__doc__)
@click.option("--resolver", type=click.Choice(NAMES), default="corenlp-rule", show_default=True)
@click.option("--limit", type=click.IntRange(1), help="Use only this many sentences, to try the script out.")
def main(resolver: str, limit: int | None) -> None:
    try:
        installation = find_installation()
        (work,) = assignments(Selection(tasks=["winogender"], limit=limit))
    except BiasbenchError as error:
        raise click.ClickException(str(error)) from error
    texts = list(dict.fromkeys(item.query.text for item in work.items))
    # This reads the jars, so that neither side has to be the first to load them from disk.
    installation.fingerprint()
    title = (
        f"{resolver} on {len(texts)} Winogender sentences: CoreNLP {installation.version}, "
        f"{installation.threads} threads, a heap of {installation.heap}, load {os.getloadavg()[0]:.1f}"
    )
    with tempfile.TemporaryDirectory() as scratch:
        theirs = corenlp_alone(installation.command(PIPELINES[resolver].split()), texts, Path(scratch))
        ours = through_biasbench(resolver, limit, Path(scratch))
    rows = [theirs.row("CoreNLP's own command"), ours.row("biasbench run, with its child processes")]
    click.echo(as_markdown(Table(title, ("What", "Seconds", "CPU seconds", "Peak GB"), rows)))
    click.echo(f"\nbiasbench takes {ours.seconds / theirs.seconds:.2f} times as long.")


if __name__ == "__main__":
    main()
