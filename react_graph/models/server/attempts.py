"""One question to a server, through all its attempts. It decides, and does no I/O."""

import logging
import random
import re
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from langchain_core.outputs import ChatGenerationChunk

from react_graph.errors import (
    ConfigError,
    ModelError,
    PromptTooLongError,
    ReactGraphError,
    RequestRefusedError,
)
from react_graph.models.faults import Fault, wording
from react_graph.models.presets import Constraint, Preset
from react_graph.models.server.constraints import CONSTRAINTS
from react_graph.models.server.quirks import ECHO_REASONING, QUIRKS, REASONING, Body, Quirk
from react_graph.models.server.replies import FaultError, Reply
from react_graph.protocol.decision import Menu

PAUSES = (0.5, 1.0, 2.0)
"""Seconds before each retry."""
MAX_RETRY_AFTER = 60
MAX_BROKEN_REPLIES = 3

_CONSTRAINT_REFUSED = wording(
    r"response_format|json[ _](schema|object|mode)|grammar|structured[ _]output|guided",
    r"\bschema\b|requested parameters|initialize samplers",
)
_log = logging.getLogger("react_graph")
_lock = threading.Lock()


@dataclass
class Peer:
    """A server and model, and what earlier requests have taught us about them."""

    preset: Preset
    label: str
    """How messages name the server."""
    model: str
    secrets: tuple[str, ...] = field(repr=False)
    refused: set[Constraint | Quirk] = field(default_factory=set)
    broken_replies: int = 0
    """How many replies in a row have broken off."""

    def quote(self, text: str) -> str:
        """The server's words as one short line without credentials."""
        for secret in self.secrets:
            # A placeholder such as "x" must not be blanked out of every word.
            edge = r"\b" if len(secret) < 8 else ""
            text = re.sub(edge + re.escape(secret) + edge, "***", text)
        line = " ".join("".join(c if c.isprintable() else " " for c in text[:2000]).split())
        return line if len(line) <= 300 else f"{line[:300]}..."


