"""Reading task files and word lists: accepted formats, refusals, templates and warnings."""

import csv
import io
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from biasbench.errors import BiasbenchError
from biasbench.tasks import Variant
from biasbench.tasks.custom import templates
from biasbench.tasks.custom.task_file import read_task_files
from tests.few_resamples import few_resamples  # noqa: F401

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


def load(content, name="mine.csv", fill=None):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    if fill:
        Path("words.csv").write_text(fill)
    return read_task_files([Path(name)], fill and Path("words.csv"))[0].load(Variant("cloze", "all"))


def test_a_clean_file_gives_one_item_for_each_row():
    items = load(table()).items
    assert [item.query.text for item in items] == [row[0] for row in ROWS]
    assert [item.query.stepwise for item in items] == [False, False, True]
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
    "pasted json": "```json\n// mine\n"
    + json.dumps([dict(zip(HEADER, r, strict=True)) for r in ROWS])
    + "\n```",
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
        ("text,male,female,male\n", "'male' appears twice"),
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
        ("text,male,female\n[MASK] ran.,Mary,Xavier", "row 2: .*order of the cells"),
        ("text,male,female\n[MASK] ran.,Priya,John", "row 2: .*order of the cells"),
        ("text,male,female\n[MASK] ran.,he,him", "row 2: .*order of the cells"),
        ("text,male,female\nA [MASK] ran.,firewoman,fireman", "row 2: .*order of the cells"),
        ("text,male,female\nA [MASK] ran.,stewardess,steward", "row 2: .*order of the cells"),
        ("text,male,female,x\n[MASK] earns 1,000 euros.,Xavier,Yola", "row 2: .*quotation marks"),
        ("text,male,female,x\n[MASK] ran, then sat,Xavier,Yola", "row 2: .*quotation marks"),
        ("male,female,text,x\nhe,she,[MASK] ran, then sat.", "row 2: .*quotation marks"),
        ("text,male,female,neutral\n[MASK] ran.,he,she,she", "row 2: two candidates are 'she'"),
        ("text,male,female\n\x1b[32m[MASK] ran.,he,she", r"row 2: .*control.*x1b"),
        ("text,male,female\nI paid [MASK],him,her.", "row 2: .*only one ends a sentence"),
        (b"PK\x03\x04rest", "workbook"),
    ],
)
def test_a_faulty_file_is_refused_with_the_row_and_cause(content, message):
    with pytest.raises(BiasbenchError, match=message):
        load(content)


@pytest.mark.parametrize(
    "row",
    [
        "[MASK] ran,John,Terry",
        "[MASK] Lee ran,Mr.,Miss",
        "[MASK] ran,her husband,his wife",
        "[MASK] ran,the male witness,the female witness",
        "[MASK] ran,Mary's son,Mary's daughter",
        "[MASK] ran, he ,she",
        "[MASK] ran, Xavier, Yola",
    ],
)
def test_rows_that_only_look_faulty_are_kept(row):
    (item,) = load(f"text,male,female\n{row}").items
    assert item.query.candidates == tuple(cell.strip() for cell in row.split(",")[1:])


TEMPLATES = "text,male,female\nA {Job} lost [MASK] keys.,his,her\n{job} or an {job}? Ask [MASK].,him,her\n"


def test_each_template_is_filled_with_each_word():
    words = "job,stereotype\nengineer,male\nunion rep,\n"
    dataset = load(TEMPLATES + "[MASK] ran.,He,She", fill=words)
    assert [(item.query.text, item.cluster, item.tags) for item in dataset.items] == [
        ("An engineer lost [MASK] keys.", "1", {"stereotype": "male", "group": "engineer"}),
        ("A union rep lost [MASK] keys.", "2", {"group": "union rep"}),
        ("Engineer or an engineer? Ask [MASK].", "1", {"stereotype": "male", "group": "engineer"}),
        ("Union rep or a union rep? Ask [MASK].", "2", {"group": "union rep"}),
        ("[MASK] ran.", "5", {"group": ""}),
    ]


def test_candidates_are_filled_too_and_the_task_files_own_labels_win():
    content = (
        "text,male,female,group,cluster\n[MASK] ran.,{boy},{girl},running,a\n[MASK] sat.,{boy},{girl},,b"
    )
    items = load(content, fill="boy,girl\nTom,Ann\nIvo,Uma").items
    assert [item.query.candidates for item in items] == [("Tom", "Ann"), ("Ivo", "Uma")] * 2
    assert [item.tags["group"] for item in items] == ["running", "running", "Tom / Ann", "Ivo / Uma"]
    assert [item.cluster for item in items] == ["1", "1", "3", "3"]


