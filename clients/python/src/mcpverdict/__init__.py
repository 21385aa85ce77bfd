"""Client and ASGI middleware for mcpverdict, which checks MCP traffic for gateways."""

from ._async_client import AsyncClient, AsyncGuarded, AsyncRelayed
from ._channel import TLS
from ._client import Client, Guarded, Relayed
from ._headers import Edits, HeaderPairs
from ._middleware import Middleware
from ._results import Refusal, Reply, Verdict
from ._stream import ClientChunk, ClientEnd, Forward, ForwardEnd, GuardError
from .v1.finding_pb2 import Finding, Reason
from .v1.validation_pb2 import Exchange, ExchangeKind, Message, MessageKind, PendingRequest, Summary

__all__ = [
    "TLS",
    "AsyncClient",
    "AsyncGuarded",
    "AsyncRelayed",
    "Client",
    "ClientChunk",
    "ClientEnd",
    "Edits",
    "Exchange",
    "ExchangeKind",
    "Finding",
    "Forward",
    "ForwardEnd",
    "GuardError",
    "Guarded",
    "HeaderPairs",
    "Message",
    "MessageKind",
    "Middleware",
    "PendingRequest",
    "Reason",
    "Refusal",
    "Relayed",
    "Reply",
    "Summary",
    "Verdict",
]
