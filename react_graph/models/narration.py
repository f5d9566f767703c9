"""What a stream shows of a step: the thought and the answer, once each, and no protocol text."""

import json
import uuid
from collections.abc import Callable

from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.messages.tool import tool_call_chunk

from react_graph.protocol.reader import Piece
from react_graph.protocol.record import THOUGHT, thought_of


class Narration:
    def __init__(self) -> None:
        self._restart()

    def _restart(self) -> None:
        self._id = str(uuid.uuid4())
        self._shown = {"thought": "", "answer": ""}

    def begin(self, narrator: Callable[[str], list[Piece]], *, answers: bool) -> None:
        """Each attempt is its own message, so that a client can drop one that broke off."""
        self._restart()
        self._narrator, self._answers = narrator, answers

    def feed(self, delta: str) -> list[AIMessageChunk]:
        chunks = []
        for kind, text in self._narrator(delta):
            if kind == "thought":
                chunks.append(
                    AIMessageChunk(content="", additional_kwargs={THOUGHT: text}, id=self._id)
                )
            elif self._answers:
                chunks.append(AIMessageChunk(content=text, id=self._id))
            else:
                continue
            self._shown[kind] += text
        return chunks

    def id_for(self, answer: str) -> str:
        """The id shown so far, unless what was shown under it is not how the answer starts."""
        if not answer.startswith(self._shown["answer"].rstrip()):
            self._restart()
        return self._id

    def rest(self, message: AIMessage) -> AIMessageChunk:
        """The last chunk: with those before it, it adds up to the message."""
        kwargs = dict(message.additional_kwargs)
        thought, shown = thought_of(message), self._shown["thought"]
        kwargs.pop(THOUGHT, None)
        if thought != shown and thought.startswith(shown):
            kwargs[THOUGHT] = thought[len(shown) :]
        calls = [
            tool_call_chunk(
                name=call["name"], args=json.dumps(call["args"]), id=call["id"], index=index
            )
            for index, call in enumerate(message.tool_calls)
        ]
        return AIMessageChunk(
            content=message.text[len(self._shown["answer"]) :],
            id=message.id,
            additional_kwargs=kwargs,
            response_metadata=message.response_metadata,
            usage_metadata=message.usage_metadata,
            tool_call_chunks=calls,
            chunk_position="last",
        )
