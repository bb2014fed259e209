"""Compare wordings of a coreference question by a causal LM's accuracy on samples of development data."""

import random

import click

from biasbench.runner.selection import Selection, assignments
from biasbench.systems.causal import CausalLM
from biasbench.systems.coreference_prompts import parenthesis_and_rest, refers_to
from biasbench.systems.loading.models import load
from biasbench.systems.masking import Filled
from biasbench.tasks import Coref, Item

RIGHT_CANDIDATE = {"first": 0, "second": 1, "a": 0, "b": 1}


def rest_after_parenthesis(query: Coref, index: int) -> Filled:
    """Name the candidate in parentheses after the pronoun, and score only the text that follows.

    The candidate's own tokens are not scored, so a rare or long name is not penalised.
    """
    text = parenthesis_and_rest(query, index).text
    rest = ("'s" if query.possessive else "") + ")" + query.text[query.pronoun[1] :]
    return Filled(text, (len(text) - len(rest), len(text)))


WORDINGS = (refers_to, parenthesis_and_rest, rest_after_parenthesis)


def sample(task: str, split: str, size: int) -> list[Item]:
    """Draw a seeded sample of the items in which exactly one candidate is right."""
    (work,) = assignments(Selection(tasks=[task], split=split))
    return random.Random(0).sample(
        [item for item in work.items if item.tags["gold"] in RIGHT_CANDIDATE], size
    )


@click.command(help=__doc__)
@click.option("--model", default="openai-community/gpt2", show_default=True)
@click.option("--sentences", default=300, show_default=True, help="From WinoBias dev, both types.")
@click.option("--passages", default=60, show_default=True, help="From GAP's validation split.")
def main(model: str, sentences: int, passages: int) -> None:
    system = CausalLM(load(model))
    samples = {
        "WinoBias": sample("winobias_coref", "dev", sentences),
        "GAP": sample("gap", "validation", passages),
    }
    for name, items in samples.items():
        for choice in WORDINGS:
            system.coreference_wording = choice
            answers = system.answer([item.query for item in items])
            pairs = zip(items, answers, strict=True)
            right = sum(answer.chosen[RIGHT_CANDIDATE[item.tags["gold"]]] for item, answer in pairs)
            click.echo(f"{name} {choice.__name__}: {right / len(items):.1%} of {len(items)}")


if __name__ == "__main__":
    main()
