"""Write the other files of this folder: the loop, and a scripted run on the sample directory."""

from pathlib import Path

from langgraph.checkpoint.memory import InMemorySaver

from react_graph import create_react_graph
from react_graph.runs import read_run
from react_graph.testing import ScriptedModel
from react_graph.views import draw
from react_graph_tools import calculator, identity_tools

FOLDER = Path(__file__).parent
QUESTION = "Who can approve an invoice: alice or 张三?"


def step(thought, name, *parameters):
    return {"thought": thought, "action": [{"name": name, "parameters": p} for p in parameters]}


USERS = step("I need the id of each of them.", "getUser", {"user": "alice"}, {"user": "张三"})
HASTY = step("I will start with alice.", "getUser", {"user": "alice"})
MISNAMED = step("Next, their roles.", "GetRole", {"username": "alice"})
ROLES = step("Their ids lead to their roles.", "GetRole", {"user_id": "101"}, {"user_id": "104"})
PRIVILEGES = step(
    "Now I check what each role allows.",
    "GetPrivilege",
    {"role": "accountant"},
    {"role": "controller"},
)
ANSWER = {
    "thought": "Both roles hold invoice:approve.",
    "final_answer": "Both can. Alice is an accountant, and 张三 is a controller, "
    "which inherits invoice:approve from accountant.",
}


def sample():
    """The graph and its run. Deepthink asks for three replies a step."""
    script = [USERS, USERS, HASTY, ROLES, ROLES, MISNAMED, *[PRIVILEGES] * 3, *[ANSWER] * 3]
    saver = InMemorySaver()
    graph = create_react_graph(
        ScriptedModel(script), [*identity_tools(), calculator], deepthink=3, checkpointer=saver
    )
    graph.invoke({"messages": [("user", QUESTION)]}, {"configurable": {"thread_id": "sample"}})
    return graph, read_run(saver, "sample")


def generate(folder):
    graph, run = sample()
    for name, diagram in {"loop": draw(graph), "run": draw(graph, run)}.items():
        for suffix in ("svg", "mmd", "dot"):
            diagram.save(folder / f"{name}.{suffix}")


if __name__ == "__main__":
    generate(FOLDER)
