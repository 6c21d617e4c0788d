"""Scorers, gates and generators in any language: JSON on stdin, an answer on stdout."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Unpack

from hone_select.calls.meter import report_usage
from hone_select.calls.options import Options, ScorerOptions, checked_options
from hone_select.calls.process import run_process
from hone_select.errors import ConfigError, InputError
from hone_select.model.candidate import Candidate, Score, Variation, Verdict
from hone_select.model.secrets import is_secret_name, remember_secret
from hone_select.model.values import Json, as_json
from hone_select.model.wording import clipped

__all__ = ["CommandGate", "CommandGenerator", "CommandScorer"]

DEFAULT_TIMEOUT_SECONDS = 600
_LARGEST_FILE_TO_READ = 16 * 2**20
Argv = Sequence[str | os.PathLike[str]]
Folder = str | os.PathLike[str] | None


class _Command:
    def __init__(self, name: str, argv: Argv, cwd: Folder, options: Any, allowed: type) -> None:
        owner = f"{type(self).__name__}({name!r})"
        defaults = {"name": name, "timeout_seconds": DEFAULT_TIMEOUT_SECONDS}
        self.hone_options = checked_options(owner, defaults | options, allowed)
        is_list = isinstance(argv, list | tuple) and len(argv) > 0
        if not is_list or not all(isinstance(part, str | os.PathLike) for part in argv):
            raise ConfigError(
                f"{owner}: argv must be a list of texts, as in ['python', 'score.py']; "
                "no shell is used"
            )
        self.argv = [os.fspath(part) for part in argv]
        self.cwd = Path(cwd or ".").resolve()
        program = self.argv[0]
        if not self.cwd.is_dir():
            raise ConfigError(f"{owner}: cwd={str(cwd)!r}: make it a folder that exists")
        if not shutil.which(self.cwd / program if os.sep in program else program):
            raise ConfigError(f"{owner}: {program!r} is no program here: check its path and mode")

    def hone_identity(self) -> Json:
        """The arguments and the files that they name, without the values of secret flags."""
        identity: list[Json] = []
        for before, part in zip(["", *self.argv], self.argv, strict=False):
            flag, equals, value = part.partition("=")
            if before.startswith("-") and "=" not in before and is_secret_name(before):
                remember_secret(part)
            elif equals and is_secret_name(flag):
                remember_secret(value)
            else:
                identity.append([part, self._contents(part) or self._contents(value)])
        return identity

    def _contents(self, argument: str) -> Json:
        path = self.cwd / argument
        if not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises on a long inline script
            return None
        status = path.stat()
        if status.st_size > _LARGEST_FILE_TO_READ:
            return [status.st_size, status.st_mtime_ns]
        return hashlib.sha256(path.read_bytes()).hexdigest()

    def _run(self, **request: Any) -> str:
        return run_process(
            self.argv, json.dumps(as_json(request, hides=None)).encode() + b"\n", self.cwd
        )

    def _judge(self, candidate: Candidate, task: Any, key: str) -> dict[str, Any]:
        """What it printed, as an object; a bare value is put under `key`."""
        about = {"id": candidate.id, "data": candidate.data, "files": dict(candidate.files)}
        output = self._run(task=task, candidate=about)
        try:
            # bc prints a half as .5, which is not JSON.
            answer = json.loads(re.sub(r"\A\s*(-?)\.", r"\g<1>0.", output))
        except ValueError:
            raise InputError(
                f"printed {clipped(output, 200)!r}, which is not one JSON value"
            ) from None
        answer = answer if isinstance(answer, dict) else {key: answer}
        if key not in answer:
            raise InputError(f"printed an object without {key!r}: {clipped(output, 200)}")
        _report(answer)
        return answer


def _object(answer: dict[str, Any], key: str) -> dict[str, Any]:
    if not isinstance(found := answer.get(key) or {}, dict):
        raise InputError(f"printed {key} as {clipped(json.dumps(found), 200)}: make it an object")
    return found


def _report(answer: dict[str, Any]) -> None:
    usage = _object(answer, "usage")
    report_usage(tokens=usage.get("tokens"), usd=usage.get("usd"), calls=usage.get("calls"))


class CommandScorer(_Command):
    """Reads `{"task", "candidate"}`, and prints a number or `{"score", "reason"}`."""

    def __init__(
        self, name: str, argv: Argv, *, cwd: Folder = None, **options: Unpack[ScorerOptions]
    ) -> None:
        super().__init__(name, argv, cwd, options, ScorerOptions)

    def __call__(self, candidate: Candidate, task: Any = None) -> Score:
        answer = self._judge(candidate, task, "score")
        extras = {key: answer.get(key) for key in ("error", "reason", "confidence")}
        return Score(answer["score"], **extras)


class CommandGate(_Command):
    """Reads `{"task", "candidate"}`, and prints true, false or `{"passed", "reason"}`.

    An exit status other than 0 is a crash, which leaves the candidate unverified.
    """

    def __init__(
        self, name: str, argv: Argv, *, cwd: Folder = None, **options: Unpack[Options]
    ) -> None:
        super().__init__(name, argv, cwd, options, Options)

    def __call__(self, candidate: Candidate, task: Any = None) -> Verdict:
        answer = self._judge(candidate, task, "passed")
        return Verdict(answer["passed"], answer.get("reason"))


class CommandGenerator(_Command):
    """Reads `{"task", "variation"}`, and prints the candidate as text or as `{"data", "files"}`."""

    def __init__(
        self, name: str, argv: Argv, *, cwd: Folder = None, **options: Unpack[Options]
    ) -> None:
        super().__init__(name, argv, cwd, options, Options)

    def __call__(self, task: Any, variation: Variation) -> Candidate:
        about = {"index": variation.index, "seed": variation.seed, "params": variation.params}
        output = self._run(task=task, variation=about | {"workdir": variation.workdir})
        if not output.strip():
            raise InputError("printed nothing")
        try:
            answer = json.loads(output)
        except ValueError:
            answer = None
        keys = answer.keys() if isinstance(answer, dict) else set()
        if not keys & {"data", "files"} or keys - {"data", "files", "usage"}:
            return Candidate(output.removesuffix("\n").removesuffix("\r"))
        _report(answer)
        files = {}
        for key, name in _object(answer, "files").items():
            in_workdir = variation.workdir / name
            files[key] = in_workdir if in_workdir.exists() else self.cwd / name
        return Candidate(answer.get("data"), files)
