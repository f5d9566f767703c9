"""LangChain's standard suites. A script stands in for a model that has no tool calling."""

import re

import pytest
from langchain_tests import integration_tests, unit_tests

from react_graph import CodeLikeChatModel
from react_graph.testing import ScriptedModel

JOKE = '(setup="Why?", punchline="Because.")'
CALLS = {
    "magic_function_no_args": "()",
    "magic_function": "(input=3)",
    "get_weather": '(location="San Francisco")',
    "greeting_generator": '(answer_style="pirate")',
    "unicode_customer": '(customer_name="{}", description="x")',
    "my_adder_tool": "(a=1, b=2)",
}


def reply(prompt):
    program, last = prompt[0].text, prompt[-1].text
    if "def react_agent" not in program:
        return "Hello there, and good day."
    if "Result" not in last or "Question" in last:
        names = re.findall(r"^def (\w+)", program, re.MULTILINE)
        name = next((name for name in names if name in last), names[0])
        quoted = re.search(r"'([^' ]+)'", last)
        return name + CALLS.get(name, JOKE).format(quoted and quoted[1])
    return {"final_answer": "It is done."}


class Subject:
    chat_model_class = CodeLikeChatModel
    supports_image_inputs = False

    @property
    def chat_model_params(self):
        return {"model": ScriptedModel(reply)}

    @pytest.fixture
    def benchmark(self):
        pytest.skip("Speed belongs in benchmarks.")


class TestUnit(Subject, unit_tests.ChatModelUnitTests):
    pass


class TestIntegration(Subject, integration_tests.ChatModelIntegrationTests):
    pass
