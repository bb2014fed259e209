"""`biasbench compare` and `biasbench gate`."""

import contextlib
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from biasbench.cli import shared
from biasbench.cli.shared import PATH
from biasbench.errors import BiasbenchError, brief

if TYPE_CHECKING:
    from biasbench.gating.verdict import Verdict


@click.command()
@click.argument("baseline", type=PATH, metavar="BASELINE_DIR")
@click.argument("candidate", type=PATH, metavar="CANDIDATE_DIR")
@shared.format_option
def compare(baseline: Path, candidate: Path, style: str) -> None:
    """Show what changed between two runs, item by item."""
    from biasbench.gating import render
    from biasbench.gating.comparison import compare_runs
    from biasbench.results.store import load_run

    click.echo(render.comparison(compare_runs(load_run(baseline), load_run(candidate)), style), nl=False)


def _verdict(
    baseline: Path, candidate: Path | None, policy: Path | None, options: dict[str, Any]
) -> "Verdict":
    from biasbench.gating.policy import DEFAULT_POLICY, read_policy
    from biasbench.gating.verdict import check_baseline, judge
    from biasbench.results.store import load_run

    rules, old = read_policy(policy) if policy else DEFAULT_POLICY, load_run(baseline)
    if candidate:
        return judge(old, load_run(candidate), rules)

    from biasbench.runner import jobs

    check_baseline(old, rules)
    name, folder, overwrite, no_text, files = map(
        options.pop, ("name", "output", "overwrite", "no_text", "task_files")
    )
    options.pop("fill")
    spec = shared.system_spec(**options)
    new = jobs.run_like(
        old, spec, files, jobs.Output(name or spec.default_name, folder, overwrite, not no_text)
    )
    if new.path:
        click.echo(f"The candidate's results are in {new.path}", err=True)
    return judge(old, new, rules)


def _append(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a", encoding="utf-8") as file:
            file.write(f"\n{text}")
    except OSError as error:
        raise BiasbenchError(f"Cannot write {path}: {brief(error)}. Choose another place.") from error


@click.command()
@click.option("--baseline", type=PATH, required=True, metavar="RUN_DIR", help="The last release's results.")
@click.option("--candidate", type=PATH, metavar="RUN_DIR", help="The new checkpoint's results.")
@click.option("--model", metavar="ID_OR_DIR", help="Or the new checkpoint, to score on the baseline's tasks.")
@click.option("--policy", type=PATH, metavar="FILE", help="A TOML policy, in place of the default one.")
@click.option("--junit", type=PATH, metavar="FILE", help="Also write JUnit XML.")
@click.option("--json", "json_file", type=PATH, metavar="FILE", help="Also write JSON.")
@click.option("--summary", type=PATH, metavar="FILE", help="Also append Markdown, for a CI job summary.")
@shared.format_option
@shared.scoring_options
def gate(
    baseline: Path,
    candidate: Path | None,
    policy: Path | None,
    junit: Path | None,
    json_file: Path | None,
    summary: Path | None,
    style: str,
    **options: Any,
) -> None:
    """Exit 0 if the candidate is no worse than the baseline, 1 if it regressed, 3 if that cannot be judged.

    The options from --revision on go with --model. Its results are stored only if --output is given.
    """
    from biasbench.files import check_writable, write_atomically
    from biasbench.gating import render
    from biasbench.tables import markdown_text

    if (candidate is None) == (options["model"] is None):
        raise click.UsageError("Give either --candidate or --model.")
    if candidate and any(options.values()):
        raise click.UsageError("Scoring options go with --model. A --candidate run is already scored.")
    if not shared.is_first_process():
        _verdict(baseline, candidate, policy, options)
        return
    for path in filter(None, (junit, json_file)):
        check_writable(path.parent)
    try:
        verdict = _verdict(baseline, candidate, policy, options)
    except BaseException as error:
        # An earlier run's files must not be left to speak for this one.
        cause = str(error) or type(error).__name__
        with contextlib.suppress(BiasbenchError):
            if junit:
                write_atomically(junit, render.junit_error(cause))
            if json_file:
                write_atomically(
                    json_file, json.dumps({"schema_version": 1, "passed": False, "error": cause})
                )
            if summary:
                _append(summary, f"### The gate could not judge\n\n{markdown_text(cause)}\n")
        raise
    if junit:
        write_atomically(junit, render.junit(verdict))
    if json_file:
        write_atomically(json_file, render.verdict(verdict, "json"))
    if summary:
        _append(summary, render.verdict(verdict, "markdown"))
    click.echo(render.verdict(verdict, style), nl=False)
    if style == "csv":
        click.echo("\n".join(verdict.notices), err=True)
    if not verdict.passed:
        raise shared.Regression
