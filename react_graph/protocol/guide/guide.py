"""One step under the guide: make an offer, look at the reply, and make the next if it is idle."""

import re
from collections.abc import Sequence
from dataclasses import replace

from langchain_core.messages import BaseMessage

from react_graph.protocol.allowed import Allowed, nodes, scalars
from react_graph.protocol.decision import Call, Decision, Menu, Redirect
from react_graph.protocol.guide.choices import pinned
from react_graph.protocol.guide.cues import is_calculator, stems
from react_graph.protocol.guide.numbers import amounts, expressions, numbers, strays
from react_graph.protocol.guide.plan import Offer, Plan
from react_graph.protocol.guide.sequels import LISTING
from react_graph.protocol.guide.turn import Made, Turn
from react_graph.protocol.toolset import Toolset
from react_graph.protocol.words import holds_whole

MAX_CALLS = 8
MAX_REDIRECTS = 4

_ASK = "Question: {}"
_QUOTE = "Using only the results above, and their exact words, answer this in one sentence: {}"
_DONE = "Tell the user what you have done."
_NOT_FOUND = "Nothing was found. Tell the user that you could not find it."


class Guide:
    def __init__(self, messages: Sequence[BaseMessage], tools: Toolset, menu: Menu) -> None:
        self._turn, self._tools, self._whole = Turn(messages), tools, menu
        self._plan = Plan(self._turn, tools, Allowed(messages))
        self._offers = [offer for offer in self._plan.offers() if offer.tools]
        self._ask = self._first_ask()
        self._redirects, self._pinned = 0, False

    def _first_ask(self) -> str:
        turn = self._turn
        if turn.latest and all(made.failed for made in turn.latest) and not turn.latest[-1].refused:
            return _ASK
        if any(not made.failed and made.call.name in self._plan.acting for made in turn.latest):
            return _ASK if turn.question.rstrip().endswith(("?", "？")) else _DONE
        if not turn.found:
            return _NOT_FOUND
        return _QUOTE if self._plan.calculated() else _ASK

    @property
    def menu(self) -> Menu:
        offer = self._offers[0] if self._offers else Offer([], insists=False)
        tools = {tool.name: tool for tool in offer.tools}
        several = not self._turn.made and re.search(LISTING, self._turn.question)
        return replace(
            self._whole,
            tools=(*tools.values(),),
            may_answer=not offer.insists or not self._tools.read_only >= {*tools},
            max_calls=min(self._whole.max_calls, MAX_CALLS if several else 1),
        )

    @property
    def reminder(self) -> str:
        """Words for the end of the prompt, once nothing is left to look up."""
        is_last = self._turn.made and all(map(is_calculator, self.menu.tools))
        return self._ask.format(self._turn.question) if is_last else ""

    def review(self, decision: Decision) -> Decision:
        """The decision without its idle calls. Raises Redirect if nothing is left of it."""
        if not decision.calls:
            if self._redirects < MAX_REDIRECTS and isinstance(decision.answer, str):
                self._review_answer(decision.answer)
            return decision
        distinct = [*{self._tools.digest(call): call for call in decision.calls}.values()]
        if useful := [call for call in distinct if not self._fault(call)]:
            return replace(decision, calls=(*useful,))
        if self._redirects > MAX_REDIRECTS:  # The server does not keep to the constraint.
            return decision
        self._drop(distinct[0].name)
        raise self._redirect(f"{distinct[0].name} was not run: {self._fault(distinct[0])}.")

    def _redirect(self, reason: str) -> Redirect:
        self._redirects += 1
        if self._redirects > MAX_REDIRECTS:
            self._offers = []
        return Redirect(reason)

    def _drop(self, name: str) -> None:
        left = (replace(o, tools=[t for t in o.tools if t.name != name]) for o in self._offers)
        self._offers = [offer for offer in left if offer.tools]
        tool = self._tools.by_name[name]
        if is_calculator(tool) and self._turn.found and not self._pinned:
            self._pinned = True
            if choices := expressions(self._turn):
                held = pinned(tool, dict.fromkeys(tool.parameters["properties"], choices))
                self._offers.insert(0, Offer([held]))

    def _fault(self, call: Call) -> str | None:
        values = [*map(str, scalars(call.args))]
        same = [made for made in self._turn.made if made.call == call]
        if len(same) > 1 or (same and (same[0].refused or not same[0].failed)):
            return "this call was made already"
        if is_calculator(self._tools.by_name[call.name]):
            stray = strays(" ".join(values), self._turn)
            return "its numbers are not those of the conversation" if stray else None
        if values and not any(map(self._is_known, values)):
            return "none of its arguments is in the conversation"
        return None

    def _is_known(self, value: str) -> bool:
        known = self._turn.known
        return holds_whole(known, value) or not {*stems(value)}.isdisjoint(stems(known))

    def _review_answer(self, answer: str) -> None:
        turn, plan = self._turn, self._plan
        guessed = amounts(answer) - {*numbers(turn.known)}
        if (
            guessed
            and turn.found
            and plan.calculators
            and not (plan.calculated() or self._redirects)
        ):
            self._offers = [Offer(plan.calculators)]
            raise self._redirect(f"The answer has {min(guessed):.15g}, which no result holds.")
        wanted = [made for made in turn.latest if made.found and plan.is_cued(made.call.name)]
        if wanted and self._ask == _ASK and not any(_quotes(answer, made) for made in wanted):
            self._offers, self._ask = [], _QUOTE
            raise self._redirect("The answer holds nothing from the latest results.")


def _quotes(answer: str, made: Made) -> bool:
    """Whether the answer has a number or a word that this result brought."""
    keys = [key for node in nodes(made.data) if isinstance(node, dict) for key in node]
    values = [value for value in map(str, scalars(made.data)) if value not in made.values]
    told = " ".join([*values, *(key for key in keys if not key.isidentifier())])
    words = {word.strip(".,") for word in told.split()}
    return bool(amounts(answer) & amounts(told)) or any(holds_whole(answer, w) for w in words)
