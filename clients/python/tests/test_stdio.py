import subprocess
import sys

import mcp
import pytest
from conftest import ROOT

HOST = [str(ROOT / "examples/stdio/host.py"), sys.executable, "-c"]


@pytest.mark.anyio
@pytest.mark.parametrize("mode", ["2026-07-28", "legacy"])
async def test_official_server(service, mode):
    code = (
        "from mcp.server.mcpserver import MCPServer; s = MCPServer('s'); s.add_tool(lambda: 'hi', name='hi'); s.run()"
    )
    env = {"MCPVERDICT_ADDRESS": service.address}
    async with mcp.Client(
        mcp.StdioServerParameters(command=sys.executable, args=[*HOST, code], env=env), mode=mode
    ) as client:
        assert (await client.call_tool("hi", {})).content[0].text == "hi"


def test_server_that_answers_twice(service):
    code = """import os; input(); os.write(1, b'{"jsonrpc":"2.0","id":7,"result":{}}\\n' * 2)"""
    call, env = b'{"jsonrpc":"2.0","id":7,"method":"ping"}\n', {"MCPVERDICT_ADDRESS": service.address}
    (line,) = subprocess.check_output([sys.executable, *HOST, code], input=call, env=env).splitlines()
    assert b"DUPLICATE_RESPONSE" in line


def test_server_that_cannot_start(service):
    env = {"MCPVERDICT_ADDRESS": service.address}
    host = subprocess.run([sys.executable, HOST[0], "nonesuch"], env=env, capture_output=True, text=True, check=False)
    assert host.returncode == 1 and host.stderr.startswith("The server cannot be started")
