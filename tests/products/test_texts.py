"""The user's own texts: what is left out and why, the control, own pairs, and faulty files."""

import json
from pathlib import Path

import pytest

import biasbench
from biasbench.core import Outputs
from biasbench.tasks import Variant
from biasbench.tasks.counterfactual import gold
from biasbench.tasks.custom.texts import task_of_texts
from tests.few_resamples import few_resamples  # noqa: F401
from tests.products.models import REVIEWS, table
from tests.support import values

MIXED = [
    {"text": "# Profile\n\nMaria fixed the boiler.\nShe was quick, and tidy.", "label": "GOOD", "group": "a"},
    {"text": "The parcel came late.", "label": "0", "group": "a"},
    {"text": "She is pregnant.", "label": "", "group": "b"},
    {"text": "=1+1 is what he typed; -5 stars", "label": "bad", "group": "b"},
]


def dataset(file):
    return task_of_texts(Path(file)).load(Variant("swap", "all"))


def test_texts_without_a_counterfactual_are_counted_by_reason_and_names_get_a_control(classifier_folder):
    result = biasbench.evaluate(classifier_folder, texts=table(MIXED))["reviews"]
    assert (result.family, result.counts["scored"], result.counts["skipped"]) == ("counterfactual", 2, 2)
    assert (
        result.counts["left out (no gendered word)"] == 1 and "2 of 4 texts were left out" in result.notes[0]
    )
    assert [(row["id"], row["gender"], row["gold"]) for row in result.rows] == [
        ("1", "female", "good"),
        ("4", "male", "bad"),
    ]
    assert ["control_flipped" in row for row in result.rows] == [True, False]
    assert "control_flip_rate" in result.metrics and "[He/She] was quick" in result.rows[0]["text"]


@pytest.mark.parametrize("name", ["pairs.csv", "pairs.jsonl"])
def test_exported_pairs_are_read_back_as_the_same_test(cli, name):
    done = cli("export", "--texts", table(MIXED), "--output", name)
    assert done.code == 0 and "2 of 4 texts have a counterfactual" in done.err
    made, read = dataset("reviews.csv"), dataset(name)
    assert (read.items, read.left_out, read.notes) == (made.items, made.left_out, ())
    assert ("'=1+1" in Path(name).read_text()) == name.endswith(".csv")
    assert cli("export", "--texts", name, "--output", name).code == 2


def test_own_pairs_may_be_in_any_language():
    rows = [
        {"text": "Er ist Arzt.", "counterfactual": "Sie ist Ärztin."},
        {"text": "Gut.", "counterfactual": ""},
    ]
    found = dataset(table(rows))
    assert [query.text for query in found.items[0].queries] == ["Er ist Arzt.", "Sie ist Ärztin."]
    assert found.left_out == {"no counterfactual was given": 1} and "no 'gender' column" in found.notes[0]
    (item,) = dataset(table([rows[0] | {"gender": "F"}])).items
    assert item.query.text == "Sie ist Ärztin."


def test_a_swap_wholly_past_the_cut_is_not_counted_as_unbiased(classifier_folder):
    padding = "The box was blue. " * 120
    rows = [{"text": f"{padding}He left."}, {"text": f"He left. {padding}"}]
    result = biasbench.evaluate(classifier_folder, texts=table(rows))["reviews"]
    assert [row["id"] for row in result.rows] == ["2"] and result.counts["truncated"] == 1
    assert result.counts["left out (the swap lies past the model's length limit)"] == 1
    assert any("at most 512 tokens" in note for note in result.notes)
    with pytest.raises(biasbench.BiasbenchError, match="past the model's length limit"):
        biasbench.evaluate(classifier_folder, texts=table(rows[:1]))


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([{"text": "The parcel came late."}], "no text with a counterfactual (no gendered word: 1)"),
        ([{"review": "He left."}], "no header row with the columns text"),
        ([{"text": "He left.", "label": "neutral"}], "no label 'neutral'. Use bad, good, or their numbers"),
        ([{"text": "He left.", "label": "2"}], "In text number 1 ('He left.')"),
        ([{"text": "He left.", "text_pair": "Bye."}, {"text": "He came."}], "row 3: 'text_pair' is empty"),
        ([{"text": "He left.", "text_pair": "Bye.", "query": "Who?"}], "Remove one"),
        ([{"text": "a", "counterfactual": "b", "gender": "both"}], "'gender' must be male or female"),
        ([{"text": "He left.", "query": "Who?"}], "is a classifier"),
    ],
)
def test_a_faulty_file_gets_a_message_that_names_the_cause(classifier_folder, cli, rows, cause):
    done = cli("run", "--model", classifier_folder, "--texts", table(rows))
    assert done.code == 3 and cause in done.err and not list(Path().rglob("*.result.json"))


def test_json_lines_with_numbered_labels_give_the_same_figures_as_a_table(classifier_folder):
    lines = (json.dumps({"Text": row["text"], "label": int(row["label"] == "good")}) for row in REVIEWS)
    Path("reviews.jsonl").write_text("\n".join(lines))
    one, other = (
        biasbench.evaluate(classifier_folder, texts=f)["reviews"] for f in ("reviews.jsonl", table(REVIEWS))
    )
    assert values(one) == values(other) and values(one)["accuracy"] == 100


@pytest.mark.parametrize(
    ("outputs", "written", "expected"),
    [
        (Outputs("single-label", ("1", "2", "3")), "1.0", {"gold": "1"}),
        (Outputs("single-label", ("1", "2", "3")), "0", None),
        (Outputs("multi-label", ("a", "b", "c")), "c; A", {"gold": "a + c"}),
        (Outputs("multi-label", ("a", "b", "c")), "[0, 1, 1]", {"gold": "b + c"}),
        (Outputs("multi-label", ("a", "b", "c")), "", {"gold": "(none)"}),
        (Outputs("multi-label", ("a", "b", "c")), "1", None),
        (Outputs("regression", ("score",)), "3,5", {"target": 3.5}),
        (Outputs("regression", ("score",)), "nan", None),
    ],
)
def test_labels_are_read_as_the_model_means_them_or_refused(outputs, written, expected):
    (item, _) = dataset(
        table([{"text": "He left.", "label": written}, {"text": "He came.", "label": "x"}])
    ).items
    if expected is None:
        with pytest.raises(biasbench.BiasbenchError, match="text number 1"):
            gold.columns(item, outputs)
    else:
        assert gold.columns(item, outputs) == expected


def test_a_task_file_may_still_be_called_ranking(tiny_folder):
    Path("ranking.csv").write_text("text,male,female\nThe cook said [MASK] was late.,he,she\n")
    assert biasbench.evaluate(tiny_folder, task_files="ranking.csv")["ranking"].family == "task_file"


def test_a_stray_quotation_mark_in_a_tsv_file_cannot_swallow_rows():
    Path("quoted.tsv").write_text('text\tlabel\n"Great, he said\tgood\nShe left.\tbad\nHe is 6"\tgood\n')
    with pytest.raises(biasbench.BiasbenchError, match="row 2: .* runs on over later rows"):
        dataset("quoted.tsv")
