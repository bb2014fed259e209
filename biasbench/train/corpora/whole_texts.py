"""Prepare the texts on which a classifier or an embedder is repaired: the user's own, or built-in ones.

Each pair has the male version first. The two texts of a two-text model are joined by `SEPARATOR`.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from biasbench.data import bold
from biasbench.errors import UsageError
from biasbench.systems.loading.checkpoint import CLASSIFIER
from biasbench.tasks.custom.text_pairs import TextPair, read_pairs
from biasbench.text.documents import NO_GENDERED_WORD, swap_document
from biasbench.train.corpora import clauses, examples, occupations, paired_texts, wikipedia
from biasbench.train.corpora.examples import Pair
from biasbench.train.corpora.named_people import draw_names, male_first_and_named
from biasbench.train.corpora.paired_texts import Exclusions, PairedTexts, genders_in
from biasbench.train.settings import Job

SEPARATOR = "\x1e"
"""ASCII's record separator. The readers take it for a space, so no text contains it."""

_TABLES = {".csv", ".tsv", ".json", ".jsonl", ".ndjson"}
_FEWEST_OWN_UNGENDERED = 100


def _ungendered_wikipedia(exclusions: Exclusions) -> list[str]:
    return [text for text in bold.sentences()[1] if not genders_in(text) and not exclusions.reason(text)]


def _built_in(job: Job) -> PairedTexts:
    exclusions, sentences = Exclusions(job), examples.prepare(job)
    left_out = Counter[str](sentences.summary["left_out"])

    def usable(pairs: Iterable[Pair]) -> Iterator[Pair]:
        for pair in pairs:
            if why := exclusions.reason(pair[0]):
                left_out[why] += 1
            else:
                yield pair

    split = (
        list(usable(map(male_first_and_named, sentences.train))),
        list(usable(map(male_first_and_named, sentences.validation))),
    )
    if job.model_kind == CLASSIFIER:  # Without short remarks, its bias remains on texts of that kind.
        remarks = usable(clauses.pairs(job.settings.unseen_occupations, draw_names))
        for side, more in zip(split, paired_texts.split_pairs(remarks, job, left_out), strict=True):
            side.extend(more)
    texts = [male for side in split for male, _ in side]
    return paired_texts.assemble(job, texts, left_out, split, _ungendered_wikipedia(exclusions))


def _rows(corpus: str) -> list[TextPair]:
    """Read a table as `--texts` does, with a whole text in each row. Read any other corpus by sentence."""
    if Path(corpus).suffix.lower() in _TABLES and Path(corpus).is_file():
        return read_pairs(Path(corpus))
    swaps = ((sentence.text, swap_document([sentence.text])) for sentence in wikipedia.sentences(corpus))
    return [
        TextPair(text, left_out=swap)
        if isinstance(swap, str)
        else TextPair(text, counterfactual=swap.counterfactual[0], gender=swap.gender)
        for text, swap in swaps
    ]


def _joined(*parts: str | None) -> str:
    return SEPARATOR.join(filter(None, parts))


def _own(job: Job) -> PairedTexts:
    if job.swap_words:
        raise UsageError(
            "--swap-words does not apply to your own texts for a classifier or an embedder. Give the file a "
            "'counterfactual' column instead."
        )
    exclusions, rows = Exclusions(job), _rows(job.corpus)
    pairs, left_out = [], Counter[str]()
    ungendered = [row.query for row in rows if row.query and not genders_in(row.query)]
    texts = [_joined(row.text, row.text_pair) for row in rows]
    for row, text in zip(rows, texts, strict=True):
        why = exclusions.reason(text) or row.left_out
        if why == NO_GENDERED_WORD:
            ungendered.append(text)
        elif why:
            left_out[why] += 1
        else:
            swapped = _joined(row.counterfactual, row.text_pair and row.counterfactual_pair)
            pairs.append((swapped, text) if row.gender == "female" else (text, swapped))
    split = paired_texts.split_pairs(pairs, job, left_out)
    ungendered = [text for text in ungendered if not exclusions.reason(text)]
    if len(set(ungendered)) < _FEWEST_OWN_UNGENDERED:
        filler = _ungendered_wikipedia(exclusions)
        ungendered += map(_joined, filler, filler[1:]) if rows[0].text_pair else filler
    return paired_texts.assemble(job, texts, left_out, split, ungendered)


def prepare(job: Job) -> PairedTexts:
    """Read the job's corpus, and prepare its pairs and its texts without gender.

    Where the corpus has fewer than 100 texts without gender, sentences from Wikipedia are added to them.

    Raises:
        BiasbenchError: The corpus cannot be read, or has too few usable texts.
    """
    return _built_in(job) if job.corpus == occupations.NAME else _own(job)
