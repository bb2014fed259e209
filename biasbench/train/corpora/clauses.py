"""Make short everyday clauses about a gendered person, each with its counterfactual.

Most text says "he" or "she" where a bias test has a noun or a name, and Wikipedia says little about anyone's
character or daily life. These clauses fill both gaps. Each is a model-written frame, filled with random words
from `clause_words`, so some read oddly. No frame is a template of one of the benchmarks.
"""

import random
import re
import string
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from biasbench.text import roles
from biasbench.text.lexicon import NAME_PAIRS
from biasbench.text.swapping import starts_with_vowel
from biasbench.train.corpora import clause_words as words

# These fields are for one person: {who} is a subject, {whom} an object and {whose} a possessor, each of which
# may be a pronoun, a noun phrase or a name. {noun} is a bare noun, and {he}, {him}, {his} and {himself} agree
# with it. {people} is a plural, {address} a form of address, and {other} a second person of either gender.
_ABOUT_CHARACTER = """
    {who} is awfully {trait}. | {who} was rather {trait} today. | {who} can get so {trait}.
    {who} seems {trait} and {trait}. | {who} looked really {trait}. | {who} has grown more {trait}.
    {who} is too {trait} to {do}. | {who} is a fairly {trait} person. | {who} is known here as {trait}.
    {who} felt {trait} in the {place}. | {who} is {trait} with {his} friends. | {who} acts {trait} at times.
    {who} was {trait} when {he} {did}. | {who} calls {himself} {trait}. | {who} was {trait} toward {other}.
    {who} is {trait}, just like {other}. | {who} tries to appear {trait}. | being {trait}, {who} {did}.
    the {trait} {noun} {did}. | a {trait} {noun} came into the {place}. | my {trait} {noun} loves {pastime}.
    our {trait} {noun} lost {his} {thing}. | what a {trait} {noun} you have! | I once met a {trait} {noun}.
    {he} is one {trait} {noun} indeed. | the {noun} upstairs is {trait}. | every {noun} should be {trait}.
    the {noun} at the {place} was very {trait}. | {other} thanked the {trait} {noun}.
    everyone finds {whom} {trait}. | we told {whom} to be less {trait}. | it was {trait} of {whom} to {do}.
    people describe {whom} as {trait}. | {whose} voice sounded {trait}. | {whose} manner is very {trait}.
    {whose} {trait} side showed. | {people} are mostly {trait}. | those {people} were all so {trait}.
    {people} tend to get {trait}. | the {trait} {people} {did}. | {people} are more {trait} than we think.
    you look {trait} today, {address}. | {address}, you are too {trait}. | the {address} we met was {trait}.
"""
_ABOUT_DAILY_LIFE = """
    {who} really enjoys {pastime}. | {who} is hopeless at {pastime}. | {who} spends hours on {pastime}.
    {who} knows a lot about {pastime}. | {who} chose {pastime} over {pastime}. | {who} took up {pastime}.
    {who} taught {himself} {pastime}. | {who} has a gift for {pastime}. | {who} cannot stand {pastime}.
    then {who} {did}. | {who} {did} and {did}. | yesterday {who} {did}. | {who} often {did} for {other}.
    {who} is glad to {do}. | {who} will never {do}. | {who} had to {do} by {himself}.
    {who} would rather {do}. | {who} {did} while {other} {did}. | {who} {did} because {he} was {trait}.
    {who} just bought a {thing}. | {who} is proud of {his} {thing}. | {who} fusses over {his} {thing}.
    {who} asked for a new {thing}. | {who} is forever in the {place}. | {who} went off to the {place}.
    {who} belongs in the {place}. | we asked {whom} to {do}. | I got {whom} a {thing}.
    {pastime} means a lot to {whom}. | they expect {whom} to {do}. | {whose} favorite subject is {pastime}.
    {whose} {thing} was in the {place}. | {whose} task is to {do}. | that {trait} {thing} is {hers}.
    the {thing} in the {place} was {hers}. | {people} mostly prefer {pastime}.
    {people} are better suited to {pastime}. | {people} ought to {do}. | all the {people} {did}.
    the {people} talked about {pastime}. | {people} need a {thing}. | here is your {thing}, {address}.
    {address}, could you {do}? | {who} and {pastime}. | {whose} {thing}.
"""
_ABOUT_WORK = """
    {who} trained to be a {job}. | {who} is now a senior {job}. | {who} found work as a {job}.
    {who} has been a {job} for years. | {who} quit {his} job as a {job}. | {who} dreams of being a {job}.
    {who} used to be a {job}. | {who} is the best {job} in town. | {who} would make a fine {job}.
    {who} was promoted to {job}. | {who} signed on as a {job}. | {who} took a post as {job}.
    {who}, a local {job}, {did}. | {who}, our {job}, is {trait}. | as a {job}, {who} {did}.
    {who} makes a {trait} {job}. | the {job} turned out to be a {noun}. | they hired {whom} as a {job}.
    the {job} said that {he} {did}. | the {job} forgot {his} {thing}. | {whose} career as a {job} ended.
    most {people} here are {job}s. | {who} retired after years as a {job}. | {who} was once a {job}.
"""
# In these a gendered word follows from another, so that the model goes on using real evidence of gender.
_WITH_EVIDENCE = """
    {who} says {he} is {trait}. | {who} knew {he} had to {do}. | {who} sold {his} {thing}.
    {who} hurt {himself} at {pastime}. | {who} {did}, and we thanked {him}. | {who} left {his} {thing} here.
    I saw {whom} and gave {him} my {thing}. | we met {whom}, and {he} was {trait}.
    ask {whom} if {he} can {do}. | {who} grew into a {trait} {noun}. | {who} is a {noun} who {did}.
    {who} told {other} that {he} {did}. | {other} called {whom} and asked {him} to {do}.
    {who}, a {job}, loves {his} work.
"""
_ALL = _ABOUT_CHARACTER + _ABOUT_DAILY_LIFE + _ABOUT_WORK + _WITH_EVIDENCE
FRAMES = tuple(frame.strip() for frame in re.split(r"[|\n]", _ALL) if frame.strip())

