"""The four judges. A reply without one clear verdict is asked for again, and then missing."""

import re
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar, Unpack

from hone_select.calls.options import Options, ScorerOptions
from hone_select.errors import ConfigError
from hone_select.judges import prompts
from hone_select.judges.asking import ORDINARY_TEXT, Asker, File, model_of
from hone_select.judges.exchange import Client, Reply, Request
from hone_select.judges.exhibits import is_key_by_itself, parts_of
from hone_select.judges.likelihood import weighted_score
from hone_select.judges.reading import read_passed, read_score, read_winner
from hone_select.model.candidate import Candidate, Preference, Score, Verdict
from hone_select.model.secrets import is_credential
from hone_select.model.values import Json

T = TypeVar("T")
_STATED_SCALE = re.compile(
    r"\b([01]) ?(?:-|–|to) ?(5|7|9|10|100)\b(?! (?!stars|points)[a-z]{3,}s\b)", re.IGNORECASE
)


class _Judge(Asker):
    _default_rubric = prompts.QUALITY_RUBRIC
    _allowed: type = Options
    _ordinary_count = 1
    weighted = False

    def __init__(
        self,
        name: str,
        *,
        client: Client,
        rubric: str | None = None,
        rubric_file: File = None,
        files: Sequence[str] | None = None,
        **options: Unpack[Options],
    ) -> None:
        """`files` names the only files to show; by default the judge sees them all."""
        super().__init__(name, client, options, self._allowed)
        self.rubric = self._text("rubric", rubric, rubric_file) or self._default_rubric
        if files is not None and not (
            isinstance(files, list | tuple) and all(isinstance(key, str) for key in files)
        ):
            raise ConfigError(f"{self._owner}: files={files!r}: make it a list of names, or []")
        self.files = None if files is None else sorted(files)
        self.hone_cached = model_of(client) is not None

    def _question(self, count: int) -> prompts.Question:
        raise NotImplementedError

    def _prompt_identity(self) -> Json:
        request = self._request_for()
        return [request.messages, request.schema, request.logprobs, self.files]

    def _request_for(self, *arguments: Any) -> Request:
        ordinary = [Candidate(ORDINARY_TEXT)] * self._ordinary_count, ORDINARY_TEXT
        *subjects, task = arguments or ordinary
        return self._prepare(subjects[0] if isinstance(subjects[0], list) else subjects, task)[0]

    def _prepare(self, candidates: Sequence[Candidate], task: Any) -> tuple[Request, list[str]]:
        """The request, and the candidates' texts, whose verdicts are not the judge's."""
        shown = [parts_of(one.data, one.files, self.files, is_key_by_itself) for one in candidates]
        material = {} if task is None else {"task": parts_of(task, {}, self.files, is_credential)}
        question = self._question(len(shown))
        for position, parts in enumerate(shown):
            label = f" {prompts.label_of(position)}" if question.field == "winner" else ""
            material[f"candidate{label}"] = parts
        messages = prompts.messages_for(question, self.rubric, material)
        quoted = [part for parts in shown for part in parts if isinstance(part, str)]
        # Data that is shown as JSON has its quotes escaped, and a judge may echo it either way.
        quoted += [text.replace("\\n", "\n").replace('\\"', '"') for text in quoted if "\\" in text]
        return Request(messages, question.reply_schema(), logprobs=self.weighted), quoted

    def _judge(
        self, candidates: Sequence[Candidate], task: Any, read: Callable[[Reply, list[str]], T]
    ) -> T | Awaitable[T]:
        request, quoted = self._prepare(candidates, task)
        return self._ask(request, lambda reply: read(reply, quoted))


