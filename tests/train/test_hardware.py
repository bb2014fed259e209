import platform
import subprocess
import sys

import pytest

# The allocator's settings last as long as the process, so this runs in one of its own.
FAULTS_OF_A_SECOND_BLOCK = """
import pathlib, resource
from biasbench.train import hardware, settings

def faults():
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    b"x" * (256 << 20)
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before

hardware.accelerator_for(settings.Job(recipe="u", model="unused", output=pathlib.Path(), device="cpu"))
print(faults(), faults())
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc's allocator is set")
def test_training_on_a_cpu_reuses_the_pages_of_a_freed_block():
    done = subprocess.run([sys.executable, "-c", FAULTS_OF_A_SECOND_BLOCK], capture_output=True, check=True)
    first, second = map(int, done.stdout.split())
    assert second < first / 10
