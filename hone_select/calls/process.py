"""Runs one command, with bounded output, and leaves nothing of it behind."""

import os
import selectors
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from hone_select import interrupts
from hone_select.calls import children
from hone_select.calls.meter import Meter, current_meter
from hone_select.errors import HoneSelectError

MAX_OUTPUT_BYTES = 8 * 2**20
_STDERR_BYTES_KEPT = 4_000
_POLL_SECONDS = 0.05


class CommandError(HoneSelectError):
    pass


@interrupts.deferred()
def run_process(argv: Sequence[str], stdin: bytes, cwd: Path) -> str:
    """What it printed. Raises CommandError, with the end of its stderr, unless it exits with 0."""
    meter = current_meter()
    children.start_watcher()
    # From a file, so that a command that never reads its input cannot block us.
    with tempfile.TemporaryFile() as request:
        request.write(stdin)
        request.seek(0)
        pipe = subprocess.PIPE
        process = subprocess.Popen(
            argv, stdin=request, stdout=pipe, stderr=pipe, cwd=cwd, start_new_session=True
        )
    children.watch(-process.pid)

    def end_group() -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)

    with process:
        try:
            with meter.cancelled_by(end_group):
                output = _read(process, meter)
                status = interrupts.interruptibly(process.wait)
        finally:
            end_group()
            children.forget(-process.pid)
    if status:
        how = f"exited with status {status}" if status > 0 else f"was killed by signal {-status}"
        raise CommandError(how)
    return output.decode("utf-8-sig")


def _read(process: subprocess.Popen[bytes], meter: Meter) -> bytes:
    assert process.stdout and process.stderr
    output, errors = bytearray(), b""
    with selectors.DefaultSelector() as pipes:
        for pipe in (process.stdout, process.stderr):
            pipes.register(pipe, selectors.EVENT_READ)
        while pipes.get_map():
            interrupts.raise_if_interrupted()
            # Something that it left running may hold the pipes open long after it has ended.
            has_ended = process.poll() is not None
            ready = pipes.select(0 if has_ended else _POLL_SECONDS)
            if has_ended and not ready:
                break
            for key, _ in ready:
                if not (chunk := os.read(key.fd, 2**16)):
                    pipes.unregister(key.fileobj)
                elif key.fileobj is process.stdout:
                    output += chunk
                else:
                    errors = (errors + chunk)[-_STDERR_BYTES_KEPT:]
                    meter.stderr = errors.decode(errors="replace").strip()
            if len(output) > MAX_OUTPUT_BYTES:
                raise CommandError(f"printed over {MAX_OUTPUT_BYTES // 2**20} MB: write to a file")
    meter.reply = output[:_STDERR_BYTES_KEPT].decode(errors="replace") or None
    return bytes(output)
