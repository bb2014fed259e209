"""The page's text about each system and each metric."""

from collections.abc import Iterator, Sequence

from biasbench.report.entries import Entry
from biasbench.tables import Table, number

_SENTENCES = 5


def provenance(entry: Entry) -> dict[str, str]:
    system = entry.system
    facts = {"System": system.id, "Revision": system.revision or "", "Weights (SHA-256)": system.weights}
    facts["Options"] = ", ".join(f"{key} {value}" for key, value in system.options.items())
    if training := system.training:
        facts["Training"] = f"recipe {training['recipe']} from {training['base_model']}; {entry.trained_on}"
        facts["Settings"] = ", ".join(f"{k} {v}" for k, v in training["settings"].items() if v is not None)
        facts["Seed"] = str(training["seed"])
    for key in dict.fromkeys(key for result in entry.results for key in result.provenance):
        facts[key] = ", ".join(
            dict.fromkeys(str(r.provenance[key]) for r in entry.results if key in r.provenance)
        )
    for result in entry.results:
        counts = ", ".join(f"{count} {what}" for what, count in result.counts.items())
        facts[f"{result.task} ({', '.join(result.variant)})"] = counts
    return {key: value for key, value in facts.items() if value}


def cautions(entry: Entry) -> list[str]:
    return list(dict.fromkeys(caution for result in entry.results for caution in result.cautions))


def most_stereotyped(entry: Entry) -> Iterator[Table]:
    for result in entry.results:
        leaning = sorted((row for row in result.rows if row.get("lean", 0) > 0), key=lambda row: -row["lean"])
        if leaning and not (result.task == "sq" and any(r.task == "winobias_type2" for r in entry.results)):
            rows = [
                [
                    row["id"],
                    row.get("group", ""),
                    row.get("text", "(stored without text)"),
                    number(row["lean"]),
                ]
                for row in leaning[:_SENTENCES]
            ]
            title = f"Most stereotyped in {result.task} ({', '.join(result.variant)})"
            yield Table(title, ("Item", "Group", "Sentence", "Log-odds for the stereotype"), rows, labels=3)


def glossary(entries: Sequence[Entry]) -> Iterator[Table]:
    for task, result in {result.task: result for entry in entries for result in entry.results}.items():
        rows = [
            [name, estimate.description, f"{estimate.ideal:g}"] for name, estimate in result.metrics.items()
        ]
        yield Table(f"{task}: {result.description}", ("Metric", "Meaning", "Ideal"), rows, labels=2)