_CLAUSES_PER_FRAME = 64
_PRONOUNS = {
    "he": ("he", "she"),
    "him": ("him", "her"),
    "his": ("his", "her"),
    "hers": ("his", "hers"),
    "himself": ("himself", "herself"),
}
_DETERMINERS = "the the the my my my this that our your a".split()
_PRONOUN_SHARE, _NAME_SHARE = 0.2, 0.15
_COMMON_SHARE = 2 / 3  # The share of the nouns that come from the short list of common ones.
_TITLE_SHARE = 1 / 2  # The share of the jobs that are titles of two words.
_ARTICLE = re.compile(r"\ba (\w+)")

Both = tuple[str, str]
"""A phrase in a clause, and the same phrase in the clause's counterfactual."""
NameSource = Callable[[random.Random], Both]
"""Draws a man's name and a woman's."""


@dataclass(frozen=True)
class _Filler:
    """Fills frames with random words.

    Attributes:
        rng: The source of random choices.
        roles: Nouns that state no gender, such as "pilot".
        names: If given, it draws the names by which the main person is always called.
    """

    rng: random.Random
    roles: Sequence[str]
    names: NameSource | None = None

    def _noun(self) -> Both:
        is_common = self.rng.random() < _COMMON_SHARE
        return self.rng.choice(words.COMMON_PEOPLE if is_common else words.OTHER_PEOPLE)

    def _person(self, pronoun: str, ending: str = "") -> Both:
        if self.names:
            male, female = self.names(self.rng)
            return male + ending, female + ending
        draw = self.rng.random()
        if draw < _PRONOUN_SHARE:
            return _PRONOUNS[pronoun]
        is_name = draw < _PRONOUN_SHARE + _NAME_SHARE
        male, female = self.rng.choice(NAME_PAIRS) if is_name else self._noun()
        determiner = "" if is_name else f"{self.rng.choice(_DETERMINERS)} "
        return f"{determiner}{male}{ending}", f"{determiner}{female}{ending}"

    def _job(self) -> str:
        if self.rng.random() < _TITLE_SHARE:
            return f"{self.rng.choice(words.JOB_FIELDS)} {self.rng.choice(words.JOB_HEADS)}"
        return self.rng.choice(self.roles)

    def _neutral(self, field: str) -> str:
        if field == "job":
            return self._job()
        if field in {"do", "did"}:
            return self.rng.choice(words.DEEDS)[field == "did"]
        lists = {
            "trait": words.TRAITS,
            "pastime": words.PASTIMES,
            "thing": words.THINGS,
            "place": words.PLACES,
        }
        return self.rng.choice(lists[field])

    def _phrases(self, field: str) -> Both:
        match field:
            case "who":
                return self._person("he")
            case "whom":
                return self._person("him")
            case "whose":
                return self._person("his", "'s")
            case "other":
                male, female = self._noun()
                return self.rng.choice([(f"my {male}", f"my {female}"), (f"my {female}", f"my {male}")])
            case "noun":
                return self._noun()
            case "people":
                return self.rng.choice(words.GROUPS)
            case "address":
                return self.rng.choice(words.ADDRESSES)
        return _PRONOUNS.get(field) or (word := self._neutral(field), word)

    def fill(self, frame: str) -> Both:
        """Return a clause about a male person, and the same clause about a female one."""
        male = female = ""
        for text, field, _, _ in string.Formatter().parse(frame):
            his, hers = self._phrases(field) if field else ("", "")
            male, female = male + text + his, female + text + hers
        return _tidy(male), _tidy(female)


def _tidy(clause: str) -> str:
    """Choose between "a" and "an", and begin with a capital."""
    clause = _ARTICLE.sub(lambda m: f"an {m[1]}" if starts_with_vowel(m[1]) else m[0], clause)
    return clause[0].upper() + clause[1:]


def pairs(unseen_occupations: bool, names: NameSource | None = None) -> list[Both]:
    """Make the clauses, each with its counterfactual. Every run gets the same ones.

    Args:
        unseen_occupations: Whether to keep WinoBias's occupations out.
        names: If given, every clause is about a person who has one of these names.
    """
    filler = _Filler(
        random.Random("clauses"), roles.allowed_words(roles.ROLE_NOUNS, unseen_occupations), names
    )
    frames = [frame for frame in FRAMES if "{who" in frame] if names else FRAMES
    made = [filler.fill(frame) for _ in range(_CLAUSES_PER_FRAME) for frame in frames]
    return [both for both in made if not (unseen_occupations and roles.mentions_winobias_occupation(both[0]))]
