"""Writes the command reference in docs/cli.md from the program itself."""

from pathlib import Path

import typer.main

from hone_select.cli.main import app

PAGE = Path(__file__).parents[1] / "docs" / "cli.md"
MARKER = "<!-- What follows is written by `python -m tests.references`. -->\n"


def page_with_reference():
    sections = []
    for name, command in typer.main.get_command(app).commands.items():
        arguments = [p for p in command.params if p.param_type_name == "argument"]
        options = [p for p in command.params if p.param_type_name == "option"]
        names = [(p.metavar or p.name.upper(), p.required) for p in arguments]
        usage = " ".join([name, *(text if required else f"[{text}]" for text, required in names)])
        rows = [f"| `{_spelling(option)}` | {option.help or ''} |" for option in options]
        table = "\n".join(["| Option | Meaning |", "|---|---|", *rows])
        sections.append(f"\n### `{usage}`\n\n{command.help}\n\n{table}\n")
    return PAGE.read_text().partition(MARKER)[0] + MARKER + "".join(sections)


def _spelling(option):
    value = "" if option.is_flag else f" {option.metavar or option.name.upper()}"
    return option.opts[0] + value


if __name__ == "__main__":
    PAGE.write_text(page_with_reference())
