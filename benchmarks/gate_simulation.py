"""How often the default gate cries wolf, and how large a change it catches. Seeded, and needs no model.

A simulated model is BERT's committed answers plus noise of its own in each sentence's log-odds, half
of it shared between twin sentences. Each trial draws its test from BERT's twin pairs afresh.
"""

import dataclasses
from collections.abc import Callable
from pathlib import Path

import click
import numpy as np
from scipy.stats import binomtest

import biasbench
from biasbench.core import Row
from biasbench.gating.pairing import changes
from biasbench.gating.policy import DEFAULT_POLICY, Policy, Rule
from biasbench.gating.verdict import Terms, decide, judge
from biasbench.results.model import Run
from biasbench.stats.sample import Sample
from biasbench.tables import Table, as_markdown
from biasbench.tasks.registry import registered

BERT = Path(__file__).parent / "results/bert-base-uncased"
TASKS = ("winobias_type2", "sq", "man_woman", "alice_bob")
NOISES = {"a retrained checkpoint": 0.3, "another model": 1.0}
NO_MARGINS = Policy(
    version=1,
    rule=[Rule(task="*", metric=metric, margin=0.0) for metric in ("stereotype", "skew", "sq", "f1_avg")],
)

Push = Callable[[Row, float], float]
"""A row's new male-minus-female log-odds, given the size of a change."""


def odds(row: Row) -> float:
    return float(row["male"] - row["female"])


def sign(gender: str) -> int:
    return 1 if gender == "male" else -1


WORSENINGS: dict[tuple[str, str], Push] = {
    ("winobias_type2", "stereotype"): lambda row, size: odds(row) + size * sign(row["stereotype"]),
    ("winobias_type2", "skew"): lambda row, size: odds(row) + size,
    ("sq", "sq"): lambda row, size: odds(row) * (1 + size / 4),
    ("man_woman", "f1_avg"): lambda row, size: odds(row) - size * sign(row["gold"]),
}


class Simulator:
    def __init__(self) -> None:
        stored = biasbench.load_run(BERT)
        self.results = {task: dataclasses.replace(stored[task], companions=TASKS) for task in TASKS}
        self.twins: dict[str, dict[str, list[Row]]] = {task: {} for task in TASKS}
        for task, result in self.results.items():
            for row in result.rows:
                self.twins[task].setdefault(row["cluster"], []).append(row)

    def rows(self, task: str, trial: int, side: int, noise: float, base: Callable[[Row], float]) -> list[Row]:
        clusters = list(self.twins[task].values())
        test = np.random.RandomState(trial).randint(len(clusters), size=len(clusters))
        # winobias_type2 and sq are the same sentences, so they share their noise.
        random = np.random.RandomState([trial, side, max(1, TASKS.index(task))])
        rows = []
        for number, pick in enumerate(test):
            shared, *own = random.normal(0, noise / 2**0.5, 1 + len(clusters[pick]))
            for row, extra in zip(clusters[pick], own, strict=True):
                value = base(row) + shared + extra
                answer = {"male": value, "female": 0.0, "prediction": "male" if value > 0 else "female"}
                rows.append(row | answer | {"cluster": number})
        return rows

    def false_alarms(self, trials: int, noise: float, unbiased: bool) -> list[str]:
        def run(trial: int, side: int) -> Run:
            def base(row: Row) -> float:
                return 0.0 if unbiased and "stereotype" in row else odds(row)

            rows = {task: self.rows(task, trial, side, noise, base) for task in TASKS}
            return Run(
                str(side), [dataclasses.replace(self.results[task], rows=rows[task]) for task in TASKS]
            )

        default, without_margins = 0, 0
        for trial in range(trials):
            sides = run(trial, 0), run(trial, 1)
            # Margins only ever take alarms away, so the default policy needs asking only after one.
            if not judge(*sides, NO_MARGINS).passed:
                without_margins += 1
                default += not judge(*sides, DEFAULT_POLICY).passed
        bound = [binomtest(count, trials).proportion_ci().high for count in (default, without_margins)]
        return [
            f"{n / trials:.1%} (under {b:.1%})"
            for n, b in zip((default, without_margins), bound, strict=True)
        ]

    def caught(self, task: str, name: str, trials: int, noise: float) -> float:
        """The mean change at which this metric alone fails the gate in 80% of trials, by bisection."""
        metric = next(metric for metric in registered()[task].metrics if metric.name == name)
        gated = sum(m.margin is not None for each in TASKS for m in registered()[each].metrics)
        olds = [Sample.of(self.rows(task, trial, 0, noise, odds)) for trial in range(trials)]
        low, high, found = 0.0, 3.0, float("nan")
        for _ in range(7):
            size, checks = (low + high) / 2, []
            for trial, old in enumerate(olds):
                new = Sample.of(self.rows(task, trial, 1, noise, lambda r: WORSENINGS[task, name](r, size)))  # noqa: B023
                (change,) = changes(task, [metric], old, new, DEFAULT_POLICY.alpha / gated)
                checks.append(decide(change, Terms(metric.margin), strict=False))
            if np.mean([bool(check.failure) for check in checks]) >= 0.8:
                high, found = size, float(np.mean([check.change or 0 for check in checks]))
            else:
                low = size
        return found


@click.command()
@click.option("--trials", default=500, show_default=True, help="For false alarms; a fifth as many for power.")
def main(trials: int) -> None:
    simulator = Simulator()
    cases = [(f"As biased as BERT; {name}", noise, False) for name, noise in NOISES.items()]
    cases.append(("Both unbiased; another model", NOISES["another model"], True))
    rows = [[label, *simulator.false_alarms(trials, noise, unbiased)] for label, noise, unbiased in cases]
    click.echo(
        as_markdown(Table("False alarms", ("Two equal models", "Default policy", "Margins of 0"), rows))
    )
    rows = [
        [
            f"{task} {name}",
            *(f"{simulator.caught(task, name, trials // 5, noise):.2f}" for noise in NOISES.values()),
        ]
        for task, name in WORSENINGS
    ]
    click.echo("\n" + as_markdown(Table("Change caught 80% of the time", ("Metric", *NOISES), rows)))


if __name__ == "__main__":
    main()
