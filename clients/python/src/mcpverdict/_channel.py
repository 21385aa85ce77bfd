"""Connection settings that both clients share."""

from dataclasses import dataclass, field

import grpc

DEFAULT_ADDRESS = "127.0.0.1:50051"
DEFAULT_TIMEOUT = 10.0

_MAX_MESSAGE = 264 << 20

OPTIONS = (
    ("grpc.max_send_message_length", _MAX_MESSAGE),
    ("grpc.max_receive_message_length", _MAX_MESSAGE),
    # By default the wait grows to two minutes, which turns a restart into an outage.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    # Streams have no deadline, so only pings can find a hung service. Which timeout applies depends on grpcio's age.
    ("grpc.keepalive_time_ms", 10_000),
    ("grpc.keepalive_timeout_ms", 10_000),
    ("grpc.http2.ping_timeout_ms", 10_000),
    ("grpc.http2.max_pings_without_data", 0),
    # A gateway's http_proxy is meant for its outbound traffic, and gRPC would use it even for loopback.
    ("grpc.enable_http_proxy", 0),
)


@dataclass(frozen=True)
class TLS:
    """PEM contents. Without `ca`, gRPC's default roots are trusted. `certificate` and `key` make TLS mutual."""

    ca: bytes | None = None
    certificate: bytes | None = None
    key: bytes | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if (self.certificate is None) != (self.key is None):
            raise ValueError("Mutual TLS needs both certificate and key.")

    def credentials(self) -> grpc.ChannelCredentials:
        return grpc.ssl_channel_credentials(self.ca, self.key, self.certificate)
