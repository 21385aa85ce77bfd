"""Client and ASGI middleware for mcpverdict, which checks MCP traffic for gateways."""

from ._async_client import AsyncClient, AsyncGuarded
from ._channel import TLS
from ._client import Client, Guarded
from ._headers import Edits, HeaderPairs
from ._middleware import Middleware
from ._results import Refusal, Reply, Verdict
from ._stream import ClientChunk, GuardError
from .v1.finding_pb2 import Finding, Reason
from .v1.validation_pb2 import Exchange, ExchangeKind, Message, MessageKind, PendingRequest, Summary

__all__ = [
    "TLS",
    "AsyncClient",
    "AsyncGuarded",
    "Client",
    "ClientChunk",
    "Edits",
    "Exchange",
    "ExchangeKind",
    "Finding",
    "GuardError",
    "Guarded",
    "HeaderPairs",
    "Message",
    "MessageKind",
    "Middleware",
    "PendingRequest",
    "Reason",
    "Refusal",
    "Reply",
    "Summary",
    "Verdict",
]
