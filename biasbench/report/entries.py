"""The rows of a report: one for each run, or group of seeds, under each set of scoring options."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from biasbench.core import SystemInfo
from biasbench.report import words
from biasbench.report.pooling import Pooled, pooled
from biasbench.report.published import BERT_WEIGHTS
from biasbench.results.model import Estimate, Result, Run
from biasbench.results.seeds import Seed, group_name, seed_of
from biasbench.tables import Cell, bounds, number
from biasbench.tasks.custom import task_file

FLAG = "†"
FLAG_NOTE = f"{FLAG} Competence is too close to chance for the bias figures to mean much."
SEEDS_NOTE = (
    "A row of several seeds has their mean ± standard deviation, and its intervals count the seeds too."
)


@dataclass(frozen=True, eq=False)
class Entry:
    label: str
    results: Sequence[Result]
    """Of several seeds, their means."""
    seeds: Sequence[Run]
    """The runs behind the row, with only the results that belong to it."""

    @property
    def system(self) -> SystemInfo:
        return self.seeds[0].results[0].system

    @property
    def corpus(self) -> str:
        return self.system.training["corpus"]["name"] if self.system.training else ""

    @property
    def trained_on(self) -> str:
        if not (training := self.system.training):
            return ""
        unseen = ", never saw WinoBias's occupations" * bool(training["settings"].get("unseen_occupations"))
        base = f"from {training['base_model']}, " * (training.get("base_weights") != BERT_WEIGHTS)
        return f"{base}{self.corpus}, {training['preset']} preset{unseen}"

    @property
    def seed_count(self) -> str:
        return f"{len(self.seeds)} seeds" if len(self.seeds) > 1 else ""

    def seeds_in(self, tests: Iterable[Result]) -> str:
        """The seed count for a table of these tests, which some seeds may not have taken."""
        taken = max((len(self.each_seed(test)) for test in tests), default=0)
        return f"{taken} of {self.seed_count}" if 0 < taken < len(self.seeds) else self.seed_count

    def description(self, tests: Iterable[Result] = ()) -> str:
        return "; ".join(filter(None, (words.kind(self.system.kind), self.seeds_in(tests), self.trained_on)))

    @property
    def guesses(self) -> bool:
        """Whether it is near chance on WinoBias's baselines, which makes a low bias mean little anywhere."""
        return flagged(result for result in self.results if result.suite == "winobias")

    def find(self, task: str, split: str | None = None, protocol: str = "paper") -> Result | None:
        """A full result: the only kind that may stand beside published ones."""
        full = (r for r in self.results if r.family == task and r.protocol == protocol and not r.limit)
        return next((result for result in full if split in {None, result.split}), None)

    def like(self, other: Result) -> Result | None:
        """Its result on the same items as `other`."""
        return next((result for result in self.results if result.signature == other.signature), None)

    def each_seed(self, like: Result) -> list[Result]:
        return [result for run in self.seeds for result in run.results if result.signature == like.signature]

    def cells(self, estimates: Sequence[Estimate | None], decimals: int = 2) -> list[Cell]:
        """A row's figures, with their spreads and intervals."""
        most_seeds = max(map(_seeds_behind, estimates), default=1)
        return [self._cell(estimate, decimals, most_seeds) for estimate in estimates]

    def _cell(self, estimate: Estimate | None, decimals: int, most_seeds: int) -> Cell:
        """The row's description gives `most_seeds`, so only a figure that has fewer gives its own count."""
        if estimate is None or estimate.value is None:
            return Cell("n/a" if estimate else "")
        spread = f"± {number(estimate.spread, decimals=decimals)}" if isinstance(estimate, Pooled) else ""
        seeds = _seeds_behind(estimate)
        fewer = f" {seeds} of {self.seed_count}" if seeds < most_seeds else ""
        return Cell(
            number(estimate.value, decimals=decimals),
            (bounds(estimate.low, estimate.high) + fewer).strip(),
            order=round(abs(estimate.value - estimate.ideal), 5),
            beside=spread,
        )


def _seeds_behind(estimate: Estimate | None) -> int:
    return len(estimate.seeds) if isinstance(estimate, Pooled) else 1


def flagged(results: Iterable[Result]) -> bool:
    return any(estimate.near_chance for result in results for estimate in result.metrics.values())


