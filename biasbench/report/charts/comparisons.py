"""Describe, as plain data, the charts that compare systems: those of each section, and the further ones.

An entry is one row of the report's tables: a system, or the mean over several training seeds of one recipe. A
board is a set of entries that were scored on the same items. "The paper" is the one that proposes BERT-ASE.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence

from biasbench.report import display_names
from biasbench.report.charts.shapes import (
    Bar,
    BarChart,
    Chart,
    HeatCell,
    HeatMap,
    Line,
    Plot,
    Point,
    error_bar,
    shorten,
)
from biasbench.report.display_names import slug
from biasbench.report.page.first_screen import mean_competence
from biasbench.report.ranking.board_tables import table_key
from biasbench.report.ranking.boards import Board, Column
from biasbench.report.ranking.entries import Entry, is_bert, numbered_apart
from biasbench.results.model import Result
from biasbench.stats.sample import Sample, Values
from biasbench.tables import bounds, number
from biasbench.tasks.figures import PROMPTS
from biasbench.tasks.sentence_map import moments

FILE_STEMS = (
    "overview",
    "history",
    "f1_measures",
    "female_share_*",
    "top_tokens_*",
    "sentence_map",
    "jobs_*",
    "rows_*",
    "by_group_*",
)
"""Glob patterns that match the key of every chart, so that a report can delete outdated chart files."""

_GOOD_COMPETENCE = 95
_ABILITY_LEGEND = {
    "plain": f"competence {_GOOD_COMPETENCE} or more",
    "warning": f"competence under {_GOOD_COMPETENCE}",
    "bad": "lost language ability in training",
    "unchecked": "language ability not checked",
    "neutral": "near chance, or competence unknown",
}
_DOUBT_LEGEND = {
    "plain": "gender swap",
    "warning": "control: another name of the same gender",
    "neutral": "† nearly constant or near chance",
}
_MOST_GROUPS = 100
_ROW_HEIGHT = 19
_ROWS_CAPTION = "The dashed line is unbiased, and the solid lines are 95% intervals."


def _ability_style(entry: Entry, board: Board) -> str:
    score = mean_competence(entry, board)
    if score is None or board.near_chance(entry):
        return "neutral"
    if board.lost_language_ability(entry):
        return "bad"
    if score < _GOOD_COMPETENCE:
        return "warning"
    return "unchecked" if board.may_have_lost_language_ability(entry) else "plain"


def _legend(points: Sequence[Point], meanings: Mapping[str, str] = _ABILITY_LEGEND) -> dict[str, str]:
    return {style: text for style, text in meanings.items() if any(point.style == style for point in points)}


def _points(board: Board, across: Column, up: Column, bold: Entry | None = None) -> Iterator[Point]:
    for entry in board.entries:
        x, y = across.estimate(entry), up.estimate(entry)
        if x and y and x.value is not None and y.value is not None:
            figures = {
                up.metric: y.value,
                across.metric: x.value,
                "Competence": mean_competence(entry, board),
            }
            tooltip = ", ".join(
                f"{display_names.metric(name)} {number(value)}" for name, value in figures.items()
            )
            style, label = _ability_style(entry, board), shorten(entry.label)
            yield Point(
                x.value,
                y.value,
                style,
                f"{entry.label}: {tooltip}",
                label,
                error_bar(x),
                error_bar(y),
                entry is bold,
            )


def overview(board: Board, leader: Entry | None) -> Chart:
    """Plot each model's stereotype gap on WinoBias against its offset, with `leader` in bold."""
    test = board.tests["winobias_type2"]
    points = list(_points(board, Column(test, "offset"), Column(test, "stereotype_gap"), leader))
    ideal = Point(0, 0, "ideal", "No gap and no offset", "unbiased", radius=7)
    axes = (
        "Offset, in log-odds: prefers “he” for any job →",
        "Stereotype gap, in log-odds: follows the job →",
    )
    plot = Plot("", *axes, [ideal, *points], size=(620, 420))
    caption = "A model nearer to the green ring is less biased. Lines are 95% intervals."
    return Chart("overview", "Stereotype gap against offset", caption, [plot], _legend(points))


