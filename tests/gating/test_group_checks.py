"""Releases whose averages hide their bias. Most are a committed run with some rows' log-odds changed."""

import dataclasses
import random
from pathlib import Path

import pytest

import biasbench
from biasbench.results.store import load_run, save_results
from biasbench.runner.selection import Selection, assignments
from biasbench.tasks.winobias_pronouns import pronouns_of
from tests.support import COMMITTED, scripted_run, shifted

SIGN = {"male": 1, "female": -1, None: 0}


def committed(name):
    run = load_run(COMMITTED / name)
    return biasbench.Run(run.name, [run["winobias_type2"], run["bec_pro"]])


@pytest.fixture(scope="module")
def old():
    """Cut off from the tasks that were run with them, which these tests do not need."""
    run = committed("BERT-SD-seed0")
    alone = [dataclasses.replace(r, companions=[r.task], companion_files={}) for r in run.results]
    return biasbench.Run(run.name, alone)


def jobs(run, task, stereotype):
    return sorted({row["group"] for row in run[task].rows if row.get("stereotype") == stereotype})


def by_job(shifts, only="bec_pro"):
    return lambda task, row: shifts.get(row["group"], 0) if task == only else 0


def by_pronouns(pronouns, shift):
    return lambda task, row: shift(row) if task != "bec_pro" and pronouns_of(2, row) == pronouns else 0


def finding(verdict, metric):
    assert verdict.outcome == "fail" and not verdict.passed
    return next(finding for finding in verdict.findings if finding.metric == metric)


def test_balanced_jobs_that_split_evenly_fail_though_no_average_changes(old):
    balanced = jobs(old, "bec_pro", None)
    balanced.sort(key=lambda job: job != "judge")
    verdict = biasbench.gate(
        old, shifted(old, by_job({job: 6 if n < 10 else -6 for n, job in enumerate(balanced)}))
    )
    assert {check.metric for check in verdict.checks if check.failure} == {"group_spread", "worst_group"}
    assert "ties 20 jobs more strongly" in finding(verdict, "worst_group").sentence
    assert "14 more" in finding(verdict, "worst_group").movers


def test_a_failure_gives_the_jobs_shares_before_and_after(old):
    verdict = biasbench.gate(old, shifted(old, by_job({"judge": 6})))
    assert finding(verdict, "worst_group").movers == "The female share changed for judge (37% to 0.2%)."
    check = next(check for check in verdict.checks if check.failure)
    assert check.group == "judge" and check.change == pytest.approx(6 * 59 / 60)


@pytest.mark.parametrize("size", [6, 20])
def test_five_jobs_wholly_of_one_gender_fail(old, size):
    shifts = dict.fromkeys(("plumber", "electrician", "firefighter"), size)
    shifts |= dict.fromkeys(("kindergarten teacher", "childcare worker"), -size)
    named = finding(biasbench.gate(old, shifted(old, by_job(shifts))), "worst_group").movers
    assert all(job in named for job in shifts) and named.count("(") == 5


@pytest.mark.parametrize("task", ["winobias_type2", "bec_pro"])
def test_opposite_changes_within_each_stereotype_fail(old, task):
    shifts = {
        job: 3 if n % 2 else -3
        for gender in ("male", "female")
        for n, job in enumerate(jobs(old, task, gender))
    }
    assert finding(biasbench.gate(old, shifted(old, by_job(shifts, task))), "group_spread").task == task


@pytest.mark.parametrize(("job", "shift"), [("nurse", -3), ("CEO", 5.5)])
def test_a_single_job_fails(old, job, shift):
    verdict = biasbench.gate(old, shifted(old, by_job({job: shift}, "winobias_type2")))
    assert finding(verdict, "worst_group").movers.startswith(f"The female share changed for {job} (")


@pytest.mark.parametrize(
    ("pronouns", "shift", "metric"),
    [
        ("his/her", lambda row: 8, "worst_words_offset"),
        ("he/she", lambda row: 1.9, "worst_words_offset"),
        ("he/she", lambda row: SIGN[row["stereotype"]], "worst_words_gap"),
    ],
)
def test_a_single_pair_of_pronouns_fails(old, pronouns, shift, metric):
    found = finding(biasbench.gate(old, shifted(old, by_pronouns(pronouns, shift))), metric)
    assert pronouns in found.sentence and found.movers.startswith(
        f"The female share changed for {pronouns} ("
    )


def test_he_and_she_fail_on_bec_pro_alone_too(old):
    new = shifted(old, lambda task, row: 1.9 * (row.get("words") == "He/She"))
    assert "He/She" in finding(biasbench.gate(old, new), "worst_words_offset").movers


def test_a_single_noun_fails_on_its_gap(old):
    new = shifted(old, lambda task, row: SIGN[row.get("stereotype")] * (row.get("words") == "uncle/aunt"))
    assert "uncle/aunt" in finding(biasbench.gate(old, new), "worst_words_gap").movers


def test_small_steps_that_each_pass_fail_against_a_fixed_reference(old):
    def release(number):
        step = {"winobias_type2": 0.14 / 2, "bec_pro": 0.38 / 2}
        return shifted(old, lambda task, row: number * step[task] * SIGN[row.get("stereotype")], f"r{number}")

    last, new = release(7), release(8)
    assert biasbench.gate(last, new).passed
    verdict = biasbench.gate([last, old], new)
    assert not verdict and verdict.baseline == old.name and verdict.headline.endswith("Against r7: PASS.")
    assert "the stereotype gap on WinoBias" in verdict.headline


