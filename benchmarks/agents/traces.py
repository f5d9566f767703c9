"""What was said in a task, compactly, for reading failures."""

from collections.abc import Iterator

from benchmarks.agents.run import Judged


def trace(result: Judged, *, system: bool) -> str:
    """`>` went to the model, and `<` came from it."""
    return "\n".join(_lines(result, system))


def _lines(result: Judged, system: bool) -> Iterator[str]:
    yield f"== {result.task.id}: {result.fault or 'solved'}"
    last_reply = last_text = ""
    for call in result.row["model_calls"]:
        for message in call["sent"]:
            text = str(message.get("content") or "")
            if message["role"] == "system":
                yield from [_line("system", text)] if system else []
            elif message["role"] != "assistant":
                # Some agents send one message that grows at each step.
                grown = last_text and text != last_text and text.startswith(last_text)
                yield _line(">", f"...{text.removeprefix(last_text)}" if grown else text)
                last_text = text
            elif text.strip() != last_reply.strip():
                yield _line("replayed as", text)
        last_reply = call["reply"]
        counts = f"[{call['cached']}/{call['prompt']} cached, {call['generated']} written]"
        yield _line("<", f"{last_reply}  {counts}")
    for turn, played in zip(result.task.turns, result.row["turns"], strict=False):
        calls = (f"{c.name}({', '.join(map(repr, c.args.values()))})" for c in turn.calls)
        yield _line("answered:", played["answer"])
        yield _line("expected:", f"{turn.answer}  [{', '.join(calls) or 'no call'}]")


def _line(mark: str, text: str) -> str:
    printable = "".join(c if c.isprintable() or c == "\n" else " " for c in text.strip())
    return f"  {mark} " + printable.replace("\n", "\n      ")
