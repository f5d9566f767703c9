"""`runs`, `show`, `fork` and `prune`. They need no model and no tools."""

import sys
from argparse import Namespace
from dataclasses import asdict

from rich.filesize import decimal

from react_graph.cli import exits, hints, store
from react_graph.cli.output import print_json
from react_graph.cli.settings import Settings
from react_graph.runs import Pruned, Run, fork_run, list_runs, prune_runs, read_run
from react_graph.views.terminal.report import show_run, show_runs
from react_graph.views.terminal.screen import Screen
from react_graph.views.terminal.text import count, one_line


def runs(args: Namespace, settings: Settings) -> int:
    found = []
    if not store.is_unused(settings):
        with store.opened(settings) as saver:
            found = list_runs(saver, limit=args.limit + 1)
    listed = found[: args.limit]
    if args.json:
        print_json([*map(asdict, listed)])
    elif listed:
        show_runs(Screen(sys.stdout), listed)
    else:
        Screen(sys.stderr).line("No runs are stored yet.")
    if listed != found:
        Screen(sys.stderr).line(f"These are the latest {args.limit:,}. --limit lists more.", "dim")
    return exits.DONE


def show(args: Namespace, settings: Settings) -> int:
    with store.opened(settings) as saver:
        run = read_run(saver, args.thread, step=args.step)
    if args.json:
        print_json(asdict(run))
        return exits.DONE
    screen = Screen(sys.stdout)
    show_run(screen, run, whole_last_step=args.step is not None)
    if run.status not in ("done", "running"):
        screen.line()
        hints.how_to_resume(screen, settings, run)
        hints.remind_of_setup(screen, settings, run)
    return exits.DONE


def fork(args: Namespace, settings: Settings) -> int:
    if args.call and args.result is None:
        raise exits.UsageError("--call needs --result, which says what to put in its place.")
    with store.opened(settings) as saver:
        results = {}
        if args.result is not None:
            then = read_run(saver, args.thread, step=args.step)
            results[_chosen_call(then, args.call)] = args.result
        thread_id = fork_run(
            saver,
            args.thread,
            step=args.step,
            new_thread_id=args.new_thread,
            results=results,
            message=args.message,
        )
        run = read_run(saver, thread_id)
    print(thread_id, flush=True)
    screen = Screen(sys.stderr)
    if run.status == "done":
        hints.suggest(screen, settings, "To ask more:", "run", "QUESTION", "--thread", thread_id)
    else:
        hints.how_to_resume(screen, settings, run)
    hints.remind_of_setup(screen, settings, run)
    return exits.DONE


def _chosen_call(run: Run, number: int | None) -> str:
    calls = run.steps[-1].calls if run.steps else ()
    if not calls:
        raise exits.UsageError(f"Step {len(run.steps)} made no call, so it has no result to edit.")
    if (number is None and len(calls) > 1) or (number or 1) > len(calls):
        names = ", ".join(f"{place} for {call.name}" for place, call in enumerate(calls, 1))
        raise exits.UsageError(f"Say whose result to replace, with --call: {names}.")
    return calls[(number or 1) - 1].id


def prune(args: Namespace, settings: Settings) -> int:
    if not args.threads and args.older_than is None:
        raise exits.UsageError("Name the threads to prune, or give --older-than, such as 30d.")
    pruned = Pruned((), 0, {})
    if args.threads or not store.is_unused(settings):
        with store.opened(settings) as saver:
            pruned = prune_runs(
                saver, older_than=args.older_than, thread_ids=args.threads, dry_run=args.dry_run
            )
    for thread_id in pruned.thread_ids:
        print(one_line(thread_id))
    sys.stdout.flush()
    screen = Screen(sys.stderr)
    for thread_id, why in pruned.kept.items():
        screen.line(f"Kept {thread_id} ({why}).", "yellow")
    verb = "Would delete" if args.dry_run else "Deleted"
    screen.line(f"{verb} {count(len(pruned.thread_ids), 'run')}, {decimal(pruned.bytes_freed)}.")
    return exits.FAILED if args.threads and pruned.kept else exits.DONE
