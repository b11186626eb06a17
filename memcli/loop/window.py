"""What to send for a history, worked out one message at a time.

Each window follows from the one before and one message, whenever the caller happens to ask. That is why a new Pruner
arrives at the same output as one that saw every turn.
"""

import json
import logging
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from memcli.analysis.tokens import Tokens
from memcli.errors import BudgetError, InputError
from memcli.formats.common.format import Format
from memcli.jsonfile.source import Source
from memcli.jsonfile.values import Json
from memcli.loop.difference import Difference, difference, with_difference
from memcli.loop.outage import Outage
from memcli.loop.records import format_after, read_records
from memcli.loop.summarizer import NoSummaryError
from memcli.model import Message
from memcli.objects import json_of, message_like, record_of
from memcli.operations.limits import Limits, shrink
from memcli.pruning.engine import Pruned
from memcli.pruning.settings import PruneSettings
from memcli.pruning.strategies.summarize import Summarize
from memcli.pruning.strategies.weighted import Balanced
from memcli.reading import FileTranscript, read_one

_LOG = logging.getLogger("memcli")
_LASTING = ("system prompt", "tool definitions", "keep_first")
"""What is protected for these reasons stays so, whatever follows."""
_PLACE = "memcli_place"
"""A key that each record carries through a prune, to tell which message it came from."""


class PruneEvent(NamedTuple):
    """One prune by a Pruner."""

    scope: str
    tokens_before: int
    tokens_after: int
    is_repeat: bool
    """Whether later messages follow it. A Pruner that is new to a history works out its earlier prunes again."""
    report: dict[str, Any]
    """What `prune --report` writes."""


class Added(dict[str, Any]):
    """The record of a message of ours in a history. It becomes a message of the caller's kind only if it is sent."""


class Kept(NamedTuple):
    """A message that a prune left."""

    source: int | None
    """Its place in the history. None for a message of ours, such as a digest."""
    new: Json | None = None
    """Its record, unless it is unchanged."""
    old: Json | None = None
    change: Difference | None = None
    """From `old` to `new`."""

    def pruned(self, before: Json, after: Json) -> "Kept":
        """This message after one more prune, given its record before and after that."""
        if after == before:
            return self
        old = self.old or before
        return Kept(self.source, after, old, difference(old, after))

    def message(self, history: Sequence[Any], examples: Sequence[Any]) -> Any:
        given = None if self.source is None else history[self.source]
        if given is None or isinstance(given, Added):
            return message_like(examples, dict(self.new or given or {}))
        return with_difference(given, self.change)


class Window(NamedTuple):
    """What the latest prune left, and then the history from `start` to `end`."""

    kept: tuple[Kept, ...] = ()
    start: int = 0
    end: int = 0
    tokens: int = 0
    """An upper bound on the tokens held. It is exact right after a prune."""
    format: Format | None = None
    open_calls: frozenset[str | None] = frozenset()
    is_reply: bool = False
    """Whether the last message is the model's."""
    is_whole_reply: bool = False
    """Whether that reply says something, and waits for no result."""
    excess: BudgetError | None = None
    """Why it is over the maximum, if it has just been pruned with `best_effort`."""

    @property
    def entries(self) -> list[Kept]:
        return [*self.kept, *map(Kept, range(self.start, self.end))]

    def messages(self, history: Sequence[Any]) -> list[Any]:
        """The caller's own objects where they are unchanged. All others are new, so the caller may change them."""
        examples = _examples(history)
        since = (message_like(examples, dict(m)) if type(m) is Added else m for m in history[self.start : self.end])
        return [*(kept.message(history, examples) for kept in self.kept), *since]


