"""Calls to the wrapped model, hidden from callbacks.

`CodeLikeChatModel` is the model that tracers and streams see. Were the wrapped one seen too,
protocol text would leak into streams and usage would be counted twice. So it is called through
the methods that every chat model implements, below LangChain's callbacks.
"""

import contextlib
import uuid
from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, cast

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, message_chunk_to_message
from langchain_core.messages.ai import add_ai_message_chunks
from langchain_core.runnables import Runnable, RunnableBinding

from react_graph.waiting import Waiter

SAMPLING_TEMPERATURE = 0.7


@dataclass(frozen=True)
class Inner:
    model: Runnable[Any, Any]
    kwargs: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, model: Runnable[Any, Any], **kwargs: Any) -> "Inner":
        while isinstance(model, RunnableBinding):
            kwargs = {**model.kwargs, **kwargs}
            model = model.bound
        return cls(model, kwargs)

    @property
    def takes_constraint(self) -> bool:
        return getattr(type(self.model), "takes_constraint", False)

    def bind(self, **kwargs: Any) -> "Inner":
        return replace(self, kwargs={**self.kwargs, **kwargs})

    def bind_tools(self, tools: Sequence[Any], **options: Any) -> "Inner":
        return Inner.of(cast(BaseChatModel, self.model).bind_tools(tools, **options), **self.kwargs)

    def sampling(self) -> "Inner":
        """The same model at a temperature above zero."""
        own = getattr(self.model, "temperature", 0)
        if self.kwargs.get("temperature", own):
            return self
        if (
            self.takes_constraint
            or "temperature" in self.kwargs
            or not hasattr(self.model, "temperature")
        ):
            return self.bind(temperature=SAMPLING_TEMPERATURE)
        if own is None:  # The provider's default samples, and some models refuse any other.
            return self
        # Not every client takes a temperature with the call.
        warmer = cast(BaseChatModel, self.model).model_copy(
            update={"temperature": SAMPLING_TEMPERATURE}
        )
        return replace(self, model=warmer)

    async def invoke(self, wait: Waiter, prompt: list[BaseMessage]) -> AIMessage:
        model = self.model
        if not isinstance(model, BaseChatModel):  # A model with fallbacks, for one.
            reply = await wait(
                model.invoke, model.ainvoke, prompt, {"callbacks": []}, **self.kwargs
            )
            return cast(AIMessage, reply)
        result = await wait(
            model._generate_with_cache, model._agenerate_with_cache, prompt, **self.kwargs
        )
        return cast(AIMessage, result.generations[0].message)

    async def chat(
        self, wait: Waiter, prompt: list[BaseMessage], *, live: bool
    ) -> AsyncGenerator[AIMessage, None]:
        """With no protocol: chunks if `live`, and last of all the whole message."""
        if not (live and self.can_stream(wait)):
            message = await self.invoke(wait, prompt)
            if live:
                yield AIMessageChunk(**message.model_dump(exclude={"type"}), chunk_position="last")
            yield message
            return
        chunks = [AIMessageChunk(content="", id=str(uuid.uuid4()))]
        async with contextlib.aclosing(self.stream(wait, prompt)) as stream:
            async for chunk in stream:
                chunk.id = chunks[0].id
                chunks.append(chunk)
                yield chunk
        yield cast(AIMessage, message_chunk_to_message(add_ai_message_chunks(*chunks)))

    def can_stream(self, wait: Waiter) -> bool:
        return isinstance(self.model, BaseChatModel) and self.model._should_stream(
            async_api=not wait.blocking, **{**self.kwargs, "stream": True}
        )

    async def stream(
        self, wait: Waiter, prompt: list[BaseMessage]
    ) -> AsyncGenerator[AIMessageChunk, None]:
        model = cast(BaseChatModel, self.model)
        if limiter := model.rate_limiter:
            await wait(limiter.acquire, limiter.aacquire)
        chunks = wait.stream(model._stream, model._astream, prompt, **self.kwargs)
        async with contextlib.aclosing(chunks):
            async for chunk in chunks:
                message = cast(AIMessageChunk, chunk.message)
                message.response_metadata |= chunk.generation_info or {}
                yield message
