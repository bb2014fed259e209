"""Downloading, caching and checking the public data files."""

import hashlib
import http.server
import os
import site
import sys
import threading
import time
import venv
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from biasbench.data import download, pins, store
from biasbench.errors import BiasbenchError

CONTENT, NAME = b"first line\nsecond line\n", "winobias/sample.txt"


@pytest.fixture
def origin(monkeypatch, tmp_path):
    """A loopback server that stands in for the authors' repository."""
    state = SimpleNamespace(body=CONTENT, length=None, status=200, delay=0, hits=0)

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            state.hits += 1
            if state.delay:
                time.sleep(state.delay)
                return
            self.send_response(state.status)
            self.send_header("Content-Length", state.length or len(state.body))
            self.end_headers()
            self.wfile.write(state.body)

        def log_message(self, *arguments):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/sample.txt"
        monkeypatch.setitem(
            pins.pins(), NAME, pins.Pin(NAME, len(CONTENT), hashlib.sha256(CONTENT).hexdigest(), url)
        )
        monkeypatch.setenv("BIASBENCH_CACHE_DIR", str(tmp_path / "cache"))
        monkeypatch.setenv("BIASBENCH_DATA_SOURCES", "origin")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("BIASBENCH_DATA_DIR", raising=False)
        yield state
        server.shutdown()


def test_a_file_is_downloaded_once_and_again_if_the_cached_copy_is_corrupt(origin):
    assert store.read(NAME) == store.read(NAME) == [CONTENT.decode()]
    assert origin.hits == 1
    Path("cache/data", NAME).write_bytes(CONTENT[:5])
    assert store.read(NAME) == [CONTENT.decode()]
    assert Path("cache/data", NAME).read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"body": b"<html>sign in</html>"}, "corrupt or cut off"),
        ({"body": CONTENT[:9], "length": len(CONTENT)}, "corrupt or cut off"),
        ({"status": 404}, "Not Found"),
        ({"delay": 0.5}, "timed out"),
    ],
)
def test_a_bad_download_is_explained_and_not_kept(origin, monkeypatch, fault, cause):
    vars(origin).update(fault)
    if "delay" in fault:
        monkeypatch.setattr(download, "SILENCE_TIMEOUT_S", 0.1)
    with pytest.raises(BiasbenchError, match=cause) as error:
        store.read(NAME)
    assert str(Path("cache/data", NAME)) in str(error.value) and "http://127.0.0.1" in str(error.value)
    assert not Path("cache").exists()


def test_the_package_is_the_fallback_and_its_line_ends_are_normalised(origin, monkeypatch, cli, caplog):
    with zipfile.ZipFile("copy.whl", "w") as wheel:
        wheel.writestr("other/sample.txt", "another file of that name")
        wheel.writestr("deep/inside/sample.txt", CONTENT.replace(b"\n", b"\r\n"))
    monkeypatch.setattr(download, "_download_wheel", lambda folder: Path("copy.whl"))
    monkeypatch.setenv("BIASBENCH_DATA_SOURCES", "origin,package")
    origin.status = 500
    with caplog.at_level("INFO", "biasbench"):
        assert store.read(NAME) == [CONTENT.decode()]
    assert "'package' source" in caplog.text


def test_an_altered_file_in_the_users_folder_is_refused_and_left_alone(origin, monkeypatch):
    Path("mine/winobias").mkdir(parents=True)
    Path("mine", NAME).write_text("edited")
    monkeypatch.setenv("BIASBENCH_DATA_DIR", "mine")
    with pytest.raises(BiasbenchError, match="corrupt or altered"):
        store.read(NAME)
    assert Path("mine", NAME).read_text() == "edited"


def test_offline_commands_say_what_is_missing(origin, monkeypatch, cli):
    monkeypatch.setenv("BIASBENCH_DATA_SOURCES", "")
    fetch, verify = cli("data", "fetch"), cli("data", "verify", "--suite", "gap")
    assert fetch.code == 3 and "pro_stereotyped_type2.txt.test" in fetch.err
    assert verify.code == 3 and "missing  gap/gap-test.tsv" in verify.out


def test_fetched_files_pass_verification(cli):
    assert cli("data", "fetch", "--suite", "winogender").code == 0
    assert cli("data", "verify", "--suite", "winogender").out.count("ok ") == 2


@pytest.fixture
def no_pip(origin, monkeypatch):
    """An environment made by uv, which has no pip, with the working folder as the package index."""
    venv.create("bare", symlinks=True)
    monkeypatch.setattr(sys, "executable", str(Path("bare/bin/python").absolute()))
    monkeypatch.setattr(
        download, "importlib", SimpleNamespace(util=SimpleNamespace(find_spec=lambda _: None))
    )
    monkeypatch.setenv("BIASBENCH_DATA_SOURCES", "package")
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(Path.cwd()))


# Takes the place of `python -m venv`. It links this environment's pip, because installing one takes seconds.
QUICK_VENV = f"""
import pathlib, subprocess, sys
(folder,) = sys.argv[1:]
subprocess.run([sys.executable, "-I", "-m", "venv", "--without-pip", folder], check=True)
packages = next(pathlib.Path(folder).glob("lib/*/site-packages"))
(packages / "pip.pth").write_text({site.getsitepackages()[0]!r})
"""


@pytest.mark.parametrize("install_pip", [False, pytest.param(True, marks=pytest.mark.exhaustive)])
def test_the_package_source_works_without_pip(no_pip, install_pip):
    if not install_pip:
        Path("venv.py").write_text(QUICK_VENV)
    with zipfile.ZipFile("fairlangproc-0.1.9-py3-none-any.whl", "w") as wheel:
        wheel.writestr("data/sample.txt", CONTENT)
        about = "fairlangproc-0.1.9.dist-info"
        wheel.writestr(f"{about}/METADATA", "Metadata-Version: 2.1\nName: fairlangproc\nVersion: 0.1.9\n")
        wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
    assert store.read(NAME) == [CONTENT.decode()]


def test_the_error_says_what_to_install_if_pip_cannot_be_set_up(no_pip):
    Path("venv.py").write_text("raise SystemExit('ensurepip is not available')")
    with pytest.raises(BiasbenchError, match="ensurepip is not available.*uv pip install pip"):
        store.read(NAME)
