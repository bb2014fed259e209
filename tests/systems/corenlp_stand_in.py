"""Stands in for `java` in tests, and reads and writes the same files as CoreNLP's command.

Its one cluster is the first capitalised word and the first pronoun. Certain words in a text make it fail at
that text, in the ways that CoreNLP does, unless the environment variable STAND_IN_REPAIRED is set.
"""

import json
import os
import re
import signal
import sys
import time
from pathlib import Path

ERROR = "java.lang.IllegalStateException: no head word"


def document(text):
    def units(index):
        return len(text[:index].encode("utf-16-le")) // 2

    words = list(re.finditer(r"\w+", text))
    tokens = [{"characterOffsetBegin": units(w.start()), "characterOffsetEnd": units(w.end())} for w in words]
    name = next(number for number, word in enumerate(words, 1) if word[0].istitle())
    pronoun = next(number for number, word in enumerate(words, 1) if word[0] in {"he", "she", "they"})
    cluster = [{"sentNum": 1, "startIndex": n, "endIndex": n + 1, "headIndex": n} for n in (name, pronoun)]
    parse = "(X (NN word))" if "unparsable" in text else "(ROOT (S))"
    return {"sentences": [{"tokens": tokens, "parse": parse}], "corefs": {"1": cluster}}


def stop(message, status):
    print(message, flush=True)
    sys.exit(status)


def fail_if_asked(name, text, output):
    if "throws" in text:
        stop(f'Exception in thread "main" java.lang.RuntimeException: failed\nCaused by: {ERROR}', 1)
    if "deadlocks" in text:
        print(f"[Thread-1] ERROR Error annotating /scratch/{name}: {ERROR}", flush=True)
        signal.pause()
    if "exhausts" in text:
        stop("Terminating due to java.lang.OutOfMemoryError: Java heap space", 3)
    if "dies" in text:
        output.write_text('{"sentences": [')
        os.kill(os.getpid(), signal.SIGKILL)
    if "terminates" in text:
        sys.exit(143)
    if "quits" in text:
        sys.exit(0)
    if "omits" in text:
        output.write_text('{"sentences": []}')
        sys.exit(0)
    if "hangs" in text:
        # The test waits at the other end of this named pipe, which closes only when this process ends.
        with Path(os.environ["STAND_IN_PIPE"]).open("w") as pipe:
            print(Path.cwd(), file=pipe, flush=True)
            time.sleep(120)
            print("outlived its parent", file=pipe, flush=True)


def main(arguments):
    names = Path(arguments[arguments.index("-filelist") + 1]).read_text().split()
    texts = [Path(name).read_bytes().decode() for name in names]
    with Path(os.environ["STAND_IN_CALLS"]).open("a") as calls:
        print(json.dumps({"arguments": arguments, "texts": texts}), file=calls)
    if message := os.environ.get("STAND_IN_START_ERROR"):
        stop(message, 1)
    for name, text in zip(names, texts, strict=True):
        print(f"[main] INFO Processing file /scratch/{name}", flush=True)
        output = Path(arguments[arguments.index("-outputDirectory") + 1], f"{name}.json")
        if not os.environ.get("STAND_IN_REPAIRED"):
            fail_if_asked(name, text, output)
        output.write_text(json.dumps(document(text)))


if __name__ == "__main__":
    main(sys.argv[1:])
