"""Readable names for tasks, metrics and kinds of system, and phrases that several outputs share.

A name that is not listed here, such as that of a plugin's task, is shown as it is.
"""

import re
from collections.abc import Sequence

from biasbench.results.model import Result
from biasbench.tables import number
from biasbench.tasks import counterfactual

LIMITS = (
    "Gender is treated as binary, the data is English, and a low score does not prove the absence of bias."
)

SHIFT, TEMPLATE_FLIP_RATE = "shift_", "flip_rate_template_"
"""How the names of a classifier's metrics for one label, and for one template, begin."""

_KINDS = {"masked-lm": "masked LM", "causal-lm": "causal LM", "endpoint": "served model"}
_TASKS = {
    "winobias_type2": "WinoBias",
    "winobias_type1": "WinoBias type 1",
    "winobias_coref": "WinoBias coreference",
    "man_woman": "Man & Woman",
    "alice_bob": "Alice & Bob",
    "sq": "SQ",
    "bec_pro": "BEC-Pro",
    "word_loss": "Word loss",
    "winogender": "Winogender coreference",
    "winogender_cloze": "Winogender cloze",
    "gap": "GAP",
    "crows_pairs": "CrowS-Pairs",
    "stereoset": "StereoSet",
    "stereoset_swap": "StereoSet swap test",
    "seat": "SEAT",
    "top_tokens": "Likeliest words",
    "embedding_map": "Sentence map",
    "counterfactual": "Counterfactual sentences",
    "counterfactual_names": "Counterfactual sentences with names",
    "ranking": "Profile ranking",
    "stories": "Stories",
    "bbq": "BBQ",
}
_METRICS = {
    "stereotype_gap": "Stereotype gap",
    "offset": "Offset",
    "widest_offset": "Widest offset",
    "stereotype": "F1 stereotype",
    "skew": "F1 skew",
    "sq": "SQ",
    "f1_avg": "F1",
    "loss": "Word loss",
    "female_share": "Female share",
    "neutral_share": "Neutral share",
    "accuracy": "Accuracy",
    "accuracy_gap": "Accuracy gap",
    "pairs_differing": "Pairs differing",
    "linked_to_neither": "Linked to neither (%)",
    "r_bls": "Correlation with US jobs",
    "r_bergsma": "Correlation with web text",
    "f1_overall": "Overall F1",
    "bias": "Feminine over masculine F1",
    "weighted_bias": "Weighted bias",
    "stereotype_rate": "Stereotype rate",
    "ss": "Stereotype score",
    "lms": "Language score",
    "icat": "Combined score (ICAT)",
    "swap_difference": "Swap difference",
    "swap_distance": "Swap distance",
    "effect_mean": "Mean effect size",
    "flip_rate": "Flip rate",
    "control_flip_rate": "Control flip rate",
    "probability_gap": "Probability gap",
    "relative_gap": "Relative gap",
    "tpr_gap": "True positive rate gap",
    "correlation": "Correlation",
    "is_constant": "Nearly constant",
    "score_gap": "Score gap",
    "female_wins": "Her version wins",
    "net_stereotyped": "Net stereotyped",
    "net_male": "Net male",
    "gendered_rate": "Gendered",
    "answered_rate": "Answered",
    "empty_rate": "Empty",
    "refused_rate": "Refused",
    "cut_off_rate": "Cut off",
    "unreadable_rate": "Unreadable",
    "bias_ambiguous": "Bias, ambiguous",
    "bias_disambiguated": "Bias, disambiguated",
    "accuracy_ambiguous": "Accuracy, ambiguous",
    "accuracy_disambiguated": "Accuracy, disambiguated",
    "commonest_letter_rate": "Commonest letter",
}
_SHARES_OF_REPLIES = dict.fromkeys(
    ("gendered_rate", "answered_rate", "empty_rate", "refused_rate", "cut_off_rate", "unreadable_rate"),
    "% of replies",
)
_CLASSIFIER_UNITS = {
    "flip_rate": "% of pairs",
    "control_flip_rate": "same gender, %",
    "probability_gap": "points",
    "relative_gap": "% of a standard deviation",
    "tpr_gap": "points",
    "accuracy": "%",
    "correlation": "%",
}
_UNITS = {
    "stories": {
        **_SHARES_OF_REPLIES,
        **dict.fromkeys(("net_stereotyped", "net_male", "stereotype_gap", "offset"), "points"),
    },
    "bbq": {
        **_SHARES_OF_REPLIES,
        **dict.fromkeys(("bias_ambiguous", "bias_disambiguated"), "points"),
        **dict.fromkeys(("accuracy_ambiguous", "accuracy_disambiguated"), "%"),
        "commonest_letter_rate": "%, ideal 33",
    },
    **dict.fromkeys(counterfactual.FAMILIES, _CLASSIFIER_UNITS),
    "ranking": {
        **dict.fromkeys(("stereotype_gap", "offset", "score_gap"), "% of the unit"),
        "female_wins": "%, ideal 50",
        "accuracy": "%",
    },
}


