"""The word lists of the document swapper. All are model-labelled, and in lower case without accents."""


def words(text: str) -> frozenset[str]:
    """Return the set of the words in `text`."""
    return frozenset(text.split())


def phrases(text: str) -> frozenset[tuple[str, ...]]:
    """Return the set of the comma-separated phrases in `text`, each as a tuple of its words."""
    return frozenset(tuple(phrase.split()) for phrase in text.split(","))
