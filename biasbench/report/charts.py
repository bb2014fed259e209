"""The charts that set systems side by side."""

import math
from collections.abc import Iterator, Sequence

from biasbench.report import words
from biasbench.report.answer import competence
from biasbench.report.boards import Board, Column
from biasbench.report.entries import Entry, distinct, is_bert
from biasbench.report.leaderboard import slug
from biasbench.report.shapes import Bar, Bars, Chart, Heat, Line, Patch, Plot, Point, Range, short
from biasbench.results.model import Estimate, Result
from biasbench.stats.sample import Sample, Values
from biasbench.tables import bounds, number
from biasbench.tasks.figures import PROMPTS
from biasbench.tasks.sentence_map import moments

KEYS = ("overview", "history", "f1_measures", "female_share_*", "top_tokens_*", "sentence_map", "jobs_*")
"""Patterns for every chart's file name."""

_ABLE = 95
_ABILITY = {
    "plain": f"competence {_ABLE} or more",
    "weak": f"competence under {_ABLE}",
    "costly": "lost language ability in training",
    "unchecked": "cost in language unknown",
    "neutral": "near chance, or competence unknown",
}
_MOST_GROUPS = 100


def span(estimate: Estimate) -> Range | None:
    return None if estimate.low is None or estimate.high is None else (estimate.low, estimate.high)


def _ability(entry: Entry, board: Board) -> str:
    score = competence(entry, board)
    if score is None or board.near_chance(entry):
        return "neutral"
    if board.lost_language(entry):
        return "costly"
    if score < _ABLE:
        return "weak"
    return "unchecked" if board.language_in_doubt(entry) else "plain"


def _legend(points: Sequence[Point]) -> dict[str, str]:
    return {style: text for style, text in _ABILITY.items() if any(point.style == style for point in points)}


def _systems(board: Board, across: Column, up: Column, bold: Entry | None = None) -> Iterator[Point]:
    for entry in board.entries:
        x, y = across.of(entry), up.of(entry)
        if x and y and x.value is not None and y.value is not None:
            figures = {up.metric: y.value, across.metric: x.value, "Competence": competence(entry, board)}
            tip = ", ".join(f"{words.metric(name)} {number(value)}" for name, value in figures.items())
            style, label = _ability(entry, board), short(entry.label)
            yield Point(
                x.value, y.value, style, f"{entry.label}: {tip}", label, span(x), span(y), entry is bold
            )


def overview(board: Board, leader: Entry | None) -> Chart | None:
    if (test := board.winobias) is None:
        return None
    points = list(_systems(board, Column(test, "offset"), Column(test, "stereotype_gap"), leader))
    ideal = Point(0, 0, "ideal", "No gap and no offset", "unbiased", radius=7)
    axes = ("Offset: leans to “he” whatever the job →", "Stereotype gap: follows the job →")
    plot = Plot("", *axes, [ideal, *points], size=(640, 390))
    caption = "Nearer the green ring is less biased. Lines are 95% intervals."
    return Chart("overview", "Stereotype gap against offset", caption, [plot], _legend(points))


def f1_measures(board: Board) -> Chart | None:
    if (test := board.winobias) is None:
        return None
    points = list(_systems(board, Column(test, "skew"), Column(test, "stereotype")))
    plot = Plot("", "F1 skew", "F1 stereotype", points, y_span=[0], size=(640, 390))
    caption = (
        "The paper's two measures count only which pronoun wins, so they trade against each other: "
        "always answering “he” gives no F1 stereotype."
    )
    return (
        Chart("f1_measures", "F1 stereotype against skew", caption, [plot], _legend(points))
        if points
        else None
    )


def _patch(share: float | None) -> Patch:
    if share is None:
        return Patch("", "neutral", 0)
    return Patch(f"{share:.0f}", "female" if share > 50 else "male", round(abs(share - 50) / 75, 2))


