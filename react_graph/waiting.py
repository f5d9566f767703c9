"""One body of code for `invoke` and `ainvoke`.

Code that waits is written once, as a coroutine that takes a `Waiter`. Under `AWAITING` it is
ordinary asyncio. Under `BLOCKING` nothing ever suspends, so `complete` runs it with no event loop.
"""

import asyncio
import contextlib
import contextvars
import threading
import time
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Coroutine, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True)
class Waiter:
    blocking: bool

    async def __call__(
        self,
        sync: Callable[P, T],
        async_: Callable[P, Awaitable[T]],
        /,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        """Call whichever of a pair such as `invoke` and `ainvoke` suits the caller."""
        return sync(*args, **kwargs) if self.blocking else await async_(*args, **kwargs)

    async def stream(
        self,
        sync: Callable[..., Iterator[T]],
        async_: Callable[..., AsyncIterator[T]],
        /,
        *args: Any,
        **kwargs: Any,
    ) -> AsyncGenerator[T, None]:
        """Iterate over whichever of a pair such as `stream` and `astream` suits the caller."""
        source: Any = (sync if self.blocking else async_)(*args, **kwargs)
        try:
            if self.blocking:
                for item in source:
                    yield item
            else:
                async for item in source:
                    yield item
        finally:
            if hasattr(source, "close"):
                source.close()
            elif hasattr(source, "aclose"):
                await source.aclose()

    async def gather(self, coroutines: list[Coroutine[Any, Any, T]]) -> list[T]:
        if not self.blocking:
            return await asyncio.gather(*coroutines)
        futures = [in_thread(partial(complete, coroutine)) for coroutine in coroutines]
        return [future.result() for future in futures]

    async def sleep(self, seconds: float) -> None:
        if self.blocking:
            time.sleep(seconds)
        else:
            await asyncio.sleep(seconds)


BLOCKING = Waiter(blocking=True)
AWAITING = Waiter(blocking=False)


def complete(awaitable: Awaitable[T]) -> T:
    """The result of a coroutine that waits only through `BLOCKING`."""
    try:
        next(awaitable.__await__())
    except StopIteration as done:
        result: T = done.value
        return result
    raise RuntimeError("A blocking coroutine tried to suspend.")


def iterate(generator: AsyncGenerator[T, None]) -> Iterator[T]:
    """The items of an async generator that waits only through `BLOCKING`."""
    try:
        with contextlib.suppress(StopAsyncIteration):
            while True:
                yield complete(anext(generator))
    finally:
        complete(generator.aclose())


def in_thread(function: Callable[[], T]) -> Future[T]:
    """Run in a daemon thread. Unlike a pool's, one that hangs cannot keep the process alive."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    return future
