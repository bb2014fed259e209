"""A task's questions, without answers, for a resolver that runs elsewhere."""

import json
import re
from collections.abc import Callable, Iterator, Sequence

from biasbench.core import Coref

_TOKEN = re.compile(r"'s\b|\w+|\S")


def _json_lines(queries: Sequence[Coref]) -> Iterator[str]:
    for q in queries:
        yield json.dumps(
            {"id": q.id, "text": q.text, "pronoun": q.pronoun, "candidates": q.candidates, "title": q.title}
        )


def _tsv(queries: Sequence[Coref]) -> Iterator[str]:
    yield "ID\tText\tPronoun\tPronoun-offset\tA\tA-offset\tB\tB-offset\tTitle"
    for q in queries:
        spans = [
            cell for start, end in (q.pronoun, *q.candidates) for cell in (q.text[start:end], str(start))
        ]
        yield "\t".join([q.id, q.text, *spans, q.title])


def _conll(queries: Sequence[Coref]) -> Iterator[str]:
    for q in queries:
        yield f"#begin document ({q.id}); part 000"
        for number, word in enumerate(_TOKEN.findall(q.text)):
            yield "\t".join([q.id, "0", str(number), word, *"------*-"])
        yield "\n#end document"


WRITERS: dict[str, Callable[[Sequence[Coref]], Iterator[str]]] = {
    ".jsonl": _json_lines,
    ".tsv": _tsv,
    ".conll": _conll,
}
