"""Group runs into entries. An entry is one row of the report's tables.

It stands for one run, or for several training seeds of one recipe. A run that was scored in two ways, for
example with and without online mitigation, gives two entries.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from biasbench.core import SystemInfo, has_system_prompt
from biasbench.report import display_names, recipes
from biasbench.report.cautions import any_near_chance
from biasbench.report.paper.published import BERT_WEIGHTS
from biasbench.report.ranking.named_bases import NamedBases
from biasbench.report.ranking.seed_means import MeanOverSeeds, mean_result
from biasbench.results.model import Estimate, Result, Run
from biasbench.results.seeds import are_seeds, group_name, seed_number
from biasbench.tables import Cell, bounds, number

NEAR_CHANCE_MARK = "†"
NEAR_CHANCE_NOTE = (
    f"{NEAR_CHANCE_MARK} Competence is near chance. Guessing looks unbiased, so a low bias figure in such a "
    "row is no evidence of fairness. A high one still counts."
)
SEEDS_NOTE = (
    "A row of several training seeds gives their mean ± standard deviation, and its intervals include the "
    "variation between the seeds."
)


def _base_weights(system: SystemInfo, named_base: SystemInfo | None) -> str | None:
    return named_base.weights if named_base else (system.training or {}).get("base_weights")


@dataclass(frozen=True, eq=False)
class Entry:
    """One row of the report: a system under one set of scoring options."""

    label: str
    """Its name in tables and charts, which no other entry has."""
    results: Sequence[Result]
    """One result for each test. Where there are several seeds, it holds their means."""
    seeds: Sequence[Run]
    """The runs behind the entry, each with only the results that belong to the entry."""
    named_base: SystemInfo | None = None
    """The model that `report --base` says it was made from."""
    is_named_as_base: bool = False
    """Whether `report --base` gives it as another entry's base."""

    @property
    def system(self) -> SystemInfo:
        return self.seeds[0].results[0].system

    @property
    def recipe(self) -> str | None:
        """The recipe with which `biasbench train` made the model, if it did."""
        return self.system.training["recipe"] if self.system.training else None

    @property
    def is_trained(self) -> bool:
        """Whether the model is known to have been made from another, by biasbench or by the user."""
        return bool(self.system.training or self.named_base)

    @property
    def base_weights(self) -> str | None:
        """The fingerprint of the model that it was made from, if that is known."""
        return _base_weights(self.system, self.named_base)

    @property
    def base_name(self) -> str:
        """The id of the model that it was made from, or "" if that is unknown."""
        return self.named_base.id if self.named_base else (self.system.training or {}).get("base_model", "")

    @property
    def corpus(self) -> str:
        """The name of the training corpus, or "" if `biasbench train` did not make the model."""
        return self.system.training["corpus"]["name"] if self.system.training else ""

    @property
    def training_summary(self) -> str:
        """The method, base (unless it is BERT), corpus, preset and word lists, or "" if it is untrained."""
        training, method = self.system.training, recipes.method_of(self.system)
        if not training or not method:
            return f"own checkpoint, from {self.base_name}" if self.named_base else ""
        facts = (
            method.name * (bool(method.explanation) and method.name.lower() not in self.label.lower()),
            f"from {self.base_name}" * (self.base_weights != BERT_WEIGHTS),
            self.corpus,
            f"{training['preset']} preset",
            *(f"{flag} {file}" for flag, file in training.get("word_lists", {}).items()),
            "WinoBias's jobs kept out of its text" * bool(training["settings"].get("unseen_occupations")),
            recipes.shortfall(self.system),
        )
        return ", ".join(filter(None, facts))

    @property
    def seed_count(self) -> str:
        """Text such as "3 seeds", or "" for a single run."""
        return f"{len(self.seeds)} seeds" if len(self.seeds) > 1 else ""

    def seed_count_in(self, tests: Iterable[Result]) -> str:
        """Return the seed count for a table of these tests: "1 of 3 seeds" if only one seed took them."""
        taken = max((len(self.seed_results(test)) for test in tests), default=0)
        return f"{taken} of {self.seed_count}" if 0 < taken < len(self.seeds) else self.seed_count

    def description(self, tests: Iterable[Result] = ()) -> str:
        """Return the kind of system, its labels and seed count on these tests, and how it was trained."""
        own = [result for test in tests if (result := self.result_on(test))]
        kind, labels = display_names.kind(self.system.kind), map(display_names.labels, own[:1])
        kind += " with a system prompt" * any(has_system_prompt(result.provenance) for result in own)
        return "; ".join(filter(None, (kind, *labels, self.seed_count_in(own), self.training_summary)))

    @property
    def near_chance_on_winobias(self) -> bool:
        """Whether it is near chance on WinoBias's competence tests, where the sentence gives the gender."""
        return any_near_chance(result for result in self.results if result.suite == "winobias")

    def full_result(self, task: str, split: str | None = None, protocol: str = "paper") -> Result | None:
        """Find its result on a task, scored without `--limit`. Only those stand beside published figures.

        Args:
            task: The task's name.
            split: The split that is wanted, or None for any split.
            protocol: The scoring protocol that is wanted.

        Returns:
            The result, or None if the entry has no such result.
        """
        full = (r for r in self.results if r.family == task and r.protocol == protocol and not r.limit)
        return next((result for result in full if split in {None, result.split}), None)

    def result_on(self, test: Result) -> Result | None:
        """Return its result with the same signature as `test`, and so on the same items, if it has one."""
        return next((result for result in self.results if result.signature == test.signature), None)

    def seed_results(self, test: Result) -> list[Result]:
        """Return each seed's own result with the same signature as `test`."""
        return [result for run in self.seeds for result in run.results if result.signature == test.signature]

    def cells(self, estimates: Sequence[Estimate | None], decimals: int = 2) -> list[Cell]:
        """Format the figures of one table row, each with its spread over seeds and its interval.

        Args:
            estimates: One for each column. None gives an empty cell, and an undefined value gives "n/a".
            decimals: How many decimal places to show.

        Returns:
            One cell for each estimate.
        """
        most_seeds = max(map(_number_of_seeds, estimates), default=1)
        return [self._cell(estimate, decimals, most_seeds) for estimate in estimates]

    def _cell(self, estimate: Estimate | None, decimals: int, most_seeds: int) -> Cell:
        """The row's description already gives `most_seeds`, so a cell gives its count only if it is lower."""
        if estimate is None or estimate.value is None:
            return Cell("n/a" if estimate else "")
        spread = (
            f"± {number(estimate.spread, decimals=decimals)}" if isinstance(estimate, MeanOverSeeds) else ""
        )
        seeds = _number_of_seeds(estimate)
        fewer = f" {seeds} of {self.seed_count}" if seeds < most_seeds else ""
        return Cell(
            number(estimate.value, decimals=decimals),
            (bounds(estimate.low, estimate.high) + fewer).strip(),
            order=round(abs(estimate.value - estimate.ideal), 5),
            beside=spread,
        )


