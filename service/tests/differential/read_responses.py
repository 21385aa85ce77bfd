"""Reads streams with the official Python client. response_readers_test.go describes the output."""

import asyncio
import base64
import json
import logging
import sys

import httpx2
from mcp.client.stdio import _parse_line
from mcp.client.streamable_http import EventSource, StreamableHTTPTransport
from mcp.shared.dispatcher import coerce_request_id
from mcp_types import JSONRPCError, JSONRPCResponse

REQUEST = httpx2.Request("POST", "http://localhost/mcp")
TRANSPORT = StreamableHTTPTransport(str(REQUEST.url))


class Keys(list):
    """Stands where the session would, and keeps the key of each response."""

    async def send(self, item):
        message = getattr(item, "message", None)
        if isinstance(message, JSONRPCResponse | JSONRPCError) and message.id not in (None, "unanswered"):
            self.append(coerce_request_id(message.id))


async def read(media_type, body):
    keys = Keys()
    if not media_type:
        for line in body.decode(errors="surrogateescape").split("\n")[:-1]:
            await keys.send(_parse_line(line))
        return keys
    response = httpx2.Response(200, headers={"content-type": media_type}, content=body, request=REQUEST)
    if media_type == "application/json":
        await TRANSPORT._handle_json_response(response, keys, request_id="unanswered")
    else:
        # As on a GET stream: on a POST's, the client stops at the first response.
        for event in EventSource(response):
            await TRANSPORT._handle_sse_event(event, keys)
    return keys


async def main():
    logging.disable()
    for line in sys.stdin:
        readings = [await read(stream["mediaType"], base64.b64decode(stream["body"])) for stream in json.loads(line)]
        print(json.dumps(readings), flush=True)


asyncio.run(main())
