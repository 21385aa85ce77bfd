import queue

import pytest
import trustme
from conftest import start

from mcpverdict import TLS, Client, Exchange, GuardError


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


@pytest.mark.parametrize("mutual", [False, True])
def test_tls(stack, tmp_path, mutual):
    authority = trustme.CA()
    leaf, pem, ca = authority.issue_cert("127.0.0.1"), tmp_path / "leaf", tmp_path / "ca"
    leaf.private_key_and_cert_chain_pem.write_to_path(pem)
    authority.cert_pem.write_to_path(ca)
    service = start(stack, tmp_path, "--tls-cert", pem, "--tls-key", pem, *["--tls-client-ca", ca] * mutual)
    known = TLS(ca.read_bytes(), leaf.cert_chain_pems[0].bytes(), leaf.private_key_pem.bytes())
    for tls, passes in (known, True), (TLS(known.ca), not mutual), (None, False):
        with Client(service.address, tls=tls) as client:
            assert bool(client.validate([], b"", method="GET")) == passes
