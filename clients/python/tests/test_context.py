"""The exchange's context is opaque, so a stand-in service shows that it travels: it releases the context."""

from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from drive import guard, validate
from test_middleware import post, serve

from mcpverdict import AsyncClient, Middleware
from mcpverdict.v1 import validation_pb2 as pb

CONTEXT = b"\x00\xff private"


def judge(request, _):
    exchange = pb.Exchange(kind=pb.EXCHANGE_KIND_STDIO, context=CONTEXT)
    return pb.ValidateResponse(verdict=pb.Verdict(exchange=exchange)).SerializeToString()


def release_context(requests, _):
    first, *_ = map(pb.ValidateStreamRequest.FromString, requests)
    for event in {"head": {"status": 200}}, {"release": first.open.exchange.context}, {"summary": {"edited": 1}}:
        yield pb.ValidateStreamResponse(**event).SerializeToString()


@pytest.fixture
def address(stack):
    methods = {
        "Validate": grpc.unary_unary_rpc_method_handler(judge),
        "ValidateStream": grpc.stream_stream_rpc_method_handler(release_context),
    }
    handler = grpc.method_handlers_generic_handler("mcpverdict.v1.ValidationService", methods)
    server = grpc.server(ThreadPoolExecutor(2), [handler])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    stack.callback(server.stop, None)
    return f"127.0.0.1:{port}"


@pytest.mark.anyio
@pytest.mark.parametrize("blocking", [True, False])
async def test_client(address, blocking):
    verdict = await validate(blocking, address, [], b"")
    assert "private" not in repr(verdict)
    response, output = await guard(blocking, address, verdict.exchange, [])
    assert (output, response.summary.edited) == (CONTEXT, 1)


def test_middleware(stack, address):
    async def app(scope, receive, send):
        await send({"type": "http.response.start", "status": 200})
        await send({"type": "http.response.body"})

    assert post(serve(stack, Middleware(app, AsyncClient(address)))).read() == CONTEXT
