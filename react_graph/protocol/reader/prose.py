"""Telling plain prose from a call that went wrong."""

import re

from react_graph.protocol.check import find_tool
from react_graph.protocol.check.data import storable
from react_graph.protocol.decision import BadReply, Menu
from react_graph.protocol.reader import labels, markup
from react_graph.protocol.spec import FINAL_ANSWER

_WRAPPER = re.compile(
    r"\A\s*+<\|channel\|>final<\|message\|>|</?answer>|<\|(?:START|END)_RESPONSE\|>"
)
_PROTOCOL = re.compile(
    rf"^\s{{0,8}}(?:{labels.THOUGHT}|{labels.ACTION})|\A(?:```\w*+\s*+)?[\[\s]*+[{{｛]"
    r"|[\"'](?:thought|action|final_answer)\\?[\"']\s?[:：]|<[|｜]|</?(?:tool_|function|parameter)"
    r"|\[TOOL_|\bto=functions\b",
    re.M,
)
_CALLED = re.compile(r"(?<![A-Za-z0-9_.])([A-Za-z0-9_.]++)\(")
_PART_OF_A_MARK = re.compile(r"(?:<(?!/)[^\s<>]{0,30}|\[[A-Z_]{0,12}|\{)\s*+\Z")


def ends_mid_call(rest: str, menu: Menu) -> bool:
    """Whether the text that ends a reply is the start of one more call."""
    if not (rest := rest.strip()):
        return False
    names = (FINAL_ANSWER, *(tool.python_name for tool in menu.tools))
    return any(name.startswith(rest) for name in names) or bool(_PART_OF_A_MARK.search(rest[-40:]))


def hides_call(prose: str, menu: Menu) -> bool:
    """Whether a line of prose ends in a call, as in "then get_time()"."""
    lines = (line for line in prose.splitlines() if line.rstrip(" `").endswith(")"))
    return any(_names_a_tool(line, menu) for line in lines)


def _names_a_tool(text: str, menu: Menu) -> bool:
    names = set(_CALLED.findall(text))
    return any(name == FINAL_ANSWER or find_tool(name, menu.tools) for name in names)


def no_decision(text: str, has_words: bool, menu: Menu) -> BadReply:
    """The fault for a reply, given without its reasoning, in which no decision was found."""
    text = _WRAPPER.sub("", markup.TURN_END.split(text, 1)[0]).strip()
    choices = ["call a tool"] * bool(menu.tools) + ["give your final answer"] * menu.may_answer
    problem = "has no decision" if text else "is empty apart from any reasoning"
    is_prose = (
        has_words
        and not _PROTOCOL.search(text)
        and not ends_mid_call(text.rpartition("\n")[2], menu)
        and not _names_a_tool(text, menu)
    )
    return BadReply(
        f"Your reply {problem}. In the required form, {' or '.join(choices)}.",
        prose=storable(text) if is_prose and text else None,
    )
