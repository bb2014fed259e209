"""The output folder of a training run, which holds resumable state and, at the end, a checkpoint."""

import contextlib
import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import filelock
import torch

from biasbench.errors import BiasbenchError, brief, some
from biasbench.files import PARTIAL_SUFFIX, check_writable, replacing, write_atomically
from biasbench.manifest import MANIFEST_NAME, read_manifest, read_record
from biasbench.systems.backends.runtime import quiet
from biasbench.systems.loading.checkpoint import Checkpoint
from biasbench.systems.loading.embedder_files import GENERAL_SETTINGS, INPUT_SETTINGS
from biasbench.systems.loading.location import MODULES_FILE, read_json
from biasbench.train.settings import Settings

_LOCK_NAME = ".training.lock"
_OTHER_FILES = (
    MODULES_FILE,
    GENERAL_SETTINGS,
    INPUT_SETTINGS,
    "*processor_config.json",
    "chat_template.json",
)


def _copy_other_parts(source: Path, target: Path) -> None:
    """Copy an embedder's pooling, later layers and prompts, and a multimodal model's processor."""
    for file in (file for pattern in _OTHER_FILES for file in source.glob(pattern)):
        shutil.copyfile(file, target / file.name)
    layers = {Path(module["path"]).parts[0] for module in read_json(source / MODULES_FILE) if module["path"]}
    for folder in source.iterdir():
        if folder.name in layers:
            shutil.copytree(folder, target / folder.name, copy_function=shutil.copyfile)


