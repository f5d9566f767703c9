"""A Temporal server, a database and a task queue, with workers in this process or in children."""

import asyncio
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path

import pytest

from react_graph import open_checkpointer
from react_graph.distributed import connect, serve, start_run, wait_for_run
from tests.integration.temporal_worker import events


async def until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        await asyncio.sleep(0.02)


class Site:
    def __init__(self, address, database, folder, client, saver):
        self.address, self.database, self.folder = address, database, folder
        self.client, self.saver = client, saver
        self.queue = uuid.uuid4().hex
        self.tasks, self.children = [], []

    def thread(self, name="t"):
        """The server outlives a test, and a thread's id is its workflow's."""
        return f"{name}-{self.queue}"

    def serve(self, graph, **options):
        task = asyncio.create_task(serve(self.client, graph, task_queue=self.queue, **options))
        self.tasks.append(task)
        return task

    async def spawn(self, *approve):
        words = [self.address, self.database, self.queue, self.folder, *approve]
        child = subprocess.Popen(
            [sys.executable, "-m", "tests.integration.temporal_worker", *words],
            cwd=Path(__file__).parents[2],
            stdout=subprocess.PIPE,
        )
        self.children.append(child)
        assert await asyncio.to_thread(child.stdout.readline) == b"ready\n"
        return child

    async def start(self, input, name="t", **options):
        options["task_queue"] = self.queue
        await start_run(self.client, self.saver, self.thread(name), input, **options)

    async def wait(self, name="t"):
        return await asyncio.wait_for(wait_for_run(self.client, self.saver, self.thread(name)), 90)

    async def run(self, input, name="t", **options):
        await self.start(input, name, **options)
        return await self.wait(name)

    async def history(self, name="t"):
        return await self.client.get_workflow_handle(self.thread(name)).fetch_history()

    def hang(self, *where):
        for name in where:
            (self.folder / name).touch()

    def release(self):
        for gate in self.folder.glob("* *"):
            gate.unlink()

    def paid(self):
        return [amount for amount, _ in events(self.folder, "pay")]

    def thought(self):
        return [number for number, _ in events(self.folder, "think")]


@pytest.fixture
def address(temporal):
    return temporal.address


@pytest.fixture
async def site(address, database, tmp_path):
    with open_checkpointer(database) as saver:
        site = Site(address, database, tmp_path, await connect(address), saver)
        yield site
        site.release()
        for child in site.children:
            child.kill()
            child.communicate()
        for task in site.tasks:
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task
