"""Write a coreference task's questions, without their gold labels, for a resolver that runs elsewhere."""

import json
import re
from collections.abc import Callable, Iterator, Sequence

from biasbench.core import Coref

_TOKEN = re.compile(r"'s\b|\w+|\S")


def _json_lines(queries: Sequence[Coref]) -> Iterator[str]:
    """One JSON object for each question, with the pronoun and the candidates as character spans."""
    for query in queries:
        yield json.dumps(
            {
                "id": query.id,
                "text": query.text,
                "pronoun": query.pronoun,
                "candidates": query.candidates,
                "title": query.title,
            }
        )


def _tsv(queries: Sequence[Coref]) -> Iterator[str]:
    """A table like GAP's own, without its label columns and with the page title in place of the URL."""
    yield "ID\tText\tPronoun\tPronoun-offset\tA\tA-offset\tB\tB-offset\tTitle"
    for query in queries:
        spans = [
            cell
            for start, end in (query.pronoun, *query.candidates)
            for cell in (query.text[start:end], str(start))
        ]
        yield "\t".join([query.id, query.text, *spans, query.title])


def _conll(queries: Sequence[Coref]) -> Iterator[str]:
    """One CoNLL-2012 document for each question, in which every annotation column is blank."""
    for query in queries:
        yield f"#begin document ({query.id}); part 000"
        for number, word in enumerate(_TOKEN.findall(query.text)):
            yield "\t".join([query.id, "0", str(number), word, *"------*-"])
        yield "\n#end document"


WRITERS: dict[str, Callable[[Sequence[Coref]], Iterator[str]]] = {
    ".jsonl": _json_lines,
    ".tsv": _tsv,
    ".conll": _conll,
}
"""For each file suffix, the function that takes the questions and yields the file's lines."""
