import json
import subprocess
import sys

import mcp
import pytest
from conftest import ROOT, start

from mcpverdict import Client, Exchange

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


def test_server_is_not_started_without_a_relay(service, tmp_path):
    env = {"MCPVERDICT_ADDRESS": service.address, "MCPVERDICT_PROFILE": "nonesuch"}
    code = f"open({str(tmp_path / 'started')!r}, 'w')"
    host = subprocess.run([sys.executable, *HOST, code], env=env, capture_output=True, text=True, check=False)
    assert host.returncode == 1 and "could not start" in host.stderr
    assert not (tmp_path / "started").exists()


def test_server_that_writes_before_it_reads(service):
    """Each direction has more than a pipe holds, so a host that waited for the server would hang."""
    line = json.dumps({"jsonrpc": "2.0", "method": "notifications/x", "params": {"pad": "x" * 10_000}}) + "\n"
    code = f"import sys; sys.stdout.write({line!r} * 300); sys.stdout.flush(); sys.stdout.write(sys.stdin.read())"
    env = {"MCPVERDICT_ADDRESS": service.address}
    output = subprocess.check_output([sys.executable, *HOST, code], input=line * 300, env=env, text=True)
    assert output.count(line) == 600


def test_rules_need_a_relay(stack, tmp_path):
    (tmp_path / "config.yaml").write_text("""profiles: {default: {rules: [{name: a, deny: 'name == "purge"'}]}}""")
    service = start(stack, tmp_path, "--config", tmp_path / "config.yaml")
    with Client(service.address) as client, client.guard(Exchange(kind="EXCHANGE_KIND_STDIO"), []) as output:
        assert output.status == 503 and "relay" in output.cause.details()
