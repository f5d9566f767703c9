"""Walk through a reply, past its reasoning, to its first decision.

Each decision is read whole before the walk goes on, so a token or a label inside one of its
strings is never taken for markup.
"""

import re
from collections.abc import Callable
from dataclasses import replace

from react_graph.protocol.decision import BadReply, Menu
from react_graph.protocol.reader import markup
from react_graph.protocol.reader.formats import FORMATS
from react_graph.protocol.reader.found import Found, StrayCode
from react_graph.protocol.reader.literals import UNFINISHED
from react_graph.protocol.reader.prose import ends_mid_call, no_decision

MAX_PARTS = 5000
_SEVERAL = "The reply has more than one step. Give one, and wait for its result."

_HEADS = {name: re.compile(form.head, re.M) for name, form in FORMATS.items()}
_BEFORE = {
    "reasoning": markup.REASONING_START,
    "reasoning_end": markup.REASONING_END,
    "channel_end": markup.CHANNEL_END,
}
_AFTER = {"turn_end": markup.TURN_END, "call_start": markup.CALL_START, "token": markup.TOKEN}


def _any_mark(prefix: Callable[[str], str]) -> str:
    patterns = {**_BEFORE, **_HEADS, **_AFTER}
    return "|".join(
        f"{prefix(name)}(?P<{name}>{pattern.pattern.replace('?P<name>', '?:')})"
        for name, pattern in patterns.items()
    )


_HERE = re.compile(rf"[\s;,\ufeff]*+(?:{_any_mark(lambda name: '')})", re.M)
MARK = re.compile(_any_mark(lambda name: FORMATS[name].after if name in FORMATS else ""), re.M)

# A string seemed to end, but the text after the object goes on to close it again.
_LEFTOVER = re.compile(
    r"\A[}\]]*+[\"'][^\n]*?\w|\A[^\n{]*?[\"']\s*+\}|\A\s*+,\s*+[\"']|\"\s*+\}\s*+\Z"
)
_SECOND_THOUGHTS = re.compile(
    r"\b(?:wait,|actually|instead|no,|oops|sorry)|不对|等等|其实|不需要", re.I
)
_CLEAR_END = re.compile(
    rf"(?:{markup.REASONING_END.pattern})(?=[ \t\r]*+\n|\s*+(?:\{{\"|```|<))"
    rf"|{markup.CHANNEL_END.pattern}"
)


def first_decision(text: str, menu: Menu) -> Found:
    """The calls or the answer, still unchecked. Raises BadReply."""
    return _Walk(text, menu).run()


