"""Read a model's reply as one decision, or say what is wrong with it."""

import ast

from react_graph.protocol.check import check_answer, check_call
from react_graph.protocol.check.data import loads
from react_graph.protocol.decision import BadReply, Decision, Menu


def read_reply(text: str, menu: Menu, *, cut_off: bool = False) -> Decision:
    if cut_off:
        raise BadReply("Your reply was cut off. Write it again, more briefly.")
    try:
        if text.lstrip().startswith("{"):
            step = loads(text)
            thought, answer = step.get("thought", ""), step.get("final_answer")
            action = step.get("action") or []
            actions = action if isinstance(action, list) else [action]
            calls = [(one["name"], one.get("parameters")) for one in actions]
        else:
            thought = text.splitlines()[0][1:].strip() if text.startswith("#") else ""
            nodes = [line.value for line in ast.parse(text).body]
            calls = [
                (node.func.id, {k.arg: ast.literal_eval(k.value) for k in node.keywords})
                for node in nodes
            ]
            answer = None
            if calls[0][0] == "final_answer":
                (answer,), calls = calls[0][1].values(), []
    except (ValueError, SyntaxError, LookupError, AttributeError, TypeError):
        raise BadReply("Your reply is not in the required form.", prose=text or None) from None
    if calls:
        return Decision(thought, tuple(check_call(*call, menu.tools) for call in calls))
    if answer in (None, "") or not menu.may_answer:
        raise BadReply("Call a tool.")
    if menu.answer_schema is not None:
        answer = check_answer(answer, menu.answer_schema)
    return Decision(thought, answer=answer)
