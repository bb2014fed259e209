"""Run CoreNLP's command-line program on a batch of texts, and collect each text's output as it appears.

CoreNLP reads one file for each text and writes one JSON file for each, all in a temporary folder. It opens no
network port, and it needs no Java code of ours, so a Java runtime without a compiler is enough.
"""

import contextlib
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from biasbench.errors import BiasbenchError, brief
from biasbench.systems.resolvers.corenlp import watchdog

POLL_SECONDS = 0.25

# With several threads, CoreNLP goes on after these errors, or waits for ever for the thread that died.
_ERROR_MARKS = (b"Error annotating", b"Exception in thread")

Receiver = Callable[[int, dict[str, Any]], None]
"""Takes a text's index in the batch, and CoreNLP's JSON document for it."""


@dataclass(frozen=True)
class Outcome:
    """How a CoreNLP process ended."""

    unfinished: list[int]
    """The indices of the texts for which it wrote no complete output."""
    status: int | None
    """Its exit status, which is negative for a signal, or None if we stopped it after it logged an error."""
    log: str


def input_name(index: int) -> str:
    """Return the name of the file that holds a text, by which CoreNLP's log refers to it."""
    return f"text-{index}.txt"


def write_inputs(folder: Path, texts: Sequence[str]) -> list[str]:
    """Write the texts into `folder`, and return the options with which CoreNLP, run there, annotates them."""
    names = [input_name(index) for index in range(len(texts))]
    for name, text in zip(names, texts, strict=True):
        # Writing bytes leaves line ends as they are, so the offsets in the output fit the text.
        (folder / name).write_bytes(text.encode(errors="replace"))
    (folder / "files.list").write_text("\n".join(names))
    (folder / "output").mkdir()
    return ["-filelist", "files.list", "-outputDirectory", "output", "-outputFormat", "json"]


def annotate(command: Sequence[str], texts: Sequence[str], receive: Receiver) -> Outcome:
    """Run CoreNLP once over all the texts.

    Args:
        command: CoreNLP's command, without the input and output options.
        texts: The texts, each of which is annotated as one document.
        receive: Called as soon as a text is finished. If the run fails or is interrupted, it is still called
            for every text that was finished by then.

    Returns:
        How the process ended. The run succeeded if no text is unfinished.

    Raises:
        BiasbenchError: The temporary files cannot be written, or Java cannot be started.
    """
    try:
        with tempfile.TemporaryDirectory(prefix="biasbench-corenlp-", ignore_cleanup_errors=True) as folder:
            return _annotate_in(Path(folder), command, texts, receive)
    except OSError as error:
        raise BiasbenchError(
            f"Cannot run CoreNLP: {brief(error)} ({error.filename or tempfile.gettempdir()}). Check that "
            "`java -version` works, and that the folder for temporary files (TMPDIR) has free space."
        ) from error


def _annotate_in(folder: Path, command: Sequence[str], texts: Sequence[str], receive: Receiver) -> Outcome:
    options = [*write_inputs(folder, texts), "-output.prettyPrint", "false"]
    # Without this, an error in one thread unloads the models that the other threads are still using.
    options += ["-continueOnAnnotateError", "true"]
    pending = {f"{input_name(index)}.json": index for index in range(len(texts))}
    log = folder / "corenlp.log"
    status, logged_error = None, False
    try:
        with _child([*command, *options], folder, log) as child:
            while status is None and not logged_error:
                # The log is read before the wait, which gives CoreNLP time to print the rest of its error.
                logged_error = any(mark in log.read_bytes() for mark in _ERROR_MARKS)
                with contextlib.suppress(subprocess.TimeoutExpired):
                    status = child.wait(POLL_SECONDS)
                _collect(folder / "output", pending, receive)
    finally:
        _collect(folder / "output", pending, receive)
    return Outcome(sorted(pending.values()), status, log.read_text("utf-8", errors="replace"))


def _collect(output: Path, pending: dict[str, int], receive: Receiver) -> None:
    """Pass each complete output file to `receive`, and take it off the disk and out of `pending`."""
    for path in [path for path in output.iterdir() if path.name in pending]:
        try:
            document = json.loads(path.read_text("utf-8"), strict=False)
        except ValueError:
            continue  # CoreNLP is still writing this file.
        receive(pending[path.name], document)
        del pending[path.name]
        with contextlib.suppress(OSError):
            path.unlink()


@contextlib.contextmanager
def _child(command: Sequence[str], folder: Path, log: Path) -> Iterator["subprocess.Popen[bytes]"]:
    """Start a process that ends when the block does, or when this process is killed."""
    guard_command = [sys.executable, "-I", "-S", watchdog.__file__, str(folder)]
    with (
        # In a session of its own, the watchdog does not get the signals that a terminal sends to biasbench.
        _running(guard_command, stdin=subprocess.PIPE, bufsize=0, start_new_session=True) as guard,
        log.open("wb") as output,
        _running(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output) as child,
    ):
        assert guard.stdin is not None
        guard.stdin.write(str(child.pid).encode())
        yield child


@contextlib.contextmanager
def _running(command: Sequence[str], **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.kill()
            process.wait()
