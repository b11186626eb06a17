"""`memcli.cached`."""

import asyncio
import inspect
import logging
from collections.abc import Awaitable, Callable
from functools import cache, partial, wraps
from typing import Any, TypeVar, cast

from memcli.api.function_names import FunctionName
from memcli.errors import UsageError
from memcli.memory.asking import PAUSE_SECONDS, Question
from memcli.memory.memos import key_of
from memcli.memory.store import Location, Store
from memcli.system.awaiting import in_thread
from memcli.system.times import parse_moment

Reply = TypeVar("Reply", bound=str | Awaitable[str])

_LOG = logging.getLogger("memcli")


def cached(
    function: Callable[[str], Reply],
    *,
    scope: str | None = None,
    expires: str | None = None,
    name: str | None = None,
    store: Location | None = None,
) -> Callable[[str], Reply]:
    """A function from a prompt to its reply, sync or async, that asks `function` each prompt only once.

    The replies belong to `scope`, and each is kept for the span `expires`, such as "1d". They are shared only by
    functions with the same code and values, or else with the same `name`. If the store fails, `function` is asked.
    """
    if not callable(function):
        raise UsageError(f"cached takes a function from a prompt to its reply, not {function!r:.60}")
    if not (name is None or (isinstance(name, str) and name)):
        raise UsageError(f"a name is some text, not {name!r:.60}")
    if expires is not None:
        parse_moment(str(expires), future=True)
        expires = str(expires)
    place = Store.default(scope, store)

    def question_of(prompt: str) -> Question:
        if not isinstance(prompt, str):
            raise UsageError(f"a cached function takes its prompt as text, not {type(prompt).__name__}")
        # With the span in the key, a reply that was kept for longer is not served after the span is shortened.
        key = key_of("reply", key_of(name or _name_of(function)), expires or "", prompt)
        return Question(place, key, "reply", expires)

    def ask(prompt: str) -> str:
        return question_of(prompt).answer(lambda: _text(function(prompt)))

    async def ask_async(prompt: str) -> str:
        return await _answer(question_of(prompt), partial(cast(Callable[[str], Awaitable[str]], function), prompt))

    is_async = inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)
    wrapper: Any = ask_async if is_async else ask
    return wraps(function, updated=())(wrapper)


async def _answer(question: Question, ask: Callable[[], Awaitable[str]]) -> str:
    """`Question.answer`, for an event loop. It holds no thread while it waits, as the one that asks needs them."""
    try:
        while not await in_thread(question.is_settled):
            await asyncio.sleep(PAUSE_SECONDS)
        if question.reply is not None:
            return question.reply
        return await in_thread(partial(question.keep, _text(await ask())))
    finally:
        await asyncio.shield(in_thread(question.release))


def _text(reply: object) -> str:
    if inspect.iscoroutine(reply):
        reply.close()
        raise UsageError("this function returns a coroutine; to cache it, define it with `async def`")
    if not isinstance(reply, str):
        raise UsageError(f"a cached function must return its reply as text, not {type(reply).__name__}")
    return reply


def _name_of(function: object) -> str:
    """Worked out for each call, since a variable that the function reads may have changed."""
    name = FunctionName(function)
    if not name.is_lasting:
        _warn_once(getattr(function, "__qualname__", type(function).__qualname__))
    return name.text


@cache
def _warn_once(label: str) -> None:
    _LOG.warning("%s is bound to an object, so only this process finds its replies; give `cached` a name=", label)
