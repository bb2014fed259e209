"""Fetch the texts that ship inside two Python packages, and check them against pinned checksums."""

import functools
import hashlib
import io
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

_VADER = ("vaderSentiment==3.3.2", "5d7c06e027fc8b99238edb0d53d970cf97066ef97654009890b83703849632f9")
_GENSIM = ("gensim==4.3.3", "d662bf96e3d741b6ab61a54be842a7cbf5e45193008b2f4225c758cafd7f9cdc")
# Every machine must fetch the same wheel. It is only read, and never installed.
_ONE_WHEEL = ("--only-binary=:all:", "--python-version=3.11", "--platform=manylinux2014_x86_64")


@functools.cache
def _download(requirement: str, checksum: str, *options: str) -> bytes:
    with tempfile.TemporaryDirectory() as scratch:
        download = ["download", "--quiet", "--no-deps", *options, "--dest", scratch]
        subprocess.run([sys.executable, "-m", "pip", *download, requirement], check=True)
        content = next(Path(scratch).iterdir()).read_bytes()
    assert hashlib.sha256(content).hexdigest() == checksum, f"The archive of {requirement} has changed."
    return content


def _member(archive: bytes, ending: str) -> bytes:
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        file = files.extractfile(next(name for name in files.getnames() if name.endswith(f"/{ending}")))
        assert file is not None
        return file.read()


def vader_rows(corpus: str) -> list[list[str]]:
    """Return the id, the mean rating and the text of each sentence in one of VADER's corpora."""
    corpora = _member(_download(*_VADER, "--no-binary=vaderSentiment"), "hutto_ICWSM_2014.tar.gz")
    lines = _member(corpora, f"{corpus}_GroundTruth.txt").decode("latin-1").split("\n")
    return [line.strip().split("\t") for line in lines if line.count("\t") == 2]


def gensim_file(name: str) -> bytes:
    """Return a file of gensim's test data."""
    with zipfile.ZipFile(io.BytesIO(_download(*_GENSIM, *_ONE_WHEEL))) as wheel:
        return wheel.read(f"gensim/test/test_data/{name}")
