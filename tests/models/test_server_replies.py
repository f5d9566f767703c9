import pytest

from react_graph.errors import ModelError, PromptTooLongError
from react_graph.models.load import load_model
from tests.models import serving
from tests.models.loopback import OVERFLOWS, ChatServer, Error, Raw, Say, stream_of
from tests.models.serving import ainvoked, both_forms, both_streams, every_way, streamed

serve = serving.serve


@every_way
def test_a_reply_has_its_text_finish_reason_and_usage(serve, ask):
    model, _ = serve("你好\u2028there")
    reply = ask(model)
    assert reply.text == "你好\u2028there"
    assert reply.response_metadata["finish_reason"] == "stop"
    assert reply.usage_metadata["total_tokens"] == 25
    assert reply.usage_metadata["input_token_details"] == {"cache_read": 8}


def test_text_streams_in_pieces(serve):
    model, _ = serve("abcdefgh")
    assert [chunk.text for chunk in model.stream("hi")] == ["abcd", "efgh", ""]


def test_one_model_serves_successive_event_loops(serve):
    model, server = serve("one", "two")
    assert [ainvoked(model).text, ainvoked(model).text] == ["one", "two"]
    assert len(server.requests) == 2


def test_deepseeks_cache_count_is_read(serve):
    model, _ = serve(Say("ok", usage={"prompt_tokens": 9, "prompt_cache_hit_tokens": 6}))
    assert model.invoke("hi").usage_metadata["input_token_details"]["cache_read"] == 6


def test_usage_and_finish_reason_repeated_in_a_stream_count_once(serve):
    def event(text, tokens):
        choice = {"delta": {"content": text}, "finish_reason": "stop"}
        return {"choices": [choice], "usage": {"prompt_tokens": 9, "completion_tokens": tokens}}

    reply = streamed(serve(stream_of(event("a", 1), event("b", 2)))[0])
    assert reply.usage_metadata["total_tokens"] == 11
    assert reply.response_metadata["finish_reason"] == "stop"


@both_forms
@pytest.mark.parametrize("field", ["reasoning_content", "reasoning"])
def test_reasoning_stays_beside_the_text(serve, ask, field):
    reply = ask(serve(Say("42", reasoning="six sevens", reasoning_field=field))[0])
    assert (reply.text, reply.additional_kwargs["reasoning_content"]) == ("42", "six sevens")


@both_forms
@pytest.mark.parametrize("say", [Say('{"thou', finish="length"), Say(None)])
def test_cut_off_and_empty_replies_are_returned(serve, ask, say):
    reply = ask(serve(say)[0])
    assert (reply.text, reply.response_metadata["finish_reason"]) == (say.text or "", say.finish)


def test_a_server_that_cannot_stream_still_answers_a_stream(serve):
    assert streamed(serve(Raw(Say("whole").whole()))[0]).text == "whole"


@both_forms
def test_native_calls_come_through_and_malformed_ones_are_not_completed(serve, ask):
    calls = [("pay", {"to": "李"}), ("pay", '{"amount": 10'), ("ping", ""), ("pay", "[1]")]
    model, server = serve(Say(calls=calls, finish="tool_calls"))
    reply = ask(model.bind_tools([{"name": "pay", "parameters": {"type": "object"}}]))
    assert [(call["name"], call["args"]) for call in reply.tool_calls] == [
        ("pay", {"to": "李"}),
        ("ping", {}),
    ]
    assert [call["id"] for call in reply.invalid_tool_calls] == ["call_1", "call_3"]
    assert server.requests[0]["tools"][0]["function"]["name"] == "pay"


def test_streamed_calls_without_index_or_id_stay_apart(serve):
    def event(number):
        call = {"function": {"name": "add", "arguments": {"n": number}}}
        return {"choices": [{"delta": {"tool_calls": [call]}, "finish_reason": "tool_calls"}]}

    calls = streamed(serve(stream_of(event(1), event(2)))[0]).tool_calls
    assert [call["args"] for call in calls] == [{"n": 1}, {"n": 2}]
    assert len({call["id"] for call in calls}) == 2


@both_forms
@pytest.mark.parametrize(
    ("error", "text"),
    [
        (Error(500, "Failed to parse input at pos 0: prompt too long"), "prompt too long"),
        (Error(500, "error parsing tool call: raw='{\"a\":', err=unexpected end"), '{"a":'),
        (Error(500, "Failed to parse tool call arguments as JSON"), ""),
        (Error(400, "No call", code="tool_use_failed", failed_generation="<f=x>"), "<f=x>"),
        (Error(400, "Bad JSON", code="json_validate_failed", failed_generation=""), ""),
    ],
)
def test_output_that_the_server_rejects_is_returned_with_its_reason(serve, ask, error, text):
    model, server = serve(error)
    reply = ask(model)
    assert (reply.text, len(server.requests)) == (text, 1)
    assert reply.response_metadata["rejected"] == error.body["error"]["message"]


def test_a_rejection_in_mid_stream_does_not_repeat_the_text(serve):
    reply = streamed(serve(Say("oops", then_error="Failed to parse input at pos 0: oops"))[0])
    assert reply.text == "oops"
    assert "Failed to parse" in reply.response_metadata["rejected"]


@both_streams
@pytest.mark.parametrize(
    "ending", [{"finish": None}, {"then_drop": True}, {"then_error": "busy"}, {"finish": "error"}]
)
def test_a_stream_that_breaks_off_is_cut_off_and_at_last_an_error(serve, ask, ending):
    model, _ = serve(Say("half an ans", calls=[("pay", {})], **ending), repeat_last=True)
    for _ in range(2):
        reply = ask(model)
        assert (reply.text, reply.tool_calls) == ("half an ans", [])
        assert reply.response_metadata["finish_reason"] == "length"
    with pytest.raises(ModelError, match="keep breaking off"):
        ask(model)


def test_an_overflow_in_mid_stream_is_raised(serve):
    model, _ = serve(Say("some", then_error=OVERFLOWS["llamacpp"].body["error"]))
    with pytest.raises(PromptTooLongError):
        streamed(model)


@both_streams
@pytest.mark.parametrize(
    "first",
    [Say(None), Error(500, "Failed to parse input at pos 0: x"), Say('{"action": ', finish=None)],
)
def test_a_loaded_model_asks_again_after_an_empty_rejected_or_broken_reply(ask, first):
    call = '{"thought": "t", "action": {"name": "ping", "parameters": {}}}'
    with ChatServer(first, call) as server:
        model = load_model("openai:sample", base_url=server.url)
        reply = ask(model.bind_tools([{"name": "ping", "parameters": {"type": "object"}}]))
    assert [call["name"] for call in reply.tool_calls] == ["ping"]
    assert len(server.requests) == 2
