"""`memcli.Pruner`: the whole history goes in on each turn, and what to send comes out."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import partial
from typing import Any, TypeVar

from memcli.analysis.tokens import CountedTokens, Tokens, encoding_for
from memcli.api.prune import api_settings
from memcli.errors import UsageError
from memcli.loop.histories import Histories, Seen
from memcli.loop.window import Window, Windows
from memcli.memory.store import Store
from memcli.memory.summaries import remembered
from memcli.objects import listed, record_of
from memcli.operations.limits import Limits
from memcli.pruning.strategies.table import AnyStrategy
from memcli.system.awaiting import in_thread, wait_for
from memcli.tools.calling import AgentTools, definition_of

M = TypeVar("M")


class Pruner:
    """Keeps an agent's history within `max_tokens`, and changes what was already sent as seldom as it can.

    The output only grows at its end until it would pass `max_tokens`. It then drops to `target_tokens`, by default
    half as many. It depends on the history alone, so one Pruner can serve many conversations and threads at once.
    `scope` names whose cuts these are: `tools` reach no other's.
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
        summarizer: Callable[[str], str | Awaitable[str]] | None = None,
        token_counter: Callable[[str], int] | None = None,
        model: str | None = None,
        tokenizer: str | None = None,
        best_effort: bool = False,
        archive: bool = True,
    ) -> None:
        if token_counter is not None and tokenizer:
            raise UsageError("give a token_counter or a tokenizer, not both")
        self._store = Store.default(scope)
        settings = api_settings(
            self._store,
            strategy,
            None if summarizer is None else _repeatable(summarizer, self._store if archive else None),
            pin,
            keep_first=keep_first,
            keep_last=keep_last,
            best_effort=best_effort,
            archive=archive,
            retrieval="tools",
        )
        tokens = Tokens(encoding_for(model, tokenizer)) if token_counter is None else CountedTokens(token_counter)
        self._windows = Windows(Limits.of(max_tokens, target_tokens), settings, tokens, model)
        tokens.of_text("")  # Loading a vocabulary stops every thread, which must not happen during a turn.
        self._histories = Histories()

    @property
    def tools(self) -> list[Callable[..., str]]:
        """`recall` and `show`, which the markers name. Give them to the agent. There are none without an archive."""
        tools = AgentTools(self._store)
        return [tools.recall, tools.show] if self._windows.settings.archive else []

    @property
    def tool_definitions(self) -> list[dict[str, Any]]:
        """The `name`, `description` and `parameters` of each tool, for an API that takes JSON Schema."""
        return list(map(definition_of, self.tools))

    def __call__(self, messages: Iterable[M]) -> list[M]:
        """What to send, as a new list. The history is not changed.

        Raises BudgetError if what may not be cut is over `max_tokens`. With `best_effort` that is only a warning.
        """
        history = listed(messages)
        if not history:
            return []
        known, shared = self._histories.longest_start(history)
        seen = known[:shared]
        try:
            for message in history[shared:]:
                record = record_of(message)
                window = self._windows.after(seen[-1].window if seen else Window(), record, history)
                seen.append(Seen.of(message, record, window, seen))
        finally:  # If a summarizer fails, the retry starts from here.
            if len(seen) > shared:
                # Loops often rewrite their last message, to move a cache breakpoint or to drop a reminder.
                self._histories.keep(seen, known if shared >= len(known) - 1 else None)
        return self._windows.to_send(seen[-1].window, history)

    async def acall(self, messages: Iterable[M]) -> list[M]:
        """The same, in a thread, so that the event loop goes on. An async summarizer runs on that loop."""
        return await in_thread(partial(self, listed(messages)))

    def __repr__(self) -> str:
        most, target = self._windows.limits
        return f"Pruner(max_tokens={most}, target_tokens={target}, scope={self._store.scope!r})"


def _repeatable(summarizer: Callable[[str], str | Awaitable[str]], store: Store | None) -> Callable[[str], str]:
    """A model words its summary anew each time, so a new Pruner has to find the first one in the store."""
    if not callable(summarizer):
        raise UsageError(f"a summarizer is a function from a prompt to its summary, not {summarizer!r:.60}")

    def ask(prompt: str) -> str:
        return wait_for(summarizer(prompt), UsageError("in an event loop, an async summarizer needs `pruner.acall`"))

    name = getattr(summarizer, "__qualname__", type(summarizer).__qualname__)
    return partial(remembered, store, f"{store.scope}\0{name}", ask) if store else ask
