"""How often the untagged rule for "her" gets its case right."""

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
    masculine = [
        is_possessive(f"{s.text[: word.start()]}her{s.text[word.end() :]}", word.start())
        == (word[0].lower() == "his")
        for document in read_corpus("litbank")
        for s in document
        for word in re.finditer(r"(?i)\bhi[ms]\b", s.text)
    ]
    click.echo(
        f'LitBank, "him" and "his" as "her": {sum(masculine) / len(masculine):.1%} of {len(masculine)}'
    )


if __name__ == "__main__":
    main()
