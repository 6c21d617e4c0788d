"""`prune`."""

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from hone_select.cli.explain import moment_ns
from hone_select.cli.output import JsonOption, StoreOption, print_json, say
from hone_select.errors import ConfigError
from hone_select.model.wording import counted, listed, printable

if TYPE_CHECKING:
    from hone_select.store.prune import Pruned

app = typer.Typer()


@app.command()
def prune(
    older_than: Annotated[
        str | None, typer.Option(metavar="WHEN", help="An age such as 30d, or a date.")
    ] = None,
    losers: Annotated[
        bool, typer.Option("--losers", help="Keep the runs; remove only the losers' files.")
    ] = False,
    selector: Annotated[str | None, typer.Option(metavar="NAME", help="Only its runs.")] = None,
    unfinished: Annotated[
        bool, typer.Option("--unfinished", help="Also unfinished runs, if idle for a day.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would go.")] = False,
    as_json: JsonOption = False,
    store: StoreOption = None,
) -> None:
    """Remove old runs with their files and cache entries, or only the losers' files."""
    from hone_select.store import prune as pruning

    if older_than is None and not losers:
        raise ConfigError("say what to remove: --older-than 30d, --losers, or both")
    if losers and unfinished:
        raise ConfigError("--losers with --unfinished: an unfinished run has no losers yet")
    before_ns = time.time_ns() if older_than is None else moment_ns("--older-than", older_than)
    if before_ns > time.time_ns():
        raise ConfigError(f"--older-than {older_than} is in the future: for every run, write 0m")
    pruned = pruning.prune(
        store,
        before_ns=before_ns,
        selector=selector,
        losers=losers,
        unfinished=unfinished,
        dry_run=dry_run,
    )
    for warning in pruned.warnings:
        say(f"warning: {warning}")
    if as_json:
        print_json(pruned.model_dump())
    else:
        print(printable("\n".join(_lines(pruned))))


def _lines(pruned: "Pruned") -> Iterator[str]:
    from rich.filesize import decimal

    counts = [
        (pruned.runs, "run", None),
        (pruned.labels, "label", None),
        (pruned.cache_entries, "cache entry", "cache entries"),
        (pruned.files, "file", None),
    ]
    if parts := [counted(*count) for count in counts if count[0]]:
        verb, kind = ("Would remove", " in files") if pruned.dry_run else ("Removed", "")
        yield f"{verb} {listed(parts)} from {pruned.store}, freeing {decimal(pruned.bytes)}{kind}."
    else:
        yield f"Nothing to remove from {pruned.store}."
    if pruned.unfinished_kept:
        yield f"Kept {counted(pruned.unfinished_kept, 'unfinished run')}: see --unfinished."
    if pruned.files_in_use:
        yield f"Kept {counted(pruned.files_in_use, 'file')} that a running selection may need."
