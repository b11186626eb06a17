"""`memcli.Pruner`: the whole history goes in on each turn, and what to send comes out."""

import inspect
import logging
import warnings
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import wait
from copy import copy
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, NamedTuple, Self, TypeVar

from memcli.analysis.tokens import CountedTokens, Tokens, encoding_for
from memcli.api.prune import api_settings
from memcli.errors import StoreError, UsageError
from memcli.loop import extractor as extracting
from memcli.loop import keeping
from memcli.loop.call_scope import CallScope
from memcli.loop.histories import Histories
from memcli.loop.memory import Memory
from memcli.loop.notices import NoticeWriter
from memcli.loop.outage import Outage
from memcli.loop.summarizer import Model, repeatable
from memcli.loop.window import PruneEvent, Window, Windows
from memcli.memory.store import Location, Store
from memcli.objects import json_of, listed
from memcli.operations.limits import Limits
from memcli.pruning.strategies.table import AnyStrategy
from memcli.system.awaiting import finish, in_thread, is_in_loop
from memcli.system.lock import LOCK
from memcli.system.quantities import parse_tokens
from memcli.tools.calling import definition_of, library_tools

M = TypeVar("M")

_LOG = logging.getLogger("memcli")
_FACTS_TOKENS = range(200, 1001)
"""The bounds of the default budget for facts."""
_FACTS_SHARE = 0.1
"""Of the target."""


class PrunerStats(NamedTuple):
    """Since the Pruner was made, over all scopes."""

    turns: int = 0
    prunes: int = 0
    tokens_saved: int = 0


class _Counts:
    def __init__(self, on_prune: Callable[[PruneEvent], object] | None) -> None:
        self.stats, self._on_prune = PrunerStats(), on_prune

    def count_turn(self) -> None:
        with LOCK:
            self.stats = self.stats._replace(turns=self.stats.turns + 1)

    def count_prune(self, event: PruneEvent) -> None:
        with LOCK:
            turns, prunes, saved = self.stats
            self.stats = PrunerStats(turns, prunes + 1, saved + event.tokens_before - event.tokens_after)
        try:
            if self._on_prune:
                finish(self._on_prune(event))
        except Exception:
            _LOG.exception("on_prune failed")


