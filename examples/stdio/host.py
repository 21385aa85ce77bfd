"""Runs a stdio MCP server as a child process, with mcpverdict judging both directions.

Usage: python host.py COMMAND [ARGUMENT...]

Give that as the server's command in an MCP client. MCPVERDICT_ADDRESS names the service, and
MCPVERDICT_PROFILE the profile. A refused call is answered by the service and never reaches the server.
"""

import os
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress
from typing import IO

from mcpverdict import Client, ClientChunk, ClientEnd, Forward, ForwardEnd, GuardError

READ_SIZE = 1 << 16

# What both sides wrote, on its way to the service. None follows the server's last output.
to_service: queue.Queue[bytes | ClientChunk | ClientEnd | None] = queue.Queue(maxsize=1)
# What the service passed, on its way to the server. None follows the client's last line.
# It has no limit, because `deliver` must never wait for the server. `read_client` keeps it short.
to_server: queue.Queue[bytes | None] = queue.Queue()


def read_client() -> None:
    while data := os.read(sys.stdin.fileno(), READ_SIZE):
        to_service.put(ClientChunk(data))
        to_server.join()  # A server that does not read holds up the client.
    to_service.put(ClientEnd())


def read_server(server_output: IO[bytes]) -> None:
    while data := os.read(server_output.fileno(), READ_SIZE):
        to_service.put(data)
    to_service.put(None)


def write_server(server_input: IO[bytes]) -> None:
    with suppress(BrokenPipeError), server_input:
        for data in iter(to_server.get, None):
            server_input.write(data)
            server_input.flush()
            to_server.task_done()


def deliver(events: Iterable[bytes | Forward | ForwardEnd]) -> None:
    for event in events:
        match event:
            case Forward(data):
                to_server.put(data)
            case ForwardEnd():
                to_server.put(None)
            case bytes():
                sys.stdout.buffer.write(event)
                sys.stdout.buffer.flush()


def run_server(command: list[str], events: Iterable[bytes | Forward | ForwardEnd]) -> int:
    try:
        server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    except OSError as error:
        sys.exit(f"The server cannot be started: {error}")
    try:
        threading.Thread(target=read_client, daemon=True).start()
        threading.Thread(target=read_server, args=[server.stdout], daemon=True).start()
        threading.Thread(target=write_server, args=[server.stdin], daemon=True).start()
        deliver(events)
        return server.wait()
    finally:
        server.kill()


def main(command: list[str]) -> int:
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that the server goes too
    address = os.environ.get("MCPVERDICT_ADDRESS", "127.0.0.1:50051")
    profile = os.environ.get("MCPVERDICT_PROFILE", "")
    try:
        with Client(address, profile=profile) as client, client.relay(iter(to_service.get, None)) as events:
            return run_server(command, events)
    except GuardError as error:
        sys.exit(f"mcpverdict: {error} {error.__cause__ or ''}")


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]) if sys.argv[1:] else __doc__)
