"""Between blocking work and event loops: a prune runs in a thread, and may call a function that is async."""

import asyncio
import inspect
import os
from collections.abc import Awaitable, Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextvars import ContextVar, copy_context
from functools import cache
from typing import TypeVar

from memcli.errors import UsageError

A = TypeVar("A")
T = TypeVar("T")

_CALLER: ContextVar[asyncio.AbstractEventLoop | None] = ContextVar("caller", default=None)
_TASKS: set[asyncio.Task[object]] = set()
"""Callbacks that are still running. A loop holds its tasks only weakly."""


class LoopStoppedError(UsageError):
    """The loop on which a function was to run has ended."""


async def in_thread(work: Callable[[], T]) -> T:
    """`wait_for` inside `work` runs on this loop, to which the caller's clients and locks are bound."""
    loop, context = asyncio.get_running_loop(), copy_context()
    context.run(_CALLER.set, loop)
    return await loop.run_in_executor(_workers(os.getpid()), context.run, work)


@cache
def _workers(process: int) -> ThreadPoolExecutor:
    """Not the loop's own pool, which a coroutine that a worker waits for may need. Threads do not survive a fork."""
    return ThreadPoolExecutor(32, "memcli")


def running_loop() -> asyncio.AbstractEventLoop | None:
    """The loop of this thread, or else the one that is waiting for it."""
    return asyncio.get_running_loop() if is_in_loop() else _CALLER.get()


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
    loop = _CALLER.get()
    if loop is None:
        return asyncio.run(awaited(value))
    return _run_on(loop, value)


def call_from_thread(loop: asyncio.AbstractEventLoop | None, function: Callable[[A], Awaitable[T] | T], given: A) -> T:
    """An async function runs on `loop`. If that stops first, as after `asyncio.run`, it runs anew on one of its own."""
    value = function(given)
    if not isinstance(value, Awaitable):
        return value
    if loop and loop.is_running():
        try:
            return _run_on(loop, value)
        except (CancelledError, LoopStoppedError):
            value = function(given)
    return asyncio.run(awaited(value))


def finish(value: object) -> None:
    """Await what a callback returned, if need be. In an event loop it becomes a task of that loop."""
    if isinstance(value, Awaitable) and is_in_loop():
        task = asyncio.create_task(awaited(value))
        _TASKS.add(task)
        task.add_done_callback(_TASKS.discard)
    else:
        wait_for(value, UsageError())


def _run_on(loop: asyncio.AbstractEventLoop, value: Awaitable[T]) -> T:
    async def run() -> T:
        return await value

    future = asyncio.run_coroutine_threadsafe(run(), loop)
    while not wait([future], timeout=1).done:
        if future.cancelled():
            break
        if not loop.is_running():
            future.cancel()
            raise LoopStoppedError("the event loop stopped while memcli was waiting for it")
    return future.result()


async def awaited(value: Awaitable[T] | T) -> T:
    return await value if isinstance(value, Awaitable) else value
