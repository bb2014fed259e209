import platform
import subprocess
import sys

import pytest

from biasbench.cli import train as command

# The allocator's settings last as long as the process, so this runs in one of its own.
FAULTS_OF_A_SECOND_BLOCK = """
import resource
from biasbench.cli.train import keep_freed_memory

def faults():
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    b"x" * (64 << 20)
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before

keep_freed_memory()
print(faults(), faults())
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc's allocator is set")
def test_the_pages_of_a_freed_block_are_reused():
    done = subprocess.run([sys.executable, "-c", FAULTS_OF_A_SECOND_BLOCK], capture_output=True, check=True)
    first, second = map(int, done.stdout.split())
    assert second < first / 10


def test_the_command_sets_the_allocator_when_it_trains_on_a_cpu(train, monkeypatch):
    calls = []
    monkeypatch.setattr(command, "keep_freed_memory", lambda: calls.append("set"))
    assert train("u", "out", "--dry-run").code == 0 and not calls
    assert train("u", "out", "--max-steps", 1).code == 0 and calls == ["set"]
