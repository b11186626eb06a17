"""Between blocking work and event loops: a prune runs in a thread, and may call a function that is async."""

import asyncio
import inspect
import os
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import ContextVar, copy_context
from functools import cache
from typing import TypeVar

from memcli.errors import UsageError

T = TypeVar("T")

_CALLER: ContextVar[asyncio.AbstractEventLoop | None] = ContextVar("caller", default=None)


async def in_thread(work: Callable[[], T]) -> T:
    """`wait_for` inside `work` runs on this loop, to which the caller's clients and locks are bound."""
    loop, context = asyncio.get_running_loop(), copy_context()
    context.run(_CALLER.set, loop)
    return await loop.run_in_executor(_workers(os.getpid()), context.run, work)


@cache
def _workers(process: int) -> ThreadPoolExecutor:
    """Not the loop's own pool, which a coroutine that a worker waits for may need. Threads do not survive a fork."""
    return ThreadPoolExecutor(32, "memcli")


def is_in_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def wait_for(value: Awaitable[T] | T, refusal: Exception) -> T:
    """What a function returned, once it is there. Raises `refusal` if waiting would stop this thread's own loop."""
    if not isinstance(value, Awaitable):
        return value
    if is_in_loop():
        if inspect.iscoroutine(value):
            value.close()
        raise refusal
    if (loop := _CALLER.get()) is None:
        return asyncio.run(awaited(value))
    future = asyncio.run_coroutine_threadsafe(awaited(value), loop)
    while not wait([future], timeout=1).done:
        if not loop.is_running():
            raise UsageError("the event loop stopped while memcli was waiting for it")
    return future.result()


async def awaited(value: Awaitable[T] | T) -> T:
    return await value if isinstance(value, Awaitable) else value