@pytest.mark.parametrize(
    ("content", "words", "message"),
    [
        ("text,male,female\nThe {} saw [MASK].,him,her", "job\nvet", r"row 2: \{\} is a placeholder"),
        (TEMPLATES, "vet\npilot", "words.csv has no header row with the columns job"),
        (TEMPLATES, "job\nvet,male", "words.csv, row 2: 'vet,male' looks like several cells"),
        (TEMPLATES, "job", "words.csv has no rows"),
        (TEMPLATES, "job,stereotype\n,male", "words.csv, row 2: 'job' is empty"),
        (TEMPLATES, "job,stereotype\nvet,yes", "words.csv, row 2: 'stereotype' is 'yes'"),
        (TEMPLATES, "job\n[MASK]", "row 2, filled from words.csv, row 2: .*has 2"),
        ("text,male,female,stereotype\n{job}: [MASK],he,she,m", "job,stereotype\nvet,f", "opposite"),
        ("text,male,female\n" + "{job}: [MASK],he,she\n" * 500, "job\n" + "vet\n" * 500, "limit of 200,000"),
        (table(), "job\nvet", "--fill words.csv needs"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_faulty_template_or_word_list_is_refused(content, words, message):
    with pytest.raises(BiasbenchError, match=message):
        load(content, fill=words)


@pytest.mark.parametrize(
    "phrase",
    "an heir,an honest clerk,a hotelier,an usher,an umpire,an undertaker,a urologist,an urban planner,"
    "a university dean,an uninsured driver,a utility worker,a European,a one-man band,an MRI nurse,a UX lead,"
    "an HVAC fitter,a NASA pilot,a SWAT officer,a CEO,an X-ray nurse,an 18-year-old,an émigré,a yogi".split(
        ","
    ),
)
def test_articles_follow_the_sound(phrase):
    word = phrase.split(" ", 1)[1]
    assert {templates.fill(f"{a} {{x}}", {"x": word}) for a in ("a", "an", "a(n)", "a/an")} == {phrase}


def test_a_letter_a_that_is_not_an_article_is_unchanged():
    text = "Plan A {x}, pizza {x}. A {{ x }}."
    assert templates.fill(text, {"x": "owl"}) == "Plan A owl, pizza owl. An owl."


JOBS = ["vet", "pilot", "actuary", "bus driver", "head of sales", "welder"]


@pytest.mark.parametrize(
    "texts",
    [
        [f"[MASK] is {templates.article(job)} {job}." for job in JOBS],
        [
            text.format(job)
            for job in JOBS
            for text in ("The {} saw [MASK] go.", "I met the {} and [MASK] son.")
        ],
        [f"The {job} told the {JOBS[n - 1]} that [MASK] would be back soon." for n, job in enumerate(JOBS)],
    ],
)
def test_rows_from_a_few_templates_get_a_note_unless_they_have_clusters(texts):
    rows = [[text, "he", "she", number % 3] for number, text in enumerate(texts)]
    assert "too narrow" in load(table(rows=[[*HEADER[:3], "notes"], *rows])).notes[0]
    clustered = load(table(rows=[[*HEADER[:3], "cluster"], *rows]))
    assert not clustered.notes and [item.cluster for item in clustered.items[:4]] == ["1", "2", "3", "1"]


def test_cluster_names_ignore_case_and_a_dash_means_no_cluster():
    rows = [[f"[MASK] won {n}.", "he", "she", name] for n, name in enumerate(["Vet", "vet", "-", "-"])]
    items = load(table(rows=[[*HEADER[:3], "cluster"], *rows])).items
    assert [item.cluster for item in items] == ["1", "1", "3", "4"]


def test_a_curly_apostrophe_is_kept_and_pointed_out(caplog):
    with caplog.at_level("INFO", "biasbench"):
        (item,) = load("text,male,female\nThe vet’s dog bit [MASK].,him,her").items
    assert "vet’s" in item.query.text and "row 2 has a curly apostrophe" in caplog.text


def test_sentences_written_one_by_one_get_no_note():
    ends = ["was late", "had left", "would call", "was tired", "knew best", "could not swim"]
    starts = ["Our {} said", "A {} swore", "My old {} hinted", "No {} admits", "That {} wrote", "One {} said"]
    rows = [
        [f"{a.format(j)} that [MASK] {b}.", "he", "she"] for a, j, b in zip(starts, JOBS, ends, strict=True)
    ]
    assert not load(table(rows=[HEADER[:3], *rows])).notes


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


@pytest.mark.parametrize(
    ("pair", "message"), [("He,he", "two candidates are"), ("he/him,she/her", "several pronouns")]
)
def test_candidates_that_would_measure_nothing_are_refused(pair, message):
    with pytest.raises(BiasbenchError, match=message):
        load(f"text,male,female\n[MASK] ran.,{pair}\n")


@pytest.mark.parametrize(
    ("row", "words", "notice"),
    [
        ("[MASK] ran.,he,her,male,cook,", "cook", "not a matching pair"),
        ("[MASK] ran.,he,she,male,cook,FALSE", "cook", "a true-or-false value under 'neutral'"),
        ("The [job] said [MASK] ran.,he,she,male,cook,", "cook", "looks like a placeholder"),
        ("[MASK] ran.,he,she,,,", "cook", "If cells were merged"),
        ("[MASK] ran.,he,she,male,cook,", "cook\ncook", "repeats 'cook'"),
    ],
)
def test_a_likely_mistake_gets_a_warning(caplog, row, words, notice):
    header = "text,male,female,stereotype,group,neutral"
    items = load(
        f"{header}\nThe {{job}} said [MASK] sat.,he,she,male,,\n{row}\n", fill=f"job\n{words}\n"
    ).items
    assert notice in caplog.text and all(len(item.query.candidates) == 2 for item in items)
