"""A user's tools, a model's replies, and the command line as a child process."""

import json
import shlex
import subprocess
import sys
import time
from pathlib import Path

TOOLS = '''
import time
from pathlib import Path

from langchain_core.tools import tool
from langgraph.types import interrupt

from react_graph import declare


def pay(to: str, amount: int) -> str:
    """Pay someone."""
    with open("paid", "a") as ledger:
        ledger.write(f"{to} {amount}\\n")
    while Path("hang").exists():
        time.sleep(0.01)
    return f"paid {amount} to {to}"


@tool
def echo(text: str) -> str:
    """Say it back."""
    print("noise")
    return text


def confirm(what: str) -> str:
    """Ask the user."""
    return f"heard {interrupt(f'Really {what}?')!r}"


def refund(to: str) -> str:
    """Refund someone."""
    return "refunded"


refund = declare(refund, requires="invoice:approve")
ALL = [pay, echo, confirm]
NUMBER = 5
'''
OWN = ("--tools", "tools:ALL")


def call(name, thought="Next.", **parameters):
    return together((name, parameters), thought=thought)


def together(*calls, thought="At once."):
    actions = [{"name": name, "parameters": parameters} for name, parameters in calls]
    return json.dumps({"thought": thought, "action": actions})


def answer(text):
    return json.dumps({"thought": "I know now.", "final_answer": text})


def paid():
    ledger = Path("paid")
    return ledger.read_text().splitlines() if ledger.exists() else []


def offered(err):
    """The arguments of the last command that was printed for a person to copy."""
    line = [line for line in err.splitlines() if line.startswith("  ") and "react" in line][-1]
    words = shlex.split(line)
    return words[3:] if words[1] == "-m" else words[1:]


def start(*words, **streams):
    streams = {"stdin": subprocess.DEVNULL, "stdout": -1, "stderr": -1, **streams}
    return subprocess.Popen([sys.executable, "-m", "react_graph", *words], text=True, **streams)


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
