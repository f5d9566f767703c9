"""The tools worth offering now, as a list of offers from the likeliest to the last resort."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from react_graph.protocol.allowed import Allowed
from react_graph.protocol.guide.choices import choices_of, linked, pinned
from react_graph.protocol.guide.cues import Cue, cued, head, is_calculator, only_reads, stems
from react_graph.protocol.guide.numbers import asks_for_arithmetic
from react_graph.protocol.guide.sequels import again, next_listed
from react_graph.protocol.guide.turn import Turn
from react_graph.protocol.spec import ToolSpec
from react_graph.protocol.toolset import Toolset
from react_graph.protocol.words import holds_whole

MAX_FOLLOWED = 4
"""Up to this many ids from one turn's results are each followed. Of more, the model picks one."""


@dataclass(frozen=True)
class Offer:
    tools: Sequence[ToolSpec]
    insists: bool = True
    """Whether the model must call one. A tool that may have side effects is never insisted on."""


class Plan:
    def __init__(self, turn: Turn, tools: Toolset, allowed: Allowed) -> None:
        self._turn, self._declared = turn, [*filter(None, map(allowed.narrow, tools.specs))]
        self.calculators = [*filter(is_calculator, self._declared)]
        self._specs = {tool.name: linked(tool) for tool in tools.specs if not is_calculator(tool)}
        narrowed = filter(None, map(allowed.narrow, self._specs.values()))
        self._callable = {tool.name: tool for tool in narrowed}
        self.acting = {
            name
            for name, tool in self._specs.items()
            if name not in tools.read_only and not only_reads(tool)
        }
        self.cues = cued(turn.question, [*self._specs.values()])

    def offers(self) -> Iterator[Offer]:
        turn = self._turn
        calls = [m for m in turn.latest if m.call.name in self._callable.keys() - self.acting]
        for sequel in (again, next_listed):
            tools = (sequel(self._callable[made.call.name], made, turn) for made in calls)
            yield Offer([*filter(None, tools)][-1:])
        wanted = self._wanted()
        if acted := any(turn.tried(name) for name in wanted if name in self.acting):
            wanted = [name for name in wanted if name in self.acting]
        route = [tool for name in wanted for tool in self._route(name)]
        yield Offer([*filter(self._has_its_id, route)])
        yield Offer(route)
        if not turn.made:
            yield Offer([*filter(self._has_its_id, self._named(self._harmless()))])
            yield Offer([*self._callable.values(), *self.calculators], insists=False)
            yield Offer(self._declared, insists=False)
        elif not turn.found and not self.cues:
            yield Offer(self._named(name for name in self._harmless() if not turn.tried(name)))
        if turn.found and not acted and not self._has_the_field():
            yield Offer([*filter(None, map(self._followed, self._harmless()))], insists=False)
        if turn.found and asks_for_arithmetic(turn) and not self.calculated():
            yield Offer(self.calculators)

    def calculated(self) -> bool:
        return any(self._turn.succeeded(tool.name) for tool in self.calculators)

    def is_cued(self, name: str) -> bool:
        return name in self._wanted()

    def may_infer(self, name: str) -> bool:
        """A look-up that the question names may take a value that it only implies."""
        named = any(cues.get(name) == Cue.NAME for cues in self.cues.values())
        return named and name not in self.acting

    def _named(self, names: Iterable[str]) -> list[ToolSpec]:
        return [*filter(None, map(self._callable.get, names))]

    def _harmless(self) -> list[str]:
        """A tool that acts is offered later in a turn only if the question points to it."""
        return [name for name in self._specs if name not in self.acting]

    def _wanted(self) -> list[str]:
        """For each word, the tools that say the most about it. One of them is enough."""
        best = {word: self._best(cues) for word, cues in self.cues.items()}
        wanted = []
        for word, names in best.items():
            others = {name for other in best if other != word for name in best[other]}
            before = {source for name in others for source in self._sources(name)}
            if self.cues[word][names[0]] != Cue.FIELD and not before.isdisjoint(names):
                continue  # "user" in "the roles of user 7" only says whose roles.
            done = [*filter(self._turn.succeeded, names)]
            wanted += done if done or word in map(head, self._turn.keys) else names
        return wanted

    def _best(self, cues: Mapping[str, Cue]) -> list[str]:
        best = [name for name, cue in cues.items() if cue == max(cues.values())]
        return [name for name in best if name not in self.acting] or best

    def _sources(self, name: str) -> list[str]:
        """Every tool that the values of this one come from, nearest first."""
        found = [name]
        for each in found:
            sources = {source.tool: None for source in self._specs[each].comes_from.values()}
            found += [tool for tool in sources if tool in self._specs and tool not in found]
        return found[1:]

    def _route(self, goal: str) -> list[ToolSpec]:
        """What can be called now on the way to the goal."""
        turn, names = self._turn, [goal, *self._sources(goal)]
        if followed := [*filter(None, map(self._followed, names))]:
            return followed[-1:]
        if turn.succeeded(goal) or any(not _is_number(*made.values) for made in turn.tried(goal)):
            return []
        started = any(map(turn.succeeded, names))
        return [
            tool
            for tool in self._named(name for name in names if not turn.tried(name))
            if self._has_its_id(tool)
            or not (started or (tool.comes_from and (turn.made or tool.name in self.acting)))
        ]

    def _followed(self, name: str) -> ToolSpec | None:
        """The tool, held to the ids that this turn has found and not yet passed to it."""
        tool, tried = self._callable.get(name), self._turn.tried(name)
        used = {value for made in tried for value in made.values}
        choices = {}
        for parameter, source in self._specs[name].comes_from.items():
            found = {*map(str, self._turn.returned(source))}
            if tried and (len(found) > MAX_FOLLOWED or name in self.acting):
                return None
            if fresh := [v for v in choices_of(tool, parameter) if str(v) in found - used]:
                choices[parameter] = fresh
        return pinned(tool, choices) if tool and choices else None

    def _has_its_id(self, tool: ToolSpec) -> bool:
        """Whether the question gives an id for the tool. A number needs a word, as in "user 7"."""
        question = self._turn.question
        return any(
            holds_whole(question, value)
            and (not _is_number(value) or {*stems(name)} & _words_before(value, question))
            for name in tool.comes_from
            for value in map(str, choices_of(tool, name))
        )

    def _has_the_field(self) -> bool:
        """Whether a result has a field that the question, or else the one before it, names."""
        words = stems(" ".join(self._turn.questions[-1 if self.cues else -2 :]))
        return not {*words}.isdisjoint(map(head, self._turn.keys))


def _is_number(*values: str) -> bool:
    return all(re.fullmatch(r"[\d.]+", value) for value in values)


def _words_before(number: str, text: str) -> set[str]:
    before = re.split(rf"\b{re.escape(number)}\b", text)[:-1]
    return {word for part in before for word in stems(" ".join(part.split()[-3:]))}