class ScoreJudge(_Judge):
    """A scorer. The model is told the `scale`, and a score outside it is never clamped.

    With `weighted`, and a client that gives log-probabilities, the score is the mean of the
    scale's digits by their probability, and its confidence is that of the digit stated.
    """

    hone_role = "scorer"
    _allowed = ScorerOptions

    def __init__(
        self,
        name: str,
        *,
        client: Client,
        rubric: str | None = None,
        rubric_file: File = None,
        files: Sequence[str] | None = None,
        weighted: bool = False,
        **options: Unpack[ScorerOptions],
    ) -> None:
        given: dict[str, Any] = {"rubric": rubric, "rubric_file": rubric_file, **options}
        super().__init__(name, client=client, files=files, **given)
        if "scale" not in options and (stated := _STATED_SCALE.search(self.rubric)):
            # Read on 0 to 1, only the model's worst mark would count, and as the best.
            raise ConfigError(
                f"{self._owner}: the rubric says {stated[0]!r}, but the default scale is 0 to 1: "
                f"set scale=({stated[1]}, {stated[2]}), or the scale that you mean"
            )
        scale = options.get("scale", (0, 1))
        if isinstance(scale, str):
            raise ConfigError(
                f"{self._owner}: scale={scale!r}: a model needs the ends, as in scale=(1, 5)"
            )
        self.scale, self.weighted = (float(scale[0]), float(scale[1])), weighted
        # Many models write 10 as two tokens, the first of which cannot be told from a 1.
        is_digits = prompts.is_stepped(self.scale) and all(0 <= end <= 9 for end in self.scale)
        if weighted and not is_digits:
            raise ConfigError(
                f"{self._owner}: weighted=True needs a scale of single digits, not {scale}: "
                "set scale=(1, 5) or scale=(0, 9)"
            )

    def __call__(self, candidate: Candidate, task: Any = None) -> Score | Awaitable[Score]:
        return self._judge([candidate], task, self._read)

    def _question(self, count: int) -> prompts.Question:
        return prompts.score_question(self.scale)

    def _read(self, reply: Reply, quoted: list[str]) -> Score:
        reading = read_score(reply.text, self.scale, quoted=quoted)
        if self.weighted and (found := weighted_score(reply.logprobs, reading.value, self.scale)):
            return Score(found[0], reason=reading.reason, confidence=found[1])
        return Score(reading.value, reason=reading.reason)


class GateJudge(_Judge):
    """A gate. The rubric states what a candidate must do to pass."""

    hone_role = "gate"
    _default_rubric = prompts.GATE_RUBRIC

    def __call__(self, candidate: Candidate, task: Any = None) -> Verdict | Awaitable[Verdict]:
        def read(reply: Reply, quoted: list[str]) -> Verdict:
            reading = read_passed(reply.text, quoted=quoted)
            return Verdict(reading.value, reading.reason)

        return self._judge([candidate], task, read)

    def _question(self, count: int) -> prompts.Question:
        return prompts.GATE_QUESTION


class PairJudge(_Judge):
    """For `pairwise=`. One call judges one order; the selector asks for both."""

    hone_role = "pairwise"
    _ordinary_count = 2

    def __call__(
        self, first: Candidate, second: Candidate, task: Any = None
    ) -> Preference | Awaitable[Preference]:
        def read(reply: Reply, quoted: list[str]) -> Preference:
            reading = read_winner(reply.text, quoted=quoted)
            winner = {"A": "first", "B": "second", "tie": "tie"}[reading.value]
            return Preference(winner, reading.reason)

        return self._judge([first, second], task, read)

    def _question(self, count: int) -> prompts.Question:
        return prompts.PAIR_QUESTION


class ListJudge(_Judge):
    """For `pairwise=` under `policy="judge_pick"`: one call picks among all the finalists."""

    hone_role = "list"
    _ordinary_count = 4

    def __call__(
        self, candidates: Sequence[Candidate], task: Any = None
    ) -> Preference | Awaitable[Preference]:
        labels = _labels(len(candidates))

        def read(reply: Reply, quoted: list[str]) -> Preference:
            reading = read_winner(reply.text, labels, quoted=quoted)
            return Preference(labels.index(reading.value), reading.reason)

        return self._judge(candidates, task, read)

    def _question(self, count: int) -> prompts.Question:
        return prompts.list_question(_labels(count))


def _labels(count: int) -> list[str]:
    return [prompts.label_of(position) for position in range(count)]
