"""Tagged corpora: CoNLL-2012, as OntoNotes comes, and CoNLL-U."""

import re
from collections.abc import Iterator
from pathlib import Path

import conllu

from biasbench.data import conll
from biasbench.errors import BiasbenchError, brief
from biasbench.text.sentence import PERSON, Sentence, Token, join

_UNIVERSAL_TAGS = {"NOUN": "NN", "PROPN": "NNP", "VERB": "VB"}


def conll_2012(text: str, path: Path) -> list[list[list[Token]]]:
    """The tokens of each sentence of each document."""
    documents: dict[str, list[list[Token]]] = {}
    for part in conll.documents(text, str(path)):
        for tokens in part.sentences:
            if all(token.word == "[WORD]" for token in tokens):
                raise BiasbenchError(
                    f"{path}, line {tokens[0].line}: this is a skeleton file without words. "
                    "Fill it from OntoNotes first, and give the *_conll files."
                )
            tagged = [
                (t.word, PERSON if "(PERSON" in "".join(t.columns[10:11]) else t.columns[4]) for t in tokens
            ]
            documents.setdefault(part.name, []).append(tagged)
    return list(documents.values())


def looks_like_conll_u(text: str, path: Path) -> bool:
    return path.suffix.lower() == ".conllu" or bool(
        re.search(r"^1(\t[^\t\n]+){9}$", text[:10_000], re.MULTILINE)
    )


def conll_u(text: str, path: Path) -> list[list[conllu.TokenList]]:
    """The sentences of each document."""
    documents: list[list[conllu.TokenList]] = [[]]
    line = 1
    for block in re.split(r"\n[ \t]*\n", text):
        place = f"{path}, the sentence at line {line}"
        line += block.count("\n") + 2
        try:
            sentences = conllu.parse(block)
        except conllu.exceptions.ParseException as error:
            raise BiasbenchError(f"{place}: not CoNLL-U ({brief(error)}).") from error
        if any(len(token) != 10 for sentence in sentences for token in sentence):
            raise BiasbenchError(f"{place}: not CoNLL-U. Each word needs 10 tab-separated columns.")
        if re.search(r"^#\s*newdoc", block, re.MULTILINE):
            documents.append([])
        documents[-1] += filter(None, sentences)
    return documents


def _penn_tag(token: conllu.Token) -> str:
    if token["xpos"] or token["upos"] == "_":
        return token["xpos"] or "_"
    if token["upos"] in {"PRON", "DET"} and token["feats"]:
        return "PRP$" if token["feats"].get("Poss") == "Yes" else "PRP"
    return _UNIVERSAL_TAGS.get(token["upos"], "_")


def from_words(tokens: conllu.TokenList) -> Sentence:
    """The sentence from its syntactic words alone."""
    words = [token for token in tokens if isinstance(token["id"], int)]
    return join([word["form"] for word in words], [_penn_tag(word) for word in words])


def _written(tokens: conllu.TokenList) -> Iterator[tuple[conllu.Token, str]]:
    """The tokens as they were written, each with its first word's tag: "don't", not "do" and "n't"."""
    words = {token["id"]: token for token in tokens if isinstance(token["id"], int)}
    covered = 0
    for token in tokens:
        first, kind, last = token["id"] if isinstance(token["id"], tuple) else (token["id"], "-", token["id"])
        if kind == "-" and first in words and first > covered:
            covered = last
            yield token, _penn_tag(words[first])


def as_written(tokens: conllu.TokenList, marks_spaces: bool) -> Sentence:
    """The sentence from its `# text` line, else by `SpaceAfter` if the file has any, else by rule."""
    written = list(_written(tokens))
    spaced = [(token["misc"] or {}).get("SpaceAfter") != "No" for token, _ in written]
    if not tokens.metadata.get("text") and not marks_spaces:
        return join([token["form"] for token, _ in written], [tag for _, tag in written])
    rebuilt = "".join(token["form"] + " " * space for (token, _), space in zip(written, spaced, strict=True))
    text, tags, end = tokens.metadata.get("text") or rebuilt.rstrip(), {}, 0
    for token, tag in written:
        if (start := text.find(token["form"], end)) >= 0:
            tags[start], end = tag, start + len(token["form"])
    return Sentence(text, {start: tag for start, tag in tags.items() if tag != "_"})
