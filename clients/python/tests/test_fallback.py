"""A small response goes through the stream if the service is older than ValidateWhole."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import grpc
import pytest
from test_middleware import CALL, answering, through

ANSWER = b'{"jsonrpc":"2.0","id":7,"result":{}}'
SERVICE = "mcpverdict.v1.ValidationService"


def failing_whole(stack, service, code):
    """Stands in front of the real service, and fails each ValidateWhole. `calls` lists the response's calls."""
    channel, calls = stack.enter_context(grpc.insecure_channel(service.address, [("grpc.enable_http_proxy", 0)])), []

    def validate(request, _):
        return channel.unary_unary(f"/{SERVICE}/Validate")(request)

    def whole(_, context):
        calls.append("whole")
        context.abort(code, "")

    def stream(requests, _):
        calls.append("stream")
        yield from channel.stream_stream(f"/{SERVICE}/ValidateStream")(requests)

    methods = {
        "Validate": grpc.unary_unary_rpc_method_handler(validate),
        "ValidateWhole": grpc.unary_unary_rpc_method_handler(whole),
        "ValidateStream": grpc.stream_stream_rpc_method_handler(stream),
    }
    server = grpc.server(ThreadPoolExecutor(2), [grpc.method_handlers_generic_handler(SERVICE, methods)])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    stack.callback(server.stop, None)
    return SimpleNamespace(address=f"127.0.0.1:{port}", calls=calls)


@pytest.mark.anyio
async def test_unimplemented_is_guarded_by_a_stream(stack, service):
    older = failing_whole(stack, service, grpc.StatusCode.UNIMPLEMENTED)
    head, body = await through(older, answering(200, ANSWER), {}, CALL)
    assert (head["status"], body, older.calls) == (200, ANSWER, ["whole", "stream"])
    _, body = await through(older, answering(200, ANSWER.replace(b"7", b"8")), {}, CALL)
    assert b'"error"' in body and b'"result"' not in body


@pytest.mark.anyio
async def test_another_failure_is_a_refusal(stack, service):
    broken = failing_whole(stack, service, grpc.StatusCode.INTERNAL)
    head, body = await through(broken, answering(200, ANSWER), {}, CALL)
    assert (head["status"], broken.calls) == (503, ["whole"]) and b"UNAVAILABLE" in body
