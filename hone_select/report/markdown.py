"""An explanation as Markdown for the Prefect UI, which fetches any image that Markdown names.

So everything that a user or a model wrote goes inside code spans and fences, where it is text.
"""

import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping

from hone_select.model.candidate import Candidate
from hone_select.model.secrets import is_credential
from hone_select.model.values import Json, as_json, as_text
from hone_select.model.wording import clipped, listed, printable
from hone_select.report import phrases
from hone_select.report.explanation import Explanation, explanation_of
from hone_select.result import Result

_CARD_COLUMNS = 27
"""An artifact's card cuts a longer line off."""
_MOST_ROWS = 20
_MOST_WINNER_CHARACTERS = 2_000
_MOST_QUESTION_CHARACTERS = 10_000


def code(text: str, width: int = 120) -> str:
    """One line that stays text, also inside a table cell."""
    line = printable(clipped(text, width)).replace("`", "'").replace("|", "¦")
    return f"`{line}`" if line else ""


def fenced(text: str) -> str:
    text = printable(text)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"


def table(header: list[str], rows: Iterable[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def as_markdown(result: Result, *, with_content: bool) -> tuple[str, str]:
    """A summary for the artifact's card, and its body. Without content, only names and numbers."""
    explanation = explanation_of(result, result.ranking[:_MOST_ROWS])
    status = explanation.status.replace("_", " ").capitalize()
    won = f": candidate {explanation.winner}" if explanation.winner and not with_content else ""
    verdict = f"**{status}**{won}"
    headline = clipped(explanation.headline, 400) * with_content
    command = f"hone-select explain {explanation.run_id[:12]}"
    card = [verdict, *map(code, textwrap.wrap(headline, _CARD_COLUMNS)), fenced(command)]
    body = [verdict, code(headline, 400), fenced(command), *_sections(explanation, with_content)]
    return "\n\n".join(card), "\n\n".join(filter(None, body))


def question(task: Json, by_label: Mapping[str, Candidate]) -> str:
    """A tie, for a person to settle."""
    parts = ["These candidates are tied. Which should win?", "**Task**"]
    parts += _content(task, {}, _MOST_WINNER_CHARACTERS)
    for label, candidate in by_label.items():
        files = {key: str(path) for key, path in candidate.files.items()}
        parts += [f"**{label}**"]
        parts += _content(
            as_json(candidate.data, hides=is_credential), files, _MOST_QUESTION_CHARACTERS
        )
    return "\n\n".join(parts)


def _content(data: Json, files: Mapping[str, str], most_characters: int) -> Iterator[str]:
    if data is not None and data not in files.values():
        text = as_text(data)
        yield fenced(text[:most_characters] + "…" * (len(text) > most_characters))
    if files:
        yield fenced("\n".join([f"{key}: {path}" for key, path in files.items()][:_MOST_ROWS]))


def _sections(explanation: Explanation, with_content: bool) -> Iterator[str]:
    yield " → ".join(f"{step.count} {code(step.step)}" for step in explanation.funnel)
    if with_content and explanation.winner:
        winner = explanation.candidates[0]
        yield "### Winner"
        yield from _content(winner.data, winner.files, _MOST_WINNER_CHARACTERS)
    if explanation.candidates:
        yield "### Ranking"
        yield _ranking(explanation, with_content)
    if unlisted := explanation.candidate_count - len(explanation.candidates):
        yield f"… and {unlisted:,} more."
    if explanation.matches:
        yield f"### Matches before {code(explanation.judge or '')}"
        matches = explanation.matches[-_MOST_ROWS:]
        yield "\n".join(f"- \\#{m.a} against #{m.b}: {phrases.outcome_of(m)}" for m in matches)
    if explanation.unsettled:
        others = listed(f"#{number}" for number in explanation.unsettled[:_MOST_ROWS])
        yield f"Unsettled: nothing showed #{explanation.winner} to be better than {others}."
    if with_content and explanation.warnings:
        yield "### Warnings"
        yield "\n".join(f"- {code(warning, 400)}" for warning in explanation.warnings)
    yield f"Spent: {phrases.spend_text(explanation.spent, explanation.budget)}".replace(
        "<", "under "
    )


def _ranking(explanation: Explanation, with_content: bool) -> str:
    header = ["#", *map(code, explanation.weights), "total", "fate", *["why"] * with_content]
    rows = (
        [
            str(candidate.number),
            *(phrases.score_cell(candidate, name) for name in explanation.weights),
            phrases.number_text(candidate.total),
            phrases.fate_of(candidate),
            *[code(candidate.reason)] * with_content,
        ]
        for candidate in explanation.candidates
    )
    return table(header, rows)