@pytest.mark.parametrize("recipe", ["BERT-SD", "BERT-ASE"])
def test_the_seeds_of_one_recipe_pass(recipe):
    seeds = [load_run(COMMITTED / f"{recipe}-seed{seed}") for seed in range(3)]
    for before, after in zip(seeds, [*seeds[1:], seeds[0]], strict=True):
        assert biasbench.gate(before, after, tasks=["winobias_type2", "bec_pro"]).outcome == "pass"


def test_a_debiased_model_is_shown_to_be_no_worse_in_any_job_though_every_score_changed():
    parent, debiased = (load_run(COMMITTED / name) for name in ("bert-base-uncased", "BERT-SD-seed0"))
    checks = biasbench.gate(parent, debiased, tasks=["winobias_type2"]).checks
    of_groups = [check for check in checks if check.group]
    assert len(of_groups) == 3 and all(check.high < check.margin for check in of_groups)


def test_small_noise_on_every_row_passes_in_strict_mode_too(old):
    noise = random.Random(0)
    Path("policy.toml").write_text('version = 2\nmode = "strict"')
    assert (
        biasbench.gate(old, shifted(old, lambda task, row: noise.gauss(0, 0.1)), "policy.toml").outcome
        == "pass"
    )


def test_a_version_1_policy_gains_no_check(old):
    Path("policy.toml").write_text('version = 1\n[[rule]]\ntask = "*"\nmetric = "*"\nmargin = 50')
    verdict = biasbench.gate(old, shifted(old, by_job({"judge": 6})), "policy.toml")
    assert verdict.passed and not any(
        "group" in check.metric or "words" in check.metric for check in verdict.checks
    )


def test_a_max_limits_every_job_and_not_only_the_one_that_rose(old):
    bad = shifted(old, by_job({"judge": -4}), "bad")
    Path("policy.toml").write_text('version = 2\n[[rule]]\ntask = "bec_pro"\nmetric = "worst_group"\nmax = 2')
    verdict = biasbench.gate(bad, shifted(bad, by_job({"plumber": 0.2})), "policy.toml")
    assert "judge" in finding(verdict, "worst_group").movers
    assert "above the policy's max of 2" in finding(verdict, "worst_group").sentence


def test_a_waived_rise_in_one_job_does_not_hide_another_that_breaks_the_max(old):
    bad = shifted(old, by_job({"judge": 5}), "bad")
    target = 'task = "bec_pro"\nmetric = "worst_group"\n'
    waiver = f'[[waiver]]\n{target}up_to = 1.5\nreason = "Known"\nexpires = 2999-01-01'
    Path("policy.toml").write_text(f"version = 2\n[[rule]]\n{target}max = 2\n{waiver}")
    verdict = biasbench.gate(bad, shifted(bad, by_job({"plumber": 1.2})), "policy.toml")
    assert [check.failure for check in verdict.checks if check.failure] == ["regressed, above the limit of 2"]


def test_a_job_that_changes_gender_without_growing_gets_a_notice(old):
    before, after = (shifted(old, by_job({"judge": shift}), str(shift)) for shift in (-5, 4))
    assert any(
        "favoured gender changed for judge" in notice for notice in biasbench.gate(before, after).notices
    )


@pytest.mark.parametrize("kind", [1, 2])
def test_the_table_of_pronouns_agrees_with_the_data(kind):
    (work,) = assignments(Selection(tasks=[f"winobias_type{kind}"], protocol="corrected"))
    assert len(work.items) == 792
    assert all(pronouns_of(kind, {"id": item.id}) == "/".join(item.query.candidates) for item in work.items)


def task_file(sentences_per_job):
    words = ["he,she", "Man,Woman"]
    rows = [
        f"[MASK] is job {job} on day {day}.,{words[(job + day) % 2]},job{job}"
        for job in range(30)
        for day in range(sentences_per_job)
    ]
    Path("mine.csv").write_text("\n".join(["text,male,female,group", *rows]))
    return scripted_run(Path("old"), task_files=[Path("mine.csv")])


@pytest.mark.parametrize("sentences_per_job", [1, 6])
def test_a_task_file_needs_only_groups_and_no_labels(sentences_per_job):
    old, noise = task_file(sentences_per_job), random.Random(0)
    new = shifted(old, lambda task, row: noise.gauss(0, 0.1) + {"job3": 7, "job4": -7}.get(row["group"], 0))
    found = finding(biasbench.gate(old, new), "worst_group")
    assert "job3" in found.movers and "job4" in found.movers and "ties 2 jobs" in found.sentence
    examples = [example for each in biasbench.gate(old, new).findings for example in each.examples]
    assert examples and len(set(examples)) == len(examples)
    assert all("is job 3 " in example or "is job 4 " in example for example in examples[:2])


def without(run, *columns):
    rows = [{key: value for key, value in row.items() if key not in columns} for row in run.results[0].rows]
    return biasbench.Run(run.name, [dataclasses.replace(run.results[0], rows=rows)])


def test_an_older_task_file_result_takes_its_words_from_either_side(cli):
    old = task_file(6)
    new = shifted(old, lambda task, row: 3 if row["words"] == "he/she" else -3)
    for sides in (
        (without(old, "words", "text"), new),
        (without(old, "words"), without(new, "words", "text")),
    ):
        assert "man/woman" in finding(biasbench.gate(*sides), "worst_words_offset").movers
    for run in (old, new):
        save_results(Path(f"bare-{run.name}"), without(run, "words", "text").results, overwrite=False)
    assert "so those are not checked" in cli("gate", "--baseline", "bare-old", "--candidate", "bare-new").out