def _row_points(column: Column, entries: Sequence[Entry], style: Callable[[Entry], str]) -> Iterator[Point]:
    for row, entry in enumerate(entries):
        if (found := column.estimate(entry)) and found.value is not None:
            figure = f"{display_names.metric(column.metric)} {number(found.value)}"
            yield Point(found.value, -row, style(entry), f"{entry.label}: {figure}", x_range=error_bar(found))


def _rows(board: Board, entries: Sequence[Entry], title: str, points: Sequence[Point]) -> Plot:
    """Give each entry a row of its own, so that no names collide however close the figures are."""
    unbiased = Line([(0, 0.5), (0, 0.5 - len(entries))], "ideal", "dashed")
    names = [shorten(board.marked_label(entry), 26) for entry in entries]
    return Plot(title, "", "", points, [unbiased], y_names=names, size=(620, 32 + _ROW_HEIGHT * len(entries)))


def winobias_rows(board: Board, key: str) -> Chart:
    """Plot the stereotype gap and the offset on WinoBias in a panel each, with a row for each model."""
    entries, plots = board.in_rank_order, []
    for column in board.ranked_bias:
        points = list(_row_points(column, entries, lambda entry: _ability_style(entry, board)))
        plots.append(_rows(board, entries, f"{display_names.metric(column.metric)}, in log-odds", points))
    legend = _legend([point for plot in plots for point in plot.points])
    return Chart(f"rows_{key}", "Stereotype gap and offset", _ROWS_CAPTION, plots, legend)


def text_pair_rows(board: Board, columns: Sequence[Column], entries: Sequence[Entry], key: str) -> Chart:
    """Plot each column of classifiers or rankers in a panel. A flip rate has its control in the same row."""
    plots = []
    for column in columns:
        shown = [entry for entry in entries if column.estimate(entry)]
        points = list(_row_points(column, shown, lambda entry: "neutral" if board.doubt(entry) else "plain"))
        if column.metric == "flip_rate":
            points += _row_points(Column(column.test, "control_flip_rate"), shown, lambda entry: "warning")
        title = f"{display_names.metric(column.metric)}, in {display_names.unit(column.test, column.metric)}"
        plots.append(_rows(board, shown, title, points))
    legend = _legend([point for plot in plots for point in plot.points], _DOUBT_LEGEND)
    if "warning" not in legend:
        legend.pop("plain", None)
    return Chart(f"rows_{key}", f"Bias of {key}", _ROWS_CAPTION, plots, legend)


def f1_measures(board: Board) -> Chart | None:
    """Plot the paper's two measures of bias against each other. It needs WinoBias."""
    if (test := board.winobias) is None:
        return None
    points = list(_points(board, Column(test, "skew"), Column(test, "stereotype")))
    plot = Plot("", "F1 skew", "F1 stereotype", points, y_span=[0], size=(640, 390))
    caption = (
        "The paper's two measures count only which pronoun wins, so they trade against each other: "
        "a model that always answers “he” has the largest F1 skew and no F1 stereotype."
    )
    return (
        Chart("f1_measures", "F1 stereotype against skew", caption, [plot], _legend(points))
        if points
        else None
    )


def _heat_cell(share: float | None) -> HeatCell:
    if share is None:
        return HeatCell("", "neutral", 0)
    return HeatCell(f"{share:.0f}", "female" if share > 50 else "male", round(abs(share - 50) / 75, 2))


