import asyncio
import queue
import signal

import pytest
import trustme
from conftest import start

from mcpverdict import TLS, AsyncClient, Client, Exchange, GuardError


def test_mapping_is_refused(service):
    with Client(service.address) as client, pytest.raises(TypeError, match="repeated"):
        client.validate({"TE": "x"}, b"")


def test_killed_service(own):
    chunks = queue.Queue()
    with Client(own.address) as client:
        with client.guard(Exchange(kind="EXCHANGE_KIND_STDIO"), iter(chunks.get, None)) as response:
            own.process.kill()
            with pytest.raises(GuardError):
                list(response)
        chunks.put(None)
        refusal = client.validate([], b"")
        assert refusal.reply.status == 503 and refusal.cause and b"127.0.0.1" not in refusal.reply.body
        with client.guard(Exchange(), [b"unguarded"]) as response:
            assert (response.status, b"".join(response)) == (503, refusal.reply.body)


@pytest.mark.anyio
@pytest.mark.parametrize("mutual", [False, True])
async def test_tls(stack, tmp_path, mutual):
    authority = trustme.CA()
    leaf, pem, ca = authority.issue_cert("127.0.0.1"), tmp_path / "leaf", tmp_path / "ca"
    leaf.private_key_and_cert_chain_pem.write_to_path(pem)
    authority.cert_pem.write_to_path(ca)
    service = start(stack, tmp_path, "--tls-cert", pem, "--tls-key", pem, *["--tls-client-ca", ca] * mutual)
    known = TLS(ca.read_bytes(), leaf.cert_chain_pems[0].bytes(), leaf.private_key_pem.bytes())
    for tls, passes in (known, True), (TLS(known.ca), not mutual), (None, False):
        with Client(service.address, tls=tls) as client:
            assert bool(client.validate([], b"", method="GET")) == passes
        async with AsyncClient(service.address, tls=tls) as client:
            assert bool(await client.validate([], b"", method="GET")) == passes


def test_unix_socket(stack, tmp_path):
    start(stack, tmp_path, "--listen", f"unix:{tmp_path}/s")
    with Client(f"unix:{tmp_path}/s") as client:
        assert client.validate([], b"", method="GET")


@pytest.mark.anyio
async def test_hung_service(own):
    async def silence():
        yield await asyncio.Future()

    own.process.send_signal(signal.SIGSTOP)
    with Client(own.address, timeout=0.1) as client, client.guard(Exchange(), []) as response:
        assert response.status == client.validate([], b"").reply.status == 503
    async with AsyncClient(own.address, timeout=0.1) as client, client.guard(Exchange(), silence()) as response:
        assert response.status == (await client.validate([], b"")).reply.status == 503
