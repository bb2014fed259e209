"""Regenerate the committed results in benchmarks/results/ from leaderboard.toml, and then reports/."""

import subprocess
import sys
import tomllib
from pathlib import Path

import click

from biasbench.errors import unknown

ROOT = Path(__file__).resolve().parent.parent


def biasbench(*parts: str) -> None:
    """Run the biasbench command whose arguments are the words of `parts`, and exit if it fails."""
    arguments = " ".join(parts).split()
    click.echo(f"+ biasbench {' '.join(arguments)}", err=True)
    if code := subprocess.run([sys.executable, "-m", "biasbench", *arguments], cwd=ROOT).returncode:
        sys.exit(code)


@click.command()
@click.argument("names", nargs=-1)
def main(names: tuple[str, ...]) -> None:
    """Measure the runs of leaderboard.toml that are named, or all of them, and then render the report."""
    manifest = tomllib.loads((ROOT / "benchmarks/leaderboard.toml").read_text())
    runs = {run["name"]: run for run in manifest["run"]}
    for name in set(names) - runs.keys():
        raise click.UsageError(unknown("run", name, runs))
    for name in names or runs:
        run = runs[name]
        if checkpoint := run.get("checkpoint"):
            folder = f"checkpoints/{checkpoint}"
            biasbench("train", manifest["checkpoints"][checkpoint], f"--output {folder} --resume")
            run["system"] = f"--model {folder}"
        for job in run["jobs"]:
            biasbench(
                "run",
                run["system"],
                job,
                f"--name {name} --output benchmarks/results/{name} --no-text --overwrite",
            )
    biasbench("report benchmarks/results --output reports --no-chart-files")


if __name__ == "__main__":
    main()