class _Walk:
    def __init__(self, text: str, menu: Menu) -> None:
        self.text, self.menu = text, menu
        self.past_reasoning = False
        self._restart(0)

    def _restart(self, at: int) -> None:
        """Forget all that came before, which was reasoning."""
        self.at = self.start = at
        self.found: Found | None = None
        self.thoughts: list[str] = []
        self.prose: list[str] = []
        """The unclaimed text since the last decision."""
        self.stray: StrayCode | None = None
        self.announced = self.in_sentence = self.saw_data = False

    def run(self) -> Found:
        for _ in range(MAX_PARTS):
            mark = _HERE.match(self.text, self.at) or MARK.search(self.text, self.at)
            kind = mark.lastgroup if mark else None
            start = mark.start(kind) if mark and kind else len(self.text)
            try:
                if self._result_is_invented(start) or self._passes(start, kind):
                    break
                assert mark and kind
                if self._read(kind, start) if kind in FORMATS else self._markup(kind, mark):
                    break
            except BadReply:
                # A draft need not be well formed.
                end = None if self.past_reasoning else _CLEAR_END.search(self.text, start)
                if end is None or self._opens_reasoning(start, end):
                    raise
                self.past_reasoning = True
                self._restart(end.end())
        else:
            raise BadReply(f"The reply has more than {MAX_PARTS} parts. Give one step.")
        return self._finish()

    def _opens_reasoning(self, start: int, end: re.Match[str]) -> bool:
        return markup.REASONING_START.search(self.text, start, end.start()) is not None

    def _result_is_invented(self, start: int) -> bool:
        if not self.found:
            return False
        result = markup.INVENTED_RESULT.search(self.text, self.at, start + 40)
        if result is None or result.start() > start:
            return False
        self._passes(result.start(), "result")
        return True

    def _passes(self, start: int, kind: str | None) -> bool:
        """Take note of the text before a mark. True at the end of the reply."""
        gap = self.text[self.at : start]
        self.at = start
        if self.found and kind not in ("reasoning_end", "channel_end") and _LEFTOVER.search(gap):
            raise BadReply('Part of the step is outside it. Write each inner quote as \\".')
        if words := markup.unwrapped(gap):
            self.prose.append(words)
        if self.announced and (words or kind is None):
            raise BadReply("A tool call was begun, but no call could be read there.")
        if self.found and kind is None and ends_mid_call(gap, self.menu):
            raise BadReply(UNFINISHED)
        return kind is None

    def _markup(self, kind: str, mark: re.Match[str]) -> bool:
        """True when nothing more need be read."""
        self.at = mark.end()
        if kind == "reasoning":
            if self.found:
                return True
            end = markup.reasoning_end(mark[kind]).search(self.text, self.at)
            if end is None:
                raise BadReply("The reasoning never ends. Close it, then give your decision.")
            self.past_reasoning = True
            self._restart(end.end())
        elif kind in ("reasoning_end", "channel_end"):
            if self.found and self.past_reasoning:
                if kind == "reasoning_end":
                    raise BadReply("The decision is inside the reasoning. Give it afterwards.")
                return False
            self.past_reasoning = True
            self._restart(self.at)
        self.announced |= kind == "call_start"
        self.past_reasoning |= mark[kind].startswith("<|channel|>")
        return kind == "turn_end" and self.found is not None

    def _read(self, kind: str, start: int) -> bool:
        head = _HEADS[kind].match(self.text, start)
        assert head
        self.past_reasoning |= kind == "harmony"
        try:
            found = FORMATS[kind].read(self.text, head, self.menu)
        except StrayCode as stray:
            if self.announced or not self.prose or (self.found and not self.found.whole):
                raise
            self.stray, found = stray, None
        except BadReply:
            if self.found and self.saw_data:
                return True
            raise
        if found is None:
            self.prose.append(head[0])
            self.at = head.end()
            return False
        self.at = found.end
        if found.calls:
            return self._add(found, start)
        if self.announced:
            raise BadReply('A call must be an object with a "name" and "parameters".')
        self.saw_data |= found.is_data
        if found.thought and not self.found:
            self.thoughts.append(found.thought)
        return False

    def _add(self, new: Found, start: int) -> bool:
        old, between = self.found, " ".join(self.prose)
        if old is None:
            if self.stray and not new.whole:
                raise BadReply(str(self.stray))
            self.found = replace(new, thought=new.thought or "\n".join(self.thoughts) or between)
            line = self.text[self.text.rfind("\n", 0, start) + 1 : start]
            self.in_sentence = bool(between and markup.unwrapped(line))
        elif new.calls == old.calls and (old.whole or old.answers):
            pass
        elif old.answers or _SECOND_THOUGHTS.search(between) or (self.in_sentence and between):
            raise BadReply(_SEVERAL)
        elif new.answers or (self.saw_data and old.whole):
            return True
        elif old.whole or new.whole or between or self.saw_data:
            raise BadReply(_SEVERAL)
        else:
            self.found = replace(old, calls=old.calls + new.calls)
        self.prose, self.announced, self.saw_data = [], False, False
        return False

    def _finish(self) -> Found:
        if self.found is None:
            raise no_decision(self.text[self.start :], bool(self.prose), self.menu)
        # An end of reasoning further on means that this was a draft, or that the rest is invented.
        end = None if self.past_reasoning else _CLEAR_END.search(self.text, self.at)
        if end and markup.REASONING_END.match(self.text, end.start()):
            if not self._opens_reasoning(self.found.end, end):
                raise BadReply(_SEVERAL)
        return self.found
