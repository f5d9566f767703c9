"""The commands and their own arguments. The settings' flags come from `settings.OPTIONS`."""

import argparse
import sys
from collections.abc import Callable, Collection, Sequence
from difflib import get_close_matches
from functools import partial
from typing import Any, NoReturn, get_args

from react_graph.cli import values
from react_graph.cli.exits import UsageError
from react_graph.cli.settings import FILE, OPTIONS, Group

FORMATS = ("mermaid", "dot", "svg", "png")

_ALL = get_args(Group)
_RUN = [group for group in _ALL if group != "worker"]
_SETTINGS = (
    f"A setting comes from its flag, then from a variable such as REACT_GRAPH_MODEL, then {FILE}."
)
_EXITS = "Exit codes: 0 done, 1 failed or stopped by a limit, 2 wrong flags, 3 paused, 130 Ctrl-C."


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    words = sys.argv[1:] if argv is None else [*argv]
    if words and words[0].partition("=")[0] in {one.flag for one in OPTIONS}:
        raise UsageError("Flags go after the command, as in: react-graph run QUESTION --model SPEC")
    parser = _Parser(
        prog="react-graph",
        description="A ReAct agent: tools for any chat model, and runs that survive crashes.",
        epilog=_EXITS,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for add in (_running, _stored, _drawing, _workers):
        add(partial(_command, commands))
    args, extra = parser.parse_known_args(words or ["--help"])
    if extra:
        raise UsageError(_unexpected(extra, commands.choices[words[0]]))
    return args


Command = Callable[..., argparse.ArgumentParser]


def _running(command: Command) -> None:
    run = command("run", "running:run", "answer a question, showing each step", _RUN)
    run.add_argument("question", metavar="QUESTION", type=_typed(values.text))
    chat = command("chat", "running:chat", "ask one question after another", _RUN)
    resume = command("resume", "running:resume", "finish a paused or interrupted run", _RUN)
    _thread(resume)
    for parser in (run, chat):
        parser.add_argument(
            "--thread", metavar="ID", type=_NEW_THREAD, help="start or continue this thread"
        )
    for parser in (run, resume):
        parser.add_argument(
            "--stop-after", metavar="N", type=_COUNT, help="pause when N steps have their results"
        )
        _json(parser)
    group = resume.add_argument_group(
        "decisions", "Give one for all the calls that wait, or one for each, in order."
    )
    decision = partial(group.add_argument, action=_Decision, dest="decisions", default=[])
    decision("--approve", nargs=0, help="run the call")
    decision("--reject", metavar="REASON", type=_TEXT, help="do not run it, and tell the model why")
    decision("--respond", metavar="TEXT", type=_TEXT, help="do not run it, and use this result")
    decision(
        "--edit", metavar="JSON", type=_typed(values.json_value), help="run it with these arguments"
    )


def _stored(command: Command) -> None:
    runs = command("runs", "stored:runs", "list the latest runs")
    runs.add_argument(
        "--limit", metavar="N", type=_COUNT, default=50, help="how many (default: %(default)s)"
    )
    _json(runs)

    show = command("show", "stored:show", "print a run's steps and what comes next")
    _thread(show)
    show.add_argument(
        "--step", metavar="N", type=_STEP, help="as it stood after step N, with that step in full"
    )
    _json(show)

    fork = command("fork", "stored:fork", "copy a run up to a step, as a new thread")
    _thread(fork)
    fork.add_argument("--step", metavar="N", type=_STEP, required=True, help="the last step kept")
    fork.add_argument("--result", metavar="TEXT", type=_TEXT, help="replace that step's result")
    fork.add_argument(
        "--call", metavar="N", type=_COUNT, help="whose result, if the step made several calls"
    )
    fork.add_argument("--message", metavar="TEXT", type=_TEXT, help="add a message of yours")
    fork.add_argument(
        "--thread", dest="new_thread", metavar="ID", type=_NEW_THREAD, help="the new thread's id"
    )

    prune = command("prune", "stored:prune", "delete finished runs")
    prune.add_argument("threads", metavar="THREAD", nargs="*", type=_TEXT)
    prune.add_argument(
        "--older-than", metavar="AGE", type=_typed(values.age), help="such as 30d, 12h or 90m"
    )
    prune.add_argument("--dry-run", action="store_true", help="only list what would be deleted")


def _drawing(command: Command) -> None:
    diagram = command(
        "diagram", "drawing:diagram", "draw the loop, or a run's path", ("storage", "tools")
    )
    _thread(diagram, nargs="?")
    diagram.add_argument("-o", "--output", metavar="FILE", type=_TEXT, help="write to this file")
    diagram.add_argument(
        "--format",
        metavar="NAME",
        type=_typed(values.one_of(*FORMATS)),
        help=f"{', '.join(FORMATS)} (default: the file's suffix, or mermaid)",
    )

    view = command("view", "drawing:view", "write a run as one HTML page")
    _thread(view)
    view.add_argument(
        "-o", "--output", metavar="FILE", type=_TEXT, help="default: THREAD.html; - prints it"
    )

    prompt = command(
        "prompt", "prompt:prompt", "print what the model sees", ("model", "tools", "agent")
    )
    prompt.add_argument("question", metavar="QUESTION", nargs="?", type=_TEXT)


def _workers(command: Command) -> None:
    command("worker", "worker:worker", "serve the runs that are sent with --temporal", _ALL)
    _thread(command("cancel", "remote:cancel", "stop a run that is on a worker", ("temporal",)))


def _command(
    commands: Any, name: str, handler: str, help: str, shown: Collection[str] = ("storage",)
) -> argparse.ArgumentParser:
    """Each command takes every setting, so that it can pass them on in a command that it prints."""
    description = f"{help[0].upper()}{help[1:]}."
    parser: argparse.ArgumentParser = commands.add_parser(
        name, help=help, description=description, epilog=_SETTINGS, formatter_class=_Help
    )
    parser.set_defaults(handler=handler)
    groups = {group: parser.add_argument_group(group) for group in _ALL}
    for one in OPTIONS:
        groups[one.group].add_argument(
            one.flag,
            dest=one.name,
            metavar=one.metavar,
            action="append" if one.many else "store",
            help=one.help if one.group in shown else argparse.SUPPRESS,
        )
    return parser


def _thread(parser: argparse.ArgumentParser, **options: Any) -> None:
    parser.add_argument("thread", metavar="THREAD", type=_TEXT, **options)


def _json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def _typed(read: Callable[[object], Any]) -> Callable[[str], Any]:
    def convert(given: str) -> Any:
        try:
            return read(given)
        except ValueError as error:
            raise argparse.ArgumentTypeError(f"it {error}") from None

    return convert


_TEXT, _NEW_THREAD = _typed(values.text), _typed(values.new_thread)
_COUNT, _STEP = _typed(values.whole(1)), _typed(values.whole(0))


def _unexpected(extra: list[str], parser: argparse.ArgumentParser) -> str:
    """Only a flag's name is repeated, since its value may be a key."""
    flags = [word.partition("=")[0] for word in extra if word.startswith("-")]
    if not flags:
        return f"{parser.prog} got too many words. Put quotes around text that has spaces."
    known = [*parser._option_string_actions]
    near = (
        ["--ask-before"] if flags[0] == "--approve" else get_close_matches(flags[0], known, 1, 0.7)
    )
    advice = f"Did you mean {near[0]}?" if near else f"See {parser.prog} --help."
    return f"{parser.prog} has no flag {flags[0]}. {advice}"


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # An abbreviation that works today would break when a flag is added.
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message[0].upper()}{message[1:]}. See {self.prog} --help.")


class _Help(argparse.HelpFormatter):
    """The usage line names only the positional arguments. The flags are all listed below it."""

    def __init__(self, prog: str) -> None:
        super().__init__(prog, max_help_position=28)

    def add_usage(self, usage: Any, actions: Any, groups: Any, prefix: Any = None) -> None:
        flags = argparse.Action([], "flags", nargs="?")
        super().add_usage(usage, [*(a for a in actions if not a.option_strings), flags], [], prefix)


class _Decision(argparse.Action):
    def __call__(self, parser: Any, namespace: Any, value: Any, flag: Any = None) -> None:
        namespace.decisions = [*namespace.decisions, (flag.removeprefix("--"), value)]


class _Version(argparse.Action):
    def __call__(self, parser: Any, namespace: Any, value: Any, flag: Any = None) -> None:
        from importlib.metadata import version

        print(f"react-graph {version('react-graph')}")
        parser.exit()
