"""Where each item of a batch stands."""

import itertools
import json
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hone_select.batch.output import Line, json_line, line_of, line_without_run, write_output
from hone_select.batch.plan import Plan
from hone_select.batch.summary import Problem, Summary
from hone_select.model.budget import Price, Spend
from hone_select.model.run import Run
from hone_select.result import Result
from hone_select.store.runs import read_by_id

_MOST_PROBLEMS = 20
_RUNS_PER_QUERY = 50
_NOT_RUN = "the batch stopped before this item had a result"


class _Mark(NamedTuple):
    status: str = "unfinished"
    has_winner: bool = False
    is_settled: bool = False
    spent: tuple[float, float, int, int] = (0, 0, 0, 0)
    offset: int | None = None


def is_settled(run: Run) -> bool:
    """Taking it up again could add nothing."""
    if run.decision is None or run.decision.budget_stop is not None:
        return False
    # The quick look spares most runs the table of last attempts.
    return all(call.error is None for call in run.calls) or all(
        call.error is None for call in run.answers.values()
    )


class Tally:
    """Output lines wait in a temporary file, so that memory does not grow with the winners."""

    def __init__(self, plan: Plan, indexes: Sequence[int]) -> None:
        self._plan, self.indexes = plan, indexes
        self._marks = dict.fromkeys(indexes, _Mark())
        self._spool = tempfile.TemporaryFile(dir=plan.out and plan.out.parent)  # noqa: SIM115
        self._lock = threading.Lock()
        self._started = time.monotonic()
        self.budget_stop: str | None = None
        self.recall(indexes)
        self.reused = len(self) - len(self.left)

    def __len__(self) -> int:
        return len(self._marks)

    def close(self) -> None:
        with self._lock:
            self._spool.close()

    @property
    def left(self) -> list[int]:
        return [index for index, mark in self._marks.items() if not mark.is_settled]

    @property
    def has_winners(self) -> bool:
        return any(mark.has_winner for mark in self._marks.values())

    def spent_on(self, index: int) -> Price:
        return Price(*self._marks[index].spent[:2])

    def recall(self, indexes: Sequence[int]) -> None:
        """Take in what the store holds of these items."""
        for start in range(0, len(indexes), _RUNS_PER_QUERY):
            chunk = {self._plan.run_ids[i]: i for i in indexes[start : start + _RUNS_PER_QUERY]}
            for run_id, run in read_by_id(self._plan.database, list(chunk)).items():
                self.add(chunk[run_id], Result(run))

    def add(self, index: int, result: Result) -> None:
        spent = result.spent
        mark = _Mark(
            result.status,
            result.winner is not None,
            is_settled(result.run),
            (spent.cost, spent.usd, spent.tokens, spent.calls),
        )
        self._keep(index, mark, line_of(self._plan.items[index], result))

    def add_error(self, index: int, reason: str) -> None:
        """A winner from an earlier run stands."""
        if not (mark := self._marks[index]).has_winner:
            line = line_without_run(self._plan.items[index], "error", reason)
            self._keep(index, mark._replace(status="error"), line)

    def errors(self) -> dict[int, str]:
        failed = (index for index, mark in self._marks.items() if mark.status == "error")
        return {index: json.loads(self._line(index))["reason"] for index in failed}

    def _keep(self, index: int, mark: _Mark, line: Line) -> None:
        text = f"{json_line(line)}\n".encode()
        with self._lock:
            offset = self._spool.seek(0, 2)
            self._spool.write(text)
            self._marks[index] = mark._replace(offset=offset)

    def _line(self, index: int) -> str:
        if (offset := self._marks[index].offset) is None:
            return json_line(line_without_run(self._plan.items[index], "unfinished", _NOT_RUN))
        with self._lock:
            self._spool.seek(offset)
            return self._spool.readline()[:-1].decode()

    def write(self) -> None:
        if self._plan.out is not None:
            has_ids = any(item.id is not None for item in self._plan.items)
            write_output(self._plan.out, map(self._line, self._marks), has_ids=has_ids)

    def summary(self) -> Summary:
        marks, plan = list(self._marks.values()), self._plan
        cost, usd, tokens, calls = (sum(mark.spent[part] for mark in marks) for part in range(4))
        return Summary(
            selector=plan.selector.name,
            name=plan.options.name,
            seed=plan.options.seed,
            out=plan.out,
            items=len(marks),
            statuses=dict(Counter(mark.status for mark in marks).most_common()),
            winners=sum(mark.has_winner for mark in marks),
            reused=self.reused,
            left=len(self.left),
            problems=list(itertools.islice(self._problems(), _MOST_PROBLEMS)),
            spent=Spend(
                cost=round(cost, 10),
                usd=round(usd, 10),
                tokens=int(tokens),
                calls=int(calls),
                seconds=round(time.monotonic() - self._started, 3),
            ),
            budget_stop=self.budget_stop,
        )

    def _problems(self) -> Iterator[Problem]:
        for index, mark in self._marks.items():
            if mark.offset is not None and not (mark.has_winner and mark.is_settled):
                line = json.loads(self._line(index))
                warnings = line["warnings"] if mark.has_winner else []
                yield Problem(
                    place=self._plan.items[index].place,
                    status=mark.status,
                    run_id=line["run_id"],
                    reason="; ".join(warnings) or line["reason"],
                )
