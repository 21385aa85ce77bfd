import base64
import json
import re

import pytest
from conftest import ROOT

from mcpverdict import AsyncClient, Client, ClientChunk, Exchange, MessageKind, Reason

pytestmark = [pytest.mark.anyio, pytest.mark.parametrize("blocking", [True, False])]


def cases(*names):
    found = [case for name in names for case in json.loads((ROOT / f"tests/cases/{name}.json").read_bytes())]
    return pytest.mark.parametrize("case", found, ids=lambda case: case["name"])


def traffic(case):
    repeat = case.get("repeat", {"text": "", "times": 0})
    text = case.get("body", "").replace("<repeat>", repeat["text"] * repeat["times"])
    headers = [(name, value.encode()) for name, value in case.get("headers") or []]
    return headers, base64.b64decode(case.get("body_base64", "")) or text.encode()


def reasons(findings):
    return {Reason.Name(finding.reason).removeprefix("REASON_") for finding in findings}


def agree(expect, **got):
    assert {key: got[key] for key in got if key in expect} == {key: expect[key] for key in got if key in expect}


@cases("requests", "limits")
async def test_request(service, blocking, case):
    if blocking:
        with Client(service.address) as client:
            result = client.validate(*traffic(case), method=case["http_method"])
    else:
        async with AsyncClient(service.address) as client:
            result = await client.validate(*traffic(case), method=case["http_method"])
    expect = case["expect"]
    if "mismatch" in expect:
        reply = json.loads(result.reply.body)
        assert not result and reasons([result.finding]) == {expect["mismatch"]}
        agree(expect, status=result.reply.status, code=reply["error"]["code"], header=result.finding.header)
        assert "id" not in expect or json.loads(expect["id"]) == reply["id"]
        assert all(text in reply["error"]["message"] for text in expect.get("says", []))
        return
    expect = expect["verdict"]
    agree(expect, protocol_version=result.protocol_version, unnoted=not result.notes)
    if "messages" in expect:
        for want, got in zip(expect["messages"], result.messages, strict=True):
            kind = MessageKind.Name(got.kind).removeprefix("MESSAGE_KIND_")
            agree(want, kind=kind, id=got.id, method=got.method, name=got.name, params=dict(got.params))
    changed = {name.decode(): value.decode() for name, value in result.edits.set}
    removed = {name.decode() for name in result.edits.remove}
    assert expect.get("set", {}).items() <= changed.items() and changed.keys().isdisjoint(expect.get("unset", []))
    assert removed.issuperset(expect.get("remove", [])) and removed.isdisjoint(expect.get("kept", []))
    assert reasons(result.notes).issuperset(expect.get("notes", []))


def answers(output, stdio, media):
    text = output.decode(errors="replace").removeprefix("\ufeff").replace("\r\n", "\n")
    frames = text.split("\n") if stdio else [text]
    if media.lower().startswith("text/event-stream"):
        events = [event for event in text.split("\n\n") if not re.search("(?m)^event: ?(?!message$)[^ \n]", event)]
        frames = ["\n".join(re.findall("(?m)^data:(.*)", event)) for event in events]
    values = [json.loads(frame.strip(" \ufeff")) for frame in frames if frame.strip()]
    return [message for value in values for message in (value if isinstance(value, list) else [value])]


@cases("responses")
async def test_response(service, blocking, case):
    (headers, body), expect, kind = traffic(case), case["expect"], case["exchange"]["kind"]
    exchange = Exchange(**{**case["exchange"], "kind": f"EXCHANGE_KIND_{kind}"})
    chunks = [ClientChunk(case.get("client", "").encode()), body[:9], body[9:]]
    options = {"status": case.get("status", 0), "headers": headers, "settle": 3600}

    async def source():
        for chunk in chunks:
            yield chunk

    if blocking:
        with Client(service.address) as client, client.guard(exchange, chunks, **options) as response:
            output = b"".join(response)
    else:
        async with AsyncClient(service.address) as client, client.guard(exchange, source(), **options) as response:
            output = b"".join([data async for data in response])
    media = next((value.decode() for name, value in response.headers if name.lower() == b"content-type"), "")
    agree(expect, status=response.status, content_type=media)
    assert response.summary is not None and reasons(response.violations) == set(expect["violations"])
    assert reasons(response.notes).issuperset(expect.get("notes", []))
    if expect.get("unchanged"):
        assert output == body
        return
    assert all(text.encode() in output for text in expect.get("present", []))
    assert not any(text.encode() in output for text in expect.get("absent", []))
    for key in "result", "error":
        got = [message.get("id") for message in answers(output, kind == "STDIO", media) if key in message]
        assert sorted(got, key=str) == sorted(map(json.loads, expect.get(key + "s", [])), key=str)
