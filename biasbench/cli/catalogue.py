"""`biasbench tasks`, `biasbench data` and `biasbench export`."""

from collections.abc import Sequence
from pathlib import Path

import click

from biasbench.cli import shared
from biasbench.errors import BiasbenchError, UsageError


@click.command()
def tasks() -> None:
    """List the registered tasks, with their protocols, licences and citations."""
    from biasbench.tasks.registry import registered

    for task in registered().values():
        click.echo(click.style(task.name, bold=True) + (f"  (suite {task.suite})" if task.suite else ""))
        variants = "; ".join(f"{name} ({', '.join(splits)})" for name, splits in task.variants.items())
        click.echo(f"  {task.description}\n  Protocols and splits: {variants}")
        click.echo(f"  Licence: {task.licence}\n  Cite: {task.citation}\n")


@click.group()
def data() -> None:
    """Prepare and check the data, for a machine that will be offline."""


_suites = click.option(
    "--suite",
    "suites",
    multiple=True,
    default=["winobias"],
    metavar="NAME",
    help="A suite, a task, train or all; by default winobias. Repeatable.",
)


def _paths(names: Sequence[str]) -> list[str]:
    from biasbench.data import pins, winobias
    from biasbench.errors import unknown
    from biasbench.tasks import registry
    from biasbench.train.corpora import scenes
    from biasbench.train.corpora.wordlists import PAIR_FILES, STEREOTYPE_FILE

    known = {name: list(task.files) for name, task in registry.registered().items()}
    known |= {
        name: [path for task in suite for path in task.files] for name, suite in registry.suites().items()
    }
    known["train"] = [
        *PAIR_FILES,
        STEREOTYPE_FILE,
        scenes.FILE,
        *winobias.files(1, "all"),
        *known["release"],
        *pins.under("litbank/"),
    ]
    known["all"] = list(pins.pins())
    for name in names:
        if name not in known:
            raise UsageError(unknown("suite", name, known))
    return list(dict.fromkeys(path for name in names for path in known[name]))


@data.command()
@_suites
def fetch(suites: Sequence[str]) -> None:
    """Download whatever is missing or corrupt into the cache."""
    from biasbench.data import pins, store

    paths = _paths(suites)
    store.read(*paths)
    for path in paths:
        if (place := store.locate(pins.pins()[path])) is None:
            raise BiasbenchError(f"{path} was fetched but could not be kept. Set BIASBENCH_CACHE_DIR.")
        click.echo(f"ok       {place}")


@data.command()
@_suites
def verify(suites: Sequence[str]) -> None:
    """Check each file against its checksum, without using the network."""
    from biasbench.data import pins, store

    faults = 0
    for pin in (pins.pins()[path] for path in _paths(suites)):
        place = store.locate(pin)
        if place and store.intact(pin, place):
            click.echo(f"ok       {place}")
        else:
            faults += 1
            click.echo(f"{'corrupt' if place else 'missing'}  {place or pin.path}  from {pin.url}")
    if faults:
        raise BiasbenchError(
            f"{faults} file(s) are missing or corrupt. Run `biasbench data fetch` with the same --suite, "
            "or put them under BIASBENCH_DATA_DIR."
        )


@click.command()
@click.option("--task", required=True, metavar="NAME", help="gap, winogender or winobias_coref.")
@click.option(
    "--output", type=shared.PATH, required=True, metavar="FILE", help="Ends in .jsonl, .tsv or .conll."
)
@shared.variant_options
def export(task: str, output: Path, protocol: str | None, split: str | None) -> None:
    """Write a coreference task's inputs for an outside resolver, without the answers."""
    from biasbench.core import Coref
    from biasbench.files import write_atomically
    from biasbench.runner.selection import Selection, assignments
    from biasbench.systems.resolvers.export import WRITERS

    if (writer := WRITERS.get(output.suffix.lower())) is None:
        raise UsageError(f"The name of --output sets the format, so end it in {', '.join(WRITERS)}.")
    (work,) = assignments(Selection(tasks=[task], protocol=protocol, split=split))
    if not work.is_coreference:
        raise UsageError(f"{task} is not a coreference task. Use gap, winogender or winobias_coref.")
    queries = [item.query for item in work.items if isinstance(item.query, Coref)]
    write_atomically(output, "".join(f"{line}\n" for line in writer(queries)))
    click.echo(
        f"Wrote {len(queries)} items to {output}. Score the answers with `run --predictions`.", err=True
    )
