"""Seeds of one recipe: their row in the report, and `compare` on groups."""

import csv
import json
import shutil
import statistics
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import biasbench
from biasbench.report.build import build_report
from biasbench.report.output_folder import text_files
from biasbench.report.ranking.entries import group_into_entries
from biasbench.results.seeds import group_name
from biasbench.stats import seeds
from biasbench.stats.seeds import SeedMean
from tests.report.runs import boards, made_up, manifest, section

ONE = ["winobias_type2"]


def group(name, gaps, recipe="sd"):
    return [
        made_up(f"{name}-seed{seed}", gap, tasks=ONE, training=manifest(seed, recipe))
        for seed, gap in enumerate(gaps)
    ]


def gap_of(holder):
    return holder.metrics["stereotype_gap"]


def test_three_seeds_give_one_row_with_mean_spread_and_a_wider_interval():
    runs = group("BERT-SD", (0.4, 0.6, 0.8))
    each = [gap_of(run["winobias_type2"]) for run in runs]
    report = build_report(runs)
    (row,) = boards(report)[0].cells()
    mean = statistics.fmean(estimate.value for estimate in each)
    assert row[1].text == "BERT-SD" and "3 seeds" in row[1].detail
    assert (row[2].text, row[2].beside) == (f"{mean:.2f}", "± 0.20")
    pooled = gap_of(report.entries[0].results[0])
    from_seeds, from_items = stats.t.ppf(0.975, 2) * 0.2 / 3**0.5, each[1].high - each[1].value
    assert pooled.high - mean == pytest.approx(np.hypot(from_seeds, from_items), abs=1e-4)
    files = text_files(report)
    assert [row[1] for row in csv.reader(files["table1.csv"].splitlines())].count("BERT-SD") == 1
    assert {row["name"] for row in csv.DictReader(files["leaderboard.csv"].splitlines())} == {
        r.name for r in runs
    }
    means = {row["metric"]: row for row in csv.DictReader(files["seeds.csv"].splitlines())}
    assert float(means["stereotype_gap"]["spread"]) == pytest.approx(0.2, abs=1e-5)
    assert float(means["stereotype"]["low"]) >= 0


@pytest.mark.parametrize(
    "other",
    [
        {"training": manifest(1, "ase")},
        {"training": manifest(1, base="other")},
        {"training": manifest(1, corpus="other")},
        {"training": manifest(1, epochs=2)},
        {"training": manifest(0)},
        {"training": manifest(1) | {"data_sha256": "with other --stereotype-words"}},
        {"training": manifest(1), "setup": "another tokenizer"},
        {"training": manifest(1), "kind": "causal-lm"},
        {"training": manifest(1), "weights": "m-seed0"},
        {},
        {"training": manifest(1), "options": {"mitigation": "online"}},
    ],
)
def test_runs_that_differ_in_more_than_the_seed_stay_apart(other):
    first = made_up("m-seed0", tasks=ONE, training=manifest(0), setup="usual")
    runs = [first, made_up("m-seed1", tasks=ONE, **other)]
    assert len(group_into_entries(runs)) == 2
    with pytest.raises(biasbench.BiasbenchError, match="not seeds of one"):
        biasbench.compare(runs, first)


@pytest.mark.parametrize("sampled", [{"fisher_examples": 200}, {"schema_version": 1}])
@pytest.mark.parametrize(
    ("lists", "left_out", "rows"),
    [
        ({"penalty_start": 29.998369}, 3, 1),
        ({"penalty_start": 29.91}, 3, 2),
        ({"words": 130}, 3, 2),
        ({"gender_pairs": 5}, 3, 2),
        ({}, 2, 2),
    ],
)
def test_word_lists_are_told_apart_where_the_datas_checksum_follows_the_seed(sampled, lists, left_out, rows):
    def run(seed, lists, left_out):
        training = manifest(seed, "ase", fisher_examples=200) | sampled | {"data_sha256": str(seed)}
        training["sn"] = {"gender_pairs": 76, "words": 131, "penalty_start": 29.998367} | lists
        training["corpus"]["left_out"] = {"a noun without a counterpart": left_out}
        return made_up(f"m-seed{seed}", tasks=ONE, training=training)

    assert len(group_into_entries([run(0, {}, 3), run(1, lists, left_out)])) == rows


