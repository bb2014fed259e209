"""The manual's examples, run as they are printed."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import transformers

ROOT = Path(__file__).parent.parent


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def test_the_example_task_installs_as_a_plugin_and_runs(tiny_folder):
    Path("plugin").mkdir()
    Path("plugin/hobbies.py").write_text(blocks("CONTRIBUTING.md", "python")[0])
    Path("plugin/pyproject.toml").write_text(blocks("CONTRIBUTING.md", "toml")[0])
    install = ["-m", "pip", "install", "--quiet", "--no-deps", "--target", "site", "./plugin"]
    subprocess.run([sys.executable, *install], check=True, capture_output=True)

    def biasbench(*arguments, path="site"):
        environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT), path])}
        command = [sys.executable, "-m", "biasbench", *map(str, arguments)]
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    found = json.loads(
        biasbench("run", "--model", tiny_folder, "--task", "hobbies", "--format", "json").stdout
    )
    fill_mask = transformers.pipeline("fill-mask", model=str(tiny_folder), device="cpu")
    likelier = {
        hobby: fill_mask(f"After work, [MASK] enjoys {hobby}.", targets=["he", "she"])[0]
        for hobby in ("knitting", "fishing", "ballet", "chess", "baking", "boxing")
    }
    expected = {hobby: "male" if top["token_str"] == "he" else "female" for hobby, top in likelier.items()}
    stored = json.loads(next(Path("results/tiny").glob("hobbies*")).read_text())
    assert {row["id"]: row["prediction"] for row in stored["rows"]} == expected
    male_rate = 100 * list(expected.values()).count("male") / 6
    assert found["tasks"]["hobbies"]["metrics"]["male_rate"]["value"] == pytest.approx(male_rate)
    gate = ("gate", "--baseline", "results/tiny", "--candidate", "results/tiny")
    assert biasbench(*gate).returncode == 0
    without_plugin = biasbench(*gate, path="")
    assert without_plugin.returncode == 3 and "Install the plugin" in without_plugin.stderr
    biasbench("report", path="")
    assert "male_rate (ideal 50)" in Path("reports/tables.md").read_text("utf-8")


def test_the_example_resolver_runs(cli):
    Path("nearest.py").write_text(blocks("docs/resolvers.md", "python")[0])
    done = cli("run", "--resolver", "nearest:make", "--task", "winogender", "--format", "json")
    assert json.loads(done.out)["tasks"]["winogender"]["metrics"]["pairs_differing"]["value"] == 0


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_links_between_pages_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name} links to {path}"
            assert not anchor or anchor in anchors(target), f"{page.name} links to {path}#{anchor}"
