"""Guards a small response that has ended, without the cost of a stream."""

import grpc

from ._headers import Lines
from ._stream import GuardError, GuardState
from ._stub import ValidationServiceStub
from .v1 import validation_pb2 as pb

# The service is older than the method, or has more to say than one reply may hold.
_NEEDS_STREAM = grpc.StatusCode.UNIMPLEMENTED, grpc.StatusCode.RESOURCE_EXHAUSTED


class WholeGuarded(GuardState):
    """A response that was guarded in one call."""

    body: bytes

    def _read(self, reply: pb.ValidateWholeResponse, headers: Lines) -> None:
        events = iter(reply.events)
        self._begin(next(events, None), headers)
        self.body = b"".join([self._record(event).release for event in events])
        if self.summary is None:
            raise GuardError("The events ended without a summary.")


async def guard_whole(
    stub: ValidationServiceStub, request: pb.ValidateWholeRequest, headers: Lines, seconds: float
) -> WholeGuarded | None:
    """Returns None if the response needs a stream after all."""
    guarded = WholeGuarded()
    try:
        guarded._read(await stub.ValidateWhole(request, timeout=seconds), headers)
    except (grpc.RpcError, GuardError) as error:
        if isinstance(error, grpc.aio.AioRpcError) and error.code() in _NEEDS_STREAM:
            return None
        guarded._refuse(error)
        guarded.body = guarded._refusal_body
    return guarded
