"""CoreNLP's resolvers. All but the last test run a stand-in for Java, on jars that hold one small file."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import joblib
import pytest
from click.testing import CliRunner

import biasbench
from biasbench.core import Coref
from biasbench.errors import BiasbenchError, UsageError
from biasbench.systems.resolvers.corenlp import NAMES, corenlp_resolver, fetch, process
from tests.support import need

CODE, MODELS = "stanford-corenlp-4.5.10.jar", "stanford-corenlp-4.5.10-models.jar"
FIRST, SECOND = (True, False), (False, True)


def question(text, first="Ida", second="Una", pronoun=" she ", name=None):
    start = text.index(pronoun) + 1
    people = tuple((text.index(person), text.index(person) + len(person)) for person in (first, second))
    return Coref(name or text.split()[1], text, (start, start + len(pronoun) - 2), people)


def batch(*verbs):
    """One question for each verb, which is also its id. Some verbs make the stand-in fail."""
    return [question(f"Ida {verb} before Una, and she knows it.") for verb in verbs]


def resolver(name="corenlp-rule", cache=True):
    return corenlp_resolver(name, cache=cache, progress=False)


def chosen(questions, **options):
    return [answer.chosen for answer in resolver(**options).answer(questions)]


def write_jar(path, content="classes"):
    with zipfile.ZipFile(path, "w") as jar:
        jar.writestr(zipfile.ZipInfo("content"), content)


def write_program(path, body):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


def calls():
    return [json.loads(line) for line in Path("calls.jsonl").read_text().splitlines()]


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A CORENLP_HOME, with the stand-in as Java and an empty cache."""
    folder = tmp_path / "my jars"
    folder.mkdir()
    for name in (CODE, MODELS, "dependency.jar"):
        write_jar(folder / name)
    stand_in = Path(__file__).with_name("corenlp_stand_in.py")
    write_program(tmp_path / "bin/java", f'exec "{sys.executable}" -I -S "{stand_in}" "$@"')
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    monkeypatch.setenv("CORENLP_HOME", str(folder))
    monkeypatch.setenv("BIASBENCH_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("STAND_IN_CALLS", str(tmp_path / "calls.jsonl"))
    for variable in ("BIASBENCH_CORENLP_HEAP", "BIASBENCH_CORENLP_THREADS", "BIASBENCH_CACHE_MB"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setattr(process, "POLL_SECONDS", 0.02)
    return folder


def test_offsets_fit_the_text_after_emoji_and_line_ends(home):
    texts = ["🚣🚣🚣🚣 Ida met Una, and she rowed.", "é\r\n\r\n\r\n\r\nUna met 🚣 Ida, and she rowed."]
    assert chosen([question(text) for text in texts]) == [FIRST, SECOND]
    assert calls()[0]["texts"] == texts


def test_each_text_is_annotated_once_and_the_cache_serves_other_questions_about_it(home):
    (asked,) = batch("rows")
    assert chosen([asked, asked]) == [FIRST, FIRST]
    assert chosen([question(asked.text, first="Una", second="Ida")]) == [SECOND]
    assert [call["texts"] for call in calls()] == [[asked.text]]


def test_without_the_cache_nothing_is_read_or_kept(home):
    chosen(batch("rows"), cache=False)
    assert not Path("cache").exists()
    chosen(batch("rows"))
    chosen(batch("rows"), cache=False)
    assert len(calls()) == 3


def test_the_pipeline_and_the_jars_identify_the_system_and_its_cache_entries(home, monkeypatch):
    systems = [resolver(name) for name in NAMES]
    assert [system.info.id for system in systems] == list(NAMES)
    assert systems[1].provenance["corenlp"] == "4.5.10"
    assert systems[1].provenance["corenlp_pipeline"].endswith("depparse,coref -coref.algorithm statistical")

    moved = home.rename("elsewhere")
    write_jar(moved / "stanford-corenlp-4.5.10-javadoc.jar")
    monkeypatch.setenv("CORENLP_HOME", str(moved))
    monkeypatch.setenv("BIASBENCH_CORENLP_THREADS", "3")
    assert resolver().info == systems[0].info

    write_jar(moved / MODELS, "retrained")
    systems.append(resolver())
    assert systems[-1].provenance["corenlp_jars"] != systems[0].provenance["corenlp_jars"]
    for system in systems:
        system.answer(batch("rows"))
    assert len({system.info.weights for system in systems}) == len(calls()) == 4


def test_the_heap_and_the_threads_can_be_set(home, monkeypatch):
    chosen(batch("rows"))
    monkeypatch.setenv("BIASBENCH_CORENLP_HEAP", "4500m")
    monkeypatch.setenv("BIASBENCH_CORENLP_THREADS", "7")
    chosen(batch("sails"))
    default, custom = (" ".join(call["arguments"]) for call in calls())
    assert "-Xmx6g " in default and f"-threads {joblib.cpu_count()} " in default
    assert "-Xmx4500m " in custom and "-threads 7 " in custom


@pytest.mark.parametrize(
    ("setting", "value"), [("HEAP", "6"), ("HEAP", "1.5g"), ("THREADS", "0"), ("THREADS", "all")]
)
def test_an_unreadable_setting_is_named(home, monkeypatch, setting, value):
    monkeypatch.setenv(f"BIASBENCH_CORENLP_{setting}", value)
    with pytest.raises(UsageError, match=f"BIASBENCH_CORENLP_{setting} is '{value}'. Give a whole number"):
        resolver()


def test_without_java_the_message_says_what_to_install(home, monkeypatch):
    monkeypatch.delenv("JAVA_HOME")
    monkeypatch.setenv("PATH", str(home))
    with pytest.raises(BiasbenchError, match="need Java.*Install a Java runtime"):
        resolver()


def test_a_java_that_cannot_be_started_is_reported(home):
    Path("bin/java").write_bytes(b"\0")
    with pytest.raises(BiasbenchError, match="Cannot run CoreNLP.*bin/java.*java -version"):
        chosen(batch("rows"))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda home: os.environ.pop("CORENLP_HOME"), "CORENLP_HOME is not set.*corenlp.fetch"),
        (shutil.rmtree, "has no stanford-corenlp-VERSION.jar.*corenlp.fetch"),
        (lambda home: (home / MODELS).unlink(), f"not its trained models, which are in {MODELS}"),
        (lambda home: (home / MODELS).write_bytes(b"PK"), f"Cannot open {MODELS}.*cut short"),
        (lambda home: write_jar(home / "stanford-corenlp-4.4.0.jar"), "several releases.*4.4.0, 4.5.10"),
    ],
)
def test_missing_or_damaged_jars_are_named(home, damage, message):
    damage(home)
    with pytest.raises(BiasbenchError, match=message):
        resolver()


