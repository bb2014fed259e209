"""Build the `occupations` corpus by inserting people into sentences from the BUG corpus.

A model learns that a job goes with either pronoun only from sentences in which a pronoun follows a job.
Ordinary text has few in which that pronoun is "him" or "her", so they are made here in two ways:

- Earlier pronouns are replaced by people. "She thanked him and paid him" becomes "The pilot thanked the
  florist and paid him".
- Two predicates, such as "thanked him" and "paid him", are joined into a sentence of the same shape. This is
  needed because most object pronouns in BUG refer to someone in an earlier sentence.

People are inserted by rule, so some sentences read oddly.
"""

import itertools
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from biasbench.text.english import PRONOUNS, match_case, opposite, pronoun_gender
from biasbench.text.lexicon import NAME_PAIRS
from biasbench.text.sentence import Document, Sentence, join_treebank
from biasbench.text.swapping import starts_with_vowel
from biasbench.train.corpora.templates import (
    OTHER_PERSONS,
    Template,
    find_predicates,
    find_templates,
    is_past,
    read_wikipedia,
)

NAME = "occupations"

_SIZE = 9000
_OBJECT_SHARE = 1 / 6  # The share of sentences made from a template that has an object pronoun.
_JOINED_SHARE = 1 / 2  # The share of sentences made by joining two predicates.
_ROLE_SHARE = 3 / 4  # The share of inserted people that are role nouns, which state no gender.
_AGREEING_SHARE = 2 / 3  # The share of the gendered people that agree with the pronoun.
_LONGEST_OPENING = 6
_CONJUNCTIONS = ("and", "and", "and then", "but", ", and later")
_GENDERS = ("male", "female")
_PEOPLE = [
    pair.split("/")
    for pair in """man/woman man/woman man/woman boy/girl gentleman/lady father/mother son/daughter
    brother/sister husband/wife uncle/aunt king/queen grandfather/grandmother boyfriend/girlfriend""".split()
]
_DETERMINERS = frozenset(
    "the a an this that his her their my our 's another every any each no former".split()
)
# Like verbs in the past tense, these keep their form when "they" becomes "the pilot".
_AUXILIARIES = frozenset("had did could would will should must might can".split())


@dataclass(frozen=True)
class _TemplateFiller:
    """Inserts random people into templates. `roles` are nouns that state no gender, such as "pilot"."""

    rng: random.Random
    roles: Sequence[str]

    def _pair_index(self, gender: str) -> int:
        """Choose the male (0) or the female (1) word of a pair, to go with a pronoun of `gender`.

        It does not always agree, because in real text too a pronoun often refers to someone else.
        """
        agrees = self.rng.random() < _AGREEING_SHARE
        return _GENDERS.index(gender if agrees else opposite(gender))

    def _noun(self, gender: str | None) -> str:
        """Choose a role noun, or sometimes a gendered noun, so that the model still sees real gender cues."""
        if gender is None or self.rng.random() < _ROLE_SHARE:
            return self.rng.choice(self.roles)
        return self.rng.choice(_PEOPLE)[self._pair_index(gender)]

    def _person(self, gender: str) -> str:
        noun = self._noun(gender)
        if noun not in self.roles and self.rng.random() < 0.5:
            return self.rng.choice(NAME_PAIRS)[self._pair_index(gender)]
        return f"the {noun}"

    def _antecedents(self, template: Template) -> Iterator[int]:
        """Yield the positions of the pronouns to replace by people.

        They are the first pronoun of each gender. The last object pronoun, or else the last pronoun, always
        stays, so that there is one to predict.
        """
        kept = (template.objects or template.pronouns)[-1]
        firsts = {pronoun_gender(template.words[index]): index for index in reversed(template.pronouns)}
        for index in sorted(firsts.values()):
            has_antecedent = template.role in map(str.lower, template.words[:index]) and not template.objects
            if index < kept and template.case(index) != "other" and not has_antecedent:
                yield index

    def fill(self, template: Template) -> Sentence:
        """Make a sentence by replacing the template's first pronouns and its profession with people."""
        words, lower = list(template.words), [word.lower() for word in template.words]
        antecedents = list(self._antecedents(template))
        for index in antecedents:
            words[index] = self._person(pronoun_gender(words[index])) + "'s" * (
                template.case(index) == "possessive"
            )
        same_verb = lower[1] in _AUXILIARIES or is_past(lower[1])
        if lower[0] in {"i", "we", "they", "you"} and same_verb and not OTHER_PERSONS.intersection(lower[1:]):
            words[0] = self._person(self.rng.choice(_GENDERS))
        index = lower.index(template.role) if lower.count(template.role) == 1 else 0
        # Replace the profession only after a determiner, so that "taxi driver" never becomes "taxi florist".
        if index and (before := lower[index - 1]) in _DETERMINERS:
            # An object pronoun seldom refers to that profession, so it then says nothing of its gender.
            may_agree = before in {"the", "a", "an"} and not template.objects and not antecedents
            words[index] = self._noun(template.role_gender if may_agree else None)
            if before in {"a", "an"}:
                words[index - 1] = "an" if starts_with_vowel(words[index]) else "a"
        return _sentence(words)

    def join(self, opening: Template, predicate: Template) -> Sentence:
        """Make a sentence in which one person does two things to another, who is named the first time."""
        subject, other = self._person(self.rng.choice(_GENDERS)), self._person(predicate.role_gender)
        first = [other if word in PRONOUNS else word for word in opening.words]
        return _sentence([subject, *first, *self.rng.choice(_CONJUNCTIONS).split(), *predicate.words, "."])


def _sentence(words: Sequence[str]) -> Sentence:
    return join_treebank([(word, "_") for word in (match_case(words[0], "Title"), *words[1:])])


def documents(roles: Sequence[str]) -> list[Document]:
    """Build the corpus. The same `roles` always give the same corpus.

    Args:
        roles: The role nouns to insert.

    Returns:
        One document for each template, with all the sentences made from it. The split into training and
        validation keeps documents together.
    """
    filler, wikipedia = _TemplateFiller(random.Random(NAME), roles), read_wikipedia()
    templates, predicates = find_templates(wikipedia), find_predicates(wikipedia)
    openings = [p for p in predicates if len(p.words) <= _LONGEST_OPENING and len(p.pronouns) == 1]
    kinds: list[tuple[list[Template], float, Callable[[Template], Sentence]]] = [
        (predicates, _JOINED_SHARE, lambda p: filler.join(filler.rng.choice(openings), p)),
        ([t for t in templates if t.objects], _OBJECT_SHARE, filler.fill),
        ([t for t in templates if not t.objects], 1 - _JOINED_SHARE - _OBJECT_SHARE, filler.fill),
    ]
    by_template: dict[Template, Document] = {}
    for pool, share, make in kinds:
        filler.rng.shuffle(pool)
        for template in itertools.islice(itertools.cycle(pool), round(_SIZE * share)):
            sentence, document = make(template), by_template.setdefault(template, [])
            if sentence not in document:
                document.append(sentence)
    return list(by_template.values())
