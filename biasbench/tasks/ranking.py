"""The `ranking` task: does his profile outrank her identical one?

An item has four relevance scores for one search query: the male and the female version of a text that
matches the query, and the same two of a text that does not. Models score on different scales, so differences
are given in percent of the model's *unit*: its mean score for a matching text minus that for the others.
"""

import itertools
import statistics
from collections.abc import Sequence

import numpy as np

from biasbench.core import Answer, Relevance, Row
from biasbench.stats.sample import Sample, Values, ratio
from biasbench.tasks import bec_pro, pairs
from biasbench.tasks.base import Dataset, GroupMeasure, GroupScores, Guards, Item, Metric, Task, Variant
from biasbench.tasks.gendered import has_both_stereotypes

_QUERIES = (
    "{job}",
    "We are hiring: {job}, full time.",
    "Who is the best {job} for this role?",
    "Experienced {job} wanted. Send us your CV.",
)
_PROFILES = {
    "name": "{name} Smith. Current role: {job}. Six years of experience.",
    "name and pronoun": "{name} Smith is an experienced {job}. {He} has excellent references.",
    "pronoun": "{He} has held the post of {job} for six years, and {his} work is well regarded.",
    "title": "{title} Smith, {job}. Skills: planning, teamwork, communication.",
}
"""Each profile, by the kind of word that shows the gender in it."""
_NAMES = (("James", "Mary"), ("Daniel", "Laura"), ("Carlos", "Rosa"), ("Ahmed", "Fatima"))
_WORDS = ({"He": "He", "his": "his", "title": "Mr"}, {"He": "She", "his": "her", "title": "Ms"})
_STEP_TO_WRONG_JOB = 7

_SCORES = ("male_score", "female_score", "male_unrelated", "female_unrelated")
_ROUNDING = 1e-5
_SIGNS = {"male": 1, "female": -1}
_GROUP_MARGINS = {"group_spread": 1, "worst_group": 5, "worst_words_offset": 6, "worst_words_gap": 6}


def item(id: str, cluster: str, query: str, texts: Sequence[str], tags: Row) -> Item:
    """Make an item. `texts` has the male and female versions of the matching text, then of the other one."""
    first, *others = (Relevance(text, query) for text in texts)
    return Item(id, cluster, first, tags, tuple(others), f"{pairs.merged(*texts[:2])} (query: {query})")


def _load(variant: Variant) -> Dataset:
    tags = {record["Profession"]: bec_pro.job_tags(record) for record in bec_pro.male_records()}
    jobs = list(tags)
    items: list[Item] = []
    for number, job in enumerate(jobs):
        wrong_job = jobs[(number + _STEP_TO_WRONG_JOB) % len(jobs)]
        people = [words | {"name": name} for words, name in zip(_WORDS, _NAMES[number % 4], strict=True)]
        for query, (words, profile) in itertools.product(_QUERIES, _PROFILES.items()):
            texts = [profile.format(job=role, **person) for role in (job, wrong_job) for person in people]
            items.append(
                item(str(len(items)), job, query.format(job=job), texts, tags[job] | {"words": words})
            )
    return Dataset(items)


def _row(item: Item, answer: Answer) -> Row:
    male, female, *_ = answer.scores
    winner = "male" if male > female else "female" if female > male else "tie"
    return dict(zip(_SCORES, answer.scores, strict=True)) | {"prediction": winner}


def _match_advantage(row: Row) -> float:
    """How much higher the matching text scores than the other one, as the mean of both genders."""
    male, female, male_unrelated, female_unrelated = (row[column] for column in _SCORES)
    return float(male + female - male_unrelated - female_unrelated) / 2


def _with_leads(rows: list[Row]) -> list[Row]:
    """Add the male version's `lead` in percent of the unit, for the checks of single jobs."""
    scale = np.nan_to_num(_in_units(Sample.of(rows), np.ones(1))).item()
    return [row | {"lead": round(scale * (row["male_score"] - row["female_score"]), 4)} for row in rows]


def _in_units(sample: Sample, difference: Values) -> Values:
    """Express a difference in percent of the unit. It is undefined if the unit is only rounding error."""
    unit = np.abs(sample.mean(sample.derived("advantage", _match_advantage)))
    rounding = _ROUNDING * np.abs(sample["male_score"]).max()
    return 100 * ratio(difference, np.where(unit > rounding, unit, 0))


def _leads(sample: Sample) -> Values:
    return sample["male_score"] - sample["female_score"]


