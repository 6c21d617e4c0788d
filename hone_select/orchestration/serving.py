"""Runs a batch on a schedule from this process, with no work pool."""

import asyncio
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from prefect.client.schemas.schedules import CronSchedule
from prefect.runner import Runner
from prefect.settings import get_current_settings
from prefect.types.entrypoint import EntrypointType
from pydantic import ValidationError

from hone_select.batch.output import check_output
from hone_select.batch.plan import Plan
from hone_select.errors import ConfigError
from hone_select.model.budget import Budget
from hone_select.model.secrets import scrub
from hone_select.orchestration import server
from hone_select.orchestration.scheduled import output_pattern, scheduled_batch
from hone_select.orchestration.subflow import may_share_content
from hone_select.store.location import StoreName, deployment_store
from hone_select.targets import anchored


class Served(NamedTuple):
    deployment: str
    cron: str
    timezone: str
    out: str
    """With a * for each run's time and id."""
    store: str
    api_url: str
    url: str | None


def serve_batches(
    target: str,
    tasks: Path,
    *,
    cron: str,
    timezone: str = "UTC",
    name: str | None = None,
    out: Path | None = None,
    seed: int | None = None,
    store: StoreName = None,
    budget: Budget | None = None,
    on_ready: Callable[[Served], None],
    **options: Any,
) -> None:
    """Until interrupted, which pauses the schedule. All is checked now, not at the first firing."""
    schedule = _schedule(cron, timezone)
    plan = Plan(target, tasks, store=deployment_store(store), budget=budget, **options)
    may_share_content(plan.selector.parts)
    out_name = str(out.expanduser().resolve()) if out else None
    pattern = output_pattern(out_name, plan.selector.name)
    pattern = pattern.with_stem(f"{pattern.stem}-*")
    check_output(pattern, tasks)
    # Runs inherit the environment. As a parameter, the store's password would reach the server.
    os.environ["HONE_SELECT_STORE"] = plan.location.with_password
    parameters = {
        "target": anchored(target),
        "tasks": str(tasks.resolve()),
        "out": out_name,
        "seed": seed,
        **(budget or Budget()).ledger.caps.model_dump(),
        **options,
    }
    name = re.sub(r"[/%&<>]", "-", name or f"{plan.selector.name}-{tasks.stem}")
    with server.prefect_server(scheduling=True):
        try:
            deployment: Any = scheduled_batch.to_deployment(
                name,
                schedules=[schedule],
                paused=False,
                parameters=parameters,
                entrypoint_type=EntrypointType.MODULE_PATH,
            )
            # One at a time: a batch that runs late must not meet the next one on the same GPU.
            runner = Runner(name=name, limit=1, pause_on_shutdown=True)
            deployment_id = runner.add_deployment(deployment)
        except Exception as error:  # noqa: BLE001 - raised again
            raise server.unreachable(error) or error from None
        on_ready(
            Served(
                f"{scheduled_batch.name}/{name}",
                cron,
                timezone,
                str(pattern),
                str(plan.location),
                scrub(str(get_current_settings().api.url)),
                server.ui_page(f"deployments/deployment/{deployment_id}"),
            )
        )
        asyncio.run(runner.start())


def _schedule(cron: str, timezone: str) -> CronSchedule:
    try:
        return CronSchedule(cron=cron, timezone=timezone)
    except ValidationError as error:
        if error.errors()[0]["loc"] == ("cron",):
            remedy = 'write minute, hour, day, month and weekday, as in "0 3 * * *"'
            raise ConfigError(f"cron={cron!r}: {remedy}") from None
        raise ConfigError(f"timezone={timezone!r}: name one such as Europe/Paris") from None
