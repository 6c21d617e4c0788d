"""Shares a batch between workers. Each shard is a deployment run; results meet in the store."""

import json
import os
import time
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from prefect import flow, get_client, get_run_logger
from prefect.artifacts import create_table_artifact
from prefect.client.schemas import State
from prefect.client.schemas.filters import ArtifactFilter, ArtifactFilterFlowRunId
from prefect.deployments import run_deployment
from prefect.exceptions import ObjectNotFound
from prefect.settings import get_current_settings
from prefect.states import Cancelling, Completed, Crashed, Failed

from hone_select.batch.claims import claim
from hone_select.batch.items import Tasks
from hone_select.batch.plan import Options, Plan
from hone_select.batch.tally import Tally
from hone_select.batch.work import Progress
from hone_select.errors import ConfigError, HoneSelectError, ServiceError
from hone_select.model.budget import Budget, Caps
from hone_select.model.wording import clipped
from hone_select.orchestration.batch_artifacts import ProgressArtifact
from hone_select.orchestration.batch_flow import run_here
from hone_select.selector import Selector
from hone_select.store.database import open_database
from hone_select.store.location import locate, with_own_password

DEFAULT_DEPLOYMENT = "select-shard/shards"
_POLL_SECONDS = 1
_MOST_STARTS = 3
_MOST_ERRORS = 1_000
# How long a run may be in a state without its claim, before its worker is taken for dead.
_PATIENCE_SECONDS = {"RUNNING": 15, "CANCELLING": 15, "PENDING": 600}


@flow(name="select-shard", persist_result=False, retries=0, log_prints=False)
def shard(
    target: str,
    tasks: str,
    store: str,
    batch_id: str,
    number: int,
    count: int,
    options: Options,
    caps: Caps,
) -> State[Any]:
    """One worker's share of a batch. A batch with shards starts these runs itself."""
    try:
        store = with_own_password(store)
        database = open_database(locate(store), create=False)
        while True:
            with claim(database, f"{batch_id} {number}/{count}") as is_ours:
                if is_ours:
                    budget = Budget(**caps.model_dump())
                    plan = Plan(target, tasks, store=store, budget=budget, **options.model_dump())
                    return _run_shard(plan, batch_id, number, count)
            time.sleep(_POLL_SECONDS)  # An earlier run of this shard has not ended yet.
    except HoneSelectError as error:
        return Failed(message=str(error))


def _run_shard(plan: Plan, batch_id: str, number: int, count: int) -> State[Any]:
    if plan.id != batch_id:
        raise ConfigError(
            "this worker's selector or tasks differ from those that the batch was started with: "
            "give every machine the same files and packages"
        )
    with closing(Tally(plan, _indexes(plan, number, count))) as tally:
        with ProgressArtifact() as progress:
            run_here(plan, tally, progress)
        # These have no run in the store, so this is the only way back for them.
        if errors := list(tally.errors().items())[:_MOST_ERRORS]:
            rows = [{"item": index + 1, "error": clipped(why, 500)} for index, why in errors]
            create_table_artifact(rows, description="Items that could not be run")
        return Completed(message=tally.summary().headline)


def _indexes(plan: Plan, number: int, count: int) -> range:
    return range(number - 1, len(plan.items), count)


@dataclass
class _Shard:
    number: int
    indexes: range
    caps: dict[str, float | None] = field(default_factory=dict)
    flow_run_id: UUID | None = None
    starts: int = 0
    last_sign: tuple[str, float] = ("", 0)
    """Its state, and when it entered that state or was last seen to hold its claim."""
    ended_items: int = 0


