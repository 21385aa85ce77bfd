"""Runs a stdio MCP server as a child process, and lets only guarded output reach the client.

Usage: python host.py COMMAND [ARGUMENT...]

Give that as the server's command in an MCP client. MCPVERDICT_ADDRESS names the service.
"""

import os
import queue
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from typing import IO

from mcpverdict import Client, ClientChunk, Exchange, GuardError

# One queue for both directions, so that the guard sees each request before its answer. None ends it.
chunks: queue.Queue[bytes | ClientChunk | None] = queue.Queue(maxsize=1)


def read_client(server_input: IO[bytes]) -> None:
    with suppress(BrokenPipeError), server_input:
        while data := os.read(sys.stdin.fileno(), 1 << 16):
            chunks.put(ClientChunk(data))
            server_input.write(data)
            server_input.flush()


def read_server(server_output: IO[bytes]) -> None:
    while data := os.read(server_output.fileno(), 1 << 16):
        chunks.put(data)
    chunks.put(None)


def main(command: list[str]) -> int:
    client = Client(os.environ.get("MCPVERDICT_ADDRESS", "127.0.0.1:50051"))
    with client, client.guard(Exchange(kind="EXCHANGE_KIND_STDIO"), iter(chunks.get, None)) as output:
        if output.cause is not None:
            sys.exit(f"mcpverdict is unavailable, so the server was not started: {output.cause}")
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that the server goes too
        try:
            server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        except OSError as error:
            sys.exit(f"The server cannot be started: {error}")
        threading.Thread(target=read_client, args=[server.stdin], daemon=True).start()
        threading.Thread(target=read_server, args=[server.stdout], daemon=True).start()
        try:
            for data in output:
                sys.stdout.buffer.write(data)
                sys.stdout.buffer.flush()
            return server.wait()
        except GuardError as error:
            sys.exit(f"mcpverdict: {error}")
        finally:
            server.kill()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]) if sys.argv[1:] else __doc__)
