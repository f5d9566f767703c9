"""langchain-openai's chat model, with a preset's constraints and our own handling of faults."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing, closing
from typing import Any, ClassVar, Self
from urllib.parse import parse_qsl, unquote, urlsplit

from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_openai.chat_models.base import BaseChatOpenAI
from pydantic import PrivateAttr, SecretStr

from react_graph.errors import ModelError
from react_graph.models.embedded.engine import Engine
from react_graph.models.faults import Fault
from react_graph.models.presets import Preset
from react_graph.models.server.attempts import Attempts, Peer
from react_graph.models.server.quirks import REASONING
from react_graph.models.server.replies import FaultError
from react_graph.models.server.transport import apost, client_settings, post
from react_graph.models.urls import without_credentials


class ServerModel(BaseChatOpenAI):
    """Make one with `connect`. A call may add `menu`, `dialect`, `temperature` and `seed`."""

    takes_constraint: ClassVar[bool] = True

    _peer: Peer = PrivateAttr()
    _address: str | Engine = PrivateAttr()

    @classmethod
    def connect(
        cls,
        preset: Preset,
        name: str,
        address: str | Engine,
        *,
        api_key: str | None = None,
        temperature: float | None = None,
        max_tokens: int | None = None,
        timeout: float | None = None,
    ) -> Self:
        """`address` is a base URL, or an embedded engine that the first request starts."""
        url = address if isinstance(address, str) else preset.base_url
        model = cls(
            model=name,
            base_url=without_credentials(url),
            # Given no key, the client would send OPENAI_API_KEY to this other server.
            api_key=SecretStr(api_key or "none"),
            temperature=preset.temperature if temperature is None else temperature,
            max_tokens=max_tokens or preset.max_tokens,
            use_responses_api=False,
            **client_settings(url, timeout or preset.timeout),
        )
        label = without_credentials(url) if isinstance(address, str) else "127.0.0.1 (embedded)"
        model._peer = Peer(preset, label, name, _secrets(url, api_key))
        model._address = address
        return model

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **kwargs: Any,
    ) -> ChatResult:
        attempts = self._attempts(messages, stop, kwargs, stream=False)
        for _ in self._converse(attempts):
            pass
        return ChatResult(generations=[ChatGeneration(message=attempts.reply.message())])

    async def _agenerate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **kwargs: Any,
    ) -> ChatResult:
        attempts = self._attempts(messages, stop, kwargs, stream=False)
        async for _ in self._aconverse(attempts):
            pass
        return ChatResult(generations=[ChatGeneration(message=attempts.reply.message())])

    def _stream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **kwargs: Any,
    ) -> Iterator[ChatGenerationChunk]:
        return self._converse(self._attempts(messages, stop, kwargs, stream=True))

    def _astream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **kwargs: Any,
    ) -> AsyncIterator[ChatGenerationChunk]:
        return self._aconverse(self._attempts(messages, stop, kwargs, stream=True))

    def _converse(self, attempts: Attempts) -> Iterator[ChatGenerationChunk]:
        while not attempts.over:
            address = self._address
            url = address if isinstance(address, str) else address.start().result()
            try:
                with closing(post(self.root_client, url, attempts.begin())) as documents:
                    for document in documents:
                        yield from attempts.read(document)
                attempts.end()
            except FaultError as error:
                fault = error.fault
            else:
                break
            self._raise_if_interrupted(fault)
            time.sleep(attempts.failed(fault))
        yield attempts.last_chunk()

    async def _aconverse(self, attempts: Attempts) -> AsyncIterator[ChatGenerationChunk]:
        while not attempts.over:
            address = self._address
            url = (
                address if isinstance(address, str) else await asyncio.wrap_future(address.start())
            )
            try:
                async with aclosing(apost(self.root_async_client, url, attempts.begin())) as items:
                    async for document in items:
                        for chunk in attempts.read(document):
                            yield chunk
                attempts.end()
            except FaultError as error:
                fault = error.fault
            else:
                break
            await asyncio.to_thread(self._raise_if_interrupted, fault)
            await asyncio.sleep(attempts.failed(fault))
        yield attempts.last_chunk()

    def _raise_if_interrupted(self, fault: Fault) -> None:
        engine = self._address
        if fault.status is None and isinstance(engine, Engine) and engine.interrupted():
            raise ModelError("The local model was interrupted.")

    def _attempts(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None,
        options: dict[str, Any],
        *,
        stream: bool,
    ) -> Attempts:
        options = {key: value for key, value in options.items() if value is not None}
        menu, dialect = options.pop("menu", None), options.pop("dialect", None)
        options.pop("stream_usage", None)
        preset = self._peer.preset
        body = {**preset.body, **self._get_request_payload(messages, stop=stop, **options)}
        body.update(body.pop("extra_body", {}), stream=stream)
        if stream:
            body["stream_options"] = {"include_usage": True}
        if "max_tokens" in body:
            body[preset.cap_name] = body.pop("max_tokens")
        for message, turn in zip(messages, body["messages"], strict=True):
            if reasoning := message.additional_kwargs.get(REASONING):
                turn[REASONING] = reasoning
        return Attempts(self._peer, body, menu, dialect)

    def _get_invocation_params(
        self, stop: list[str] | None = None, **kwargs: Any
    ) -> dict[str, Any]:
        # Tracers get these, and a menu can hold every known value of a parameter.
        kwargs.pop("menu", None)
        return super()._get_invocation_params(stop, **kwargs)


def _secrets(url: str, api_key: str | None) -> tuple[str, ...]:
    parts = urlsplit(url)
    in_query = [value for _, value in parse_qsl(parts.query)]
    return tuple(filter(None, [api_key, unquote(parts.password or ""), *in_query]))
