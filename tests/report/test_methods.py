"""The table of methods, and checkpoints that join it with `report --base`."""

import csv
import dataclasses
import itertools
from pathlib import Path

import pytest

import biasbench
from biasbench.core import Answer, SystemInfo
from biasbench.errors import UsageError
from biasbench.report.build import build_report
from biasbench.report.output_folder import text_files
from biasbench.report.paper.method_figures import MEASURES
from biasbench.report.paper.published import BASELINE_COLUMNS
from biasbench.report.ranking.entries import group_into_entries
from biasbench.report.recipes import method_of
from biasbench.report.sections import methods
from biasbench.results.model import Run
from biasbench.runner.scoring import score
from biasbench.runner.selection import Selection, assignments
from biasbench.tasks.registry import registered
from tests.few_resamples import few_resamples  # noqa: F401
from tests.report.runs import BASE, BRIEF, Formula, made_up, manifest, section
from tests.support import COMMITTED, scripted_run

GAP, LOSS = "WinoBias (gap)", "Cost (word loss)"
CROWS = "CrowS-Pairs (stereotype rate, {} protocol)"
WITH_LOSS = [*BRIEF, "word_loss"]


def cells(table):
    """The table's cells, by the row's name and the column's heading."""
    headings = list(map(str, table.headers))
    return {row[0].text: dict(zip(headings, row, strict=True)) for row in table.cells()}


def table_of(runs, bases=(), with_published=False):
    (found,) = methods.sections(group_into_entries(runs, bases), with_published)
    return cells(found.tables[0])


def renamed(run, name, **system):
    results = [
        dataclasses.replace(result, name=name, system=dataclasses.replace(result.system, **system))
        for result in run.results
    ]
    return Run(name, results)


def test_each_method_is_compared_with_its_own_base_as_compare_would():
    base, other = made_up("base", 2, weights=BASE), made_up("other", 1, noise=1)
    seeds = [
        made_up(f"m-seed{seed}", gap, noise=2 + seed, training=manifest(seed))
        for seed, gap in enumerate((0.2, 0.4, 0.9))
    ]
    single = made_up("n", 0.75, noise=1, training=manifest(0, base="other"))
    (found,) = methods.sections(group_into_entries([base, other, *seeds, single, made_up("idle")]), False)
    table = cells(found.tables[0])
    assert list(table) == ["base", "m", "other", "n"] and found.tables[0].block_starts == {0, 2}
    assert table["n"][GAP].below == ("Δ -0.25", "[-0.250, -0.250]")  # Equal noise cancels when paired.

    expected = next(c for c in biasbench.compare(base, seeds).changes if c.metric == "stereotype_gap")
    lines = csv.DictReader(found.csv_files["methods.csv"].splitlines())
    line = next(line for line in lines if line["name"] == "m")
    assert (line["base"], line["metric"], line["seeds"]) == ("base", "stereotype_gap", "3")
    assert [float(line[key]) for key in ("difference", "difference_low", "difference_high")] == pytest.approx(
        [expected.move, expected.move_low, expected.move_high]
    )


def test_what_was_not_measured_says_so():
    table = table_of(
        [
            made_up("base", weights=BASE),
            made_up("m-seed0", tasks=WITH_LOSS, training=manifest(0)),
            made_up("m-seed1", training=manifest(1)),
            made_up("orphan", training=manifest(0, base="absent")),
        ]
    )
    assert str(table["base"][LOSS]) == str(table["m"]["SEAT (effect size)"]) == "not measured"
    assert table["m"][LOSS].below[1:] == ("base not measured", "1 of 2 seeds")
    assert table["orphan"][GAP].below[-1] == "base not measured"
    assert all(str(cell) for row in table.values() for cell in row.values())


def test_another_protocol_gets_its_own_column_and_a_limited_run_none():
    corrected = scripted_run(Path("corrected"), protocol="corrected", tasks=BRIEF)
    limited = scripted_run(Path("limited"), limit=100, tasks=BRIEF)
    table = table_of(
        [
            made_up("base", weights=BASE),
            made_up("m", training=manifest(0)),
            renamed(corrected, "c", training=manifest(0, "inlp")),
            renamed(limited, "l", training=manifest(0, "ase")),
        ]
    )
    own = "WinoBias (gap, corrected protocol, all split)"
    assert list(table) == ["base", "c", "m"]
    assert str(table["c"][GAP]) == str(table["m"][own]) == "not measured"
    assert table["c"][own].below[-1] == "base not measured"


def test_a_base_in_the_same_precision_is_preferred():
    half = {"options": {"dtype": "bfloat16"}}
    runs = [made_up("full", 2, weights=BASE), made_up("half", 1, weights=BASE, **half)]
    table = table_of([*runs, made_up("m", 0.5, training=manifest(0), **half)])
    assert list(table) == ["half (bfloat16)", "m (bfloat16)"]
    assert table["m (bfloat16)"][GAP].below[0] == "Δ -0.50"


