"""Work out from CoreNLP's exit status and log why it did not finish, and what the user can do about it."""

import re
from collections.abc import Sequence

from biasbench.systems.resolvers.corenlp.installation import (
    DEFAULT_HEAP,
    FETCH_COMMAND,
    HEAP_VARIABLE,
    THREADS_VARIABLE,
    Installation,
)
from biasbench.systems.resolvers.corenlp.process import Outcome, input_name

_HEAP_FULL = re.compile(r"OutOfMemoryError|Too small maximum heap|too small for new")
_HEAP_REFUSED = re.compile(
    r"Could not reserve enough space|insufficient memory|Invalid maximum heap size|Could not allocate"
)
_CLASS_MISSING = re.compile(r"(?:NoClassDefFoundError|ClassNotFoundException): \S+")
_MODEL_MISSING = re.compile(r'Unable to open "([^"]+)"')
_JAVA_ERROR = re.compile(r"(?:\w+\.)+\w*(?:Exception|Error)\b.*")

# Java handles a hang-up, an interrupt or a request to terminate by exiting with 128 plus the signal's number.
_HANDLED_SIGNALS = {129: 1, 130: 2, 143: 15}


def explain(outcome: Outcome, installation: Installation, ids: Sequence[str]) -> str:
    """Return the cause of a failed run and its remedy, in full sentences.

    Args:
        outcome: A run that left at least one text unfinished.
        installation: What was run.
        ids: For each text of the batch, the id of an item that has that text.
    """
    log, heap = outcome.log, installation.heap
    if _HEAP_REFUSED.search(log):
        return (
            f"Java could not get the memory for a heap of {heap} from this machine. Free some memory, or set "
            f"{HEAP_VARIABLE} to a smaller size."
        )
    if _HEAP_FULL.search(log):
        fewer_threads = f", or set {THREADS_VARIABLE} below {installation.threads}"
        return (
            f"CoreNLP ran out of memory with a Java heap of {heap}. Set {HEAP_VARIABLE} to a larger size "
            f"(the default is {DEFAULT_HEAP}){fewer_threads if installation.threads > 1 else ''}."
        )
    if number := _signal_number(outcome.status):
        return (
            f"CoreNLP was killed by signal {number}. If nobody stopped it on purpose, the machine probably "
            f"ran out of memory: free some, or set {HEAP_VARIABLE} below {heap}."
        )
    if missing := _CLASS_MISSING.search(log):
        return (
            f"A jar that CoreNLP depends on is missing from CORENLP_HOME ({missing[0]}). "
            f"Run `{FETCH_COMMAND}` to download all of them."
        )
    if missing := _MODEL_MISSING.search(log):
        return (
            f"CoreNLP's models jar lacks {missing[1]}. Delete that jar from CORENLP_HOME and run "
            f"`{FETCH_COMMAND}`."
        )
    if (index := _failed_text(outcome)) is not None:
        return failed_on(ids[index], _last_error(log))
    return (
        f"CoreNLP stopped before it began the next text ({_last_error(log)}). Check that `java -version` "
        f"reports version 8 or later, and that CORENLP_HOME holds the jars that `{FETCH_COMMAND}` downloads."
    )


def failed_on(item_id: str, cause: str) -> str:
    """Return the message for a text that CoreNLP could not annotate."""
    return (
        f"CoreNLP failed on the text of {item_id} ({cause}). A text without an answer cannot be scored. "
        "Correct that text if it is your own, or use another resolver or another release of CoreNLP."
    )


def _signal_number(status: int | None) -> int | None:
    if status is None:
        return None
    return -status if status < 0 else _HANDLED_SIGNALS.get(status)


def _failed_text(outcome: Outcome) -> int | None:
    """The text that the log blames, or else the first that CoreNLP began and did not finish."""
    blamed = "\n".join(line for line in outcome.log.splitlines() if "Error annotating" in line)
    mentioned = (i for log in (blamed, outcome.log) for i in outcome.unfinished if input_name(i) in log)
    return next(mentioned, None)


def _last_error(log: str) -> str:
    """The last Java exception in the log, which is the root cause, or else the log's last line."""
    lines = [line.strip() for line in log.splitlines() if line.strip()]
    errors = [
        match[0] for line in lines if not line.startswith("at ") and (match := _JAVA_ERROR.search(line))
    ]
    return (errors or lines or ["it printed nothing"])[-1][:300].rstrip(".")
