import socket
import time
from email.utils import formatdate

import pytest

from react_graph_tools import SetupError
from react_graph_tools.web import Service, ServiceError
from tests.tools.services.loopback import Reply


@pytest.fixture
def service(server):
    return Service("Example", server.url, "sk-secret")


@pytest.mark.parametrize("fault", [Reply(status=503), Reply(status=429), Reply(hang_up=True)])
def test_a_read_is_sent_again_after_a_passing_fault(server, service, fault):
    server.play(fault, fault, {"ok": 1})
    assert service.read("/") == {"ok": 1}
    assert len(server.requests) == 3


def test_retries_end(server, service):
    server.play(Reply(b"<html>busy</html>", 503))
    with pytest.raises(ServiceError, match="Example replied HTTP 503: Service Unavailable"):
        service.read("/")
    assert len(server.requests) == 3


def test_waits_as_long_as_retry_after_asks(server, service, monkeypatch):
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    server.play(Reply(status=429, headers={"Retry-After": "7"}), {})
    service.read("/")
    assert max(waits) == 7


@pytest.mark.parametrize("when", ["3600", formatdate(time.time() + 7200, usegmt=True)], ids=len)
def test_a_long_retry_after_is_reported_not_waited_for(server, service, when):
    server.play(Reply(status=429, headers={"Retry-After": when}))
    with pytest.raises(ServiceError, match=r"try again in \d{4} seconds"):
        service.read("/")
    assert len(server.requests) == 1


def test_an_error_is_one_short_line_without_the_key(server, service):
    server.play(Reply({"error": {"message": "Bad key sk-secret\n" + "blah " * 500}}, 401))
    with pytest.raises(ServiceError, match=r"HTTP 401: Bad key \[key\] blah") as caught:
        service.read("/")
    assert len(str(caught.value)) < 250
    assert "sk-secret" not in repr(service)
    assert len(server.requests) == 1


def test_a_reply_that_trickles_in_times_out(server):
    server.play(Reply("x" * 500, drip=0.01))
    with pytest.raises(ServiceError, match=r"did not answer in 0\.1 seconds"):
        Service("Example", server.url, timeout=0.1).send_once("/")


def test_a_redirect_does_not_carry_the_key_elsewhere(server, service):
    server.play(Reply(status=302, headers={"Location": server.url + "/elsewhere"}))
    with pytest.raises(ServiceError, match="HTTP 302"):
        service.read("/")
    assert len(server.requests) == 1


def test_a_refused_connection_is_known_not_to_have_arrived():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(ServiceError, match="Could not connect") as caught:
            Service("Example", f"http://127.0.0.1:{deaf.getsockname()[1]}").read("/")
    assert not caught.value.unanswered


@pytest.mark.parametrize(
    ("url", "key"), [("a.example", None), ("https://a.example", "sk\nsecret"), ("http://", None)]
)
def test_a_bad_url_or_key_fails_at_once(url, key):
    with pytest.raises(SetupError) as caught:
        Service("Example", url, key)
    assert "secret" not in str(caught.value)
