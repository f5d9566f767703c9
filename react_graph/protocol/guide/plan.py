"""The tools worth offering now, as a list of offers from the likeliest to the last resort."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from react_graph.protocol.allowed import Allowed
from react_graph.protocol.guide.choices import choices_of, linked, pinned
from react_graph.protocol.guide.cues import Cue, cued, head, is_calculator, only_reads, stems
from react_graph.protocol.guide.numbers import asks_for_arithmetic
from react_graph.protocol.guide.turn import Made, Turn
from react_graph.protocol.spec import ToolSpec
from react_graph.protocol.toolset import Toolset
from react_graph.protocol.words import holds_whole, phrases

MAX_FOLLOWED = 4
"""Up to this many ids from one turn's results are each followed. Of more, the model picks one."""

LISTING = r"(?:[,，、&和与]|\band\b|\bor\b)"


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
        self._acting = {
            name
            for name, tool in self._specs.items()
            if name not in tools.read_only and not only_reads(tool)
        }
        self._cues = cued(turn.question, [*self._specs.values()])

    def offers(self) -> Iterator[Offer]:
        turn = self._turn
        yield Offer([*filter(None, map(self._again, turn.latest))])
        yield Offer(self._named(made.call.name for made in turn.latest if self._lists_more(made)))
        route = [tool for name in self._wanted() for tool in self._route(name)]
        yield Offer([*filter(self._has_its_id, route)])
        yield Offer(route)
        if not turn.made:
            yield Offer([*filter(self._has_its_id, self._named(self._harmless()))])
            yield Offer([*self._callable.values(), *self.calculators], insists=False)
            yield Offer(self._declared, insists=False)
        elif not turn.found and not self._cues:
            yield Offer(self._named(name for name in self._harmless() if not turn.tried(name)))
        if turn.found and not self._has_the_field():
            yield Offer([*filter(None, map(self._followed, self._harmless()))], insists=False)
        if turn.found and asks_for_arithmetic(turn) and not self.calculated():
            yield Offer(self.calculators)

    def calculated(self) -> bool:
        return any(self._turn.succeeded(tool.name) for tool in self.calculators)

    def _named(self, names: Iterable[str]) -> list[ToolSpec]:
        return [*filter(None, map(self._callable.get, names))]

    def _harmless(self) -> list[str]:
        """A tool that acts is offered later in a turn only if the question points to it."""
        return [name for name in self._specs if name not in self._acting]

    def _again(self, made: Made) -> ToolSpec | None:
        """A failed call once more: as it was, or in the user's own words if those were blamed."""
        tool, question = self._callable.get(made.call.name), self._turn.question
        failures = [other for other in self._turn.tried(made.call.name) if other.failed]
        if not tool or failures != [made]:
            return None
        if not made.refused:
            return pinned(tool, {name: [value] for name, value in made.call.args.items()})
        shorter = {
            name: parts
            for name, value in made.call.args.items()
            if isinstance(value, str) and not holds_whole(question, value)
            if (parts := [part for part in phrases(question) if holds_whole(value, part)])
        }
        return pinned(tool, shorter) if shorter else None

    def _lists_more(self, made: Made) -> bool:
        """Whether the call took one of several things that the question lists or compares."""
        used = tuple(value.casefold() for other in self._turn.made for value in other.values)
        link = rf"(?:'s)?(?:\s*{LISTING}|.*\bthan\b)\s*(?:and )?"
        patterns = (rf"{re.escape(value.casefold())}{link}(\S.*)" for value in made.values if value)
        rests = filter(None, (re.search(p, self._turn.question.casefold()) for p in patterns))
        return made.call.name not in self._acting and any(not r[1].startswith(used) for r in rests)

    def _wanted(self) -> list[str]:
        """For each word, the tools that say the most about it. One of them is enough."""
        best = {word: self._best(cues) for word, cues in self._cues.items()}
        wanted = []
        for word, names in best.items():
            others = {name for other in best if other != word for name in best[other]}
            before = {source for name in others for source in self._sources(name)}
            if self._cues[word][names[0]] != Cue.FIELD and not before.isdisjoint(names):
                continue  # "user" in "the roles of user 7" only says whose roles.
            done = [*filter(self._turn.succeeded, names)]
            wanted += done if done or word in map(head, self._turn.keys) else names
        return wanted

    def _best(self, cues: Mapping[str, Cue]) -> list[str]:
        best = [name for name, cue in cues.items() if cue == max(cues.values())]
        return [name for name in best if name not in self._acting] or best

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
        untried = self._named(name for name in names if not turn.tried(name))
        if turn.succeeded(goal):
            return []
        return [*filter(self._has_its_id, untried)] if any(map(turn.succeeded, names)) else untried

    def _followed(self, name: str) -> ToolSpec | None:
        """The tool, held to the ids that this turn has found and not yet passed to it."""
        tool, tried = self._callable.get(name), self._turn.tried(name)
        used = {value for made in tried for value in made.values}
        choices = {}
        for parameter, source in self._specs[name].comes_from.items():
            found = {*map(str, self._turn.returned(source))}
            if tried and (len(found) > MAX_FOLLOWED or name in self._acting):
                return None
            if fresh := [v for v in choices_of(tool, parameter) if str(v) in found - used]:
                choices[parameter] = fresh
        return pinned(tool, choices) if tool and choices else None

    def _has_its_id(self, tool: ToolSpec) -> bool:
        """Whether the question gives an id for the tool. A bare number may be anything."""
        values = (str(value) for name in tool.comes_from for value in choices_of(tool, name))
        question = self._turn.question
        return any(holds_whole(question, v) and not re.fullmatch(r"[\d.]+", v) for v in values)

    def _has_the_field(self) -> bool:
        """Whether a result has a field that the question, or else the one before it, names."""
        words = stems(" ".join(self._turn.questions[-1 if self._cues else -2 :]))
        return not {*words}.isdisjoint(map(head, self._turn.keys))
