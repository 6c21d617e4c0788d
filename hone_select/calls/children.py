"""Makes sure that no process we start outlives us, even if we are killed outright.

A small watcher process reads ids from a pipe. The pipe closes when this process ends,
however it ends, and the watcher then kills whatever is still on its list.
"""

import functools
import os
import subprocess
import sys
import threading
from typing import IO

_WATCHER = """
import contextlib, os, signal, sys
watched = set()
for line in sys.stdin:
    verb, target = line.split()
    (watched.add if verb == "watch" else watched.discard)(int(target))
for target in watched:
    with contextlib.suppress(OSError):
        os.kill(target, signal.SIGKILL)
"""
_lock = threading.Lock()


@functools.cache
def _watcher(_process_id: int) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", _WATCHER],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        bufsize=0,
        start_new_session=True,
    )


def _pipe() -> IO[bytes]:
    with _lock:
        pipe = _watcher(os.getpid()).stdin
    assert pipe is not None
    return pipe


def start_watcher() -> None:
    """Call before starting a child, so that watching it takes no time."""
    _pipe()


def watch(target: int) -> None:
    """`target` is a process id or, negated, a process group's."""
    _pipe().write(f"watch {target}\n".encode())


def forget(target: int) -> None:
    """Call once it has ended, as its id may then be given to another process."""
    _pipe().write(f"forget {target}\n".encode())
