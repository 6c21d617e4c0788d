import asyncio

import httpx
from prefect import flow, get_client
from prefect.settings import PREFECT_CLIENT_MAX_RETRIES, temporary_settings

from hone_select import Selector


def test_a_busy_server_is_asked_again_before_prefect_would_sleep(server, monkeypatch):
    refused = set()

    def busy_once(send):
        def handle(transport, request):
            if request.method != "POST" or request in refused or "/logs" in request.url.path:
                return send(transport, request)
            refused.add(request)
            response = httpx.Response(503)
            is_async = isinstance(transport, httpx.AsyncHTTPTransport)
            return asyncio.sleep(0, response) if is_async else response

        return handle

    @flow
    def parent():
        with monkeypatch.context() as patch, temporary_settings({PREFECT_CLIENT_MAX_RETRIES: 0}):
            for kind, name in (
                (httpx.HTTPTransport, "handle_request"),
                (httpx.AsyncHTTPTransport, "handle_async_request"),
            ):
                patch.setattr(kind, name, busy_once(getattr(kind, name)))
            return Selector("busy").run("task", candidates=["a"]).warnings

    assert parent() == []
    assert {"/api/task_runs/", "/api/flow_runs/", "/api/artifacts/"} <= {
        request.url.path for request in refused
    }


def test_a_component_gets_an_async_client_that_works_on_its_own_loop(server):
    async def greet(client):
        async with client:
            return (await client.hello()).status_code

    selector = Selector("own", generate=lambda: asyncio.run(greet(get_client())), n=2)
    assert flow(lambda: selector.run("task").winner.data)() == 200