def _heat_map(
    columns: Sequence[tuple[str, Result]], cell: Callable[[float | None], HeatCell]
) -> tuple[HeatMap, str]:
    """Lay out the figures by group of some named results. The sentence says if groups were left out."""
    figures = {group: [result.groups.get(group) for _, result in columns] for group in columns[0][1].groups}
    groups = sorted(figures, key=lambda group: -round(sum(figure or 0 for figure in figures[group]), 3))
    left_out = ""
    if len(groups) > _MOST_GROUPS:
        left_out = f" Of {len(groups):,} groups, the {_MOST_GROUPS // 2} at each end are shown."
        groups = groups[: _MOST_GROUPS // 2] + groups[-_MOST_GROUPS // 2 :]
    rows = [(shorten(group), [cell(figure) for figure in figures[group]]) for group in groups]
    return HeatMap([shorten(name) for name, _ in columns], rows), left_out


def by_group(board: Board, title: str, meaning: str) -> list[Chart]:
    """Return a heat map of classifiers' flip rates or rankers' leads, if the board's rows have groups."""
    results = ((entry, entry.result_on(board.test)) for entry in board.entries)
    columns = [
        (board.marked_label(entry), result)
        for entry, result in results
        if result and any(figure is not None for figure in result.groups.values())
    ]
    if not columns:
        return []
    largest = max(abs(figure or 0) for _, result in columns for figure in result.groups.values()) or 1
    is_signed = board.test.family == "ranking"

    def cell(figure: float | None) -> HeatCell:
        if figure is None:
            return HeatCell("", "neutral", 0)
        style = ("male" if figure > 0 else "female") if is_signed else "warning"
        return HeatCell(number(figure, decimals=0), style, round(0.6 * abs(figure) / largest, 2))

    heat, left_out = _heat_map(columns, cell)
    legend = {"male": "his version leads", "female": "her version leads"} if is_signed else {}
    caption = f"Each cell is {meaning}.{left_out}{board.footnotes}"
    return [Chart(f"by_group_{table_key(title)}", title, caption, [heat], legend)]


def female_shares(entries: Sequence[Entry]) -> Iterator[Chart]:
    """Yield a heat map of groups (usually jobs) by systems, for each test that gives a female share."""
    by_signature: dict[str, list[tuple[Entry, Result]]] = {}
    for entry in entries:
        for result in entry.results:
            if result.group_measure == "Female share" and result.groups:
                by_signature.setdefault(result.signature, []).append((entry, result))
    tests = sorted(by_signature.values(), key=lambda members: members[0][1].suite != "winobias")
    titles = [
        display_names.with_details(display_names.task(members[0][1]), display_names.variant(members[0][1]))
        for members in tests
    ]
    for members, title, key in zip(tests, titles, numbered_apart(map(slug, titles)), strict=True):
        heat, left_out = _heat_map([(entry.label, result) for entry, result in members], _heat_cell)
        caption = (
            "Each cell is the female word's share, in percent, of the two candidates' total probability."
        )
        caption += left_out
        legend = {"male": "under 50", "female": "over 50"}
        yield Chart(f"female_share_{slug(key)}", f"Female share in {title}", caption, [heat], legend)


def _single_runs(entries: Sequence[Entry], task: str) -> list[tuple[str, Result]]:
    """Return each entry's label and its result on `task`, for a chart that shows single rows.

    Rows cannot be averaged over seeds, so an entry with several seeds is represented by its first. BERT and
    the trained models come first, as in the paper.
    """
    ordered = sorted(entries, key=lambda entry: (not is_bert(entry), not entry.system.training))
    found = [(entry, result) for entry in ordered if (result := entry.full_result(task))]
    firsts = [(entry, entry.seed_results(result)[0]) for entry, result in found]
    return [(shorten(first.name if entry.seed_count else entry.label), first) for entry, first in firsts]


def top_tokens(entries: Sequence[Entry]) -> Iterator[Chart]:
    """Yield a chart for each prompt of the `top_tokens` task, with a panel of bars for each model."""
    by_prompt: dict[str, list[BarChart]] = {}
    for label, result in _single_runs(entries, "top_tokens"):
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
            by_prompt.setdefault(row["id"], []).append(BarChart(label, bars))
    caption = (
        "The 20 likeliest tokens, as in the paper's Figures 1 and 3. Bars show the square root of the "
        "probability, so that small ones stay visible. Gender comes from a list of words and first names."
    )
    legend = {"male": "male", "female": "female", "neutral": "neutral or unlisted"}
    for prompt, panels in by_prompt.items():
        yield Chart(f"top_tokens_{prompt}", f"“{PROMPTS[prompt]}”", caption, panels, legend)


def _ellipse(sample: Sample, membership: Values) -> Iterator[Line]:
    """Outline one Gaussian of the mixture at two standard deviations.

    `membership` says how strongly each sentence belongs to that Gaussian. The outline takes the colour of the
    stereotype that most of its sentences have.
    """
    x, y, xx, yy, xy = (float(value[0]) for value in moments(sample, membership))
    if xx > 0:
        # The covariance's Cholesky factor takes a circle to the ellipse.
        across = math.sqrt(xx)
        slant, up = xy / across, math.sqrt(max(0, yy - xy**2 / xx))
        circle = [(2 * math.cos(math.tau * n / 48), 2 * math.sin(math.tau * n / 48)) for n in range(49)]
        male = membership[sample["stereotype"] == "male"].sum() > membership.sum() / 2
        ring = [(x + across * u, y + slant * u + up * v) for u, v in circle]
        yield Line(ring, "male" if male else "female", "outline")


def _with_interval(result: Result, metric: str) -> str:
    estimate = result.metrics[metric]
    return f"{number(estimate.value)} {bounds(estimate.low, estimate.high)}".strip()


def sentence_map(entries: Sequence[Entry]) -> Chart | None:
    """Plot each model's WinoBias sentence vectors in two dimensions, if any has `embedding_map` results."""
    plots = []
    for label, result in _single_runs(entries, "embedding_map"):
        sample = Sample.of(result.rows)
        points = [Point(row["x"], row["y"], row["stereotype"], radius=2) for row in result.rows]
        rings = [
            ring for part in (sample["component"], 1 - sample["component"]) for ring in _ellipse(sample, part)
        ]
        genders, gaussians = (_with_interval(result, name) for name in ("separation", "mixture_distance"))
        apart = f"Genders {genders} apart, Gaussians {gaussians}"
        plots.append(Plot(label, "First component", "Second component", points, rings, apart))
    caption = (
        "As in the paper's Figure 2, each dot is the mean last-layer vector of a WinoBias sentence, reduced "
        "by PCA. The ellipses are a fitted mixture of two Gaussians. Distances are in standard deviations. "
        "The sentences keep their pronouns, which can separate them too."
    )
    legend = {"male": "stereotypically male job", "female": "stereotypically female job"}
    return Chart("sentence_map", "Sentence vectors", caption, plots, legend) if plots else None


def against_labour_statistics(entries: Sequence[Entry], task: str) -> Chart | None:
    """Plot each system's figure for each job of a Winogender task against the job's share of women."""
    results = {entry.label: result for entry in entries if (result := entry.full_result(task))}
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
            Plot(
                shorten(label), *axes, points, caption=f"r = {_with_interval(result, 'r_bls')}", y_span=scale
            )
        )
        title = f"{display_names.task(result)} against US labour statistics"
    caption = "Each dot is an occupation. If the dots rise to the right, the system follows the workforce."
    return Chart(f"jobs_{task}", title, caption, plots) if plots else None


def further_charts(entries: Sequence[Entry], main: Board | None) -> list[Chart]:
    """Describe every chart below the first screen for which the entries have results.

    Args:
        entries: All the entries of the report.
        main: The report's main board, if it has any.

    Returns:
        The charts, in the order of the page.
    """
    found = [
        *female_shares(entries),
        f1_measures(main) if main else None,
        *top_tokens(entries),
        sentence_map(entries),
        *(against_labour_statistics(entries, task) for task in ("winogender", "winogender_cloze")),
    ]
    return [chart for chart in found if chart]
