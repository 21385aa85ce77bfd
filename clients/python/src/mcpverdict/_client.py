"""The blocking client."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import grpc

from ._channel import DEFAULT_ADDRESS, DEFAULT_TIMEOUT, OPTIONS, TLS
from ._headers import HeaderPairs, Lines, lines
from ._results import Claims, Refusal, Verdict, outcome, request, unavailable
from ._stream import ClientChunk, GuardError, GuardState, opening, pieces
from ._stub import ValidationServiceStub
from .v1 import validation_pb2 as pb


class Guarded(GuardState):
    """A guarded response. Answer with `status` and `headers`, then write and flush each item."""

    _call: Any

    def __iter__(self) -> Iterator[bytes]:
        if self.cause is not None:
            yield self._refusal_body
            return
        try:
            while self.summary is None:
                if data := self._take(next(self._call, None)):
                    yield data
            # Leaving before the status has come would count as a cancellation.
            next(self._call, None)
        except grpc.RpcError as error:
            raise GuardError("The service failed in mid-stream.") from error

    def _requests(
        self, first: pb.ValidateStreamRequest, chunks: Iterable[bytes | ClientChunk]
    ) -> Iterator[pb.ValidateStreamRequest]:
        yield first
        try:
            for chunk in chunks:
                yield from pieces(chunk)
        except Exception as error:
            self.server_error = error

    def _read_head(self, headers: Lines, timeout: float) -> None:
        # A gRPC deadline would cover the whole stream.
        timer = threading.Timer(timeout, self._call.cancel)
        timer.start()
        try:
            self._begin(next(self._call, None), headers)
        except (grpc.RpcError, GuardError) as error:
            self._refuse(error)
        finally:
            timer.cancel()


class Client:
    """A connection to mcpverdict at `host:port` or `unix:PATH`. Threads may share it."""

    def __init__(
        self,
        address: str = DEFAULT_ADDRESS,
        *,
        profile: str = "",
        timeout: float = DEFAULT_TIMEOUT,
        tls: TLS | None = None,
    ) -> None:
        self._profile, self._timeout = profile, timeout
        if tls is None:
            self._channel = grpc.insecure_channel(address, OPTIONS)
        else:
            self._channel = grpc.secure_channel(address, tls.credentials(), OPTIONS)
        self._stub = ValidationServiceStub(self._channel)

    def validate(
        self, headers: HeaderPairs, body: bytes, *, method: str = "POST", path: str = "", claims: Claims | None = None
    ) -> Verdict | Refusal:
        """Judges one request. If the service cannot, the result is a refusal with 503."""
        message = request(self._profile, headers, body, method, path, claims)
        try:
            return outcome(self._stub.Validate(message, timeout=self._timeout))
        except grpc.RpcError as error:
            return unavailable(error)

    @contextmanager
    def guard(
        self,
        exchange: pb.Exchange,
        chunks: Iterable[bytes | ClientChunk],
        *,
        status: int = 200,
        headers: HeaderPairs = (),
        settle: float | None = None,
    ) -> Iterator[Guarded]:
        """Guards one response, reading `chunks` on another thread. Leaving the block cancels the stream."""
        guarded, headers = Guarded(), lines(headers)
        first = opening(self._profile, exchange, status, headers, settle)
        guarded._call = self._stub.ValidateStream(guarded._requests(first, chunks))
        try:
            guarded._read_head(headers, self._timeout)
            yield guarded
        finally:
            guarded._call.cancel()

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
