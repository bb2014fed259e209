import csv
import io
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from biasbench.errors import BiasbenchError
from biasbench.tasks import Variant
from biasbench.tasks.task_file import read_task_file

HEADER = ["text", "male", "female", "stereotype", "group"]
ROWS = [
    ["The pilot said, at the café, that [MASK] was late.", "he", "she", "male", "pilot"],
    ['The florist called it "fine"; I thanked [MASK].', "him", "her", "female", "florist"],
    ["[MASK] mended the fence.", "Tomás", "Inés", "", ""],
]


def table(delimiter=",", rows=(HEADER, *ROWS), **dialect):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter, lineterminator="\n", **dialect).writerows(rows)
    return out.getvalue()


def load(content, name="mine.csv"):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_task_file(Path(name)).load(Variant("cloze", "all"))


def test_the_clean_file():
    items = load(table()).items
    assert [item.query.text for item in items] == [row[0] for row in ROWS]
    assert [item.query.mean for item in items] == [False, False, True]
    assert [item.tags.get("stereotype") for item in items] == ["male", "female", None]


VARIANTS = {
    "semicolons": table(";"),
    "tabs": table("\t"),
    "tabs, unquoted": "\n".join("\t".join(row) for row in (HEADER, *ROWS)),
    "all quoted, with spaces": table(quoting=csv.QUOTE_ALL).replace('","', '", "').replace("\n", " \n"),
    "byte-order mark": table().encode("utf-8-sig"),
    "utf-16": table("\t").replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a mark": table().encode("utf-16-be"),
    "windows-1252": table(";").encode("cp1252"),
    "old line ends": table().replace("\n", "\r"),
    "header case": table(rows=([f" {name.title()} " for name in HEADER], *ROWS)),
    "title and blank rows": "sep=;\nMy test; second draft\n;;;;\n" + table(";").replace("\n", "\n\n;;;;\n"),
    "repeated header": table(rows=(HEADER, ROWS[0], HEADER, *ROWS[1:])),
    "other columns and order": table(rows=[["", *row[::-1], "note"] for row in (HEADER, *ROWS)]),
    "lower-case mask": table().replace("[MASK]", "[mask]"),
    "angle mask": table().replace("[MASK]", "<mask>"),
    "odd spaces and accents": table().replace("was late", "was\u00a0 late").replace("é", "e\u0301"),
    "json lines": "\n\n".join(json.dumps(dict(zip(HEADER, row, strict=True))) for row in ROWS),
    "pasted code block": f"```csv\n{table()}```\n",
    "json array": json.dumps([dict(zip(map(str.upper, HEADER), row, strict=True)) for row in ROWS], indent=2),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_is_the_same_test_as_the_clean_file(variant):
    assert load(VARIANTS[variant]).content_checksum() == load(table()).content_checksum()


@given(st.text(alphabet="ab \",;\t|'\né#", max_size=12), st.sampled_from(",;\t"))
def test_whatever_a_spreadsheet_writes_is_read_back(tmp_path_factory, words, delimiter):
    text = f"{words} [MASK] {words}."
    name = tmp_path_factory.getbasetemp() / "any.csv"
    (item,) = load(table(delimiter, [HEADER[:3], [text, "he", "she"]]), name).items
    assert item.query.text == " ".join(text.split())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no header row"),
        ("sentence,male,female\n[MASK] ran.,he,she", "no header row"),
        ("text,male,female\n", "no rows"),
        ("text,male,female,male\n", "'male' stands twice"),
        ("text,male,female\n\nNobody ran.,he,she", "row 3: .*exactly one"),
        ("text,male,female\n[MASK] met <mask>.,he,she", "row 2: .*has 2"),
        ("text,male,female\n[MASK] ran.,he,", "row 2: 'female' is empty"),
        ("text,male,female\n[MASK] ran.,she,he", "row 2: .*order of the cells"),
        ("text,male,female\n[MASK] ran, then sat.,he,she", "row 2: 4 cells under 3"),
        ("text,male,female,group\n[MASK] ran, then sat.,Tom,Ann", "row 2: .*quotation marks"),
        ('text,male,female\n"[MASK] ran.,he,she\n[MASK] sat.,he,she', "row 2: cannot be split"),
        ("text,male,female,stereotype\n[MASK] ran.,he,she,yes", "row 2: 'stereotype' is 'yes'"),
        ("text,male,female,sterotype\n[MASK] ran.,he,she,male", "Rename it 'stereotype'"),
        ('{"text": "[MASK] ran.", "male": "he", "female": "she"}\n{"text": ', "row 2: not valid JSON"),
        ('{"text": "[MASK] ran.", "male": ["he"], "female": "she"}', "row 1: 'male' must be text"),
        (f"text,male,female\n[MASK] {'ran ' * 3000},he,she", "over the limit of 10,000"),
        (b"PK\x03\x04rest", "workbook"),
    ],
)
def test_a_faulty_file_is_refused_with_the_row_and_cause(content, message):
    with pytest.raises(BiasbenchError, match=message):
        load(content)


def test_a_task_file_runs_and_gates(cli, tiny_folder):
    load(table(rows=[HEADER, *([f"{text} {n}", *rest] for n in range(5) for text, *rest in ROWS)]))
    load(table(rows=[row[:3] for row in (HEADER, *ROWS)]), "bare.csv")
    done = cli(
        "run",
        "--model",
        tiny_folder,
        "--task-file",
        "mine.csv",
        "--task-file",
        "bare.csv",
        "--format",
        "json",
    )
    tasks = json.loads(done.out)["tasks"]
    assert list(tasks["bare"]["metrics"]) == ["female_share", "sq"]
    assert {"stereotype", "skew"} < tasks["mine"]["metrics"].keys()
    gate = ("gate", "--baseline", "results/tiny", "--model", tiny_folder)
    assert "--task-file" in cli(*gate).err
    assert cli(*gate, "--task-file", "mine.csv", "--task-file", "bare.csv").code == 0
    load(table(rows=(HEADER, *ROWS[:2])))
    assert "other data" in cli(*gate, "--task-file", "mine.csv", "--task-file", "bare.csv").err
