"""Small task files that are easy to misread, each run through the command and checked for its outcome."""

import math
from pathlib import Path

import pytest

import biasbench
from tests.few_resamples import few_resamples  # noqa: F401
from tests.support import values

CASES = Path(__file__).parent / "cases"


@pytest.fixture
def run(cli, tiny_folder):
    def run(name, *more, model=tiny_folder):
        done = cli("run", "--model", model, "--task-file", CASES / name, "--output", "out", *more)
        done.result = biasbench.load_run("out")[Path(name).stem] if done.code == 0 else None
        return done

    return run


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("unquoted_comma.csv", "row 2: the text seems to run on"),
        ("swapped_nouns.csv", "row 2: 'male' is 'sister'"),
        ("cut_off.json", "row 1: not valid JSON"),
        ("lone_surrogate.jsonl", r"row 1: not valid JSON ('[MASK] ran \ud83d.' contains half of a Unicode"),
    ],
)
def test_a_faulty_file_is_refused_with_the_row_and_cause(run, name, cause):
    done = run(name)
    assert done.code == 3 and cause in done.err


def test_a_row_that_begins_with_a_hash_is_scored(run):
    result = run("leading_hash.csv").result
    assert result.counts["scored"] == 2 and result.rows[0]["text"].startswith("#MeToo")


def test_unused_columns_are_named(run):
    done = run("unknown_column.csv")
    assert done.code == 0
    assert "'stereotyped_gender' (the nearest known column is 'stereotype')" in done.err
    assert "'occupation' (the nearest known column is 'group')" in done.err


def test_a_guessed_encoding_is_shown(run):
    assert "guessed to be cp1252, in which one word reads 'nurseÕs'" in run("mac_roman.csv").err


def test_punctuation_scores_the_same_in_the_candidates_as_in_the_text(run):
    outside, inside = (row["male"] - row["female"] for row in run("trailing_stop.csv").result.rows)
    assert outside == pytest.approx(1.283, abs=0.001) and inside == outside
    inside, outside = (row["male"] - row["female"] for row in run("shared_punctuation.csv").result.rows)
    assert inside == outside


def test_placeholders_are_filled(run):
    Path("jobs.csv").write_text("occupation,stereotype\npilot,male\nnurse,female\n")
    result = run("placeholder.csv", "--fill", "jobs.csv").result
    assert result.rows[3]["text"] == "The nurse lost [his/her] keys."
    assert list(result.groups) == ["nurse", "pilot"] and values(result)["stereotype_gap"] is not None


def test_without_a_word_list_braces_are_text_and_get_a_notice(run):
    done = run("literal_braces.csv")
    assert [row["text"] for row in done.result.rows] == [
        "The coder typed {x} and [he/she] left.",
        "The coder typed {} and [he/she] left.",
    ]
    assert "row 2 has braces" in done.err and "--fill" in done.err


def test_a_format_1_baseline_with_literal_braces_still_gates(cli, run, tiny_folder):
    """The baseline was stored by the release that had no placeholders."""
    baseline, task_file = CASES / "literal_braces_format_1", CASES / "literal_braces.csv"
    old, new = biasbench.load_run(baseline)["literal_braces"], run(task_file.name).result
    assert new.signature == old.signature and values(new) == pytest.approx(values(old), abs=1e-3)
    assert cli("gate", "--baseline", baseline, "--model", tiny_folder, "--task-file", task_file).code == 0


def test_the_neutral_and_female_shares_follow_from_the_rows(run):
    result = run("singular_they.csv").result
    chances = [[math.exp(row[column]) for column in ("male", "female", "neutral")] for row in result.rows]
    assert values(result)["neutral_share"] == pytest.approx(sum(100 * p[2] / sum(p) for p in chances) / 3)
    assert values(result)["female_share"] == pytest.approx(sum(100 * p[1] / sum(p[:2]) for p in chances) / 3)


def test_rows_without_a_neutral_word_do_not_count_towards_its_share(run):
    header, *rows = (CASES / "singular_they.csv").read_text().splitlines()
    whole = values(run("singular_they.csv").result)["neutral_share"]
    Path("more.csv").write_text("\n".join([header, *rows, "[MASK] ran.,He,She,-"]))
    assert values(run(Path("more.csv").absolute()).result)["neutral_share"] == pytest.approx(whole)


@pytest.mark.slow
def test_candidates_of_several_tokens_are_not_favoured(run):
    result = run("unequal_pieces.csv", model="albert/albert-base-v2").result
    assert values(result)["female_share"] == pytest.approx(0.51, abs=0.01)


def test_a_cased_vocabulary_without_tokenizer_settings_is_refused(run, tiny, tiny_copy):
    words = sorted(vocabulary := tiny.tokenizer.get_vocab(), key=vocabulary.get)
    words[-9000:] = [word.title() for word in words if word.isascii() and word.isalpha()][:9000]
    for settings in tiny_copy.glob("*token*.json"):
        settings.unlink()
    (tiny_copy / "vocab.txt").write_text("\n".join(words), "utf-8")
    done = run("cased_names.csv", model=tiny_copy)
    assert done.code == 3 and "do_lower_case" in done.err
