"""The `hone-select` program. Each command imports what it needs, so that `explain` starts fast."""

import atexit
import gc
import os
import signal
import sys
import traceback
from types import FrameType

import typer

from hone_select.cli import analysis, batch, check, explain, init, prune, run
from hone_select.cli.output import BAD_INPUT, say
from hone_select.errors import HoneSelectError

app = typer.Typer(
    name="hone-select",
    help="Gated best-of-N selection: gates reject, scores rank, a policy picks.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (init, check, run, batch, explain, analysis, prune):
    app.add_typer(module.app)


def _interrupt(_signal: int, _frame: FrameType | None) -> None:
    raise KeyboardInterrupt


def main() -> None:
    # Prefect's lines still reach its UI; here they would repeat the progress and the report.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    # Looking for garbage among freshly imported modules is a fifth of the time of `explain`.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    signal.signal(signal.SIGTERM, _interrupt)
    # On a terminal that cannot show a character, a stand-in is better than a crash.
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        app()
    except HoneSelectError as error:
        say(f"error: {error}")
        sys.exit(BAD_INPUT)
    except Exception:  # noqa: BLE001 - status 1 must keep meaning "no winner"
        say(traceback.format_exc())
        sys.exit(BAD_INPUT)
