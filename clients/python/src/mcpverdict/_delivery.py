"""The response half of the ASGI middleware."""

import asyncio
import logging
from collections.abc import AsyncIterator

from ._asgi import App, Event, Receive, Scope, Send
from ._async_client import AsyncClient
from ._results import Verdict

_log = logging.getLogger("mcpverdict")


class Delivery:
    """Runs the handler for one request, with the guard between it and the client."""

    def __init__(self, client: AsyncClient, verdict: Verdict, body: bytes, send: Send) -> None:
        self._client, self._exchange, self._send = client, verdict.exchange, send
        self._body: bytes | None = body
        # The handler's events, then None. The semaphore bounds the queue but leaves room for that None.
        self._events: asyncio.Queue[Event | None] = asyncio.Queue()
        self._room = asyncio.Semaphore(1)
        self._over = asyncio.Event()
        self._body_ended = False

    async def run(self, app: App, scope: Scope, receive: Receive) -> None:
        handler = asyncio.ensure_future(app(scope, self._handler_receive, self._handler_send))
        handler.add_done_callback(lambda _: self._events.put_nowait(None))
        delivery = asyncio.create_task(self._deliver(scope["method"]))
        departure = asyncio.create_task(_departure(receive))
        try:
            await asyncio.wait([delivery, departure], return_when=asyncio.FIRST_COMPLETED)
            # A GuardError is raised here, which makes the server abort the connection.
            if delivery.done() and delivery.result():
                await self._send({"type": "http.response.body"})
            delivery.cancel()
            self._over.set()
            self._room.release()
            # The handler may have work left after its response, or an exception for the server to log.
            await handler
        finally:
            for task in handler, delivery, departure:
                task.cancel()
            await asyncio.gather(handler, delivery, departure, return_exceptions=True)

    async def _handler_receive(self) -> Event:
        if self._body is not None:
            body, self._body = self._body, None
            return {"type": "http.request", "body": body, "more_body": False}
        await self._over.wait()
        return {"type": "http.disconnect"}

    async def _handler_send(self, event: Event) -> None:
        await self._room.acquire()
        if self._over.is_set():
            self._room.release()
            # A handler that sends in a loop must not starve its own disconnect listener.
            await asyncio.sleep(0)
            return
        self._events.put_nowait(event)
        if event["type"] == "http.response.body" and not event.get("more_body"):
            # As with a real server, the response is out before the handler goes on, perhaps to block.
            await self._over.wait()

    async def _next_event(self) -> Event | None:
        event = await self._events.get()
        self._room.release()
        return event

    async def _chunks(self) -> AsyncIterator[bytes]:
        while event := await self._next_event():
            yield event.get("body", b"")
            if not event.get("more_body"):
                self._body_ended = True
                return

    async def _deliver(self, method: str) -> bool:
        """Returns whether the response is whole. If not, the server aborts it, or answers 500 if it has not begun."""
        start = await self._next_event()
        if start is None:
            return False
        async with self._client.guard(
            self._exchange, self._chunks(), status=start["status"], headers=start.get("headers", ())
        ) as response:
            if response.cause is not None:
                _log.error("A response could not be guarded: %r", response.cause)
            await self._send({"type": "http.response.start", "status": response.status, "headers": response.headers})
            async for data in response:
                if method != "HEAD" and response.status not in (204, 304):
                    await self._send({"type": "http.response.body", "body": data, "more_body": True})
        # Errors in the place of the answers make up for a handler that broke off.
        return self._body_ended or response.summary is None or response.summary.failed > 0


async def _departure(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