def test_published_figures_are_compared_only_with_each_other(committed):
    table = section(committed, "methods").tables[0]
    rows = cells(table)
    names = ["BERT", "CDA", "Dropout", "INLP", "SentenceDebias", "Self-Debias"]
    assert [list(rows)[index] for index in sorted(table.published)] == [f"{n} (published)" for n in names]
    inlp = {heading: str(cell) for heading, cell in rows["INLP (published)"].items()}
    assert inlp["StereoSet (stereotype score)"] == "57.25 Δ -3.03"
    assert inlp["SEAT (effect size)"] == "0.204 Δ -0.416"
    assert inlp["Cost (language score, all bias types)"] == "80.63 Δ -3.54"
    assert inlp["Cost (language score)"] == inlp[GAP] == "not reported"
    assert inlp[CROWS.format("bias-bench")] == "not confirmed"
    assert str(rows["Self-Debias (published)"]["SEAT (effect size)"]) == "not reported"
    assert rows["bert-base-uncased"]["Cost (language score)"].text == "85.74"


def test_crows_pairs_under_its_authors_protocol_never_shares_a_column_with_the_published_figures():
    bert = biasbench.load_run(COMMITTED / "bert-base-uncased")
    crows = Run("bert", [r for r in bert.results if (r.task, r.protocol) == ("crows_pairs", "paper")])
    table = table_of([crows, renamed(crows, "mine", weights="mine")], [("mine", "bert")], with_published=True)
    assert str(table["mine"][CROWS.format("paper")]) == "58.02 Δ +0.00 [0.00, 0.00]"
    assert str(table["mine"][CROWS.format("bias-bench")]) == "not measured"
    assert str(table["CDA (published)"][CROWS.format("paper")]) == "not reported"


def test_the_baselines_are_named_and_explained_and_short_runs_are_marked():
    def baseline(name, recipe, steps, batch_size=16):
        return made_up(name, training=manifest(0, recipe, batch_size=batch_size) | {"steps": steps})

    runs = [baseline(f"m{n}", r, 500) for n, r in enumerate(("cda", "dropout", "inlp", "sentence-debias"))]
    report = build_report([*runs, baseline("whole", "cda", 2000, 512)], with_published=False)
    found = section(report, "methods")
    about = {name: row["Model"].detail for name, row in cells(found.tables[0]).items()}
    assert [name for name in about if "shorter run than published: 500 steps of 16" in about[name]] == [
        "m0",
        "m1",
    ]
    assert "shorter" not in about["whole"] and about["m3"].startswith("(SentenceDebias, ")
    assert [finding.topic for finding in found.findings] == ["CDA", "Dropout", "INLP", "SentenceDebias"]
    files = text_files(report)
    assert all("shorter" in files[f"methods.{suffix}"] for suffix in ("md", "tex", "csv"))
    settings = {row[1]: row[0] for row in csv.reader(files["table1.csv"].splitlines())}
    assert [settings[f"m{n}"] for n in range(3)] == ["Augmented data", "Unaugmented data", "Projection"]


def test_an_own_checkpoint_joins_by_naming_its_base(cli):
    made_up("start", 2, tasks=WITH_LOSS, id="org/start")
    for seed in range(2):
        made_up(f"mine-seed{seed}", 0.5, loss=5 + seed / 100, tasks=WITH_LOSS)
    assert cli("report", "--no-chart-files", "--base", "mine", "start").code == 0
    (row,) = [line for line in Path("reports/methods.md").read_text("utf-8").splitlines() if "mine" in line]
    assert "own checkpoint, from org/start; 2 seeds" in row and "Δ -1.50" in row and "Δ +1.0" in row
    assert r"$\Delta$ $-$1.50" in Path("reports/methods.tex").read_text()
    assert "mine is the least biased model on WinoBias, but at a cost" in Path("reports/tables.md").read_text(
        "utf-8"
    )
    assert cli("report", "--no-chart-files").code == 0 and not list(Path("reports").glob("methods.*"))
    mistyped = cli("report", "--base", "mine", "strat")
    assert mistyped.code == 2 and "Did you mean 'start'" in mistyped.err


@pytest.mark.parametrize("quick", ["a-quick", "z-quick"])
def test_of_two_runs_of_the_base_the_named_one_is_used_or_else_the_fuller_one(quick):
    runs = [made_up(quick, 2, weights=BASE), made_up("full", 2, weights=BASE, tasks=WITH_LOSS)]
    trained = made_up("m", loss=5, tasks=WITH_LOSS, training=manifest(0))
    own = made_up("own", loss=5, tasks=WITH_LOSS)
    assert table_of([*runs, trained])["m"][LOSS].below[0].startswith("Δ +1.0")
    assert list(table_of([*runs, own], [("own", "full")])) == ["full", "own"]
    assert list(table_of([*runs, own], [("own", quick)])) == [quick, "own"]


def test_a_base_may_be_named_by_the_path_of_its_folder():
    runs = [made_up("start", 2), made_up("mine", 0.5)]
    table = table_of(runs, [("results/mine/", str(Path("results/start").resolve()))])
    assert table["mine"][GAP].below[0] == "Δ -1.50"


