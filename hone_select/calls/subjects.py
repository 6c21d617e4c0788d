"""What each job is about: the arguments it is given, its cache key and how its answer is read."""

import copy
import hashlib
import pickle
import shutil
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from hone_select.calls import answers
from hone_select.calls.answers import Answer
from hone_select.calls.component import Component
from hone_select.calls.drafts import draft_of
from hone_select.calls.fingerprint import fingerprint
from hone_select.errors import InputError, StoreError
from hone_select.model.budget import Spend
from hone_select.model.candidate import Candidate, Variation, variation_seed
from hone_select.model.evidence import Call, Draft, Job
from hone_select.model.run import Setup
from hone_select.model.values import decode, digest
from hone_select.store.files import KeptFiles


def copier(value: Any) -> Callable[[], Any]:
    """Makes private copies, so that a call that changes its argument affects no other."""
    if isinstance(value, str | bytes | int | float | None):
        return lambda: value
    try:
        frozen = pickle.dumps(value)
    except (pickle.PicklingError, AttributeError, TypeError):  # A class defined in a function.
        snapshot = copy.deepcopy(value)
        return lambda: copy.deepcopy(snapshot)
    return lambda: pickle.loads(frozen)


class Subjects:
    def __init__(self, setup: Setup, task: Any, kept: KeptFiles) -> None:
        self._setup, self._task, self._kept = setup, task, kept
        self.generations: dict[int, Call] = {}
        self._key_prefixes: dict[str, str] = {}

    @cached_property
    def _copy_task(self) -> Callable[[], Any]:
        return copier(self._task)

    def of(self, component: Component, job: Job) -> list[Any]:
        role, folder = component.role, self._kept.folder
        if role == "generator":
            (index,) = job.on
            params = decode(self._setup.settings.params_of(index))
            return [Variation(index, variation_seed(self._setup.seed, index), params)]
        if role == "embedder":
            return [[decode(self.draft(index)["data"], folder) for index in job.on]]
        if role in ("gate", "scorer"):
            return [self.candidate(job.on[0], blind=False, with_spend=component.spec.reads_spend)]
        candidates = [self.candidate(index, blind=True) for index in job.on]
        return candidates if role == "pairwise" else [candidates]

    def arguments(
        self, component: Component, subjects: list[Any]
    ) -> tuple[list[Any], dict[str, Any]]:
        task = self._copy_task() if component.takes_task else None
        # A list judge may reorder its list; its answer is read against the original.
        own = [list(subjects[0])] if component.role == "list" else subjects
        return component.arguments(own, task)

    def draft(self, index: int) -> Draft:
        draft: Draft = self.generations[index].value
        return draft

    def candidate(self, index: int, *, blind: bool, with_spend: bool = False) -> Candidate:
        call, folder = self.generations[index], self._kept.folder
        draft, spent = call.value, None
        if with_spend:
            calls = 1 if call.calls is None else call.calls
            spent = Spend(
                cost=call.cost,
                usd=call.usd or 0,
                tokens=call.tokens or 0,
                calls=calls,
                seconds=call.seconds,
            )
        data = draft["data"]
        return Candidate(
            data if type(data) is str else decode(data, folder),
            {key: folder / name for key, name in draft["files"].items()},
            id="" if blind else draft["id"],
            spent=spent,
        )

    def read(self, component: Component, subjects: list[Any], returned: Any) -> Answer:
        match component.role:
            case "scorer":
                return answers.read_score(returned, component.spec.scale)
            case "gate":
                return answers.read_verdict(returned)
            case "generator":
                return {"value": self._draft(returned, subjects[0])}
            case "pairwise":
                return answers.read_preference(returned)
            case "list":
                return answers.read_position(returned, subjects[0])
            case "embedder":
                similarity = self._setup.settings.similarity
                return answers.read_twins(returned, len(subjects[0]), similarity)

    def _draft(self, returned: Any, variation: Variation) -> Draft:
        workdir, holds_only_copy = vars(variation).get("workdir"), False
        try:
            draft = draft_of(returned, self._kept)
            # Named as text or as a folder, what is in there was not kept.
            holds_only_copy = workdir is not None and workdir.name in str(draft["data"])
            return draft
        except (StoreError, InputError) as error:
            if workdir is None or not any(workdir.glob("*")):
                raise
            holds_only_copy = True
            raise type(error)(f"{error}; what it wrote is left in {workdir}") from None
        finally:
            if holds_only_copy:
                vars(variation).pop("workdir", None)

    def clean_up(self, subjects: list[Any]) -> None:
        if type(subjects[0]) is Variation and (workdir := vars(subjects[0]).get("workdir")):
            shutil.rmtree(workdir, ignore_errors=True)

    def is_usable(self, draft: Draft) -> bool:
        """Whether a cached candidate can be had as it was: its files kept, its class loaded."""
        try:
            decode(draft["data"], Path(), strict=True)
        except LookupError:
            return False
        return all(map(self._kept.has, draft["files"].values()))

    def cache_key(self, component: Component, job: Job) -> str:
        """The key of both cache layers. Weights, cuts and secrets are no part of it."""
        spec = component.spec
        if spec.name not in self._key_prefixes:
            # Taken now and not when the selector was built: a notebook's globals change.
            own: list[Any] = [
                spec.name,
                spec.version,
                spec.model,
                spec.scale,
                *fingerprint(component.function),
            ]
            own += [self._setup.settings.similarity] if component.role == "embedder" else []
            self._key_prefixes[spec.name] = digest([component.role, own, self._setup.task_id])
        if component.role == "generator":
            (index,) = job.on
            seed = variation_seed(self._setup.seed, index)
            about = digest([index, seed, self._setup.settings.params_of(index)])
        else:
            about = ",".join(self.draft(index)["id"] for index in job.on)
        text = f"{self._key_prefixes[spec.name]}:{about}:{job.sample}"
        return hashlib.sha256(text.encode()).hexdigest()[:40]
