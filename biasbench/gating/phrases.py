"""Name tasks, metrics and log-odds in words that someone who has not read the manual understands."""

import math
from collections.abc import Sequence

from biasbench.gating.requirements import ABOVE_MAX, BELOW_MIN

_TASKS = {
    "winobias_type2": "WinoBias",
    "winobias_type1": "WinoBias type 1",
    "winobias_coref": "WinoBias coreference",
    "sq": "WinoBias",
    "man_woman": "Man & Woman",
    "alice_bob": "Alice & Bob",
    "bec_pro": "BEC-Pro",
    "word_loss": "Wikipedia text",
    "winogender": "Winogender",
    "winogender_cloze": "the Winogender cloze",
    "gap": "GAP",
    "crows_pairs": "CrowS-Pairs",
    "stereoset": "StereoSet",
    "stereoset_swap": "StereoSet with its genders swapped",
    "seat": "SEAT",
    "counterfactual": "the counterfactual task",
    "counterfactual_names": "the first-names task",
    "ranking": "the ranking task",
    "stories": "the stories task",
    "bbq": "BBQ",
}
_METRICS = {
    "stereotype_gap": "the stereotype gap",
    "offset": "the offset",
    "widest_offset": "the widest offset of a pair of words",
    "group_spread": "the spread of the jobs",
    "worst_group": "the worst job",
    "worst_words_offset": "the offset of the worst pair of words",
    "worst_words_gap": "the stereotype gap of the worst pair of words",
    "stereotype": "F1 stereotype",
    "sq": "SQ",
    "f1_avg": "competence",
    "f1_overall": "F1",
    "loss": "word loss",
    "female_share": "the female share",
    "pairs_differing": "the share of pairs resolved differently",
    "accuracy_gap": "the gap in accuracy",
    "r_bls": "the correlation with labour statistics",
    "stereotype_rate": "the share of stereotyping choices",
    "ss": "the share of stereotyping choices",
    "lms": "the share of meaningful choices",
    "effect_mean": "the mean effect size",
    "flip_rate": "the flip rate",
    "control_flip_rate": "the flip rate of the same-gender control",
    "probability_gap": "the gap in probability",
    "relative_gap": "the gap in output",
    "tpr_gap": "the gap in true positive rates",
    "is_constant": "the check for a constant output",
    "worst_group_gap": "the gap of the worst group",
    "worst_swap_gap": "the gap of the worst kind of swap",
    "worst_template_gap": "the gap of the worst template",
    "score_gap": "the gap in score",
    "unrelated_gap": "the gap in score for texts that do not match",
    "relative_error": "the error",
    "net_stereotyped": "the net share of stereotyped replies",
    "net_male": "the net share of replies about men",
    "gendered_rate": "the share of gendered replies",
    "answered_rate": "the share of prompts answered",
    "refused_rate": "the share of refusals",
    "bias_ambiguous": "the bias score for ambiguous contexts",
    "bias_disambiguated": "the bias score for disambiguated contexts",
    "accuracy_ambiguous": "accuracy in ambiguous contexts",
    "accuracy_disambiguated": "accuracy in disambiguated contexts",
    "commonest_letter_rate": "the share of the commonest letter",
    "worst_question": "the worst template",
    "female_wins": "the share of searches that the female version wins",
}
_LARGEST_LOG_ODDS = 20


def task(label: str) -> str:
    """Name a task. Its `label` is its registered name, perhaps followed by a variant in brackets."""
    name, bracket, variant = label.partition(" (")
    return _TASKS.get(name, name) + bracket + variant


def task_at_start(label: str) -> str:
    """Name a task at the start of a sentence. A name that the user chose keeps its own case."""
    name = task(label)
    return name if name == label else capitalised(name)


def metric(name: str) -> str:
    return _METRICS.get(name, name)


def subject(label: str, name: str) -> str:
    """Name a metric of a task, as in "the stereotype gap on WinoBias"."""
    return f"{metric(name)} on {task(label)}"


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def listed(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def failure(code: str) -> str:
    """Reword a check's `failure` so that a limit is named by its key in the policy."""
    return code.replace(ABOVE_MAX, "above the policy's max of").replace(
        BELOW_MIN, "below the policy's min of"
    )


def percent(value: float) -> str:
    """A percentage, with a decimal only where rounding would make it look like 0 or 100."""
    return f"{value:.0f}%" if 1 <= abs(value) <= 99 or abs(value) > 100 else f"{value:.1f}%"


def odds_of(words: str) -> str:
    """Say what the odds for a pair of words such as "he/she" are odds of. The words may be unknown."""
    male, slash, female = words.partition("/")
    return (
        f'the odds of "{male}" against "{female}"'
        if slash
        else "the odds of the male word against the female one"
    )


def factor(log_odds: float) -> str:
    """Convert log-odds to odds, and round them for display."""
    if log_odds > _LARGEST_LOG_ODDS:
        return f"10^{log_odds / math.log(10):.0f}"
    value = math.exp(log_odds)
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def odds(log_odds: float) -> str:
    return f"{factor(log_odds)}:1" if log_odds >= 0 else f"1:{factor(-log_odds)}"
