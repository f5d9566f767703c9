"""TLS and an API key, through a gateway on loopback that wants both, as a hosted Temporal does."""

from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
import trustme

from react_graph.distributed import TemporalError, cancel_run, connect
from react_graph.errors import ConfigError
from tests.integration.postgres import database, postgres  # noqa: F401
from tests.integration.temporal import no_temporal_settings, temporal  # noqa: F401
from tests.integration.temporal_site import site  # noqa: F401
from tests.integration.temporal_worker import payer
from tests.script import ask

# ruff: noqa: F811 (fixtures are imported, and then named as arguments)

KEY = "sample-temporal-key"


class Gateway(grpc.GenericRpcHandler):
    def __init__(self, channel):
        self.channel = channel

    def service(self, details):
        def forward(request, context):
            given = dict(details.invocation_metadata).get("authorization")
            if given != f"Bearer {KEY}":
                context.abort(grpc.StatusCode.UNAUTHENTICATED, f"{given} is not known")
            reply = self.channel.unary_unary(details.method).future(request, timeout=70)
            context.add_callback(reply.cancel)
            if reply.code() != grpc.StatusCode.OK:
                context.abort(reply.code(), reply.details())
            return reply.result()

        return grpc.unary_unary_rpc_method_handler(forward)


@pytest.fixture
def address(temporal, tmp_path, monkeypatch):
    """The gateway's. The environment has all that it takes to get in."""
    authority = trustme.CA()
    ours, theirs = authority.issue_cert("worker.test"), authority.issue_cert("temporal.test")
    files = {
        "SERVER_CA_CERT": authority.cert_pem,
        "CLIENT_CERT": ours.cert_chain_pems[0],
        "CLIENT_KEY": ours.private_key_pem,
    }
    for name, pem in files.items():
        pem.write_to_path(tmp_path / name)
        monkeypatch.setenv(f"TEMPORAL_TLS_{name}_PATH", str(tmp_path / name))
    monkeypatch.setenv("TEMPORAL_TLS_SERVER_NAME", "temporal.test")
    monkeypatch.setenv("TEMPORAL_API_KEY", KEY)
    pair = (theirs.private_key_pem.bytes(), theirs.cert_chain_pems[0].bytes())
    credentials = grpc.ssl_server_credentials([pair], authority.cert_pem.bytes(), True)
    with grpc.insecure_channel(temporal.address, [("grpc.enable_http_proxy", 0)]) as channel:
        server = grpc.server(ThreadPoolExecutor(32), [Gateway(channel)])
        port = server.add_secure_port("127.0.0.1:0", credentials)
        server.start()
        yield f"127.0.0.1:{port}"
        server.stop(None).wait()


async def test_a_client_and_a_worker_get_in_with_a_certificate_and_a_key(site):
    site.serve(payer(site.folder, checkpointer=site.saver))
    assert (await site.run(ask("$1"))).answer == "done"
    assert KEY.encode() not in b"".join(
        e.SerializeToString() for e in (await site.history()).events
    )


async def test_a_wrong_key_is_named_and_not_shown(address, monkeypatch):
    monkeypatch.setenv("TEMPORAL_API_KEY", "sample-wrong-key")
    with pytest.raises(ConfigError, match="Check TEMPORAL_API_KEY") as raised:
        await cancel_run(await connect(address), "t")
    assert "sample-wrong-key" not in str(raised.value)


async def test_wrong_tls_settings_fail_in_one_line(address, monkeypatch, tmp_path):
    monkeypatch.setenv("TEMPORAL_TLS_SERVER_NAME", "other.test")
    with pytest.raises(TemporalError, match=r"^Cannot reach .* with TLS: .*certificate.*\.$"):
        await connect(address)
    (tmp_path / "CLIENT_KEY").unlink()
    with pytest.raises(ConfigError, match=r"Cannot read .*CLIENT_KEY"):
        await connect(address)


async def test_a_wrong_namespace_or_address_is_named(temporal):
    with pytest.raises(ConfigError, match="has no namespace 'absent'"):
        await cancel_run(await connect(temporal.address, namespace="absent"), "t")
    with pytest.raises(ConfigError, match="HOST:PORT"):
        await connect(f"https://{temporal.address}")
