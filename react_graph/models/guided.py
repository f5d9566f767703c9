"""A written dialect whose constraint follows the guide."""

from collections.abc import Sequence

from langchain_core.messages import AIMessage, BaseMessage

from react_graph.models.exchange import Request, Written
from react_graph.models.inner import Inner
from react_graph.protocol.decision import Decision
from react_graph.protocol.dialects import Dialect
from react_graph.protocol.guide import Guide
from react_graph.protocol.transcript import said


class Guided(Written):
    def __init__(self, request: Request, model: Inner, dialect: Dialect) -> None:
        super().__init__(request, model, dialect)
        self._guide = Guide(request.messages, request.tools, request.menu, request.instructions)
        self.model = self.model.bind(menu=self._guide.menu)

    def prompt(self, messages: Sequence[BaseMessage]) -> list[BaseMessage]:
        prompt, reminder = super().prompt(messages), self._guide.reminder
        return said(prompt, reminder) if reminder and messages else prompt

    def read(self, reply: AIMessage) -> Decision:
        try:
            return self._guide.review(super().read(reply))
        finally:
            self.model = self.model.bind(menu=self._guide.menu)
