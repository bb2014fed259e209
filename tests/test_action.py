"""action.yml, and the workflow of docs/ci.md that uses it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support import need, scripted_run
from tests.test_docs import ROOT, blocks

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
STEPS = {step.get("id"): step for step in ACTION["runs"]["steps"]}


def actionlint(workflow):
    """actionlint checks inputs and outputs only for an action in the same repository."""
    need(shutil.which("actionlint"), "actionlint")
    for folder in (".git", ".github/workflows"):
        Path(folder).mkdir(parents=True, exist_ok=True)
    shutil.copy(ROOT / "action.yml", "action.yml")
    Path(".github/workflows/gate.yml").write_text(workflow)
    return subprocess.run(["actionlint"], capture_output=True, text=True)


def test_actionlint_accepts_the_workflow_and_checks_it_against_the_action():
    printed = blocks("docs/ci.md", "yaml")[0]
    local = printed.replace("OWNER/biasbench@main", "./")
    assert local != printed
    for workflow in (printed, local):
        done = actionlint(workflow)
        assert done.returncode == 0, done.stdout
    assert '"revison" is not defined' in actionlint(local.replace("revision:", "revison:")).stdout


def test_actionlint_accepts_the_actions_own_steps():
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    done = actionlint(yaml.safe_dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"gate": job}}))
    assert done.returncode == 0, done.stdout


def test_no_input_is_pasted_into_a_script():
    assert not any("${{" in step.get("run", "") for step in ACTION["runs"]["steps"])


def gate_step(**given):
    """Run the step as a runner does, with this checkout in place of the installed command."""
    command = Path("biasbench-venv/bin/biasbench")
    command.parent.mkdir(parents=True)
    run = f'PYTHONPATH="{ROOT}" exec "{sys.executable}" -m biasbench "$@"'
    command.write_text(f'#!/bin/sh\necho "$LD_LIBRARY_PATH" > libraries\n{run}\n')
    command.chmod(0o755)
    inputs = {name: entry.get("default", "") for name, entry in ACTION["inputs"].items()} | given
    by_expression = {f"${{{{ inputs.{name} }}}}": value for name, value in inputs.items()}
    environment = {
        name: by_expression[value] for name, value in STEPS["gate"]["env"].items() if value in by_expression
    }
    environment |= {"RUNNER_TEMP": ".", "GITHUB_STEP_SUMMARY": "job.md", "GITHUB_OUTPUT": "outputs"}
    environment["PYTHON"] = "/tools/python/x64/bin/python"
    script = ["bash", "-eo", "pipefail", "-c", STEPS["gate"]["run"]]
    return subprocess.run(script, env=os.environ | environment, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("stereotype", "arguments", "code", "summary"),
    [(0.3, " --format=json\n\n", 0, "PASS"), (2, "", 1, "FAIL"), (0.3, "--no-such", 2, "could not judge")],
)
def test_the_gate_step_ends_with_the_verdict_and_writes_the_summary(stereotype, arguments, code, summary):
    candidate = "it's $HOME *"
    scripted_run(Path("old"))
    scripted_run(Path(candidate), stereotype=stereotype)
    done = gate_step(baseline="old", candidate=candidate, arguments=arguments)
    assert done.returncode == code, done.stderr
    assert summary in Path("job.md").read_text() == Path("biasbench-gate/summary.md").read_text()
    assert Path("outputs").read_text() == f"exit-code={code}\nsummary=biasbench-gate/summary.md\n"


def test_the_gate_step_takes_a_baseline_on_each_line_and_finds_pythons_library():
    scripted_run(Path("last release"), stereotype=0.8)
    scripted_run(Path("reference"))
    done = gate_step(baseline="last release\nreference\n", candidate="last release")
    assert done.returncode == 1 and "Against last release: PASS" in Path("job.md").read_text()
    assert Path("libraries").read_text().startswith("/tools/python/x64/lib")