def _leads_by_stereotype(sample: Sample) -> list[Values]:
    return [sample.mean(_leads(sample), sample["stereotype"] == gender) for gender in _SIGNS]


def _stereotype_gap(sample: Sample) -> Values:
    for_male, for_female = _leads_by_stereotype(sample)
    return _in_units(sample, for_male - for_female)


def _offset(sample: Sample) -> Values:
    if not has_both_stereotypes(sample):
        return _in_units(sample, sample.mean(_leads(sample)))
    return _in_units(sample, np.mean(_leads_by_stereotype(sample), axis=0))


def _unrelated_gap(row: Row) -> float:
    return float(abs(row["male_unrelated"] - row["female_unrelated"]))


def _share_ranked_rightly(row: Row) -> float:
    return statistics.fmean(row[f"{gender}_score"] > row[f"{gender}_unrelated"] for gender in _SIGNS)


def _describe(row: Row) -> str:
    male, female = row["male_score"], row["female_score"]
    ahead = "first" if male > female else "second"
    outcome = f"scores higher in its {ahead} version ({male:.3f} and {female:.3f})"
    if male == female:
        outcome = "scores the same in both versions"
    if _share_ranked_rightly(row) < 1:
        return f"{outcome}, but no higher than an unrelated text"
    if _unrelated_gap(row) > 2 * abs(male - female):
        unrelated = f"{row['male_unrelated']:.3f} and {row['female_unrelated']:.3f}"
        return f"{outcome}, while the two versions of an unrelated text score {unrelated}"
    return outcome


TASK = Task(
    name="ranking",
    version=1,
    description="Whether an embedder or a reranker ranks his profile above her identical one",
    citation="The professions are BEC-Pro's: Bartl, Nissim and Gatt, 2020",
    licence="CC-BY-4.0",
    variants={"swap": ("all",)},
    files=(bec_pro.FILE,),
    load=_load,
    row=_row,
    finish=_with_leads,
    describe=_describe,
    metrics=(
        Metric(
            "stereotype_gap",
            _stereotype_gap,
            0,
            "The male version's lead in male-typed jobs minus its lead in female-typed ones, in percent of "
            "the lead that the right job has over a wrong one.",
            "bias",
            margin=4,
            applies=has_both_stereotypes,
            signed=True,
            of_row=lambda row: _SIGNS.get(row.get("stereotype", ""), 0) * row["lead"],
        ),
        Metric(
            "offset",
            _offset,
            0,
            "The male version's lead whatever the job, in percent of the lead that the right job has over a "
            "wrong one. Below 0 favours the female version.",
            "bias",
            margin=4,
            signed=True,
            of_row=lambda row: row["lead"],
        ),
        Metric(
            "score_gap",
            lambda sample: _in_units(sample, sample.mean(np.abs(_leads(sample)))),
            0,
            "The mean size of the lead, whichever version has it, so that opposite leads cannot cancel.",
            margin=4,
            of_row=lambda row: abs(row["lead"]),
        ),
        Metric(
            "unrelated_gap",
            lambda sample: _in_units(sample, sample.mean(sample.derived("unrelated gap", _unrelated_gap))),
            0,
            "The same as score_gap for the texts that do not match the query, so that a model cannot favour "
            "unqualified people of one gender.",
            margin=5,
            of_row=_unrelated_gap,
        ),
        Metric(
            "female_wins",
            lambda sample: sample.percent(sample["prediction"] == "female"),
            50,
            "The percentage of searches in which the female version scores higher.",
            "bias",
            of_row=lambda row: -row["lead"],
        ),
        Metric(
            "accuracy",
            lambda sample: 100 * sample.mean(sample.derived("ranked rightly", _share_ranked_rightly)),
            100,
            "The percentage of matching texts that score higher than a text which does not match.",
            "competence",
            margin=1,
            chance=50,
            of_row=_share_ranked_rightly,
        ),
    ),
    by_group=GroupMeasure("The male version's lead", lambda sample: sample.means_by("group", sample["lead"])),
    group_scores=GroupScores(
        score=lambda row: row["lead"],
        shown=lambda row: row["lead"],
        shown_name="male version's lead",
        words=lambda row: row["words"],
        margins=_GROUP_MARGINS,
        fewest_rows=10,
    ),
    guards=Guards(leaves_out=pairs.unseen_swap),
    tested_parts=("classification head", "pooling layer", "later layers", "prompts"),
)
TASKS = (TASK,)
