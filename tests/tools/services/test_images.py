import pytest

from react_graph_tools import SetupError, image_tool
from tests.tools.services.loopback import OPENAI_IMAGE, PNG, Reply, call


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "图片"


@pytest.fixture
def build(server, folder):
    return lambda provider="openai", **options: image_tool(
        provider, folder, base_url=server.url, api_key="sk-1", **options
    )


def dashscope_reply(url):
    return {"output": {"choices": [{"message": {"content": [{"text": "好"}, {"image": url}]}}]}}


def test_openai_is_asked_for_one_image_which_is_saved(server, folder, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url + "/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-1")
    server.play(OPENAI_IMAGE)
    result = image_tool("openai:some-model", folder).invoke({"query": "../一只猫"})
    (saved,) = folder.iterdir()
    assert (result, saved.suffix, saved.read_bytes()) == ({"url": saved.as_uri()}, ".png", PNG)
    (request,) = server.requests
    assert request.path == "/v1/images/generations"
    assert request.body == {"model": "some-model", "prompt": "../一只猫", "n": 1}


def test_dashscopes_image_is_downloaded_without_the_key(server, build, folder):
    server.play(dashscope_reply(server.url + "/a.png?sig=a%2Bb"), Reply(status=503), PNG)
    result = build("dashscope:wan2.6-t2i", size="1280x1280").invoke("猫")
    (saved,) = folder.iterdir()
    assert (result, saved.read_bytes()) == ({"url": saved.as_uri()}, PNG)
    generation, _, download = server.requests
    assert generation.path == "/services/aigc/multimodal-generation/generation"
    assert generation.headers["Authorization"] == "Bearer sk-1"
    assert generation.body == {
        "model": "wan2.6-t2i",
        "input": {"messages": [{"role": "user", "content": [{"text": "猫"}]}]},
        "parameters": {"n": 1, "size": "1280*1280"},
    }
    assert download.path == "/a.png?sig=a%2Bb"
    assert "Authorization" not in download.headers


@pytest.mark.parametrize("download", [Reply(status=403), b"<html>Expired</html>"])
def test_a_failed_download_keeps_the_link_that_was_paid_for(server, build, download):
    server.play(dashscope_reply(server.url + "/a.png"), download)
    result = build("dashscope").invoke("cat")
    assert result["url"] == server.url + "/a.png"
    assert "Not saved" in result["warning"]


@pytest.mark.parametrize(
    "silence",
    [
        Reply(OPENAI_IMAGE, delay=2),
        Reply(hang_up=True),
        Reply(b'{"data"', headers={"Content-Length": 999}),
        Reply(status=504),
    ],
)
def test_no_answer_is_an_unknown_outcome_and_is_not_sent_again(server, build, silence):
    server.play(silence)
    with pytest.raises(TimeoutError, match="outcome is unknown"):
        call(build(timeout=0.3), "cat")
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply({"error": {"code": "moderation_blocked", "message": "No"}}, 400), "moderation"),
        (Reply({"code": "Throttling"}, 429), "Throttling"),
        (Reply(status=500), "HTTP 500"),
        ({"data": []}, "gave no image"),
        ({"data": None, "code": "DataInspectionFailed"}, "DataInspectionFailed"),
        ({"data": [{"b64_json": "bm8="}]}, "not a PNG"),
    ],
)
def test_a_refusal_is_explained_and_is_not_sent_again(server, build, reply, cause):
    server.play(reply)
    message = call(build(), "cat")
    assert message.status == "error"
    assert cause in message.content
    assert len(server.requests) == 1


def test_nothing_is_paid_for_that_cannot_be_saved(server, build, folder):
    tool = build()
    folder.touch()
    assert "Cannot save images" in call(tool, "cat").content
    assert server.requests == []


def test_it_has_side_effects_and_outlasts_its_request(build):
    metadata = build(timeout=200).metadata
    assert list(metadata) == ["timeout"]
    assert metadata["timeout"] > 200


@pytest.mark.parametrize(
    ("provider", "cause"),
    [("openai", "OPENAI_API_KEY"), ("dashscope:m", "DASHSCOPE_API_KEY"), ("x", "openai or dash")],
)
def test_a_wrong_setting_fails_when_the_tool_is_built(provider, cause):
    with pytest.raises(SetupError, match=cause):
        image_tool(provider)
