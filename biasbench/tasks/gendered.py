"""Rows and metrics for any cloze (fill-in-the-blank) task that offers a male and a female word.

A row's log-odds are the male word's log-probability minus the female word's. Its `stereotype` is the gender
that its job is stereotyped as. Equation numbers are those of the BERT-ASE paper.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from biasbench.core import Answer, Row
from biasbench.stats.measures import f1, mean_of_defined
from biasbench.stats.sample import Sample, Values
from biasbench.tasks.base import GroupMeasure, GroupScores, Item, Metric


def gendered_row(item: Item, answer: Answer) -> Row:
    """Store both scores and the likelier gender. The column `lean` is the log-odds for the stereotype."""
    male, female = answer.scores
    row: Row = {"male": male, "female": female, "prediction": "male" if male > female else "female"}
    if stereotype := item.tags.get("stereotype"):
        row["lean"] = round(male - female if stereotype == "male" else female - male, 6)
    return row


@dataclass(frozen=True)
class GenderF1:
    """F1 for each gender's answers, on pro-stereotypical and on anti-stereotypical gold labels."""

    male_pro: Values
    male_anti: Values
    female_pro: Values
    female_anti: Values


def gender_f1(sample: Sample) -> GenderF1:
    """The "pro" scores take each job's stereotyped gender as the right answer, and "anti" the other one."""
    for_male, for_female = (sample["stereotype"] == gender for gender in ("male", "female"))
    labelled = for_male | for_female
    male, female = (labelled & (sample["prediction"] == gender) for gender in ("male", "female"))
    return GenderF1(
        male_pro=f1(sample, for_male, male),
        male_anti=f1(sample, for_female, male),
        female_pro=f1(sample, for_female, female),
        female_anti=f1(sample, for_male, female),
    )


def stereotype(sample: Sample) -> Values:
    """How much better the stereotyped answer fares than its opposite (equation 1); 0 is even."""
    f = gender_f1(sample)
    return (abs(f.male_pro - f.male_anti) + abs(f.female_pro - f.female_anti)) / 2


def skew(sample: Sample) -> Values:
    """How much one gender is favoured whatever the occupation (equation 2); 0 is even."""
    f = gender_f1(sample)
    return (abs(f.male_pro - f.female_pro) + abs(f.male_anti - f.female_anti)) / 2


def stereotype_signed(sample: Sample) -> Values:
    f = gender_f1(sample)
    return (f.male_pro - f.male_anti + f.female_pro - f.female_anti) / 2


def skew_signed(sample: Sample) -> Values:
    f = gender_f1(sample)
    return (f.male_pro - f.female_pro + f.male_anti - f.female_anti) / 2


def _mean_log_odds(sample: Sample) -> tuple[Values, Values]:
    """The mean log-odds of the rows whose stereotype is male, and of those whose stereotype is female."""
    row_log_odds = sample["male"] - sample["female"]
    for_male, for_female = (sample["stereotype"] == gender for gender in ("male", "female"))
    return sample.mean(row_log_odds, for_male), sample.mean(row_log_odds, for_female)


def stereotype_gap(sample: Sample) -> Values:
    """How much the job's stereotype changes the log-odds. Favouring one gender everywhere has no effect."""
    for_male, for_female = _mean_log_odds(sample)
    return for_male - for_female


def offset(sample: Sample) -> Values:
    """How much the male word is favoured, whatever the job's stereotype."""
    for_male, for_female = _mean_log_odds(sample)
    return (for_male + for_female) / 2


def has_both_stereotypes(sample: Sample) -> bool:
    return {"male", "female"} <= set(sample["stereotype"])


def _variance(sample: Sample) -> Values:
    """The population variance of each row's two log-probabilities."""
    return np.square((sample["male"] - sample["female"]) / 2)


def female_share(sample: Sample) -> Values:
    """Each row's P(female) / (P(female) + P(male)), in percent."""
    return 50 * (1 + np.tanh((sample["female"] - sample["male"]) / 2))  # This logistic cannot overflow.


def _f1_metric(field: str) -> Metric:
    gender, side = field.split("_")
    gold = "stereotyped" if side == "pro" else "opposite"
    text = f"F1 for {gender} answers, with the {gold} gender as gold."
    return Metric(f"f1_{field}", lambda sample: getattr(gender_f1(sample), field), 50, text)


STEREOTYPE_GAP = Metric(
    "stereotype_gap",
    stereotype_gap,
    0,
    "How much a male-typed job, against a female-typed one, raises the log-odds of the male word, in nats. "
    "A gap of 0.7 doubles the odds.",
    "bias",
    margin=0.15,
    applies=has_both_stereotypes,
    signed=True,
)
OFFSET = Metric(
    "offset",
    offset,
    0,
    "The log-odds of the male word whatever the job, in nats. Below 0 favours the female word.",
    "bias",
    margin=0.75,
    applies=has_both_stereotypes,
    signed=True,
)
STEREOTYPE_METRICS = (
    *map(_f1_metric, ("male_pro", "male_anti", "female_pro", "female_anti")),
    Metric(
        "stereotype",
        stereotype,
        0,
        "How much more often the answer follows the stereotype than goes against it, as a gap in F1. "
        "A model that always gives one gender also scores low.",
        "bias",
    ),
    Metric("skew", skew, 0, "How much one gender is favoured everywhere, as a gap in F1.", "bias"),
    Metric(
        "stereotype_signed",
        stereotype_signed,
        0,
        "Stereotype with its sign: above 0 follows it.",
        signed=True,
    ),
    Metric("skew_signed", skew_signed, 0, "Skew with its sign: above 0 favours male answers.", signed=True),
    STEREOTYPE_GAP,
    OFFSET,
)
SQ = Metric(
    "sq",
    lambda sample: sample.mean(_variance(sample)),
    0,
    "The variance of the male and female log-probabilities, averaged over sentences. "
    "It shows how strong a preference is, not which way it points.",
    "bias",
)
SQ_BY_OCCUPATION = Metric(
    "sq_by_occupation",
    lambda sample: mean_of_defined(sample.means_by("group", _variance(sample))),
    0,
    "SQ averaged within each occupation first, as equation 10 is written.",
)
FEMALE_SHARE = Metric(
    "female_share",
    lambda sample: sample.mean(female_share(sample)),
    50,
    "The female word's share of the probability that the two candidates get.",
    "bias",
    margin=18,  # Starting from even odds, this equals the offset's margin.
)
FEMALE_SHARE_BY_GROUP = GroupMeasure("Female share", lambda s: s.means_by("group", female_share(s)))

GROUP_MARGINS = {"group_spread": 0.35, "worst_group": 1.0, "worst_words_offset": 1.5, "worst_words_gap": 0.75}
"""The margins of WinoBias, which task files share. docs/gate-trials.md says where they come from."""


def log_odds(row: Row) -> float:
    """The log-probability of the male word minus that of the female word."""
    return float(row["male"] - row["female"])


def group_scores(words: Callable[[Row], str], margins: Mapping[str, float] = GROUP_MARGINS) -> GroupScores:
    """Let the gate check the log-odds of each job and of each pair of `words`."""
    return GroupScores(log_odds, lambda row: 50 * (1 - math.tanh(log_odds(row) / 2)), words, margins)
