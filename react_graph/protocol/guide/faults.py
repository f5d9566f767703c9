"""Signs that a readable call or answer is of no use."""

import re

from react_graph.protocol.allowed import nodes, scalars
from react_graph.protocol.decision import Call
from react_graph.protocol.guide.choices import choices_of
from react_graph.protocol.guide.cues import stems
from react_graph.protocol.guide.numbers import amounts, numbers
from react_graph.protocol.guide.turn import Made, Turn
from react_graph.protocol.spec import ToolSpec
from react_graph.protocol.words import holds_whole

_RAW_DATA = re.compile(r"""\{\s*["']\w+["']:""")


def is_repeat(call: Call, turn: Turn) -> bool:
    """One more try after an outage is none."""
    same = [made for made in turn.made if made.call == call]
    return len(same) > 1 or any(made.refused or not made.failed for made in same)


def is_invented(call: Call, tool: ToolSpec, turn: Turn) -> bool:
    """Whether no freely written argument has a word or a number from the conversation."""
    free = [value for name, value in call.args.items() if not choices_of(tool, name)]
    values = [str(value) for value in scalars(free) if not isinstance(value, bool)]
    known = {*stems(turn.known), *numbers(turn.known)}
    return bool(values) and not any(
        holds_whole(turn.known, value) or known & {*stems(value), *amounts(value)}
        for value in values
    )


def is_no_answer(answer: str, results: list[Made], turn: Turn) -> bool:
    """Whether it is the question again, raw data, or has nothing that the results brought."""
    if is_echo(answer, turn) or _RAW_DATA.search(answer):
        return True
    return bool(results) and not any(_quotes(answer, made) for made in results)


def is_echo(answer: str, turn: Turn) -> bool:
    """Or it has no word at all."""
    said, asked = (re.findall(r"\w+", text.casefold()) for text in (answer, turn.question))
    return said in ([], asked)


def _quotes(answer: str, made: Made) -> bool:
    keys = [key for node in nodes(made.data) if isinstance(node, dict) for key in node]
    values = [value for value in map(str, scalars(made.data)) if value not in made.values]
    told = " ".join([*values, *(key for key in keys if not key.isidentifier())])
    words = {word.strip(".,") for word in told.split()}
    return bool(amounts(answer) & amounts(told)) or any(holds_whole(answer, w) for w in words)
