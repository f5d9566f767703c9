"""The calculator: text becomes tokens, and a parser works them out as fractions. No `eval`."""

from langchain_core.tools import StructuredTool, ToolException

from react_graph_tools.arithmetic.parser import Parser
from react_graph_tools.arithmetic.tokens import tokenize
from react_graph_tools.arithmetic.values import show


def calculate(expression: str) -> str:
    """Work out an arithmetic expression."""
    try:
        return show(Parser(tokenize(expression)).result())
    except ZeroDivisionError:
        raise ToolException("Division by zero.") from None


calculator = StructuredTool.from_function(
    calculate, name="calculator", metadata={"readOnlyHint": True}, handle_tool_error=True
)
