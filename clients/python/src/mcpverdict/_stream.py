"""The messages of ValidateStream, apart from how they are sent and received."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from ._headers import Edits, Lines, to_proto
from ._results import unavailable
from .v1 import validation_pb2 as pb
from .v1.finding_pb2 import Finding

_MAX_CHUNK = 60 << 10
# A stream may be endless, and so may its findings.
_KEPT_FINDINGS = 1000


class GuardError(Exception):
    """The guard failed in mid-stream. Abort the client's connection; never fall back on the server's bytes."""


@dataclass(frozen=True)
class ClientChunk:
    """On stdio, bytes from the client. Yield them to the guard before the server gets them."""

    data: bytes


def opening(
    profile: str, exchange: pb.Exchange, status: int, headers: Lines, settle: float | None
) -> pb.ValidateStreamRequest:
    message = pb.Open(exchange=exchange, status=status, headers=to_proto(headers))
    message.exchange.profile = exchange.profile or profile
    if settle is not None:
        message.settle.FromNanoseconds(round(settle * 1e9))
    return pb.ValidateStreamRequest(open=message)


def pieces(chunk: bytes | ClientChunk) -> Iterator[pb.ValidateStreamRequest]:
    data = chunk.data if isinstance(chunk, ClientChunk) else chunk
    for start in range(0, len(data), _MAX_CHUNK):
        piece = bytes(data[start : start + _MAX_CHUNK])
        if isinstance(chunk, ClientChunk):
            yield pb.ValidateStreamRequest(client_chunk=piece)
        else:
            yield pb.ValidateStreamRequest(chunk=piece)


class GuardState:
    """What is known of one guarded response."""

    status: int
    """The status to answer with."""
    headers: Lines
    """The headers to answer with, already edited."""

    def __init__(self) -> None:
        self.violations: deque[Finding] = deque(maxlen=_KEPT_FINDINGS)
        self.notes: deque[Finding] = deque(maxlen=_KEPT_FINDINGS)
        self.summary: pb.Summary | None = None
        self.cause: Exception | None = None
        """Why the guard could not start. The response is then the 503."""
        self.server_error: Exception | None = None
        """What the server's chunks raised. The service answers the requests that this left waiting."""
        self._refusal_body = b""

    def _begin(self, message: pb.ValidateStreamResponse | None, headers: Lines) -> None:
        if message is None or not message.HasField("head"):
            raise GuardError("The stream did not begin with a head.")
        self.status = message.head.status
        self.headers = Edits.from_proto(message.head.edits).apply(headers)

    def _refuse(self, cause: Exception) -> None:
        reply = unavailable(cause).reply
        self.cause, self.status, self.headers, self._refusal_body = cause, reply.status, reply.headers, reply.body

    def _take(self, message: pb.ValidateStreamResponse | None) -> bytes:
        """Records a message, or the stream's end, and returns the bytes that it releases."""
        if message is None:
            raise GuardError("The stream ended without a summary.")
        match message.WhichOneof("event"):
            case "violation":
                self.violations.append(message.violation)
            case "note":
                self.notes.append(message.note)
            case "summary":
                self.summary = message.summary
        return message.release
