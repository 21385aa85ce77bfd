"""Takes a case's traffic through the blocking client or the asyncio one, and reads what comes out."""

import base64
import json
import re

from mcpverdict import AsyncClient, Client, Reason


def traffic(case):
    repeat = case.get("repeat", {"text": "", "times": 0})
    text = case.get("body", "").replace("<repeat>", repeat["text"] * repeat["times"])
    headers = [(name, value.encode()) for name, value in case.get("headers") or []]
    return headers, base64.b64decode(case.get("body_base64", "")) or text.encode()


def reasons(findings):
    return {Reason.Name(finding.reason).removeprefix("REASON_") for finding in findings}


def agree(expect, **got):
    assert {key: got[key] for key in got if key in expect} == {key: expect[key] for key in got if key in expect}


def answers(output, stdio, media):
    text = output.decode(errors="replace").removeprefix("\ufeff").replace("\r\n", "\n")
    frames = text.split("\n") if stdio else [text]
    if media.lower().startswith("text/event-stream"):
        events = [event for event in text.split("\n\n") if not re.search("(?m)^event: ?(?!message$)[^ \n]", event)]
        frames = ["\n".join(re.findall("(?m)^data:(.*)", event)) for event in events]
    values = [json.loads(frame.strip(" \ufeff")) for frame in frames if frame.strip()]
    return [message for value in values for message in (value if isinstance(value, list) else [value])]


async def validate(blocking, address, headers, body, profile="", **options):
    if blocking:
        with Client(address, profile=profile) as client:
            return client.validate(headers, body, **options)
    async with AsyncClient(address, profile=profile) as client:
        return await client.validate(headers, body, **options)


async def guard(blocking, address, exchange, chunks, **options):
    async def source():
        for chunk in chunks:
            yield chunk

    if blocking:
        with Client(address) as client, client.guard(exchange, chunks, **options) as response:
            return response, b"".join(response)
    async with AsyncClient(address) as client, client.guard(exchange, source(), **options) as response:
        return response, b"".join([data async for data in response])
