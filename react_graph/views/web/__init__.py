"""One self-contained HTML page for a run."""

import base64
import hashlib
import shlex
from collections.abc import Callable
from string import Template

from react_graph.runs.types import Run
from react_graph.views.diagram import picture_of_run
from react_graph.views.diagram.picture import Picture
from react_graph.views.diagram.svg import bare_loop
from react_graph.views.markup import Markup, asset, join, tag
from react_graph.views.web.parts import badge, counted, duration, long_text
from react_graph.views.web.standing import standing
from react_graph.views.web.timeline import timeline

_HEADLINE_CHARS = 200
_TONES = {"answered": "good", "done": "good", "failed": "bad", "running": ""}


def page(run: Run, *, command: Callable[..., str] | None = None) -> str:
    """The loop beside a timeline of the run. The page makes no request.

    `command(*words)` makes the shell-quoted command lines that the page offers.
    """
    make = command or _plain_command

    def on_thread(verb: str, *options: str) -> str:
        if run.thread_id.startswith("-"):
            return make(verb, *options, "--", run.thread_id)
        return make(verb, run.thread_id, *options)

    picture = picture_of_run(run)
    style, script = asset("diagram/loop.css") + asset("web/page.css"), asset("web/page.js")
    headline = " ".join(run.question.split()) or run.thread_id
    if len(headline) > _HEADLINE_CHARS:
        headline = headline[:_HEADLINE_CHARS] + "…"
    status = picture.status or run.status
    return Template(asset("web/page.html")).substitute(
        style=style,
        style_hash=_hash(style),
        script=script,
        script_hash=_hash(script),
        thread=join(run.thread_id),
        headline=join(headline),
        facts=join([badge(status, _TONES.get(status, "warn")), _facts(run)]),
        loop=bare_loop(picture),
        tools=_tools(picture),
        standing=join(standing(run, on_thread) or _answer(run)),
        timeline=join(timeline(run, on_thread)),
    )


def _plain_command(*words: str) -> str:
    return shlex.join(["react-graph", *words])


def _hash(text: str) -> str:
    """The page's policy allows its own script and style by their hashes, and nothing else."""
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def _facts(run: Run) -> list[Markup]:
    seconds = sum(
        (step.seconds or 0) + max((call.seconds or 0 for call in step.calls), default=0)
        for step in run.steps
    )
    facts = [
        counted(len(run.steps), "step"),
        counted(sum(len(step.calls) for step in run.steps), "call"),
        duration(seconds or None),
        counted(run.tokens, "token") if run.tokens else "",
        f"{run.setup['model']}, {run.setup['dialect']} dialect" if run.setup else "",
        f"{run.updated[:16].replace('T', ' ')} UTC" if run.updated else "",
    ]
    return [tag("span", fact) for fact in facts if fact]


def _answer(run: Run) -> Markup | None:
    if run.answer is None:
        return None
    return tag("section.card.outcome", tag("h2", "Answer"), long_text("p", run.answer))


def _tools(picture: Picture) -> Markup:
    tools = sorted(picture.tools, key=lambda tool: not tool.calls)
    items = (
        tag("li.called", t.name, " ", tag("b", t.note)) if t.calls else tag("li", t.name)
        for t in tools
    )
    title = tag("summary", counted(len(tools), "tool"))
    return tag("details.tools", title, tag("ul", items), open="") if tools else Markup()