def _difference(key: str, stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> str:
    """Say how the stored run differs in one entry of its description, in words that follow "started with"."""
    if key == "settings":
        was, now = stored[key], wanted[key]
        return f"other settings ({some(name for name in was | now if was.get(name) != now.get(name))})"
    words = {
        "base_weights": "another --model",
        "data_sha256": "other data",
        "model_kind": "another kind of model",
    }
    return words.get(key, f"another {key}")


class OutputFolder:
    """Reads and writes the output folder at `path`.

    During training, the state is kept in the subfolder `unfinished`, whose `job.json` describes the run. Any
    process may read the folder, but only the first may write to it, and only after calling `open_run`.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._unfinished = path / "unfinished"
        self._job_file = self._unfinished / "job.json"

    @contextlib.contextmanager
    def locked(self, resume: bool) -> Iterator[None]:
        """Keep other training runs out of the folder.

        The lock ends with the process, so a run that was killed can be resumed.

        Args:
            resume: Whether the folder may already hold a training run.

        Raises:
            BiasbenchError: The folder is not writable, is in use, or holds something that it should not.
        """
        check_writable(self.path)
        existed = self.path.exists()
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            held = filelock.FileLock(self.path / _LOCK_NAME).acquire(blocking=False)
        except filelock.Timeout as error:
            raise BiasbenchError(
                f"Another training is running in {self.path}. Wait for it, or choose another --output."
            ) from error
        with held:
            try:
                self._check(resume)
                yield
            finally:
                with contextlib.suppress(OSError):
                    (self.path / _LOCK_NAME).unlink()
                    if not existed:
                        self.path.rmdir()  # This succeeds only if nothing was written.

    def _check(self, resume: bool) -> None:
        """Refuse a folder that holds anything but the run being resumed."""
        if self._job_file.is_file() or (self.path / MANIFEST_NAME).is_file():
            if not resume:
                state, advice = (
                    ("an unfinished", "Add --resume, or choose")
                    if self._job_file.is_file()
                    else ("a", "Choose")
                )
                raise BiasbenchError(
                    f"{self.path} already holds {state} training run. {advice} another --output."
                )
            return
        files = (p for p in self.path.rglob("*") if p.is_file() and p.suffix != PARTIAL_SUFFIX)
        if other := next((p for p in files if p.name != _LOCK_NAME), None):
            raise BiasbenchError(
                f"{self.path} already holds other files, such as {other.name}. "
                "Choose a new or empty --output."
            )

    def stored_run(self) -> dict[str, Any] | None:
        """Return the description of the run in this folder, finished or not, or None if there is no run.

        Raises:
            BiasbenchError: The description is damaged, or was written by a newer biasbench.
        """
        unfinished = read_record(self._job_file, set(), "Start again with another --output.")
        return unfinished or read_manifest(self.path)

    def open_run(self, description: Mapping[str, Any]) -> dict[str, Any] | None:
        """Declare which run is about to use the folder, and check that any run already in it is the same.

        Args:
            description: The JSON values that must be unchanged for a run to be resumed.

        Returns:
            The manifest if the run has already finished, and otherwise None.

        Raises:
            BiasbenchError: The folder holds a different run, or a damaged record of one.
        """
        self._description = description
        if (started := self.stored_run()) is None:
            return None
        # A setting that was added after the run began counts as having had its default value.
        stored = started | {"settings": asdict(Settings()) | started.get("settings", {})}
        # A preset only names the settings, and two presets may have the same ones.
        changed = [key for key, value in description.items() if key != "preset" and stored.get(key) != value]
        if changed:
            names = [_difference(key, stored, description) for key in changed]
            raise BiasbenchError(
                f"{self.path} was started with {some(names)}. "
                "Resume with the original command, or choose another --output."
            )
        return None if self._job_file.is_file() else started

    def _mark_unfinished(self) -> None:
        """Record which run the saved files belong to, and delete any that a killed run left half-written.

        This waits until there is something to save, so a run that fails earlier leaves the folder free.
        """
        write_atomically(self._job_file, json.dumps(self._description, indent=1))
        for leftover in self._unfinished.glob(f"*{PARTIAL_SUFFIX}"):
            leftover.unlink()

    def save(self, name: str, content: Any) -> None:
        """Atomically save something that a resumed run will need.

        Args:
            name: The name to load it by.
            content: Tensors, numbers and strings, in lists and dictionaries. No other class can be loaded.

        Raises:
            BiasbenchError: The file cannot be written.
        """
        self._mark_unfinished()
        with replacing(self._unfinished / f"{name}.pt") as scratch:
            try:
                torch.save(content, scratch)
            except RuntimeError as error:  # This is how torch reports a full disk.
                raise OSError(brief(error)) from error

    def load(self, name: str) -> Any:
        """Return what was saved under `name`, with its tensors on the CPU, or None if nothing was.

        Raises:
            BiasbenchError: The file is damaged.
        """
        path = self._unfinished / f"{name}.pt"
        try:
            return torch.load(path, map_location="cpu", weights_only=True) if path.exists() else None
        except Exception as error:
            raise BiasbenchError(
                f"{path} is damaged ({brief(error)}). Start again with another --output."
            ) from error

    def keep_only_epoch(self, epoch: int | None) -> None:
        """Delete the saved weights of all epochs other than `epoch`."""
        for path in self._unfinished.glob("epoch-*.pt"):
            if path.stem != f"epoch-{epoch}":
                path.unlink()

    def write_log(self, steps: Sequence[Mapping[str, float]]) -> None:
        """Write the training log, with one line of JSON for each of `steps`."""
        write_atomically(self.path / "training_log.jsonl", "".join(json.dumps(step) + "\n" for step in steps))

    def publish(self, checkpoint: Checkpoint, manifest: Mapping[str, Any]) -> None:
        """Turn the folder into a checkpoint that transformers can load, and delete the resumable state.

        Args:
            checkpoint: The trained model and its tokenizer.
            manifest: The record of the training, which is saved beside them.

        Raises:
            BiasbenchError: The files cannot be written. The run can then still be resumed.
        """
        self._mark_unfinished()
        staging = self._unfinished / "final"
        shutil.rmtree(staging, ignore_errors=True)
        try:
            with quiet():
                checkpoint.model.save_pretrained(staging)
                checkpoint.tokenizer.save_pretrained(staging)
            _copy_other_parts(Path(checkpoint.model.name_or_path), staging)
        except Exception as error:  # safetensors raises an error type of its own.
            raise BiasbenchError(
                f"Cannot save the model in {self.path}: {brief(error)}. Free some space and add --resume."
            ) from error
        write_atomically(staging / MANIFEST_NAME, json.dumps(manifest, indent=1) + "\n")
        # Move config.json last. No library loads a folder without it, so none loads an incomplete one.
        for path in sorted(staging.iterdir(), key=lambda p: p.name == "config.json"):
            shutil.rmtree(self.path / path.name, ignore_errors=True)  # A killed run may have moved a folder.
            path.replace(self.path / path.name)
        self._job_file.unlink()
        shutil.rmtree(self._unfinished)
