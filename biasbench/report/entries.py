"""The rows of a report: one for each run under each set of scoring options."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from biasbench.core import SystemInfo
from biasbench.results.model import Result, Run

FLAG = "†"
FLAG_NOTE = f"{FLAG} Competence is too close to chance for the bias figures to mean much."


@dataclass(frozen=True)
class Entry:
    label: str
    results: Sequence[Result]

    @property
    def system(self) -> SystemInfo:
        return self.results[0].system

    @property
    def trained_on(self) -> str:
        training = self.system.training
        return f"{training['corpus']['name']}, {training['preset']} preset" if training else ""

    def find(self, task: str, split: str | None = None) -> Result | None:
        """The full result under the `paper` protocol: the only kind that may stand beside published ones."""
        full = (r for r in self.results if r.task == task and r.protocol == "paper" and not r.limit)
        return next((result for result in full if split in {None, result.split}), None)


def flagged(results: Sequence[Result]) -> bool:
    return any(estimate.near_chance for result in results for estimate in result.metrics.values())


def entries(runs: Sequence[Run]) -> list[Entry]:
    found = []
    for run in runs:
        by_options: dict[tuple[str, ...], list[Result]] = {}
        for result in run.main_results:
            by_options.setdefault(tuple(sorted(result.system.options.values())), []).append(result)
        for options, results in sorted(by_options.items()):
            shown = [option for option in options if option not in run.name or len(by_options) > 1]
            found.append(Entry(run.name + (f" ({', '.join(shown)})" if shown else ""), results))
    # The paper's own model first, then other models, then resolvers.
    found.sort(
        key=lambda e: (e.system.kind != "masked-lm", not is_bert(e), bool(e.system.training), e.label.lower())
    )
    seen: Counter[str] = Counter()
    for index, entry in enumerate(found):
        seen[entry.label] += 1
        if seen[entry.label] > 1:
            found[index] = replace(entry, label=f"{entry.label} #{seen[entry.label]}")
    return found


def is_bert(entry: Entry) -> bool:
    system = entry.system
    return system.id in {"bert-base-uncased", "google-bert/bert-base-uncased"} and not system.options
