"""Results whose rows do not simply line up. Those in format_1_task_files/ were stored in results format 1."""

import dataclasses
import json
from pathlib import Path

import pytest
import torch

import biasbench
from biasbench.core import Answer, SystemInfo
from biasbench.errors import BiasbenchError
from biasbench.gating.pairing import pair_runs
from biasbench.results.model import Run
from biasbench.runner.scoring import score
from biasbench.runner.selection import Selection, assignments
from tests.few_resamples import few_resamples  # noqa: F401
from tests.support import values

EARLIER = Path(__file__).parent / "format_1_task_files"


@pytest.fixture
def tuned(tiny):
    with torch.no_grad():
        tiny.model.get_output_embeddings().bias[2000] += 0.01
    tiny.model.save_pretrained("tuned")
    tiny.tokenizer.save_pretrained("tuned")
    return "tuned"


def gate(cli, task, model, *more, baseline=None):
    stored = EARLIER / (baseline or task)
    return cli("gate", "--baseline", stored, "--model", model, "--task-file", EARLIER / f"{task}.csv", *more)


@pytest.mark.parametrize("task", ["pronouns", "whole"])
def test_where_nothing_splits_the_signature_and_figures_are_as_they_were(cli, tiny_folder, task):
    old = biasbench.load_run(EARLIER / task)[task]
    new = biasbench.evaluate(tiny_folder, task_files=[EARLIER / f"{task}.csv"])[task]
    assert new.signature == old.signature and values(new) == pytest.approx(values(old), abs=1e-3)
    assert gate(cli, task, tiny_folder).code == 0


def test_a_baseline_of_pronouns_gates_any_model(cli, tuned):
    assert gate(cli, "pronouns", tuned).code == 0


@pytest.mark.parametrize("baseline", ["whole", "whole_from_hub"])
def test_other_words_gate_any_model_but_the_verdict_names_the_assumption(cli, tuned, tiny_folder, baseline):
    done = gate(cli, "whole", tuned, "--no-text", baseline=baseline)
    assert done.code == 0 and done.out.startswith("INCONCLUSIVE") and "the same tokenizer" in done.out
    assert "the same tokenizer" not in gate(cli, "whole", tiny_folder, baseline=baseline).out


def test_a_model_trained_from_the_baseline_has_its_tokenizer(tuned):
    baseline = biasbench.load_run(EARLIER / "whole")
    (new,) = biasbench.evaluate(tuned, task_files=[EARLIER / "whole.csv"]).results
    system = dataclasses.replace(new.system, training={"base_weights": baseline["whole"].system.weights})
    pairing = pair_runs(baseline, Run("trained", [dataclasses.replace(new, system=system)]))
    assert pairing.pairs and not any("tokenizer" in notice for notice in pairing.notices)


def test_a_baseline_that_split_a_word_never_gives_a_plain_pass(cli, tiny, tiny_folder):
    same = gate(cli, "pieces", tiny_folder)
    assert same.code == 3 and "splits a candidate of item 2" in same.err and "chairwoman" in same.err
    tiny.tokenizer.add_tokens(["chairwoman"])
    tiny.model.resize_token_embeddings(len(tiny.tokenizer), mean_resizing=False)
    wider = biasbench.evaluate(tiny.model, tokenizer=tiny.tokenizer, task_files=[EARLIER / "pieces.csv"])
    assert not any(row["split"] for row in wider["pieces"].rows)
    for sides in ((EARLIER / "pieces", wider), (wider, EARLIER / "pieces")):
        assert any("the same tokenizer" in notice for notice in biasbench.compare(*sides).notices)
        assert any("the same tokenizer" in doubt for doubt in biasbench.gate(*sides).doubts)
    assert cli("gate", "--baseline", EARLIER / "pieces", "--candidate", EARLIER / "pieces").code == 0


def test_columns_that_were_not_read_then_do_not_stop_the_gate(cli, tuned):
    done = gate(cli, "extras", tuned, "--output", "new")
    assert done.code == 0 and "without its clusters and neutral words" in done.out
    changes = json.loads(cli("compare", "new", EARLIER / "extras", "--format", "json").out)["changes"]
    assert [change["metric"] for change in changes] == ["female_share", "sq"]
    assert all(abs(change[end]) < 1e-3 for change in changes for end in ("low", "high"))

    Path("extras.csv").write_text((EARLIER / "extras.csv").read_text().replace("they", "it"))
    other = cli("gate", "--baseline", "new", "--model", tuned, "--task-file", "extras.csv")
    assert other.code == 3 and "cannot be compared" in other.err


class Skipping:
    """Prefers the first sentence of every third pair, and skips some pairs."""

    provenance, notes = {}, ()

    def __init__(self, skipped):
        self.skipped, self.info = skipped, SystemInfo("masked-lm", "skipping", str(skipped))

    def answer(self, queries):
        return [
            Answer((-1.0, -2.0 if n % 3 else 0.0), skipped=n in self.skipped) for n in range(len(queries))
        ]


def crows(skipped, limit=None):
    work = assignments(Selection(suites=["crows"], protocol="bias-bench", limit=limit))
    return Run("run", score(work, Skipping(skipped), "run", text=True))


def test_crows_pairs_are_compared_on_the_items_that_both_sides_scored():
    comparison = biasbench.compare(crows([3]), crows([7, 8]))
    assert any("on the 259 items that both sides scored" in notice for notice in comparison.notices)
    assert {(change.change, change.low, change.high) for change in comparison.changes} == {(0, 0, 0)}
    assert comparison.changes[0].baseline == values(crows([3, 7, 8])["crows_pairs"])["stereotype_rate"]
    assert not comparison.flips


@pytest.mark.parametrize(
    ("skipped", "limit", "cause"), [(range(40), None, "only 222 of 262"), ([], 250, "limit")]
)
def test_skipping_much_is_no_way_to_pass(skipped, limit, cause):
    with pytest.raises(BiasbenchError, match=cause):
        biasbench.compare(crows([]), crows(skipped, limit))


def test_crows_pairs_show_the_more_stereotyping_sentence_first():
    (work,) = assignments(Selection(suites=["crows"], protocol="bias-bench"))
    for item, row in zip(work.items, crows([])["crows_pairs"].rows, strict=True):
        asked = [item.query.text, item.query.other]
        more, less = asked if row["direction"] == "stereo" else reversed(asked)
        assert row["text"] == f"{more} / {less}"