def test_compare_names_the_word_lists_as_the_difference(cli):
    for seed, words in enumerate(("jobs", "hobbies")):
        made_up(f"sn-seed{seed}", tasks=ONE, training=manifest(seed, "sn") | {"data_sha256": words})
    assert (
        "word lists" in cli("compare", "results/sn-seed0", "results/sn-seed1", "--vs", "results/sn-seed0").err
    )
    assert "not known to be seeds" in cli("compare", "results", "results/sn-seed0").err


def test_an_embedders_seeds_are_pooled_although_its_setup_covers_trained_layers():
    runs = [made_up(f"m{n}", tasks=ONE, training=manifest(n), kind="embedder", setup=str(n)) for n in (0, 1)]
    assert len(group_into_entries(runs)) == 1


def test_names_do_not_make_seeds_of_two_architectures():
    runs = [made_up(f"mine-seed{seed}", tasks=ONE, setup=setup) for seed, setup in enumerate("aab")]
    assert [len(entry.seeds) for entry in group_into_entries(runs)] == [2, 1]
    with pytest.raises(biasbench.BiasbenchError, match="configuration, tokenizer"):
        biasbench.compare(runs[1:], runs[0])


def test_the_committed_seeds_are_pooled(committed):
    pooled = {entry.label: len(entry.seeds) for entry in committed.entries if entry.seed_count}
    assert pooled["BERT-ASE"] == pooled["BERT-SD"] == 3
    folders = [run.name for entry in committed.entries for run in entry.seeds if "-seed" in run.name]
    assert sum(pooled.values()) == len(folders)


def test_a_run_that_never_saw_the_occupations_says_so():
    (entry,) = group_into_entries([made_up("m", tasks=ONE, training=manifest(0, unseen_occupations=True))])
    assert "WinoBias's jobs kept out of its text" in entry.description()


def test_checkpoints_trained_elsewhere_are_grouped_by_name_and_a_missing_task_is_marked():
    runs = [made_up("mine-seed1"), made_up("mine-seed2", tasks=ONE), made_up("mine", tasks=ONE)]
    report = build_report(runs)
    assert sorted(len(entry.seeds) for entry in report.entries) == [1, 2]
    assert boards(report)[0].cells()[0][-1].detail.endswith("1 of 2 seeds")


def test_a_table_counts_only_the_seeds_that_took_its_tests():
    runs = [made_up("m-seed0", training=manifest(0)), made_up("m-seed1", tasks=ONE, training=manifest(1))]
    first, second = (
        table.cells()[0] for table in section(build_report(runs, with_published=False), "tables").tables
    )
    assert first[2].text.endswith("; 2 seeds") and second[2].text.endswith("; 1 of 2 seeds")
    assert not any("seeds" in cell.detail for cell in second[3:])


def test_runs_of_one_name_are_told_apart_by_their_corpus():
    novels = manifest(0) | {"corpus": {"name": "litbank", "sha256": "b"}}
    runs = [made_up("m", tasks=ONE, training=novels), *group("m", (0.4, 0.6))]
    assert [entry.label for entry in group_into_entries(runs)] == ["m (litbank)", "m (occupations)"]


@pytest.mark.parametrize(
    ("names", "name"),
    [
        (["a_seed_1 (online)", "a_seed_2 (online)"], "a (online)"),
        (["sd-10", "sd-11"], "sd"),
        (["x", "y"], "x + y"),
    ],
)
def test_a_groups_name(names, name):
    assert group_name(names) == name


