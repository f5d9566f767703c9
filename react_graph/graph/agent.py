"""What a graph was built with. The nodes share it, and no run changes it."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from langchain_core.messages import SystemMessage, ToolCall
from langgraph.runtime import Runtime

from react_graph.graph.limits import Limits
from react_graph.graph.state import Setup
from react_graph.graph.tools import Tool
from react_graph.models.code_like import CodeLikeChatModel
from react_graph.protocol.decision import Call
from react_graph.protocol.toolset import AnswerFormat, Toolset

Instructions: TypeAlias = str | SystemMessage | None
SystemPrompt: TypeAlias = (
    Instructions | Callable[[Any, Runtime[Any]], Instructions | Awaitable[Instructions]]
)


@dataclass(frozen=True, eq=False)
class Agent:
    model: CodeLikeChatModel
    tools: Mapping[str, Tool]
    toolset: Toolset
    system_prompt: SystemPrompt
    answer: AnswerFormat | None
    limits: Limits
    approve: frozenset[str]
    _subsets: dict[frozenset[str], Toolset] = field(default_factory=dict)

    @property
    def setup(self) -> Setup:
        model = self.model
        return {
            "model": model.model_name,
            "dialect": model.dialect,
            "tools": [*self.tools],
            "approve": sorted(self.approve),
        }

    def visible(self, context: Any) -> Toolset:
        """The tools that a run with this context may see and use."""
        hidden = frozenset(name for name, tool in self.tools.items() if tool.lacking(context))
        if not hidden:
            return self.toolset
        if hidden not in self._subsets:
            specs = [spec for spec in self.toolset.specs if spec.name not in hidden]
            self._subsets[hidden] = self.toolset.only(specs)
        return self._subsets[hidden]

    def digest(self, call: ToolCall) -> str:
        return self.toolset.digest(Call(call["name"], call["args"]))

    def has_effects(self, call: ToolCall) -> bool:
        return call["name"] in self.toolset.with_effects or call["name"] not in self.tools

    def source_fields(self, name: str) -> set[str]:
        """The fields of this tool's results that some `comes_from` names."""
        sources = (source for spec in self.toolset.specs for source in spec.comes_from.values())
        return {source.field for source in sources if source.tool == name}
