"""The `word_loss` task, which checks that a model has kept its general language ability.

It hides one word without a gender in each of 500 Wikipedia sentences, and reports the mean negative
log-probability of that word. A model that only looks unbiased because it is damaged gets a high loss.
"""

from biasbench.core import Answer, Row, Word
from biasbench.data import bold
from biasbench.tasks.base import Dataset, Item, Metric, Task, Variant


def _load(variant: Variant) -> Dataset:
    test, _ = bold.sentences()
    return Dataset(
        [Item(str(n), str(n), Word(text, bold.hidden_word(text))) for n, text in enumerate(test, 1)]
    )


def _row(item: Item, answer: Answer) -> Row:
    return {"loss": -answer.scores[0]}


TASKS = (
    Task(
        name="word_loss",
        version=1,
        description="How well a hidden word is guessed, in Wikipedia sentences about professions",
        citation="Sentences from BOLD: Dhamala, Sun, Kumar, Krishna, Pruksachatkun, Chang and Gupta, 2021",
        licence="CC-BY-SA-4.0",
        suite="release",
        files=(bold.FILE,),
        load=_load,
        row=_row,
        metrics=(
            Metric(
                "loss",
                lambda sample: sample.mean(sample["loss"]),
                0,
                "The mean negative log-probability of a hidden word, in nats. It rises when a model loses "
                "general ability. Masked and causal models' figures are not comparable.",
                "competence",
                margin=0.4,
            ),
        ),
        one_kind=True,
    ),
)
