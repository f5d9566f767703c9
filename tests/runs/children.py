"""What the tests run in other processes. They fork from one server, which imports this once."""

import multiprocessing
import os
import resource
import signal
import sys
from contextlib import contextmanager

from react_graph import open_checkpointer
from react_graph.errors import StoreError
from react_graph.runs import list_runs
from tests.runs.sample import finish, on
from tests.script import answer, ask, call, scripted

context = multiprocessing.get_context("forkserver")
context.set_forkserver_preload([__name__, "benchmarks.kills"])


@contextmanager
def child(function, *args):
    """Yields the process, and a function that returns the next thing that it sends."""
    ours, theirs = context.Pipe()
    process = context.Process(target=_reporting, args=(function, theirs, *args))
    process.start()
    theirs.close()

    def receive():
        assert ours.poll(60)
        return ours.recv()

    try:
        yield process, receive
    finally:
        process.kill()
        process.join()


def _reporting(function, pipe, *args):
    try:
        pipe.send(function(pipe.send, *args))
    except StoreError as error:
        pipe.send(error)


def modules(send):
    return {*sys.modules}


def finish_runs(send, database, barrier, name):
    barrier.wait(60)
    with open_checkpointer(database) as saver:
        for number in range(2):
            finish(saver, f"{name}-{number}")
        return len(list_runs(saver))


def hang_in_a_call(send, database):
    def pay() -> str:
        send("paying")
        signal.pause()

    with open_checkpointer(database) as saver:
        scripted([call("pay")], [pay], checkpointer=saver)[1].invoke(ask(), on("t"))


def hold_often(send, database):
    with open_checkpointer(database) as saver:
        send("started")
        for _ in range(100):
            with saver.hold("t", ""):
                pass
    return "never refused"


def fill_the_disk(send, database):
    def read(page: int) -> str:
        return f"{page} {'x' * 10_000}"

    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))
    with open_checkpointer(database) as saver:
        replies = [call("read", page=page) for page in range(25)]
        scripted(replies, [read], checkpointer=saver)[1].invoke(ask(), on("t"))


def stall(send, database, where):
    """Stop, as a suspended machine would, and on waking try to make a call."""

    def stop():
        send("stalling")
        os.kill(os.getpid(), signal.SIGSTOP)

    def pay() -> str:
        send("paid")
        return "paid"

    def reply(prompt):
        if where == "thinking":
            stop()
        return call("pay")

    with open_checkpointer(database, lease_seconds=0.5) as saver:
        graph = scripted([reply, answer()], [pay], checkpointer=saver)[1]
        fence = saver._leases.fence

        def stalling_fence(connection, *args):
            fence(connection, *args)
            stored = connection.execute("SELECT FROM checkpoint_writes WHERE channel = 'messages'")
            if stored.rowcount == 2:  # The question and the call.
                if where == "in a statement":  # Unlike one that is idle, it has no timeout.
                    connection.execute("SET idle_in_transaction_session_timeout = 0")
                saver._leases.fence = fence
                stop()

        if where != "thinking":
            saver._leases.fence = stalling_fence
        graph.invoke(ask(), on("t"))
