"""The two written dialects: the program that a model is shown, and how its replies look."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from importlib.resources import files
from string import Template
from typing import Literal, TypeAlias

from react_graph.protocol import stubs
from react_graph.protocol.decision import Decision
from react_graph.protocol.spec import ToolSpec
from react_graph.protocol.toolset import AnswerFormat
from react_graph.protocol.writing import write_json, write_python

DialectName: TypeAlias = Literal["json", "python", "native"]


@dataclass(frozen=True)
class Dialect:
    name: str
    template: Template
    write: Callable[[Decision, Mapping[str, ToolSpec]], str]
    real_names: bool
    """JSON can hold any name, so the model writes the real ones."""
    thought: str
    """What the template says to ask for a thought."""
    answer_example: str


def _template(name: str) -> Template:
    return Template((files(__package__) / "prompts" / f"{name}.txt").read_text(encoding="utf-8"))


DIALECTS = {
    "json": Dialect(
        name="json",
        template=_template("json"),
        write=lambda decision, _: write_json(decision),
        real_names=True,
        thought='"thought": thought.text, ',
        answer_example='{"final_answer": ...}',
    ),
    "python": Dialect(
        name="python",
        template=_template("python"),
        write=write_python,
        real_names=False,
        thought="a one-line # comment that says why, then ",
        answer_example="final_answer(...)",
    ),
}


@lru_cache(maxsize=64)
def program(
    dialect: Dialect, tools: tuple[ToolSpec, ...], answer: AnswerFormat | None, thoughts: bool
) -> str:
    """The system prompt. It depends on no question and no step, so that a server can cache it."""
    definitions = [stubs.definitions(tools, real_names=dialect.real_names)]
    if answer:
        definitions.append(stubs.type_definitions(answer.schema))
    entries = (f"{json.dumps(tool.name, ensure_ascii=False)}: {tool.python_name}" for tool in tools)
    return dialect.template.substitute(
        definitions="\n\n".join(filter(None, definitions)),
        tools=f"{{{', '.join(entries)}}}",
        thought=dialect.thought if thoughts else "",
        answer_name="value" if answer else "text",
        answer_type=stubs.type_text(answer.schema) if answer else "str",
    ).rstrip()


def with_instructions(source: str, instructions: str) -> str:
    """The application's own words go last, as comments, so the program stays valid and cached."""
    if not instructions.strip():
        return source
    lines = instructions.strip().replace("\0", "").splitlines()
    return "\n".join([source, "", "# Also follow these instructions:", *(f"# {x}" for x in lines)])
