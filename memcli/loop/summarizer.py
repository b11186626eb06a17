"""The caller's summarizer, made to give every server the same answer."""

import logging
from collections.abc import Awaitable, Callable
from functools import partial

from memcli.errors import MemcliError, UsageError
from memcli.memory.store import Store
from memcli.memory.summaries import remembered
from memcli.system.awaiting import wait_for

Model = Callable[[str], str | Awaitable[str]]
"""A function from a prompt to the reply of the caller's own model."""

_LOG = logging.getLogger("memcli")
_NO_SUMMARY = "\N{SUBSTITUTE}"
"""Stored for a prompt that got no summary. If another server got one later, it would send a different list."""


class NoSummaryError(MemcliError):
    """The summarizer failed."""


def repeatable(summarizer: Model, store: Store | None) -> Callable[[str], str]:
    """A model words its summary anew each time, so a new Pruner has to find the first one in the store."""
    name = getattr(summarizer, "__qualname__", type(summarizer).__qualname__)
    ask = partial(_ask, summarizer)

    def summarize(prompt: str) -> str:
        summary = remembered(store, f"{store.scope}\0{name}", ask, prompt) if store else ask(prompt)
        if summary == _NO_SUMMARY:
            raise NoSummaryError("the summarizer failed")
        return summary

    return summarize


def _ask(summarizer: Model, prompt: str) -> str:
    refusal = UsageError("in an event loop, an async summarizer needs `pruner.acall`")
    try:
        summary = wait_for(summarizer(prompt), refusal)
        if not (isinstance(summary, str) and summary.strip()):
            raise UsageError(f"a summarizer must return the summary as text, not {summary!r:.60}")
    except Exception as error:
        if error is refusal:
            raise
        _LOG.warning("the summarizer failed, so this prune uses `balanced`: %r", error)
        return _NO_SUMMARY
    return summary