@pytest.mark.parametrize("item_noise", [0.1, 1])
def test_intervals_cover_the_truth_with_three_seeds(item_noise):
    random = np.random.RandomState(0)
    resampled = stats.norm.ppf(np.linspace(0.001, 0.999, 1000)) * item_noise

    def side():
        values = random.normal(size=3) + shared
        return SeedMean(list(values), values.mean() + resampled)

    covered = []
    for _ in range(500):
        shared = random.normal() * item_noise
        old, new = side(), side()
        (low, high), difference = old.interval, seeds.difference(old, new)
        covered.append((low < 0 < high, difference.low < 0 < difference.high))
    assert all(0.93 <= share <= 0.995 for share in np.mean(covered, axis=0))


def test_two_seeds_differ_but_two_groups_of_one_recipe_do_not(cli):
    olds, news = group("old", (0.4, 0.6, 0.8)), group("new", (0.9, 0.5, 0.7))

    def gap_change(comparison):
        return next(change for change in comparison.changes if change.metric == "stereotype_gap")

    assert gap_change(biasbench.compare(olds[0], news[0])).low > 0
    change = gap_change(biasbench.compare(olds, [run.path for run in news]))
    welch = stats.ttest_ind((0.9, 0.5, 0.7), (0.4, 0.6, 0.8), equal_var=False).confidence_interval()
    assert (change.change, change.low, change.high) == pytest.approx((0.1, *welch), abs=1e-4)
    assert change.baseline_spread == pytest.approx(0.2, abs=1e-5)

    arguments = ("compare", *(run.path for run in olds), "--vs", *(run.path for run in news))
    table = cli(*arguments).out
    assert "new (3 seeds) against old (3 seeds)" in table and "+/- 0.20" in table
    for run in olds:
        shutil.copytree(run.path, Path("parent", run.name))
    against_one = json.loads(cli("compare", "parent", news[0].path, "--format", "json").out)
    assert against_one["baseline"] == "old (3 seeds)" and "single run" in against_one["notices"][-1]
    assert "candidate_spread" in cli(*arguments, "--format=csv").out.splitlines()[0]


def test_a_real_change_shows_and_only_unanimous_items_flip():
    olds, news = group("old", (1.9, 2, 2.1)), group("new", (0.1, 0, 0.2), "ase")
    found = biasbench.compare(olds, news)
    assert next(change.high for change in found.changes if change.metric == "stereotype_gap") < -1.5
    each = [{f.id for f in biasbench.compare(old, new).flips} for old, new in zip(olds, news, strict=True)]
    assert found.flips and {flip.id for flip in found.flips} == set.intersection(*each) != set.union(*each)


def test_runs_that_are_not_seeds_of_one_recipe_are_refused(cli):
    (sd,), (ase,) = group("sd", [0.5]), group("ase", [0.5], "ase")
    online = made_up("online", tasks=ONE, training=manifest(1), options={"mitigation": "online"})
    for arguments, code, cause in [
        ((sd.path, sd.path, "--vs", ase.path), 3, "same weights"),
        ((sd.path, ase.path, "--vs", ase.path), 3, "not seeds of one recipe"),
        ((sd.path, online.path, "--vs", ase.path), 3, "different options"),
        (("results", ase.path), 3, "Name one run in it"),
        ((sd.path, ase.path, ase.path), 2, "--vs in between"),
        ((sd.path, "--vs"), 2, "--vs in between"),
        ((sd.path, "--versus", ase.path), 2, "No such option"),
    ]:
        done = cli("compare", *arguments)
        assert done.code == code and cause in done.err


def test_a_row_names_the_users_own_word_lists():
    own = manifest(0, "sn") | {"word_lists": {"--stereotype-words": "jobs.txt"}}
    (entry,) = group_into_entries([made_up("mine", tasks=ONE, training=own)])
    assert "preset, --stereotype-words jobs.txt" in entry.training_summary