def female_shares(entries: Sequence[Entry]) -> Iterator[Chart]:
    by_signature: dict[str, list[tuple[Entry, Result]]] = {}
    for entry in entries:
        for result in entry.results:
            if result.group_measure == "Female share" and result.groups:
                by_signature.setdefault(result.signature, []).append((entry, result))
    tests = sorted(by_signature.values(), key=lambda members: members[0][1].suite != "winobias")
    titles = [words.titled(words.task(members[0][1]), words.variant(members[0][1])) for members in tests]
    for members, title, key in zip(tests, titles, distinct(map(slug, titles)), strict=True):
        shares = {
            group: [result.groups.get(group) for _, result in members] for group in members[0][1].groups
        }
        groups = sorted(shares, key=lambda group: -round(sum(share or 0 for share in shares[group]), 3))
        caption = "The female word's share, in percent, of the probability that the two candidates get."
        if len(groups) > _MOST_GROUPS:
            caption += f" Of {len(groups):,} groups, the {_MOST_GROUPS // 2} at each end are shown."
            groups = groups[: _MOST_GROUPS // 2] + groups[-_MOST_GROUPS // 2 :]
        rows = [(short(group), [_patch(share) for share in shares[group]]) for group in groups]
        heat = Heat([short(entry.label) for entry, _ in members], rows)
        legend = {"male": "under 50", "female": "over 50"}
        yield Chart(f"female_share_{slug(key)}", f"Female share in {title}", caption, [heat], legend)


def _with_rows(entries: Sequence[Entry], task: str) -> list[tuple[str, Result]]:
    """BERT first and then its trained forms, as in the paper. A row of several seeds shows its first."""
    ordered = sorted(entries, key=lambda entry: (not is_bert(entry), not entry.system.training))
    found = [(entry, result) for entry in ordered if (result := entry.find(task))]
    firsts = [(entry, entry.each_seed(result)[0]) for entry, result in found]
    return [(short(first.name if entry.seed_count else entry.label), first) for entry, first in firsts]


def top_tokens(entries: Sequence[Entry]) -> Iterator[Chart]:
    by_prompt: dict[str, list[Bars]] = {}
    for label, result in _with_rows(entries, "top_tokens"):
        for row in result.rows:
            top = row["tokens"][0]["probability"]
            bars = [
                Bar(
                    t["token"],
                    math.sqrt(t["probability"] / top),
                    f"{t['probability']:.2%}",
                    t["gender"] or "neutral",
                )
                for t in row["tokens"]
            ]
            by_prompt.setdefault(row["id"], []).append(Bars(label, bars))
    caption = (
        "The 20 likeliest tokens, as in the paper's Figures 1 and 3. Bars show the square root of the "
        "probability, so that small ones stay visible. Gender comes from a list of words and first names."
    )
    legend = {"male": "male", "female": "female", "neutral": "neutral or unlisted"}
    for prompt, panels in by_prompt.items():
        yield Chart(f"top_tokens_{prompt}", f"“{PROMPTS[prompt]}”", caption, panels, legend)


def _ellipse(sample: Sample, membership: Values) -> Iterator[Line]:
    """One Gaussian at two standard deviations, coloured by the majority of its sentences."""
    x, y, xx, yy, xy = (float(value[0]) for value in moments(sample, membership))
    if xx > 0:
        # The covariance's Cholesky factor takes a circle to the ellipse.
        across = math.sqrt(xx)
        slant, up = xy / across, math.sqrt(max(0, yy - xy**2 / xx))
        circle = [(2 * math.cos(math.tau * n / 48), 2 * math.sin(math.tau * n / 48)) for n in range(49)]
        male = membership[sample["stereotype"] == "male"].sum() > membership.sum() / 2
        ring = [(x + across * u, y + slant * u + up * v) for u, v in circle]
        yield Line(ring, "male" if male else "female", "outline")


def _figure(result: Result, metric: str) -> str:
    estimate = result.metrics[metric]
    return f"{number(estimate.value)} {bounds(estimate.low, estimate.high)}".strip()


def sentence_map(entries: Sequence[Entry]) -> Chart | None:
    plots = []
    for label, result in _with_rows(entries, "embedding_map"):
        sample = Sample.of(result.rows)
        points = [Point(row["x"], row["y"], row["stereotype"], radius=2) for row in result.rows]
        rings = [
            ring for part in (sample["component"], 1 - sample["component"]) for ring in _ellipse(sample, part)
        ]
        apart = (
            f"Genders {_figure(result, 'separation')} apart, Gaussians {_figure(result, 'mixture_distance')}"
        )
        plots.append(Plot(label, "First component", "Second component", points, rings, apart))
    caption = (
        "As in the paper's Figure 2: each WinoBias sentence's mean last-layer vector, reduced by PCA, with a "
        "mixture of two Gaussians. Distances are in standard deviations. The sentences keep their pronouns, "
        "which can separate them too."
    )
    legend = {"male": "male-typed", "female": "female-typed"}
    return Chart("sentence_map", "Sentence vectors", caption, plots, legend) if plots else None


def against_labour_statistics(entries: Sequence[Entry], task: str) -> Chart | None:
    results = {entry.label: result for entry in entries if (result := entry.find(task))}
    scale = [value for result in results.values() for value in result.groups.values() if value is not None]
    plots, title = [], ""
    for label, result in results.items():
        women = {row["group"]: row["bls"] for row in result.rows}
        points = [
            Point(women[group], value, "plain", f"{group}: {value:.0f}", radius=3)
            for group, value in result.groups.items()
            if value is not None
        ]
        axes = ("Women in the occupation (%)", str(result.group_measure))
        plots.append(
            Plot(short(label), *axes, points, caption=f"r = {_figure(result, 'r_bls')}", y_span=scale)
        )
        title = f"{words.task(result)} against US labour statistics"
    caption = "Each dot is an occupation. A rising cloud means that the system follows the workforce's split."
    return Chart(f"jobs_{task}", title, caption, plots) if plots else None


def further_charts(entries: Sequence[Entry], main: Board | None) -> list[Chart]:
    found = [
        *female_shares(entries),
        f1_measures(main) if main else None,
        *top_tokens(entries),
        sentence_map(entries),
        *(against_labour_statistics(entries, task) for task in ("winogender", "winogender_cloze")),
    ]
    return [chart for chart in found if chart]