class Sharding:
    def __init__(
        self, plan: Plan, target: Selector | str, tasks: Tasks, count: int, deployment: str | None
    ) -> None:
        if type(count) is not int or count < 1:
            raise ConfigError(f"shards={count!r}: make it a whole number from 1 up")
        if not isinstance(target, str) or not isinstance(tasks, str | os.PathLike):
            raise ConfigError("workers load the selector and tasks: give file.py:name and a file")
        if plan.selector.settings.local_only:
            raise ConfigError("local_only=True keeps a batch on this machine: run without shards")
        if not get_current_settings().api.url:
            raise ConfigError(
                "shards need the Prefect server that workers use: set PREFECT_API_URL"
            )
        self._plan, self._count = plan, count
        self._deployment = deployment or DEFAULT_DEPLOYMENT
        self._parameters = {
            "target": target,
            "tasks": os.fspath(tasks),
            "store": plan.location.without_password,
            "batch_id": plan.id,
            "count": count,
            "options": plan.options.model_dump(),
        }
        self._failures: list[str] = []

    def run(self, plan: Plan, tally: Tally, progress: Progress) -> None:
        """Waits for every shard, and starts one again if its worker dies."""
        left = tally.left
        shards = [_Shard(n, _indexes(plan, n, self._count)) for n in range(1, self._count + 1)]
        running = self._with_budgets(shards, tally)
        try:
            for one in running:
                self._start(one)
            while running:
                progress(min(sum(one.ended_items for one in shards), len(tally)), len(tally))
                time.sleep(_POLL_SECONDS)
                running = [one for one in running if self._goes_on(one, tally)]
        except BaseException:
            for one in running:
                self._set_state(one, Cancelling())
            raise
        finally:
            tally.recall(left)
        progress(sum(one.ended_items for one in shards), len(tally))
        if self._failures:
            raise ServiceError(self._failures[0])

    def _with_budgets(self, shards: list[_Shard], tally: Tally) -> list[_Shard]:
        """Those with work left. What the budget has left is split by their number of items."""
        caps, left = (self._plan.budget or Budget()).ledger.caps, set(tally.left)
        for one in shards:
            one.ended_items = sum(index not in left for index in one.indexes)
            one.caps = caps.model_dump()
        busy = [one for one in shards if one.ended_items < len(one.indexes)]
        for name in ("cost", "usd"):
            if (cap := getattr(caps, name)) is not None:
                spent = [getattr(tally.spent_on(index), name) for index in tally.indexes]
                free = max(0, cap - sum(spent))
                for one in busy:
                    share = (len(one.indexes) - one.ended_items) / len(left)
                    one.caps[name] = round(sum(spent[i] for i in one.indexes) + free * share, 10)
        return busy

    def _start(self, one: _Shard) -> None:
        try:
            started: Any = run_deployment(
                self._deployment,
                parameters=self._parameters | {"number": one.number, "caps": one.caps},
                flow_run_name=f"{self._plan.selector.name}: shard {one.number} of {self._count}",
                timeout=0,
            )
        except (ObjectNotFound, ValueError):
            raise ConfigError(
                f"there is no deployment {self._deployment!r}: deploy {__name__}:shard to a work "
                "pool, and name it as FLOW/DEPLOYMENT"
            ) from None
        one.flow_run_id, one.last_sign = started.id, ("", 0)
        one.starts += 1

    def _goes_on(self, one: _Shard, tally: Tally) -> bool:
        assert one.flow_run_id is not None
        client = get_client(sync_client=True)
        state = client.read_flow_run(one.flow_run_id).state
        assert state is not None
        own = ArtifactFilter(flow_run_id=ArtifactFilterFlowRunId(any_=[one.flow_run_id]))
        for artifact in client.read_artifacts(artifact_filter=own):
            if artifact.type == "progress" and isinstance(artifact.data, int | float):
                ended = round(artifact.data * len(one.indexes) / 100)
                one.ended_items = max(one.ended_items, ended)
            elif artifact.type == "table":
                for row in json.loads(str(artifact.data)):
                    tally.add_error(row["item"] - 1, row["error"])
        if state.is_completed():
            return False
        if not state.is_final():
            if not self._is_lost(one, state):
                return True
            if not state.is_cancelling():
                self._set_state(one, state := Crashed(message="its worker stopped"))
        if state.is_crashed() and one.starts < _MOST_STARTS:
            get_run_logger().warning("Shard %s crashed, and is started again", one.number)
            self._start(one)
            return True
        self._failures.append(f"shard {one.number} is {state.name}: {state.message}")
        return False

    def _is_lost(self, one: _Shard, state: State[Any]) -> bool:
        """Prefect shows the run of a worker that was killed as running for ever."""
        kind, now = state.type.value, time.monotonic()
        with claim(self._plan.database, f"{self._plan.id} {one.number}/{self._count}") as is_free:
            if kind != one.last_sign[0] or not is_free:
                one.last_sign = kind, now
        return now - one.last_sign[1] > _PATIENCE_SECONDS.get(kind, float("inf"))

    def _set_state(self, one: _Shard, state: State[Any]) -> None:
        if one.flow_run_id is not None:
            get_client(sync_client=True).set_flow_run_state(one.flow_run_id, state)