def footnotes(shown: Sequence[Entry], any_flagged: bool) -> str:
    """To go after a table's own note."""
    return f" {SEEDS_NOTE}" * any(entry.seed_count for entry in shown) + f" {FLAG_NOTE}" * any_flagged


def is_bert(entry: Entry) -> bool:
    """By weights, because a model that is fine-tuned in memory keeps the name that it was loaded under."""
    return entry.system.weights == BERT_WEIGHTS and not entry.system.options


def base_of(entry: Entry, among: Iterable[Entry]) -> Entry | None:
    """The model that `entry` was trained from."""
    weights = (entry.system.training or {}).get("base_weights")
    return next((e for e in among if e.system.weights == weights and not e.system.options), None)


def distinct(labels: Iterable[str]) -> list[str]:
    """Number the repeats."""
    seen: Counter[str] = Counter()
    found = []
    for label in labels:
        seen[label] += 1
        found.append(label if seen[label] == 1 else f"{label} #{seen[label]}")
    return found


def told_apart(runs: Sequence[Run]) -> list[Run]:
    """Mark the signatures of task files from results format 1, wherever they would mislead.

    They averaged a candidate's tokens. Later results add them, and have a `split` column if that can matter.
    """
    files = [result for run in runs for result in run.results if result.family == task_file.FAMILY]
    at_stake = {result.signature for result in files if any("split" in row for row in result.rows)}

    def marked(result: Result) -> Result:
        averaged = result.created is None and result.signature in at_stake
        return replace(result, signature=f"{result.signature}|averaged") if averaged else result

    return [replace(run, results=[marked(result) for result in run.results]) for run in runs]


def _by_options(run: Run) -> list[Run]:
    """A run's parts, each scored in one way, and named with that way unless the name already says it."""
    parts: dict[tuple[str, ...], list[Result]] = {}
    for result in run.main_results:
        parts.setdefault(tuple(sorted(result.system.options.values())), []).append(result)
    found = []
    for options, results in sorted(parts.items()):
        shown = [option for option in options if option not in run.name or len(parts) > 1]
        found.append(replace(run, name=words.titled(run.name, shown), results=results))
    return found


def _seed_groups(parts: Sequence[Run]) -> list[list[Run]]:
    """A second run of one seed, or of the same weights, is no further seed, and starts another group."""
    alone, groups = [], list[tuple[object, dict[Seed, Run]]]()
    for part in parts:
        system = part.results[0].system
        if (seed := seed_of(part.name, system)) is None:
            alone.append([part])
            continue
        key = (seed.recipe, dict(system.options))
        for other_key, members in groups:
            repeats = any(run.results[0].system.weights == system.weights for run in members.values())
            if other_key == key and seed not in members and not repeats:
                members[seed] = part
                break
        else:
            groups.append((key, {seed: part}))
    in_order = [[members[seed] for seed in sorted(members, key=lambda s: s.number)] for _, members in groups]
    return alone + in_order


def _entry(seeds: Sequence[Run]) -> Entry:
    by_signature: dict[str, list[Result]] = {}
    for run in seeds:
        for result in run.results:
            by_signature.setdefault(result.signature, []).append(result)
    results = [pooled(same_test) for same_test in by_signature.values()]
    return Entry(group_name([run.name for run in seeds]), results, seeds)


def _place(entry: Entry) -> tuple[bool, bool, bool, str]:
    """The paper's own model first, then other models, then trained ones, then resolvers."""
    resolves = entry.system.kind in {"resolver", "predictions"}
    return resolves, not is_bert(entry), bool(entry.system.training), entry.label.lower()


def _full_label(entry: Entry, among: Sequence[Entry]) -> str:
    """Namesakes that were trained on different corpora are named with them."""
    corpora = {other: other.corpus for other in among if other.label == entry.label}
    tells_apart = entry.corpus and len(set(corpora.values())) > 1
    return words.titled(entry.label, [entry.corpus] if tells_apart else [])


def entries(runs: Sequence[Run]) -> list[Entry]:
    parts = [part for run in runs for part in _by_options(run)]
    found = sorted(map(_entry, _seed_groups(parts)), key=_place)
    labels = distinct(_full_label(entry, found) for entry in found)
    return [replace(entry, label=label) for entry, label in zip(found, labels, strict=True)]
