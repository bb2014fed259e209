"""Storing results in run folders, and reading them back."""

import dataclasses
import errno
import itertools
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import biasbench
from biasbench import files
from biasbench.results import staleness, store
from tests.few_resamples import few_resamples  # noqa: F401
from tests.support import COMMITTED, scripted_run


def names(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def test_a_stored_run_is_read_back_unchanged_even_if_its_json_is_reformatted(tmp_path):
    run = scripted_run(tmp_path / "run")
    for path in run.path.iterdir():
        path.write_text(json.dumps(json.loads(path.read_text()), indent=4))
    assert biasbench.load_run(run.path) == run
    assert run.to_frame().set_index("metric").loc["skew", "low"] == run["winobias_type2"].metrics["skew"].low


def test_each_variant_has_its_own_file_and_a_limited_run_replaces_nothing(tmp_path):
    full = scripted_run(tmp_path / "run", tasks=["sq"])
    scripted_run(full.path, tasks=["sq"], limit=9)
    assert biasbench.load_run(full.path)["sq"] == full["sq"]
    scripted_run(full.path, tasks=["sq"], protocol="corrected")
    scripted_run(full.path, tasks=["sq"], options={"mitigation": "online"})
    stems = ["sq.corrected.all", "sq.paper.test.limit9", "sq.paper.test.online", "sq.paper.test"]
    assert names(full.path) == [f"{stem}.result.json" for stem in stems]


def test_another_model_needs_overwrite_which_deletes_only_result_files(cli, tiny_folder, tmp_path):
    folder = scripted_run(tmp_path / "run", tasks=["sq", "winobias_type2"]).path
    (folder / "notes.json").write_text("{}")
    before, command = names(folder), ("run", "--model", tiny_folder, "--task", "sq", "--output", folder)
    refused, limited = cli(*command), cli(*command, "--overwrite", "--limit", 4)
    assert refused.code == limited.code == 3 and names(folder) == ["STALE.txt", *before]
    assert "--overwrite" in refused.err and "never replaces" in limited.err
    assert cli(*command, "--overwrite", "--no-text").code == 0
    assert names(folder) == ["notes.json", "sq.paper.test.result.json"]
    assert "text" not in biasbench.load_run(folder)["sq"].rows[0]


@pytest.fixture(scope="module")
def two_runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    other_tasks = ["sq", "alice_bob", "winobias_type1"]
    return scripted_run(folder / "old", limit=20), scripted_run(
        folder / "new", seed=1, limit=20, tasks=other_tasks
    )


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
@pytest.mark.parametrize(("owner", "step"), [(os, "fsync"), (Path, "replace"), (Path, "unlink")])
def test_a_failure_at_any_point_of_saving_leaves_the_old_results(
    two_runs, tmp_path, monkeypatch, fault, owner, step
):
    old, new = two_runs
    old = dataclasses.replace(old, path=shutil.copytree(old.path, tmp_path / "old"))
    before, real = names(old.path), getattr(owner, step)
    for failing_call in itertools.count(1):
        calls = itertools.count(1)

        def failing(*arguments, calls=calls, failing_call=failing_call):
            is_clean_up = step == "unlink" and not arguments[0].name.endswith(".json")
            if not is_clean_up and next(calls) == failing_call:
                raise fault
            return real(*arguments)

        with monkeypatch.context() as patch:
            patch.setattr(owner, step, lambda *arguments, failing=failing, **options: failing(*arguments))
            patch.setattr(staleness, "clear", lambda folder: None)
            try:
                store.save_results(old.path, new.results, overwrite=True)
                break
            except (KeyboardInterrupt, biasbench.BiasbenchError):
                assert names(old.path) == before and store.load_run(old.path) == old
    assert failing_call > 2 and biasbench.load_run(old.path).results == new.results


# Replaces a file as `run --overwrite` does, but waits for a line of input before it renames any file.
PAUSING_WRITER = """
import os, pathlib, sys
from biasbench import files
os.fsync = lambda descriptor: input("paused\\n")
files.write_together(pathlib.Path(sys.argv[1]), {"notes.txt": "new"}, [])
"""


@pytest.mark.parametrize("killed", [True, False])
def test_a_later_run_deletes_temporary_files_only_if_their_writer_has_died(tmp_path, killed):
    run = scripted_run(tmp_path / "run", tasks=["sq"], limit=4)
    (run.path / "notes.txt").write_text("old")
    (run.path / ".mine.partial").touch()
    clean = names(run.path)
    command = [sys.executable, "-c", PAUSING_WRITER, run.path]
    root = Path(biasbench.__file__).parent.parent
    with subprocess.Popen(command, cwd=root, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        assert writer.stdout.readline().strip() == b"paused"
        while_writing = names(run.path)
        assert len(while_writing) == len(clean) + 3  # the lock, a backup and the new content
        if killed:
            writer.kill()
            writer.wait()
        store.save_results(run.path, run.results, overwrite=True)
        assert names(run.path) == (clean if killed else while_writing)
        writer.communicate(b"\n")
    assert names(run.path) == clean
    assert (run.path / "notes.txt").read_text() == ("old" if killed else "new")


def test_any_write_deletes_the_temporary_files_that_earlier_releases_left(tmp_path):
    (tmp_path / f".{'a' * 32}.partial").write_text("half a result")
    files.write_atomically(tmp_path / "page.html", "whole")
    assert names(tmp_path) == ["page.html"]


def test_without_file_locks_writing_works_and_no_other_writers_files_are_deleted(tmp_path, monkeypatch):
    def unsupported(*arguments, **options):
        raise NotImplementedError

    monkeypatch.setattr("filelock.FileLock.acquire", unsupported)
    (other := tmp_path / f".{'a' * 32}.0.partial").touch()
    files.write_atomically(tmp_path / "page.html", "whole")
    assert names(tmp_path) == [other.name, "page.html"]


def test_a_run_with_several_variants_of_a_task_becomes_a_dictionary():
    tasks = biasbench.load_run(COMMITTED / "parallelism").to_dict()["tasks"]
    assert {"winogender", "gap (paper, test, given)", "gap (paper, development, detected)"} <= tasks.keys()


def test_a_run_name_cannot_lead_out_of_the_results_folder():
    assert store.default_folder("../../a b/c") == Path("results/a-b-c")
