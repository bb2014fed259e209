"""A plugin's system is found by its entry point, and is run, gated and reported like a built-in one."""

import math
import subprocess
import sys
from pathlib import Path

import pytest

import biasbench
from biasbench.systems import SystemInfo, SystemSpec, registry
from biasbench.tasks import Answer, Cloze


class Constant:
    """Prefers the first candidate, which is the male word, by the log-odds that `--model` gives."""

    provenance, notes, limitation = {}, (), "answers only cloze queries"

    def __init__(self, spec):
        self.log_odds = float(spec.model)
        self.info = SystemInfo(kind="constant", id=spec.model, weights=spec.model)

    def supports(self, query):
        return isinstance(query, Cloze)

    def answer(self, queries):
        return [Answer((self.log_odds - 9, -9.0)) for _ in queries]


@pytest.fixture(autouse=True)
def plugins(tmp_path, monkeypatch):
    """Install the metadata of a package that has a working plugin and a broken one."""
    folder = tmp_path / "site/plugins-1.0.dist-info"
    folder.mkdir(parents=True)
    (folder / "METADATA").write_text("Name: plugins\nVersion: 1.0\n")
    (folder / "entry_points.txt").write_text(
        f"[biasbench.systems]\nconstant = {__name__}:Constant\nbroken = absent_module:build\n"
    )
    monkeypatch.syspath_prepend(folder.parent)


def test_a_plugin_is_run_gated_and_reported(cli):
    done = cli("run", "--model", "constant:0.5", "--task", "winobias_type2", "--output", "base")
    assert done.code == 0, done.err
    stored = biasbench.load_run("base")["winobias_type2"]
    assert (stored.system.kind, stored.metrics["offset"].value) == ("constant", pytest.approx(0.5))
    assert biasbench.evaluate("constant:0.5", tasks="winobias_type2")["winobias_type2"].rows == stored.rows
    assert cli("gate", "--baseline", "base", "--model", "constant:0.4").code == 0
    assert cli("gate", "--baseline", "base", "--model", "constant:8").code == 1
    assert cli("report", "base", "--no-chart-files").code == 0
    assert "constant" in Path("reports/index.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ("--model constant:1 --task winogender", 3, "1 answers only cloze queries"),
        ("--model constant:1 --task sq --online-mitigation", 2, "needs a masked LM"),
        ("--model constant:1 --task sq --candidates given", 2, "--candidates applies only"),
        ("--model constant:much --task sq", 3, "could not build constant:much (ValueError"),
        (f"--model constant:{math.nan} --task sq", 3, "finite scores"),
        ("--model broken: --task sq", 3, "No module named 'absent_module'"),
        ("--model constant:1 --resolver random", 2, "exactly one of"),
        ("--predictions answers.tsv --resolver random", 2, "exactly one of"),
    ],
)
def test_a_request_that_cannot_be_met_is_refused(cli, arguments, code, message):
    done = cli("run", *arguments.split())
    assert done.code == code and message in done.err
    assert not list(Path().rglob("*.result.json"))


@pytest.mark.parametrize("name", ["corenlp-rule", "corenlp-statistical", "corenlp-neural"])
def test_corenlps_resolvers_are_registered(cli, monkeypatch, name):
    monkeypatch.delenv("CORENLP_HOME", raising=False)
    command = ("run", "--resolver", name, "--task", "winogender")
    done = cli(*command)
    assert done.code == 3 and "CORENLP_HOME is not set" in done.err
    assert cli(*command, "--candidates", "detected").code == 2


@pytest.mark.parametrize("surplus", [-1, 1])
def test_too_few_or_too_many_answers_are_refused(monkeypatch, surplus):
    monkeypatch.setattr(Constant, "answer", lambda self, asked: [Answer((0, 0))] * (len(asked) + surplus))
    with pytest.raises(biasbench.BiasbenchError, match="one answer to each query"):
        biasbench.evaluate("constant:1", tasks="sq", limit=4)


@pytest.mark.parametrize("model", ["team/constant", "constant", "./constant:1", Path("C:/constant")])
def test_any_other_name_is_a_checkpoint(model):
    assert registry.find(SystemSpec(model=model), registry.entries()).pattern == "*"


def test_listing_the_registry_does_not_import_torch():
    script = (
        "import sys; sys.path.append('site'); from biasbench.systems import registry\n"
        "assert {'constant:*', 'broken:*', 'random'} <= {entry.pattern for entry in registry.entries()}\n"
        "assert not {'torch', 'transformers'} & sys.modules.keys()"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
