"""finish: put the turn's outcome where callers look for it."""

import json
from typing import Any

from react_graph.graph.state import State, progress_of
from react_graph.protocol.record import last_step, note_of


def finish(state: State) -> dict[str, Any]:
    message, results = last_step(state["messages"])
    # Results after the model's last message are those of `return_direct` tools.
    answer = (
        "\n".join(result.text for result in results) if results or not message else message.text
    )
    typed = message is not None and note_of(message).get("typed")
    return {
        "answer": str(answer),
        "stop_reason": progress_of(state).get("stop", "answered"),
        "structured_response": json.loads(answer) if typed else None,
    }
