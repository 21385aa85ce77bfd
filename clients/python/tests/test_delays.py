"""A caller's own delay does not use up the settle window."""

import asyncio
import json
import threading
import time

import pytest
from conftest import start
from test_middleware import CALL, PROGRESS, RESULT

from mcpverdict import AsyncClient, Client, ClientChunk, Middleware

SSE = [(b"content-type", b"text/event-stream")]
LINE = b'{"jsonrpc":"2.0","id":7,"result":{}}\n'
# Many settle windows. A longer stall or a slower machine cannot change a result.
STALL = 0.05


@pytest.fixture
def hasty(stack, tmp_path):
    config = tmp_path / "config.yaml"
    config.write_text("profiles: {default: {settle: 1ms}}")
    return start(stack, tmp_path, "--config", config)


async def call(app):
    events, output = asyncio.Queue(), []
    events.put_nowait({"type": "http.request", "body": CALL})

    async def send(event):
        output.append(event.get("body", b""))

    headers = [(b"content-type", b"application/json")]
    await app({"type": "http", "method": "POST", "path": "/mcp", "headers": headers}, events.get, send)
    return b"".join(output)


@pytest.mark.anyio
async def test_no_doubled_answer_is_delivered_under_load(hasty):
    numbers, room = iter(range(1000)), asyncio.Semaphore(300)

    async def handler(scope, receive, send):
        await send({"type": "http.response.start", "status": 200, "headers": SSE})
        for body in RESULT, PROGRESS, RESULT:
            await send({"type": "http.response.body", "body": body, "more_body": True})
        if next(numbers) % 100 == 0:
            time.sleep(STALL)  # noqa: ASYNC251
        await send({"type": "http.response.body"})

    async def limited(app):
        async with room:
            return await call(app)

    async with AsyncClient(hasty.address, timeout=100) as client:
        app = Middleware(handler, client)
        bodies = await asyncio.gather(*(limited(app) for _ in range(1000)))
    assert sum(b'"result"' in body for body in bodies) == 0
    assert all(body.count(b"DUPLICATE_RESPONSE") == 1 for body in bodies)


@pytest.mark.anyio
async def test_blocked_loop_on_stdio(service):
    answered, output = asyncio.Event(), b""

    async def chunks():
        yield ClientChunk(CALL + b"\n")
        yield LINE
        for _ in range(3):
            time.sleep(STALL)  # noqa: ASYNC251
            await asyncio.sleep(0)
        yield LINE
        await answered.wait()

    async with AsyncClient(service.address) as client, client.relay(chunks()) as relayed:
        async for event in relayed:
            if isinstance(event, bytes):
                output += event
                answered.set()
    assert json.loads(output)["error"]["data"]["reason"] == "DUPLICATE_RESPONSE"


def test_blocking_caller_that_is_busy_elsewhere(service):
    both_sent, done = threading.Event(), threading.Event()

    def chunks():
        yield ClientChunk(CALL + b"\n")
        yield LINE
        time.sleep(STALL)
        yield LINE
        both_sent.set()
        done.wait()

    with Client(service.address) as client, client.relay(chunks()) as relayed:
        both_sent.wait()
        answer = next(event for event in relayed if isinstance(event, bytes))
        done.set()
    assert json.loads(answer)["error"]["data"]["reason"] == "DUPLICATE_RESPONSE"


def test_blocking_caller_gets_an_answer_from_a_silent_server(service):
    done = threading.Event()

    def chunks():
        yield ClientChunk(CALL + b"\n")
        yield LINE
        done.wait()

    with Client(service.address) as client, client.relay(chunks()) as relayed:
        answer = next(event for event in relayed if isinstance(event, bytes))
        done.set()
    assert answer == LINE
