"""Calls written as tags, with each value as bare text: Qwen, GLM, MiniMax and DeepSeek."""

import re
from dataclasses import dataclass
from typing import Any

from react_graph.protocol.check import find_tool
from react_graph.protocol.check.data import unique
from react_graph.protocol.decision import BadReply, Menu
from react_graph.protocol.reader.found import Found
from react_graph.protocol.reader.literals import Cursor, whole_literal
from react_graph.protocol.reader.python_calls import named_call
from react_graph.protocol.spec import ToolSpec

_LINE_BREAKS = re.compile(r"\A\r?\n|\r?\n[ \t]*+\Z")


@dataclass(frozen=True)
class Tags:
    head: str
    parameter: re.Pattern[str]
    parameter_end: re.Pattern[str]
    end: re.Pattern[str]

    def read(self, text: str, head: re.Match[str], menu: Menu) -> Found:
        tool = find_tool(head["name"], menu.tools)
        cursor, pairs = Cursor(text, head.end()), []
        while parameter := cursor.match(self.parameter):
            closing = self.parameter_end.search(text, cursor.at)
            # A value that holds the next parameter has lost its closing tag.
            if not closing or self.parameter.search(text[cursor.at : closing.start()].strip()):
                raise BadReply("A parameter's closing tag is missing.")
            value = _LINE_BREAKS.sub("", text[cursor.at : closing.start()])
            pairs.append((parameter["key"], _typed(value, parameter["key"], tool)))
            cursor.at = closing.end()
        if not cursor.match(self.end):
            raise cursor.fault("a parameter or the call's closing tag")
        return Found(cursor.at, calls=(named_call(head["name"], unique(pairs), menu),))


def _typed(value: str, key: str, tool: ToolSpec | None) -> Any:
    """Text stays text, for the schema to convert. Only what that cannot do is done here."""
    if tool is None:
        return value
    if value == "null" and key not in tool.parameters.get("required", ()):
        return None
    schema = tool.parameters.get("properties", {}).get(key) or {}
    takes_data = schema.get("type") in ("array", "object")
    return whole_literal(value) if takes_data and value.lstrip()[:1] in ("[", "{") else value


def _tags(head: str, parameter: str, parameter_end: str, end: str) -> Tags:
    patterns = (rf"\s{{0,80}}+{parameter}", parameter_end, rf"\s*+(?:{end})")
    return Tags(head, *map(re.compile, patterns))


_NAME = r"[\"']?(?P<name>[^\s<>\"']{1,200}+)[\"']?"
_KEY = r"[\"']?(?P<key>[^\n<>\"']{1,200}+)[\"']?"
_DSML = "(?:｜DSML｜)?"

QWEN = _tags(
    rf"<function={_NAME}>", rf"<parameter={_KEY}>", "</parameter>", "</function>|</tool_call>"
)
GLM = _tags(
    r"<tool_call>\s{0,4}(?P<name>[\w.-]{1,200}+)(?=\s*+<(?:arg_key|/tool_call)>)",
    rf"<arg_key>{_KEY}</arg_key>\s*+<arg_value>",
    "</arg_value>",
    "</tool_call>",
)
INVOKE = _tags(
    rf"<{_DSML}(?:invoke|function) name={_NAME}>",
    rf"<{_DSML}param(?:eter)? name={_KEY}(?: string=\"\w++\")?>",
    f"</{_DSML}param(?:eter)?>",
    f"</{_DSML}(?:invoke|function)>",
)
