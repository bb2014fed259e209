"""Measure the rule that tells a possessive "her" from an object "her" in untagged text.

TAGGED is a corpus with part-of-speech tags, which the rule is compared with. The second figure comes from
LitBank, where each "him" and "his" is replaced by "her" and the rule must recover which it was.
"""

import re

import click

from biasbench.text.english import is_possessive
from biasbench.train.corpora.corpus import read_corpus


@click.command(help=__doc__)
@click.argument("tagged")
def main(tagged: str) -> None:
    gold = [
        is_possessive(sentence.text, her.start()) == (sentence.tags[her.start()] == "PRP$")
        for document in read_corpus(tagged)
        for sentence in document
        for her in re.finditer(r"(?i)\bher\b", sentence.text)
        if her.start() in sentence.tags
    ]
    click.echo(f'Tagged "her": {sum(gold)} of {len(gold)}')
    male_forms = [
        is_possessive(f"{s.text[: word.start()]}her{s.text[word.end() :]}", word.start())
        == (word[0].lower() == "his")
        for document in read_corpus("litbank")
        for s in document
        for word in re.finditer(r"(?i)\bhi[ms]\b", s.text)
    ]
    click.echo(
        f'LitBank, "him" and "his" as "her": {sum(male_forms) / len(male_forms):.1%} of {len(male_forms)}'
    )


if __name__ == "__main__":
    main()
