"""Components that answer from a table and remember what they were asked."""

from pathlib import Path

from hone_select import Selector, Stage, pairwise, scorer


def table(name, answers, **options):
    """A scorer or gate that looks the candidate's data up. An exception in the table is raised."""
    asked = []

    def look_up(candidate):
        asked.append(candidate.data)
        answer = answers[candidate.data]
        if isinstance(answer, BaseException):
            raise answer
        return answer

    component = scorer(name=name, **options)(look_up)
    component.asked = asked
    return component


def referee(*beats, **options):
    """A pairwise judge for which "ab" means that a beats b; other pairs are ties."""
    asked = []

    @pairwise(name="referee", **options)
    def judge(first, second):
        asked.append(first.data + second.data)
        if first.data + second.data in beats:
            return "first"
        return "second" if second.data + first.data in beats else "tie"

    judge.asked = asked
    return judge


def select(candidates=None, *scorers, task="task", **settings):
    """One in-process run; `scorers` make up a single stage."""
    stages = {"stages": [Stage(scorers)]} if scorers else {}
    given = None if candidates is None else list(candidates)
    return Selector("test", **stages, **settings).run(task, candidates=given, orchestrate=False)


def fates(result):
    return {entry.data: entry.fate for entry in result.ranking}


def totals(result):
    return {entry.data: entry.total for entry in result.ranking}


def order(result):
    return "".join(entry.data for entry in result.ranking)


def stored_bytes():
    return b"".join(path.read_bytes() for path in Path(".hone").rglob("*") if path.is_file())
