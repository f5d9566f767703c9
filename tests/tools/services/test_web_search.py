from urllib.parse import parse_qs, urlsplit

import pytest

from react_graph_tools import SetupError, search_tool
from tests.tools.services.loopback import QUARK_PAGES, WIKIPEDIA_PAGES, Reply, call


@pytest.fixture
def quark(server, monkeypatch):
    monkeypatch.setenv("QUARK_API_KEY", "qk-1\n")
    monkeypatch.setenv("QUARK_BASE_URL", server.url)
    return search_tool("web:quark")


@pytest.fixture
def wikipedia(server, monkeypatch):
    monkeypatch.setenv("WIKIPEDIA_BASE_URL", server.url + "/")
    monkeypatch.setenv("WIKIPEDIA_CONTACT", "ops@a.example")
    return search_tool("web:wikipedia:zh")


def test_quark_gives_clean_hits_despite_nulls(server, quark):
    server.play(QUARK_PAGES)
    assert quark.name == "quark_search"
    assert quark.invoke({"search_query": "杭州天气"})["results"] == [
        {"title": "杭州天气", "source": "https://a.example/1", "passage": "晴，18 < 25℃"},
        {"title": "乙站", "source": "https://b.example/2", "passage": "多云"},
    ]
    (request,) = server.requests
    assert request.path == "/search/unified"
    assert request.headers["Authorization"] == "Bearer qk-1"
    assert request.body == {"query": "杭州天气", "engineType": "Generic", "timeRange": "NoLimit"}


def test_quark_takes_an_engine_and_a_number_of_results(server):
    server.play(QUARK_PAGES)
    tool = search_tool("web:quark:LiteAdvanced", base_url=server.url, api_key="k", max_results=1)
    assert len(tool.invoke("q")["results"]) == 1
    assert server.requests[0].body["engineType"] == "LiteAdvanced"


@pytest.mark.parametrize("reply", [{"pageItems": []}, {"requestId": "r", "pageItems": None}])
def test_quark_may_find_nothing(server, quark, reply):
    server.play(reply)
    assert quark.invoke("q") == {"results": []}


@pytest.mark.parametrize(
    ("status", "body", "requests"),
    [
        (404, {"errorCode": "InvalidAccessKeyId.NotFound", "errorMessage": "Not found"}, 1),
        (403, {"code": "Retrieval.Arrears", "message": "Please recharge"}, 1),
        (429, {"errorCode": "Retrieval.TestUserQueryPerDayExceeded"}, 1),
        (429, {"code": "Retrieval.Throttling.User"}, 3),
        (200, {"requestId": "r", "code": "InternalServerError"}, 1),
    ],
)
def test_quark_errors_are_named_and_only_throttling_is_retried(
    server, quark, status, body, requests
):
    server.play(Reply(body, status))
    message = call(quark, "q")
    assert message.status == "error"
    assert (body.get("code") or body["errorCode"]) in message.content
    assert len(server.requests) == requests


@pytest.mark.parametrize("query", [" ", "长" * 501], ids=len)
def test_a_query_that_quark_would_refuse_is_not_sent(server, quark, query):
    assert call(quark, query).status == "error"
    assert server.requests == []


def test_wikipedia_gives_links_and_plain_passages(server, wikipedia):
    server.play(WIKIPEDIA_PAGES)
    first, second = wikipedia.invoke({"query": "大楼&action=edit#"})["results"]
    link = f"{server.url}/wiki/AT%26T_大楼%3F"
    assert first == {"title": "AT&T 大楼?", "source": link, "passage": "AT&T is"}
    assert second["passage"] == ""
    (request,) = server.requests
    sent = parse_qs(urlsplit(request.path).query)
    assert (sent["srsearch"], sent["action"]) == (["大楼&action=edit#"], ["query"])
    assert request.headers["User-Agent"].endswith("(ops@a.example)")


def test_wikipedia_is_asked_again_when_busy(server, wikipedia):
    server.play({"error": {"code": "cirrussearch-too-busy-error"}}, {"query": {"search": []}})
    assert wikipedia.invoke("q") == {"results": []}


@pytest.mark.parametrize("name", ["quark", "wikipedia"])
@pytest.mark.parametrize("reply", [{"error": {"code": "bad"}}, None, [], b"<html>Sign in</html>"])
def test_a_strange_reply_is_an_error_not_an_empty_result(server, request, name, reply):
    server.play(reply)
    assert call(request.getfixturevalue(name), "q").status == "error"


def test_a_slow_service_times_out(server):
    server.play(Reply(WIKIPEDIA_PAGES, delay=1))
    tool = search_tool("web:wikipedia", base_url=server.url, timeout=0.05)
    assert "did not answer" in call(tool, "q").content


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("web:quark", "QUARK_API_KEY"),
        ("web:other", "web:quark or web:wikipedia"),
        ("web:wikipedia:a.example/", "language code"),
        ("wikipedia:zh", "write web:wikipedia:zh"),
    ],
)
def test_a_wrong_setting_fails_when_the_tool_is_built(source, cause):
    with pytest.raises(SetupError, match=cause):
        search_tool(source)
