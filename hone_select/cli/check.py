"""`check`."""

import typer

from hone_select.cli.output import JsonOption, TargetArgument, print_json, print_sheet, selector_of

app = typer.Typer()


@app.command()
def check(target: TargetArgument, as_json: JsonOption = False) -> None:
    """Validate a selector, and print its stages and worst-case spend. Nothing is called."""
    from hone_select import checking

    found = checking.check(selector_of(target).parts)
    if as_json:
        print_json(found.model_dump())
    else:
        print_sheet(checking.check_sheet(found))