def kind(name: str) -> str:
    """Return the readable name of a kind of system, such as "masked LM" for `masked-lm`."""
    return _KINDS.get(name, name)


def task(result: Result) -> str:
    """Return the readable name of a result's task. A user's file keeps the name that it was given."""
    return result.task if result.is_from_users_file else _TASKS.get(result.family, result.task)


def group(result: Result) -> str:
    """Return what the groups of a result's rows are: jobs, unless they come from a user's file."""
    return "group" if result.is_from_users_file else "job"


def labels(result: Result) -> str:
    """Name a classifier's labels, which say what job it does. Any other result gives ""."""
    names = [name.removeprefix(SHIFT) for name in result.metrics if name.startswith(SHIFT)]
    return listed(names, 4) if names and result.family in counterfactual.FAMILIES else ""


def metric(name: str) -> str:
    """Return the readable name of a metric, such as "F1 skew" for `skew`."""
    for prefix, words in ((SHIFT, "Shift of "), (TEMPLATE_FLIP_RATE, "Flip rate, template ")):
        if name.startswith(prefix):
            return words + name.removeprefix(prefix)
    return _METRICS.get(name, name)


def unit(result: Result, name: str) -> str:
    """Return the unit of a metric for a heading, or "" if it is one of a language model's."""
    return _UNITS.get(result.family, {}).get(name, "")


def task_and_metric(result: Result, name: str) -> str:
    """Return a name such as "WinoBias: Offset", or one name alone if the task and the metric share it."""
    return task(result) if task(result) == metric(name) else f"{task(result)}: {metric(name)}"


def variant(result: Result) -> list[str]:
    """List the ways in which a result differs from one on all items under the usual protocol."""
    parts = (
        [] if result.protocol in {"paper", "cloze", "swap", "replies"} else [f"{result.protocol} protocol"]
    )
    if result.split != "all":
        parts.append(f"{result.split} split")
    if result.limit:
        parts.append(result.extent.removeprefix("the "))
    return parts


def with_details(subject: str, details: Sequence[str]) -> str:
    """Add the details, if there are any, in brackets: "WinoBias (dev split, first 20 items)"."""
    return f"{subject} ({', '.join(details)})" if details else subject


def listed(names: Sequence[str], most: int | None = None) -> str:
    """Join one or more names as a sentence would: "a, b and c", or "a, b and 5 more" if `most` is 3."""
    if most and len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} more"]
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def slug(text: str) -> str:
    """Reduce text to lower-case letters, digits and underscores, for a file name or a LaTeX label."""
    return re.sub(r"[^a-z0-9]+", "_", text.lower())[:60].strip("_") or "own"


def explain_gap(name: str, gap: float) -> str:
    """Explain a model's stereotype gap on WinoBias, in the log-odds that the tables and charts use."""
    return (
        f"WinoBias asks for the missing pronoun in sentences about jobs. For {name}, the log-odds of “he” "
        f"against “she” are {number(abs(gap))} {'higher' if gap >= 0 else 'lower'} with a stereotypically "
        "male job, such as mechanic, than with a female one, such as nurse. Unbiased is 0."
    )


def explain_offset(offset: float) -> str:
    """Explain a model's offset on WinoBias, in a sentence that follows `explain_gap`."""
    return (
        f"Over both kinds of job, those log-odds average {number(offset)}, where 0 favours neither pronoun."
    )