@dataclass(frozen=True)
class Windows:
    limits: Limits
    settings: PruneSettings
    tokens: Tokens
    model: str | None
    outage: Outage
    on_prune: Callable[[PruneEvent], None]

    def after(self, history: Sequence[Any], earlier: Sequence[Window], record: bytes) -> Window:
        """With one more message. It is pruned only where the model would be asked next."""
        window = earlier[-1] if earlier else Window()
        spec = format_after(window.format, record, history)
        log = read_records(spec, [record])
        if fault := next((fault for fault in log.faults if fault.code == "unreadable-line"), None):
            raise InputError(f"messages[{window.end}]: {fault.message.removeprefix('unreadable line: ')}")
        if window.is_whole_reply and any(map(_opens_reply, log.messages[:1])):
            # The model was asked again after its own reply, as when agents take turns.
            window = self._settled(window, history)
        detail = sum(part.detail_tokens for message in log.messages for part in message.parts)
        tokens = window.tokens + self.tokens.fresh().total(log.messages) + detail
        window = window._replace(end=window.end + 1, tokens=tokens, format=spec, excess=None)
        for message in log.messages:
            open_calls, is_reply = _open_calls(window, message), message.role == "assistant"
            is_whole = is_reply and bool(message.prose) and not open_calls
            window = window._replace(open_calls=open_calls, is_reply=is_reply, is_whole_reply=is_whole)
        return window if window.is_reply or window.open_calls else self._settled(window, history)

    def _settled(self, window: Window, history: Sequence[Any]) -> Window:
        try:
            return self._within_limits(window, history)
        except BudgetError as error:
            if sum(error.protected.get(cause, 0) for cause in _LASTING) > self.limits.most:
                raise
            return window  # It may fit again after the next message, so nothing is cut in vain.

    def to_send(self, window: Window, history: Sequence[Any]) -> list[Any]:
        """The maximum holds wherever the history ends, though no later window builds on a prune that is made here."""
        if not window.excess:
            window = self._within_limits(window, history)
        if window.excess:
            warnings.warn(str(window.excess), RuntimeWarning, stacklevel=4)
        return window.messages(history)

    def _within_limits(self, window: Window, history: Sequence[Any]) -> Window:
        if window.tokens <= self.limits.most:
            return window
        entries = window.entries
        records = [json_of(entry.new) if entry.new else record_of(history[entry.source or 0]) for entry in entries]
        transcript, tokens = self._read(records), self.tokens.fresh()
        if (before := tokens.total(transcript.messages)) <= self.limits.most:
            return window._replace(tokens=before)
        pruned, error = self.outage.either(
            partial(self._shrink, transcript, self.settings, tokens),
            partial(self._shrink, transcript, _without_summaries(replace(self.settings, archive=False)), tokens),
        )
        kept = []
        for number in range(len(pruned.document.starts)):
            new = json.loads(pruned.document.raw(number))
            place = new.pop(_PLACE, None)
            kept.append(Kept(None, new) if place is None else entries[place].pruned(json.loads(records[place]), new))
        _LOG.info("pruned from %d to %d tokens at message %d", before, pruned.after.total, window.end)
        is_repeat = window.end < len(history)
        report = pruned.report.to_json()
        self.on_prune(PruneEvent(self.settings.store.scope, before, pruned.after.total, is_repeat, report))
        return window._replace(kept=tuple(kept), start=window.end, tokens=pruned.after.total, excess=error)

    def _shrink(
        self, transcript: FileTranscript, settings: PruneSettings, tokens: Tokens
    ) -> tuple[Pruned, BudgetError | None]:
        try:
            return shrink(transcript, self.limits, settings, tokens)
        except NoSummaryError:
            return shrink(transcript, self.limits, _without_summaries(settings), tokens)

    def _read(self, records: list[bytes]) -> FileTranscript:
        lines = [b'%s, "%s": %d}' % (record[:-1], _PLACE.encode(), place) for place, record in enumerate(records)]
        data = b"\n".join(lines)
        if self.model:  # As a request, since the model decides what images cost and which thinking is valid.
            data = b'{"model": %s, "messages": [\n%s\n]}' % (json_of(self.model), b",\n".join(lines))
        return read_one(Source.of_bytes(data, "messages"))


def _without_summaries(settings: PruneSettings) -> PruneSettings:
    return replace(settings, strategies=[Balanced() if isinstance(s, Summarize) else s for s in settings.strategies])


def _examples(history: Sequence[Any]) -> list[Any]:
    """One of the caller's messages of each class."""
    by_class = dict(zip(map(type, history), history, strict=True))
    return [message for message in by_class.values() if not isinstance(message, Added)]


def _opens_reply(message: Message) -> bool:
    """A bare call is taken to belong to the text before it."""
    return message.role == "assistant" and (message.kind != "call" or bool(message.prose))


def _open_calls(window: Window, message: Message) -> frozenset[str | None]:
    """A call that is still unanswered when the user or a new reply speaks will stay so."""
    goes_on = message.role == "tool" or (message.role == "assistant" and window.is_reply)
    calls = {part.call_id for part in message.parts if part.kind == "call" and part.call_id and part.path}
    results = {part.call_id for part in message.parts if part.kind == "result"}
    return frozenset(calls.union(window.open_calls if goes_on else ()) - results)
