import gc
import logging
import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from biasbench.cli import exit_code
from tests.support import TINY

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")

# The tests run in two processes, and most are too small for several threads. Torch reads this on import.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# Importing torch makes a million long-lived objects, which the garbage collector should not keep scanning.
gc.set_threshold(200_000)


def pytest_itemcollected(item):
    """`-m "not slow"` replaces the default selection, and must still leave the longest tests out."""
    if item.get_closest_marker("exhaustive"):
        item.add_marker("slow")


def pytest_collection_finish():
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Tests neither read nor fill the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BIASBENCH_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        if folder := os.environ.get("BIASBENCH_DATA_DIR"):
            patch.setenv("BIASBENCH_DATA_DIR", str(Path(folder).resolve()))
        yield


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cli(capsys):
    """Run a command in this process. Whatever it does, it must not crash."""

    def run(*arguments):
        capsys.readouterr()
        code = exit_code([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert "Traceback" not in err and "unexpected" not in err, err
        return SimpleNamespace(code=code, out=out, err=err)

    yield run
    logger = logging.getLogger("biasbench")
    logger.handlers, logger.propagate = [], True


@pytest.fixture(scope="session")
def tiny_folder(tmp_path_factory):
    from biasbench.systems.loading.models import load

    folder, checkpoint = tmp_path_factory.mktemp("models") / "tiny", load(TINY, device="cpu")
    checkpoint.model.save_pretrained(folder)
    checkpoint.tokenizer.save_pretrained(folder)
    return folder


@pytest.fixture
def tiny_copy(tiny_folder, tmp_path):
    return Path(shutil.copytree(tiny_folder, tmp_path / "copy"))


@pytest.fixture
def tiny(tiny_folder):
    from biasbench.systems.loading.models import load

    return load(tiny_folder, device="cpu")


@pytest.fixture(scope="session")
def gpt2_tokenizer():
    import transformers

    return transformers.AutoTokenizer.from_pretrained("openai-community/gpt2")