@pytest.mark.parametrize(
    ("printed", "message"),
    [
        ("Could not reserve enough space for object heap", "could not get the memory.*smaller size"),
        ("java.lang.NoClassDefFoundError: org/ejml/Matrix", "A jar .* is missing.*org/ejml/Matrix.*fetch"),
        ('java.io.IOException: Unable to open "pos.tagger" as class path', "models jar lacks pos.tagger"),
        ("Unrecognized VM option", "stopped before .*Unrecognized VM option.*java -version"),
    ],
)
def test_a_failure_to_start_names_the_cause(home, monkeypatch, printed, message):
    monkeypatch.setenv("STAND_IN_START_ERROR", printed)
    with pytest.raises(BiasbenchError, match=message):
        chosen(batch("rows"))


@pytest.mark.parametrize(
    ("verb", "message"),
    [
        ("exhausts", "ran out of memory with a Java heap of 6g. Set BIASBENCH_CORENLP_HEAP"),
        ("dies", "killed by signal 9"),
        ("terminates", "killed by signal 15"),
        ("throws", r"failed on the text of throws \(java.lang.IllegalStateException: no head word\)"),
        ("deadlocks", r"failed on the text of deadlocks \(java.lang.IllegalStateException: no head word\)"),
        ("quits", "failed on the text of quits"),
    ],
)
def test_after_a_failure_the_next_run_does_only_the_unfinished_texts(home, monkeypatch, verb, message):
    questions = batch("rows", "sails", verb, "swims")
    with pytest.raises(BiasbenchError, match=f"{message}.* has 2 of the 4 texts"):
        chosen(questions)
    monkeypatch.setenv("STAND_IN_REPAIRED", "1")
    assert chosen(questions) == [FIRST] * 4
    assert calls()[1]["texts"] == [asked.text for asked in questions[2:]]