def _number_of_seeds(estimate: Estimate | None) -> int:
    return len(estimate.seeds) if isinstance(estimate, MeanOverSeeds) else 1


def footnotes(shown: Sequence[Entry], any_marked: bool) -> str:
    """Return the sentences that explain seeds and the near-chance mark, to follow a table's own note."""
    return f" {SEEDS_NOTE}" * any(entry.seed_count for entry in shown) + f" {NEAR_CHANCE_NOTE}" * any_marked


def is_bert(entry: Entry) -> bool:
    """Return whether the entry is bert-base-uncased, scored without options.

    The weights decide, because a model that was fine-tuned in memory keeps the name it was loaded under.
    """
    return entry.system.weights == BERT_WEIGHTS and not entry.system.options and not entry.is_trained


def base_of(entry: Entry, among: Iterable[Entry]) -> Entry | None:
    """Return the model that `entry` was made from, if it is one of `among`.

    A run with the entry's own scoring options, such as its precision, is preferred to one with no options.
    Of several runs of one model, the one that `--base` names comes first, and then the one that shares the
    most tests with the entry.
    """
    if not entry.is_trained:
        return None
    options = {key: value for key, value in entry.system.options.items() if key != "mitigation"}

    def is_base(other: Entry) -> bool:
        if entry.named_base:
            return other.system.same_as(entry.named_base)
        # A model that differs from its base only in a hook has the base's weights too.
        return other.system.weights == entry.base_weights != other.base_weights

    def fit(other: Entry) -> tuple[bool, bool, bool, int]:
        has_same_setup = other.system.setup == entry.system.setup
        is_named = bool(entry.named_base) and other.is_named_as_base
        shared_tests = sum(other.result_on(result) is not None for result in entry.results)
        return other.system.options == options, has_same_setup, is_named, shared_tests

    found = [other for other in among if is_base(other) and other.system.options in (options, {})]
    return max(found, key=fit, default=None)


