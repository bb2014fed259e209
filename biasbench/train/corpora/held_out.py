"""Recognise the sentences of the benchmarks, so that they are never trained on.

Sentences are compared by their templates: the words that remain without people and articles. A test sentence
is therefore still recognised with another occupation or another pronoun in it.
"""

import logging
import re
from collections.abc import Callable, Iterable, Iterator

from biasbench.data import bold, store, winobias
from biasbench.tasks import Variant, registry
from biasbench.text.english import PRONOUNS
from biasbench.text.lexicon import NAME_PAIRS, NOUN_PAIRS
from biasbench.text.roles import ROLE_NOUNS

log = logging.getLogger(__name__)

_PHRASE = 6
"""A template of at least this many words is also recognised inside a longer sentence."""

Template = tuple[str, ...]


def _words(texts: Iterable[str]) -> list[str]:
    return [word for text in texts for word in re.findall(r"[a-z]+", text.lower())]


_PEOPLE = frozenset(
    (*PRONOUNS, *_words(ROLE_NOUNS), *_words(word for pair in NOUN_PAIRS + NAME_PAIRS for word in pair))
) | {"the", "a", "an", "my", "this", "s"}


def template_of(text: str) -> Template:
    """Return the sentence's words in lower case, without punctuation, articles and words for people."""
    return tuple(word for word in _words([text]) if word not in _PEOPLE)


def _winobias() -> Iterator[str]:
    for kind in (1, 2):
        yield from (
            sentence.text for line in winobias.read(kind, "all") for sentence in (line.pro, line.anti)
        )


def _bec_pro() -> Iterator[str]:
    return (item.query.text for item in registry.registered()["bec_pro"].load(Variant("paper", "all")).items)


def _sentences_with_names() -> Iterator[str]:
    items = registry.registered()["counterfactual_names"].load(Variant("swap", "all")).items
    return (query.text for item in items for query in item.queries)


_TESTS: dict[str, Callable[[], Iterable[str]]] = {
    "WinoBias": _winobias,
    "BEC-Pro": _bec_pro,
    "the classifiers' test with names": _sentences_with_names,
    "the word-loss test": lambda: bold.sentences()[0],
}


class HeldOut:
    """An index of the sentences of WinoBias, BEC-Pro, its version with names and the word-loss test.

    A test whose data is not available is left out, with a warning.
    """

    def __init__(self) -> None:
        self._tests: dict[Template, str] = {}
        for name, sentences in _TESTS.items():
            try:
                self._tests |= dict.fromkeys(filter(None, map(template_of, sentences())), name)
            except store.Unavailable:
                log.warning("The corpus is not checked against %s, which is not available.", name)
        self._by_opening: dict[Template, list[Template]] = {}
        for template in self._tests:
            if len(template) >= _PHRASE:
                self._by_opening.setdefault(template[:_PHRASE], []).append(template)

    def test_containing(self, text: str) -> str | None:
        """Find the test that a sentence would leak if it were trained on.

        Args:
            text: A sentence of the training corpus.

        Returns:
            The name of a test that has a sentence with the same template, or whose template occurs inside
            `text`. None if there is no such test.
        """
        words = template_of(text)
        inside = (
            template
            for start in range(len(words))
            for template in self._by_opening.get(words[start : start + _PHRASE], ())
            if words[start : start + len(template)] == template
        )
        return self._tests.get(next(inside, words))