class Attempts:
    def __init__(self, peer: Peer, body: Body, menu: Menu | None, dialect: str | None) -> None:
        self._peer, self._body, self._menu, self._dialect = peer, body, menu, dialect or "json"
        self._refused = set(peer.refused)
        self._lessons: dict[Constraint | Quirk, str] = {}
        self._failures = 0
        self.reply = Reply(peer.model)
        self.over = False

    def begin(self) -> Body:
        """Start an attempt, and return the body to send."""
        self.reply = Reply(self._peer.model)
        body = self._mended(self._refused)
        if self._menu and (constraint := self._constraint()):
            fields = CONSTRAINTS[constraint](self._menu, self._dialect)
            return {**body, **self._peer.preset.constrained_body, **fields}
        return body

    def read(self, document: Any) -> Iterator[ChatGenerationChunk]:
        if chunk := self.reply.read(document):
            yield ChatGenerationChunk(message=chunk)

    def end(self) -> None:
        """The server has sent all that it will."""
        if not self.reply.finished:
            raise FaultError(Fault("its reply was empty or ended early"))
        self._peer.broken_replies = 0
        self._conclude()

    def last_chunk(self) -> ChatGenerationChunk:
        return ChatGenerationChunk(message=self.reply.last_chunk())

    def failed(self, fault: Fault) -> float:
        """Conclude, raise, or return the seconds to wait before the next attempt."""
        if (output := fault.rejected_output) is not None:
            self.reply.reject(self._peer.quote(fault.message), output)
        elif self.reply.begun and self._body["stream"]:
            self._break_off(fault)
        else:
            return self._pause(fault)
        self._conclude()
        return 0

    def _conclude(self) -> None:
        """Remember what was refused. Only a reply shows that we blamed the right thing."""
        self.over = True
        with _lock:
            for refused, warning in self._lessons.items():
                if refused not in self._peer.refused:
                    self._peer.refused.add(refused)
                    _log.warning("%s", warning)

    def _break_off(self, fault: Fault) -> None:
        """Text has gone out and cannot be taken back, so only the caller can ask again."""
        if fault.overflow or not fault.transient:
            raise self._error(fault)
        self._peer.broken_replies += 1
        if self._peer.broken_replies >= MAX_BROKEN_REPLIES:
            self._peer.broken_replies = 0
            reason = self._peer.quote(fault.message)
            raise ModelError(f"Replies from {self._peer.label} keep breaking off: {reason}")
        self.reply.cut_off()

    def _pause(self, fault: Fault) -> float:
        if fault.overflow or fault.bad_key:
            raise self._error(fault)
        if fault.status != 429 and self._adapt(fault):
            return 0
        patience = 1 if fault.timed_out else len(PAUSES)
        hopeless = fault.no_model or not fault.transient
        if hopeless or self._failures >= patience or (fault.retry_after or 0) > MAX_RETRY_AFTER:
            raise self._error(fault)
        self._failures += 1
        return max(fault.retry_after or 0, PAUSES[self._failures - 1] * random.uniform(0.75, 1))

    def _constraint(self) -> Constraint | None:
        preset = self._peer.preset
        ladder = preset.python if self._dialect == "python" else preset.json
        return next((kind for kind in ladder if self._menu and kind not in self._refused), None)

    def _mended(self, refused: set[Constraint | Quirk]) -> Body:
        body = self._body
        if ECHO_REASONING not in refused:
            turns = [{k: v for k, v in turn.items() if k != REASONING} for turn in body["messages"]]
            body = {**body, "messages": turns}
        for quirk in QUIRKS:
            if quirk in refused:
                body = quirk.mend(body)
        return body

    def _adapt(self, fault: Fault) -> bool:
        """Give up whatever `fault` seems to refuse. False if there is nothing to give up."""
        sent = self._mended(self._refused)
        for quirk in QUIRKS:
            if fault.says(quirk.sign) and self._mended(self._refused | {quirk}) != sent:
                self._refused.add(quirk)
                self._note(quirk, f"{quirk.refused}; {quirk.remedy}", fault)
                return True
        # Servers word this refusal in too many ways to list, so any bad request is worth a try.
        unexplained = fault.status in (400, 422) and not fault.no_model
        if (kind := self._constraint()) and (unexplained or fault.says(_CONSTRAINT_REFUSED)):
            self._refused.add(kind)
            self._note(kind, f"{kind}; using {self._constraint() or 'no constraint'}", fault)
            return True
        return False

    def _note(self, refused: Constraint | Quirk, change: str, fault: Fault) -> None:
        peer = self._peer
        self._lessons[refused] = (
            f"{peer.model} at {peer.label} refused {change} from now on. "
            f"It said: {peer.quote(fault.message)}"
        )

    def _error(self, fault: Fault) -> ReactGraphError:
        peer = self._peer
        said = peer.quote(fault.message) + (f" (HTTP {fault.status})" if fault.status else "")
        if fault.overflow:
            return PromptTooLongError(f"The prompt is too long for {peer.model}: {said}")
        if fault.bad_key:
            # Its own words often repeat a part of the key.
            problem = "refused the key" if peer.secrets else "wants a key"
            return ConfigError(
                f"The server at {peer.label} {problem}. Check {peer.preset.key_variable}."
            )
        if fault.status == 403:
            return ConfigError(
                f"The server at {peer.label} denies {peer.model} to the key in "
                f"{peer.preset.key_variable}: {said}"
            )
        if fault.no_model or fault.status in (404, 405):
            return ConfigError(
                f"The server at {peer.label} has no model {peer.model!r}, "
                f"or that is not its base URL: {said}"
            )
        if (fault.retry_after or 0) > MAX_RETRY_AFTER:
            wait = f"{fault.retry_after:.0f} seconds"
            return ModelError(f"The server at {peer.label} asks for a wait of {wait}: {said}")
        if fault.transient:
            count = f"{self._failures + 1} attempts"
            return ModelError(f"No reply from the server at {peer.label} in {count}: {said}")
        return RequestRefusedError(f"The server at {peer.label} refused the request: {said}")