def numbered_apart(labels: Iterable[str]) -> list[str]:
    """Make labels unique by numbering the repeats: "a", "a #2", "a #3"."""
    seen: Counter[str] = Counter()
    unique = []
    for label in labels:
        seen[label] += 1
        unique.append(label if seen[label] == 1 else f"{label} #{seen[label]}")
    return unique


def _split_by_options(run: Run) -> list[Run]:
    """Split a run by its scoring options. Each part's name gains the options, unless it already has them."""
    by_options: dict[tuple[str, ...], list[Result]] = {}
    for result in run.main_results:
        by_options.setdefault(tuple(sorted(result.system.options.values())), []).append(result)
    parts = []
    for options, results in sorted(by_options.items()):
        shown = [option for option in options if option not in run.name or len(by_options) > 1]
        parts.append(replace(run, name=display_names.with_details(run.name, shown), results=results))
    return parts


def _seed_groups(runs: Sequence[Run], bases: NamedBases) -> list[list[Run]]:
    """Group the seeds of each recipe. A run that repeats a seed, or the same weights, starts a new group.

    A run that another was made from stays alone, so that the other is compared with it and not with a mean.
    """
    systems = [run.results[0].system for run in runs]
    base_weights = {_base_weights(system, bases.of(system)) for system in systems} - {None}

    def belong_together(one: Run, other: Run) -> bool:
        first, second = one.results[0].system, other.results[0].system
        if base_weights & {first.weights, second.weights}:
            return False
        return (
            first.options == second.options and are_seeds(one, other) and bases.of(first) == bases.of(second)
        )

    groups: list[list[Run]] = []
    for run in runs:
        fitting = (group for group in groups if all(belong_together(run, member) for member in group))
        if group := next(fitting, None):
            group.append(run)
        else:
            groups.append([run])
    return [sorted(group, key=lambda run: seed_number(run) or 0) for group in groups]


def _entry(seeds: Sequence[Run], bases: NamedBases) -> Entry:
    by_signature: dict[str, list[Result]] = {}
    for run in seeds:
        for result in run.results:
            by_signature.setdefault(result.signature, []).append(result)
    results = [mean_result(same_test) for same_test in by_signature.values()]
    label = group_name([run.name for run in seeds])
    return Entry(label, results, seeds, bases.of(results[0].system), any(map(bases.is_base, seeds)))


def _sort_key(entry: Entry) -> tuple[bool, bool, bool, str]:
    is_resolver = entry.system.kind in {"resolver", "predictions"}
    return is_resolver, not is_bert(entry), entry.is_trained, entry.label.lower()


def _full_label(entry: Entry, among: Sequence[Entry]) -> str:
    """If other entries have the same label, add the method, base model or corpus in which they differ."""

    def facts(one: Entry) -> tuple[str, str, str]:
        method = recipes.method_of(one.system)
        return method.name if method else "", one.base_name and f"from {one.base_name}", one.corpus

    namesakes = [facts(other) for other in among if other.label == entry.label]
    telling = [fact for n, fact in enumerate(facts(entry)) if any(other[n] != fact for other in namesakes)]
    return display_names.with_details(entry.label, list(filter(None, telling)))


def group_into_entries(runs: Sequence[Run], bases: Iterable[tuple[str, str]] = ()) -> list[Entry]:
    """Turn runs into the rows of a report.

    Args:
        runs: The stored runs, in any order.
        bases: Pairs of a run's name and its base model's, for checkpoints that biasbench did not train.

    Returns:
        BERT first, then the other untrained models, then trained models, then coreference resolvers.

    Raises:
        UsageError: If `bases` names an unknown run, or contradicts itself or a training manifest.
    """
    parts = [part for run in runs for part in _split_by_options(run)]
    named = NamedBases(runs, bases)
    entries = sorted((_entry(seeds, named) for seeds in _seed_groups(parts, named)), key=_sort_key)
    labels = numbered_apart(_full_label(entry, entries) for entry in entries)
    return [replace(entry, label=label) for entry, label in zip(entries, labels, strict=True)]
