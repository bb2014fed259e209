"""A small program that ends CoreNLP if biasbench dies without the chance to do so itself.

biasbench writes CoreNLP's process id to this program's standard input and keeps that pipe open. The operating
system closes the pipe when biasbench ends, however it ends. After an orderly end, biasbench has already
stopped both CoreNLP and this program.
"""

import contextlib
import os
import shutil
import signal
import sys


def main(scratch_folder: str) -> None:
    """Wait until standard input closes, then kill the process that it named and delete its scratch folder."""
    # A request to terminate that is sent to every Python process must leave this one to do its work.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if process_id := sys.stdin.read():
        with contextlib.suppress(OSError):
            os.kill(int(process_id), getattr(signal, "SIGKILL", signal.SIGTERM))
    shutil.rmtree(scratch_folder, ignore_errors=True)


if __name__ == "__main__":
    main(sys.argv[1])
