"""Find Java and CoreNLP's jars, and build the command that starts CoreNLP."""

import hashlib
import os
import re
import shutil
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from biasbench.errors import BiasbenchError, UsageError, brief, some

REFERENCE_VERSION = "4.5.10"
"""The release that the fetch command downloads, and that the committed results were made with."""

FETCH_COMMAND = "python -m biasbench.systems.resolvers.corenlp.fetch"
HEAP_VARIABLE = "BIASBENCH_CORENLP_HEAP"
THREADS_VARIABLE = "BIASBENCH_CORENLP_THREADS"
DEFAULT_HEAP = "6g"

_CODE_JAR = re.compile(r"stanford-corenlp-(\d+(?:\.\d+)*)\.jar")
_NEVER_LOADED = ("-javadoc.jar", "-sources.jar")


@dataclass(frozen=True)
class Installation:
    """A Java runtime, a CoreNLP release, and the resources that the user allows them."""

    java: str
    jars: tuple[Path, ...]
    version: str
    heap: str
    """Java's largest heap, as its `-Xmx` option takes it."""
    threads: int

    def command(self, pipeline: Sequence[str]) -> list[str]:
        """Return the command that runs a pipeline. The caller appends the input and output options."""
        return [
            self.java,
            f"-Xmx{self.heap}",
            # CoreNLP's parser would otherwise catch the error and go on with the sentence unparsed.
            "-XX:+ExitOnOutOfMemoryError",
            # The user's locale must not change how words are lower-cased or how numbers are printed.
            "-Duser.language=en",
            "-Duser.country=US",
            *("-cp", os.pathsep.join(map(str, self.jars))),
            "edu.stanford.nlp.pipeline.StanfordCoreNLP",
            *pipeline,
            *("-threads", str(self.threads)),
        ]

    def fingerprint(self) -> str:
        """Return a SHA-256 of the jars' contents, which does not depend on the folder that holds them."""
        fingerprint = hashlib.sha256()
        for jar in self.jars:
            try:
                with jar.open("rb") as content:
                    fingerprint.update(hashlib.file_digest(content, "sha256").digest())
            except OSError as error:
                raise BiasbenchError(f"Cannot read {jar}: {brief(error)}. Check its permissions.") from error
        return fingerprint.hexdigest()


def find_installation() -> Installation:
    """Find Java and the jars in `CORENLP_HOME`, and read the heap and thread settings.

    Raises:
        BiasbenchError: Java or one of CoreNLP's two main jars is missing, or a jar is damaged.
        UsageError: The heap size or the thread count cannot be read.
    """
    heap, threads, java = _heap(), _threads(), _java()
    home = _home()
    jars = tuple(sorted(jar for jar in home.glob("[!.]*.jar") if not jar.name.endswith(_NEVER_LOADED)))
    version = _version(home, jars)
    if home / f"stanford-corenlp-{version}-models.jar" not in jars:
        raise BiasbenchError(
            f"CORENLP_HOME ({home}) has CoreNLP's code but not its trained models, which are in "
            f"stanford-corenlp-{version}-models.jar. Add that jar, or run `{FETCH_COMMAND}`."
        )
    if damaged := [jar.name for jar in jars if not zipfile.is_zipfile(jar)]:
        raise BiasbenchError(
            f"Cannot open {some(damaged)} in CORENLP_HOME ({home}). A download may have been cut short. "
            f"Delete what is damaged and run `{FETCH_COMMAND}`."
        )
    return Installation(java, jars, version, heap, threads)


def _java() -> str:
    java_home = os.environ.get("JAVA_HOME")
    in_java_home = java_home and shutil.which("java", path=Path(java_home, "bin"))
    if not (java := in_java_home or shutil.which("java")):
        raise BiasbenchError(
            "CoreNLP's resolvers need Java, and there is no `java` on the PATH or under JAVA_HOME. Install "
            "a Java runtime, version 8 or later (on Debian or Ubuntu, `apt install default-jre-headless`)."
        )
    return str(Path(java).absolute())


def _home() -> Path:
    if not (home := os.environ.get("CORENLP_HOME")):
        raise BiasbenchError(
            "CoreNLP's resolvers need its jars, and CORENLP_HOME is not set. Set it to the folder that holds "
            f"them. To download them into that folder, run `{FETCH_COMMAND}`."
        )
    return Path(home).expanduser().absolute()


def _version(home: Path, jars: Sequence[Path]) -> str:
    versions = [match[1] for jar in jars if (match := _CODE_JAR.fullmatch(jar.name))]
    if not versions:
        raise BiasbenchError(
            f"CORENLP_HOME ({home}) has no stanford-corenlp-VERSION.jar. Set it to the folder that holds "
            f"CoreNLP's jars, or download them there with `{FETCH_COMMAND}`."
        )
    if len(versions) > 1:
        raise BiasbenchError(
            f"CORENLP_HOME ({home}) has several releases of CoreNLP ({some(versions)}), so it is unclear "
            "which would run. Keep each release in a folder of its own."
        )
    return versions[0]


def _heap() -> str:
    heap = os.environ.get(HEAP_VARIABLE) or DEFAULT_HEAP
    if not re.fullmatch(r"[1-9][0-9]*[mMgG]", heap):
        raise UsageError(
            f"{HEAP_VARIABLE} is '{heap}'. Give a whole number of megabytes or gigabytes, as in 5500m or 8g."
        )
    return heap


def _threads() -> int:
    import joblib  # type: ignore[import-untyped]  # Every run imports this module, and few need joblib.

    # Unlike os.cpu_count, joblib respects the process's CPU affinity and a container's CPU quota.
    threads = os.environ.get(THREADS_VARIABLE) or str(joblib.cpu_count())
    if not re.fullmatch(r"[1-9][0-9]{0,3}", threads):
        raise UsageError(f"{THREADS_VARIABLE} is '{threads}'. Give a whole number from 1 to 9999.")
    return int(threads)