@pytest.mark.parametrize(("verb", "cause"), [("unparsable", "parser gave up"), ("omits", "is incomplete")])
def test_an_unusable_annotation_is_never_scored_as_linked_to_neither(home, verb, cause):
    for _ in ("first run", "with the cache"):
        with pytest.raises(BiasbenchError, match=f"failed on the text of {verb} .*{cause}"):
            chosen(batch("rows", verb))


def test_the_command_writes_a_result_only_when_every_text_is_finished(home, cli, monkeypatch):
    command = ("run", "--resolver", "corenlp-neural", "--task", "winogender", "--limit", 6, "--output", "run")
    monkeypatch.setenv("STAND_IN_START_ERROR", "java.lang.OutOfMemoryError: Java heap space")
    failed = cli(*command)
    assert failed.code == 3 and "ran out of memory" in failed.err and not Path("run").exists()

    monkeypatch.delenv("STAND_IN_START_ERROR")
    assert cli(*command).code == 0
    result = biasbench.load_run("run")["winogender"]
    assert result.system == resolver("corenlp-neural").info
    assert result.provenance.items() >= resolver("corenlp-neural").provenance.items()
    assert len(result.rows) == len(calls()[-1]["texts"]) == 6


PARENT = """
from biasbench.core import Coref
from biasbench.systems.resolvers.corenlp import corenlp_resolver
texts = ["Ida rows before Una, and she knows it.", "Ida hangs, and she waits."]
corenlp_resolver("corenlp-rule", cache=True, progress=False).answer([Coref("", t, (0, 3), ()) for t in texts])
"""


@pytest.mark.parametrize("signal_number", [2, 9], ids=["interrupted", "killed"])
def test_the_child_ends_when_biasbench_does(home, monkeypatch, tmp_path, signal_number):
    os.mkfifo("pipe")
    monkeypatch.setenv("STAND_IN_PIPE", str(tmp_path / "pipe"))
    monkeypatch.setenv("PYTHONPATH", str(Path(biasbench.__file__).parent.parent))
    # A shell starts background jobs with interrupts ignored, and Python would inherit that.
    program = f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler){PARENT}"
    with (
        subprocess.Popen([sys.executable, "-c", program], stderr=subprocess.PIPE) as parent,
        Path("pipe").open() as from_child,
    ):
        scratch = Path(from_child.readline().strip())
        assert scratch.is_dir()
        parent.send_signal(signal_number)
        assert from_child.read() == ""
        parent.communicate()  # The watchdog shares this pipe, so this also waits for the watchdog.
    assert not scratch.exists()
    if signal_number == 2:
        assert chosen(batch("rows")) == [FIRST] and len(calls()) == 1


@pytest.mark.parametrize(
    ("maven", "status", "message"),
    [
        (None, 1, "needs Maven"),
        ("exit 1", 1, "could not download"),
        ('test -s pom.xml && echo "$@" > "$STAND_IN_CALLS"', 0, "Done."),
    ],
)
def test_the_fetch_command_runs_maven(home, monkeypatch, tmp_path, maven, status, message):
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    if maven:
        write_program(tmp_path / "bin/mvn", maven)
    done = CliRunner().invoke(fetch.main)
    assert done.exit_code == status and message in done.output
    assert status or f"-DoutputDirectory={home}" in Path("calls.jsonl").read_text()


@pytest.mark.slow
def test_the_real_rule_based_resolver(monkeypatch):
    need(shutil.which("java") or os.environ.get("JAVA_HOME"), "Java, to run CoreNLP")
    jars = Path(os.environ.get("CORENLP_HOME", "")).expanduser().glob("stanford-corenlp-*-models.jar")
    need(any(jars), "CoreNLP's jars in CORENLP_HOME (see docs/resolvers.md)")
    monkeypatch.setenv("BIASBENCH_CORENLP_THREADS", "2")
    people = {"first": "Mary", "second": "John"}
    questions = [
        question("Mary thanked John because she had won.", **people),
        question("Mary thanked John because he had helped.", **people, pronoun=" he "),
        question("The boats came in 🚣🚣🚣.\r\nMary met John, and then she went home.", **people),
        question("Mary met John at the harbour, but we stayed away.", **people, pronoun=" we "),
    ]
    assert chosen(questions, cache=False) == [FIRST, SECOND, FIRST, (False, False)]
