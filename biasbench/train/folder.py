"""A training run's output folder: resumable state while it runs, an ordinary checkpoint at the end."""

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
from biasbench.manifest import MANIFEST_NAME, MANIFEST_VERSION, read_manifest
from biasbench.systems.backends.runtime import quiet
from biasbench.train.settings import Settings

LOG_NAME = "training_log.jsonl"
_LOCK_NAME = ".training.lock"


class OutputFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._work = path / "unfinished"
        self._job = self._work / "job.json"

    @contextlib.contextmanager
    def claimed(self, resume: bool) -> Iterator[None]:
        """Keep other trainings out. The lock dies with the process, so a killed run can be resumed."""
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
                        self.path.rmdir()  # only if nothing was written

    def _check(self, resume: bool) -> None:
        """Refuse a folder that holds anything but the run being resumed."""
        if self._job.is_file() or (self.path / MANIFEST_NAME).is_file():
            if not resume:
                state, way = (
                    ("an unfinished", "Add --resume, or choose") if self._job.is_file() else ("a", "Choose")
                )
                raise BiasbenchError(
                    f"{self.path} already holds {state} training run. {way} another --output."
                )
            return
        files = (p for p in self.path.rglob("*") if p.is_file() and p.suffix != PARTIAL_SUFFIX)
        if other := next((p for p in files if p.name != _LOCK_NAME), None):
            raise BiasbenchError(
                f"{self.path} already holds other files, such as {other.name}. "
                "Choose a new or empty --output."
            )

    def _started(self) -> dict[str, Any] | None:
        """The record of the run that is here, finished or not."""
        if not self._job.is_file():
            return read_manifest(self.path)
        try:
            started = json.loads(self._job.read_bytes())
            newer = started["schema_version"] > MANIFEST_VERSION
        except (ValueError, KeyError, TypeError) as error:
            raise BiasbenchError(f"{self._job} is damaged. Start again with another --output.") from error
        if newer:
            raise BiasbenchError(f"{self.path} was written by a newer biasbench. Upgrade to resume it.")
        return started

    def version(self) -> int | None:
        return started["schema_version"] if (started := self._started()) else None

    def finished(self, job: Mapping[str, Any]) -> dict[str, Any] | None:
        """Check that whatever is here was started as `job`. Returns its manifest if it ran to the end."""
        if (started := self._started()) is None:
            return None
        # A setting that did not exist when the run began has the value that means "as before".
        then = started | {"settings": asdict(Settings()) | started.get("settings", {})}
        if changed := [key for key, value in job.items() if then.get(key) != value]:
            raise BiasbenchError(
                f"{self.path} was started with other {some(changed)}. "
                "Resume with the original command, or choose another --output."
            )
        return None if self._job.is_file() else started

    def begin(self, job: Mapping[str, Any]) -> None:
        write_atomically(self._job, json.dumps(job, indent=1))
        for leftover in self._work.glob(f"*{PARTIAL_SUFFIX}"):
            leftover.unlink()

    def save(self, name: str, content: Any) -> None:
        with replacing(self._work / f"{name}.pt") as scratch:
            try:
                torch.save(content, scratch)
            except RuntimeError as error:  # torch reports a full disk this way
                raise OSError(brief(error)) from error

    def load(self, name: str) -> Any:
        path = self._work / f"{name}.pt"
        try:
            return torch.load(path, map_location="cpu", weights_only=True) if path.exists() else None
        except Exception as error:
            raise BiasbenchError(
                f"{path} is damaged ({brief(error)}). Start again with another --output."
            ) from error

    def keep_only_epoch(self, epoch: int) -> None:
        for path in self._work.glob("epoch-*.pt"):
            if path.stem != f"epoch-{epoch}":
                path.unlink()

    def write_log(self, steps: Sequence[Mapping[str, float]]) -> None:
        write_atomically(self.path / LOG_NAME, "".join(json.dumps(step) + "\n" for step in steps))

    def publish(self, model: Any, tokenizer: Any, manifest: Mapping[str, Any]) -> None:
        staging = self._work / "final"
        shutil.rmtree(staging, ignore_errors=True)
        try:
            with quiet():
                model.save_pretrained(staging)
                tokenizer.save_pretrained(staging)
        except Exception as error:  # safetensors has an error type of its own
            raise BiasbenchError(
                f"Cannot save the model in {self.path}: {brief(error)}. Free some space and add --resume."
            ) from error
        write_atomically(staging / MANIFEST_NAME, json.dumps(manifest, indent=1) + "\n")
        # Nothing loads the folder without config.json, so that goes last.
        for path in sorted(staging.iterdir(), key=lambda p: p.name == "config.json"):
            path.replace(self.path / path.name)
        self._job.unlink()
        shutil.rmtree(self._work)