class Pruner:
    """Keeps an agent's history within `max_tokens`, and changes what was already sent as seldom as it can.

    The output only grows at its end until it would pass `max_tokens`. It then drops to `target_tokens`, by default
    half as many. It depends on the history and the store alone, so one Pruner can serve many users and threads at once.
    `scope` names whose cuts and facts these are, unless a call names another: `tools` reach no other's.
    """

    def __init__(
        self,
        max_tokens: int | str,
        target_tokens: int | str | None = None,
        *,
        scope: str | None = None,
        strategy: AnyStrategy | Sequence[AnyStrategy] = "balanced",
        pin: str | Sequence[str] = (),
        keep_first: int = 0,
        keep_last: int = 1,
        summarizer: Model | None = None,
        token_counter: Callable[[str], int] | None = None,
        model: str | None = None,
        tokenizer: str | None = None,
        best_effort: bool = False,
        archive: bool = True,
        store: Location | None = None,
        facts: bool = False,
        facts_budget: int | str | None = None,
        extractor: Model | None = None,
        on_prune: Callable[[PruneEvent], object] | None = None,
    ) -> None:
        if token_counter is not None and tokenizer:
            raise UsageError("give a token_counter or a tokenizer, not both")
        for name, function in {"summarizer": summarizer, "extractor": extractor, "on_prune": on_prune}.items():
            if function is not None and not callable(function):
                raise UsageError(f"{name} has to be a function, not {function!r:.60}")
        if (extractor or facts_budget is not None) and not facts:
            raise UsageError("extractor and facts_budget need facts=True")
        if facts and not archive:
            raise UsageError("facts are kept in the store, to which archive=False writes nothing")

        self.scope = scope
        """The one that it was made with, if any."""
        self._store = Store.default(scope, store)
        self._call_scope = CallScope(self._store)
        self._root_scope = self._call_scope
        self._counts = _Counts(on_prune)
        self._histories: Histories[Window] = Histories()
        self._summarizer = summarizer
        self._settings_for = partial(
            api_settings,
            strategy=strategy,
            pin=pin,
            keep_first=keep_first,
            keep_last=keep_last,
            best_effort=best_effort,
            archive=archive,
            retrieval="tools",
        )
        tokens = Tokens(encoding_for(model, tokenizer)) if token_counter is None else CountedTokens(token_counter)
        tokens.of_text("")  # Loading a vocabulary stops every thread, which must not happen during a turn.
        self._size = lru_cache(maxsize=1000)(tokens.of_text)
        limits, outage = Limits.of(max_tokens, target_tokens), Outage(is_tolerated=best_effort)
        settings = self._settings_for(self._store, summarizer=summarizer and repeatable(summarizer, None))
        self._windows = Windows(limits, settings, tokens, model, outage, self._counts.count_prune)
        if archive:
            _check(self._store, outage)
        self._memory = None
        if facts:
            writer = NoticeWriter(_facts_tokens(facts_budget, limits), tokens.of_text)
            self._memory = Memory(writer, extracting.Extractor(extractor) if extractor else None, outage)

    @property
    def tools(self) -> list[Callable[..., str]]:
        """`recall` and `show`, which the markers name, and with `facts` also `remember`. Give them to the agent.

        They serve the scope of the latest call in this thread or task. There are none without an archive.
        """
        if not self._windows.settings.archive:
            return []
        return library_tools(self._store_of_tools, with_notes=self._memory is not None)

    @property
    def tool_definitions(self) -> list[dict[str, Any]]:
        """The `name`, `description` and `parameters` of each tool, for an API that takes JSON Schema."""
        return list(map(definition_of, self.tools))

    @property
    def stats(self) -> PrunerStats:
        return self._counts.stats

    def for_scope(self, scope: str) -> Self:
        """This Pruner with another scope of its own, and tools that serve that one. It costs nothing to make."""
        if scope is None:
            raise UsageError("for_scope needs the name of a scope")
        twin = copy(self)
        twin.scope, twin._store = scope, self._store_for(scope)
        twin._call_scope = CallScope(twin._store)
        self._root_scope.expect(twin._store)
        return twin

    def __call__(self, messages: Iterable[M], *, scope: str | None = None, beside: Iterable[Any] = ()) -> list[M]:
        """What to send, as a new list. The history is not changed.

        `beside` is what is sent beside the list and counts too: a system prompt's text, the tools' definitions.
        Raises BudgetError if what may not be cut is over `max_tokens`. With `best_effort` that is only a warning.
        """
        return self._to_send(self._enter(scope), listed(messages), beside)

    async def acall(self, messages: Iterable[M], *, scope: str | None = None, beside: Iterable[Any] = ()) -> list[M]:
        """The same, in a thread, so that the event loop goes on. An async summarizer runs on that loop."""
        return await in_thread(partial(self._to_send, self._enter(scope), listed(messages), beside))

    def record(self, messages: Iterable[Any], *, scope: str | None = None) -> None:
        """With `facts`, keep for `recall` what has come since the last call, such as a conversation's last reply."""
        store, history = self._store_for(scope), listed(messages)
        if self._memory and history:
            self._memory.record(store, history)

    def flush(self, timeout: float | None = None) -> bool:
        """Wait until the conversations so far are stored, and the extractor has read them. False if time ran out."""
        extractor = self._memory and self._memory.extractor
        if extractor and inspect.iscoroutinefunction(extractor.model) and is_in_loop():
            raise UsageError("an async extractor needs this event loop; use `await asyncio.to_thread(pruner.flush)`")
        return not wait([*keeping.QUEUES.unfinished(), *extracting.QUEUES.unfinished()], timeout).not_done

    def __repr__(self) -> str:
        limits = self._windows.limits
        return f"Pruner(max_tokens={limits.most}, target_tokens={limits.target}, scope={self._store.scope!r})"

    def _without_facts(self) -> Self:
        """For an agent that another agent calls as a tool. What stands in the user's role there is a model's."""
        twin = copy(self)
        twin._memory = None
        return twin

    def _enter(self, scope: str | None) -> Store:
        store = self._store_for(scope)
        self._call_scope.enter(store)
        return store

    def _store_for(self, scope: str | None) -> Store:
        if scope is not None:
            return self._store.for_scope(scope)
        if self._memory and self.scope is None and self._call_scope.serves_several:
            # A user's words would go to the project's scope, which others read and erasing the user does not reach.
            raise UsageError("this Pruner keeps the facts of several users, so each call needs a scope")
        return self._store

    def _store_of_tools(self) -> Store:
        store = self._call_scope.store()
        wait(keeping.QUEUES.unfinished(store))
        return store

    def _to_send(self, store: Store, history: list[Any], beside: Iterable[Any]) -> list[Any]:
        if not history:
            return []
        self._counts.count_turn()
        windows = self._windows_for(store, beside)
        if self._memory:
            history = self._memory.with_facts(store, history)
        states, _ = self._histories.states((store, windows.limits), history, partial(windows.after, history))
        return windows.to_send(states[-1], history)

    def _windows_for(self, store: Store, beside: Iterable[Any]) -> Windows:
        items = [beside] if isinstance(beside, str | dict) else beside
        texts = (item if isinstance(item, str) else json_of(item).decode() for item in items if item)
        limits = self._windows.limits.less(sum(map(self._size, texts)))
        archive = store if self._windows.settings.archive else None
        summarizer = repeatable(self._summarizer, archive) if self._summarizer else None
        return replace(self._windows, limits=limits, settings=self._settings_for(store, summarizer=summarizer))


def _check(store: Store, outage: Outage) -> None:
    """Say at start-up that the store is down. A folder that cannot be written only matters to a loop that writes."""
    if store.server:
        outage.either(store.check, lambda: None)
        return
    try:
        store.check()
    except StoreError as error:
        warnings.warn(str(error), RuntimeWarning, stacklevel=3)


def _facts_tokens(budget: int | str | None, limits: Limits) -> int:
    if budget is not None:
        return parse_tokens(budget, limits.most)
    return min(max(int(limits.target * _FACTS_SHARE), _FACTS_TOKENS[0]), _FACTS_TOKENS[-1])
