"""Progress on stderr: a line that fills up on a terminal, and one line a step elsewhere."""

import sys
import threading

from hone_select.model.wording import clipped, printable

_WIDTH = 20
_lock = threading.Lock()


def show_progress(name: str, done: int, total: int) -> None:
    label = printable(clipped(name, 30))
    with _lock:
        if not sys.stderr.isatty():
            if done == total:
                print(f"{label}: {done:,} of {total:,}", file=sys.stderr)
            return
        filled = _WIDTH * done // max(total, 1)
        line = f"{'█' * filled}{'·' * (_WIDTH - filled)} {done:,}/{total:,} {label}"
        print(f"\r\x1b[K{'' if done == total else line}", end="", file=sys.stderr, flush=True)