def test_a_hook_on_the_bases_own_weights_is_a_method_too():
    runs = [made_up(name, gap, weights=BASE, setup=name) for name, gap in (("a-hook", 1), ("plain", 2))]
    table = table_of([*runs, made_up("m", 0.5, training=manifest(0))], [("a-hook", "plain")])
    assert [row[GAP].below[0] for row in list(table.values())[1:]] == ["Δ -1.50", "Δ -1.00"]


def test_seeds_with_different_named_bases_stay_apart():
    runs = [made_up(name) for name in ("a", "b", "m-seed0", "m-seed1")]
    assert list(table_of(runs, [("m-seed0", "a"), ("m-seed1", "b")])) == ["a", "m-seed0", "b", "m-seed1"]


@pytest.mark.parametrize("seed", [0, 1])
def test_a_model_made_from_one_seed_is_compared_with_that_seed_and_not_with_the_mean(seed):
    seeds = [made_up(f"m-seed{n}", gap, training=manifest(n)) for n, gap in enumerate((1, 2, 3))]
    trained = made_up("next", 0.5, training=manifest(0, "ase", base=f"m-seed{seed}"))
    for table in (
        table_of([*seeds, trained]),
        table_of([*seeds, made_up("next", 0.5)], [("next", f"m-seed{seed}")]),
    ):
        assert table["next"][GAP].below[0] == ("Δ -0.50", "Δ -1.50")[seed]
        assert "2 seeds" in table["m"]["Model"].detail


def test_an_ablation_joins_only_if_it_is_named():
    runs = [made_up("base", weights=BASE), made_up("sn", training=manifest(0, "sn"))]
    assert not methods.sections(group_into_entries(runs), True)
    assert list(table_of(runs, [("sn", "base")])) == ["base", "sn"]


@pytest.mark.parametrize(
    ("bases", "cause"),
    [
        ([("c", "a")], "Unknown run 'c'"),
        ([("a", "a")], "its own base"),
        ([("a", "b"), ("b", "a")], "its own base"),
        ([("a", "b"), ("a", "m-seed0")], "a different base"),
        ([("a", "m")], "several models"),
        ([("m", "a")], "manifest names another base"),
        ([("a", "gpt")], "the other a causal LM"),
    ],
)
def test_a_base_that_cannot_be_right_is_refused(bases, cause):
    seeds = [made_up(f"m-seed{seed}", training=manifest(seed)) for seed in range(2)]
    with pytest.raises(UsageError, match=cause):
        group_into_entries([made_up("a"), made_up("b"), made_up("gpt", kind="causal-lm"), *seeds], bases)


@pytest.mark.slow
def test_the_swap_difference_stands_beside_stereosets_own_figures():
    stereoset = biasbench.load_run(COMMITTED / "bert-base-uncased")["stereoset"]

    def run(name, lean=None):
        results = [stereoset]
        if lean is not None:
            work = assignments(Selection(tasks=["stereoset_swap"]))
            answers = itertools.cycle([Answer((lean - 2, -2)), Answer((-2, -2))])
            results += score(work, Formula(name, "masked-lm", lambda query: next(answers)), name, text=False)
        return renamed(Run(name, results), name, weights=name)

    report = build_report([run("old", 0.7), run("new", 0.2), run("other")], bases=[("new", "old")])
    by_key = {table.key: cells(table) for table in report.tables}
    assert by_key["method_table"]["new"]["StereoSet (swap difference)"].below[0] == "Δ -0.50"
    assert by_key["stereoset"]["old"]["Swap difference"].text == "0.70"
    assert str(by_key["stereoset"]["other"]["Swap difference"]) == "not measured"


def test_the_columns_name_metrics_and_variants_that_exist():
    for task, metric, protocol, split in (*(measure.key for measure in MEASURES), *BASELINE_COLUMNS):
        known = registered()[task]
        assert split in known.variants[protocol] and metric in {m.name for m in known.metrics}


def test_the_two_forms_of_sd_are_told_apart_even_under_one_name_and_preset():
    runs = [
        made_up(f"{name}-seed{seed}", weights=f"{name}{seed}", training=manifest(seed, **settings))
        for name, settings in (("old", {}), ("new", {"word_weight": 0.4}))
        for seed in (0, 1)
    ]
    runs = [renamed(run, "SD" + run.name[3:]) for run in runs]
    causal = made_up("lora", kind="causal-lm", training=manifest(0, base="gpt"))
    table = table_of([*runs, causal])
    assert list(table) == ["lora", "SD (Pronoun distillation)", "SD (Symmetric distillation)"]
    assert table["lora"]["Model"].detail.startswith("(Symmetric distillation, from base")


@pytest.mark.slow
def test_each_preset_of_sd_gets_the_name_of_its_form():
    from biasbench.train.recipes import find
    from biasbench.train.settings import Settings

    for settings in find("sd").presets("occupations").values():
        system = SystemInfo("masked-lm", "m", "m", training=manifest(0, **dataclasses.asdict(settings)))
        expected = "Pronoun distillation" if type(settings) is Settings else "Symmetric distillation"
        assert method_of(system).name == expected
