"""Get one usable decision from a model: ask, read, and ask again a bounded number of times."""

import contextlib
import json
import time
import uuid
from collections.abc import AsyncGenerator
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, HumanMessage, ToolCall
from langchain_core.messages.ai import UsageMetadata, add_ai_message_chunks, add_usage

from react_graph.errors import BadRepliesError, PromptTooLongError
from react_graph.models import deepthink
from react_graph.models.exchange import Exchange, Request, raw_text
from react_graph.models.faults import is_overflow
from react_graph.models.inner import Inner
from react_graph.models.narration import Narration
from react_graph.protocol.decision import BadReply, Decision, Redirect
from react_graph.protocol.record import NOTE, THOUGHT, Attempt, Candidate, Note, thought_of
from react_graph.protocol.transcript import said
from react_graph.protocol.window import Cut, tokens
from react_graph.protocol.writing import write_json
from react_graph.waiting import Waiter

RAW_KEPT = 20_000
"""The characters of a raw reply that the record keeps."""
RAW_ECHOED = 1_500
"""The characters of a bad reply that the model is shown again."""


@dataclass(frozen=True)
class Reading:
    reply: AIMessage
    decision: Decision


class Asking:
    """One step's conversation with the model. It is used once."""

    def __init__(
        self,
        wait: Waiter,
        request: Request,
        exchange: Exchange,
        *,
        retries: int,
        samples: int,
        window: int | None,
    ) -> None:
        self._wait, self._request, self._exchange = wait, request, exchange
        self._retries, self._samples, self._window = retries, samples, window
        self._cut = Cut.carried(request.messages)
        self._correction: list[BaseMessage] = []
        self._rejected: list[Attempt] = []
        self._candidates: list[Candidate] = []
        self._prose: str | None = None
        self._redirected = False
        self._usage: UsageMetadata | None = None
        self._started = time.monotonic()
        self._narration = Narration()

    async def run(self, *, live: bool) -> AsyncGenerator[AIMessage, None]:
        """Yield chunks if `live`, and last of all the whole message."""
        streams = live and self._samples == 1 and self._exchange.model.can_stream(self._wait)
        self._fit()
        retries = self._retries
        while True:
            model, self._redirected = self._exchange.model, False
            try:
                if streams:
                    async with contextlib.aclosing(self._stream(model)) as chunks:
                        async for chunk in chunks:
                            yield chunk
                    readings = self._read([self._streamed])
                else:
                    readings = self._read(await self._sample(model))
                reading = await self._choose(readings) if readings else None
            except Exception as error:
                if not is_overflow(error):
                    raise
                self._shrink(error)
                continue
            if reading:
                message = self._message(reading)
                if live:
                    yield self._narration.rest(message)
                yield message
                return
            if self._redirected:  # The guide bounds these itself.
                continue
            if not retries:
                raise BadRepliesError(self._rejected, self._usage or {}, self._prose)
            retries -= 1

    def _prompt(self) -> list[BaseMessage]:
        prompt = self._exchange.prompt(self._cut.apply(self._request.messages))
        if self._request.tools and not self._request.menu.tools:
            example = self._exchange.answer_example
            prompt = said(prompt, f"Call no more tools. Reply now with {example}.")
        return prompt + self._correction

    def _fit(self) -> None:
        """Shorten before a known limit, and by a lot, so that the cached prefix is rarely lost."""
        if self._window:
            messages = self._request.messages
            room = self._window - tokens(self._exchange.prompt([]))
            if tokens(self._cut.apply(messages)) > 0.75 * room:
                self._cut = self._cut.deepened(messages, int(0.4 * room))

    def _shrink(self, error: Exception) -> None:
        messages = self._request.messages
        cut = self._cut.deepened(messages, tokens(self._cut.apply(messages)) // 2)
        if cut == self._cut:
            raise PromptTooLongError(
                "The tools and the question alone do not fit the model's context window. "
                "Use fewer tools, a shorter question or a larger model."
            ) from error
        self._cut = cut

    async def _stream(self, model: Inner) -> AsyncGenerator[AIMessageChunk, None]:
        self._narration.begin(self._exchange.narrator(), answers=not self._request.answer)
        chunks: list[AIMessageChunk] = []
        async with contextlib.aclosing(model.stream(self._wait, self._prompt())) as stream:
            async for chunk in stream:
                chunks.append(chunk)
                for shown in self._narration.feed(chunk.text):
                    yield shown
        self._streamed = add_ai_message_chunks(*chunks) if chunks else AIMessageChunk(content="")

    async def _sample(self, model: Inner) -> list[AIMessage]:
        prompt = self._prompt()
        if self._samples == 1:
            return [await model.invoke(self._wait, prompt)]
        model = model.sampling()
        return await self._wait.gather(
            [model.invoke(self._wait, prompt) for _ in range(self._samples)]
        )

    def _read(self, replies: list[AIMessage]) -> list[Reading]:
        readings = []
        for reply in replies:
            self._spent(reply)
            try:
                if reason := reply.response_metadata.get("rejected"):
                    raise BadReply(f"The server could not read your reply: {reason}")
                readings.append(Reading(reply, self._request.check(self._exchange.read(reply))))
            except BadReply as fault:
                self._reject(raw_text(reply), fault)
        return readings

    def _reject(self, raw: str, fault: BadReply) -> None:
        self._rejected.append({"raw": raw[:RAW_KEPT], "fault": str(fault)})
        if isinstance(fault, Redirect):
            self._redirected, self._correction = True, []
            return
        self._prose = fault.prose
        # Only the latest mistake is shown, so that asking again does not fill the window.
        self._correction = [
            AIMessage(raw[:RAW_ECHOED].strip() or "(nothing)"),
            HumanMessage(f"Error: {fault}"),
        ]

    async def _choose(self, readings: list[Reading]) -> Reading:
        if self._samples == 1:
            return readings[0]
        groups = deepthink.tally([reading.decision for reading in readings], self._request.tools)
        tied = [readings[group[0]] for group in groups if len(group) == len(groups[0])]
        winner = tied[0] if len(tied) == 1 else await self._break_tie(tied)
        self._candidates = [
            {
                "raw": raw_text(readings[group[0]].reply)[:RAW_KEPT],
                "votes": len(group),
                "chosen": readings[group[0]] is winner,
            }
            for group in groups
        ]
        return winner

    async def _break_tie(self, tied: list[Reading]) -> Reading:
        self._correction = []
        ballot = deepthink.ballot([write_json(reading.decision) for reading in tied])
        reply = await self._exchange.plain.invoke(self._wait, said(self._prompt(), ballot))
        self._spent(reply)
        # A model that keeps to the program writes its choice out instead of numbering it.
        with contextlib.suppress(BadReply):
            written = deepthink.key(self._exchange.read(reply), self._request.tools)
            for reading in tied:
                if deepthink.key(reading.decision, self._request.tools) == written:
                    return reading
        return tied[deepthink.numbered_choice(reply.text, len(tied)) or 0]

    def _spent(self, reply: AIMessage) -> None:
        if usage := reply.usage_metadata:
            self._usage = add_usage(self._usage, usage) if self._usage else usage

    def _message(self, reading: Reading) -> AIMessage:
        reply, decision = reading.reply, reading.decision
        typed = bool(self._request.answer) and not decision.calls
        text = json.dumps(decision.answer, ensure_ascii=False) if typed else decision.answer or ""
        note: Note = {
            "raw": raw_text(reply)[:RAW_KEPT],
            "seconds": round(time.monotonic() - self._started, 3),
        }
        extras: dict[str, Any] = {
            "reasoning": thought_of(reply)[:RAW_KEPT] if decision.thought else "",
            "rejected": self._rejected,
            "candidates": self._candidates,
            "typed": typed,
            "window": any(self._cut) and [*self._cut[:2], len(self._request.messages)],
        }
        about = {**reply.response_metadata, NOTE: note | {k: v for k, v in extras.items() if v}}
        kwargs = {k: v for k, v in reply.additional_kwargs.items() if k != "tool_calls"}
        return AIMessage(
            self._exchange.content(reply, decision) or text,
            id=self._narration.id_for(text),
            tool_calls=self._calls(reading),
            additional_kwargs=kwargs | ({THOUGHT: decision.thought} if decision.thought else {}),
            response_metadata=about,
            usage_metadata=self._usage,
        )

    def _calls(self, reading: Reading) -> list[ToolCall]:
        """A provider's ids are kept, as it may want them back, unless they are not unique."""
        calls = reading.decision.calls
        ids = [call["id"] for call in reading.reply.tool_calls if call["id"]]
        used = (getattr(message, "tool_call_id", None) for message in self._request.messages)
        if len({*ids}) != len(calls) or (ids and not {*ids}.isdisjoint(used)):
            ids = [f"call_{uuid.uuid4().hex[:24]}" for _ in calls]
        return [
            ToolCall(name=call.name, args=call.args, id=id_, type="tool_call")
            for call, id_ in zip(calls, ids, strict=False)
        ]
