"""Messages typed while the agent worked. Older versions sent them to the model, but logged only the queueing."""

import re
from bisect import bisect_left
from collections import deque
from dataclasses import replace
from operator import itemgetter
from typing import NamedTuple

from memcli.formats.common.format import Log
from memcli.formats.common.results import with_part
from memcli.formats.common.user_role import in_request, kind_of
from memcli.jsonfile.values import Json, as_str, try_parse
from memcli.model import Message, Part
from memcli.model.markers import without_notes

_REMINDER_START, _REMINDER_END = "<system-reminder>", "</system-reminder>"
_QUEUED = re.compile(
    r"<system-reminder>\s*The user sent (?:a new|the following) message[^:\n]*:\s*(.*?)"
    r"(?:\s+(?:IMPORTANT: After completing|Please address this message|This is how Claude Code surfaces)[^<]*)?"
    r"\s*</system-reminder>\s*",
    re.DOTALL,
)
_HOLDERS_SEARCHED = 20
"""How far to look for a queued message after it leaves the queue. If it is logged at all, it is logged soon."""
_TAIL_CHARS = 30


def queued_words(reminder: str) -> str:
    """The message that a reminder passes on, if any. The caller has to know that the client wrote the reminder."""
    queued = _QUEUED.fullmatch(reminder)
    return queued[1] if queued else ""


class _Queued(NamedTuple):
    text: str
    is_typed: bool
    record: int
    line: int


class _Taken(NamedTuple):
    """A typed message that the client took out of the queue in mid-turn."""

    entry: _Queued
    record: int
    message: Message
    """The message has no record. Its line is the one on which it was taken."""


class Queue:
    def __init__(self) -> None:
        self._waiting: list[_Queued] = []
        self._taken: list[_Taken] = []
        self._dequeued_at = 0
        self.records_of: dict[int, list[int]] = {}
        """The records that queued and took each message, by the record that holds it. `unlogged` fills this in."""

    def add(self, record: Json, index: int, line: int) -> None:
        operation, text = record.get("operation"), as_str(record.get("content"))
        if operation == "enqueue":
            self._waiting.append(_Queued(text, _is_typed(text), index, line))
        elif operation == "popAll":  # The user took them back to edit.
            self._waiting = [entry for entry in self._waiting if not entry.is_typed]
        elif entry := self._next(text):
            self._waiting.remove(entry)
            if operation != "remove":
                self._dequeued_at = line
            elif entry.is_typed:
                parts = (in_request(Part("text", entry.text)),)
                message = Message("user", "task", parts, line, timestamp=as_str(record.get("timestamp")) or None)
                self._taken.append(_Taken(entry, index, message))

    def _next(self, text: str) -> _Queued | None:
        """Most versions do not say which entry they take. What the user typed goes ahead of any notice."""
        if text:
            return next((entry for entry in self._waiting if entry.text == text), None)
        return min(self._waiting, key=lambda entry: not entry.is_typed, default=None)

    def note_prompt(self, last_reply_line: int) -> None:
        """A prompt that did not come out of the queue finds it empty. What still waits was lost in an exit."""
        if self._dequeued_at <= last_reply_line:
            self._waiting.clear()

    def unlogged(self, log: Log) -> list[Message]:
        """The queued messages that the file does not hold otherwise.

        Newer versions log a queued message again. Some add it to a result, which is marked here as holding it.
        """
        if not self._taken:
            return []
        holders = [
            (message.line, messages, position)
            for messages in (log.history, log.messages)
            for position, message in enumerate(messages)
            if _may_hold_queued(message)
        ]
        holders.sort(key=itemgetter(0))
        lines = [line for line, _, _ in holders]
        unlogged = []
        for entry, record, message in self._taken:
            end = bisect_left(lines, message.line) + _HOLDERS_SEARCHED
            for _, messages, position in holders[bisect_left(lines, entry.line) : end]:
                if holder := _holding(messages[position], entry.text.strip()):
                    messages[position] = holder
                    self.records_of.setdefault(holder.record or 0, []).extend((entry.record, record))
                    break
            else:
                unlogged.append(message)
        return unlogged


def _may_hold_queued(message: Message) -> bool:
    return message.kind == "task" or (message.role != "assistant" and any(map(_last_reminder, message.parts)))


def _is_typed(text: str) -> bool:
    """Commands wait in the queue too, and so do the notices of background jobs, as markup or as JSON."""
    text = text.strip()
    if not text or text.startswith(("/", "<")) or kind_of(text) != "task":
        return False
    return not (text.startswith("{") and isinstance(try_parse(text), dict))


def _last_reminder(part: Part) -> str:
    text = without_notes(part.text)
    return text[text.rfind(_REMINDER_START) :] if _REMINDER_END in text[-_TAIL_CHARS:] else ""


def _holding(message: Message, words: str) -> Message | None:
    """The message with the words marked as the user's, if it passes them on."""
    if message.kind == "task":
        return message if f"\n{words}\n" in f"\n{message.prose.strip()}\n" else None
    for holder in message.parts:
        if queued_words(_last_reminder(holder)) == words:
            if holder.kind != "result":
                marked = replace(holder, kind="text", injected=True, user_words=words)
                return replace(message, kind="task", parts=(marked,)) if len(message.parts) == 1 else message
            return with_part(message, holder, replace(holder, user_words=holder.user_words or words))
    return None


def with_queued(messages: list[Message], queued: list[Message]) -> list[Message]:
    """Put each queued message where it was taken, but never into a reply or between a call and its result."""
    waiting, merged = deque(queued), []
    replies: set[str | None] = set()
    open_calls: set[str | None] = set()
    for message in messages:
        is_new_reply = message.role == "assistant" and (message.reply_id is None or message.reply_id not in replies)
        has_room = is_new_reply or (message.role == "user" and not open_calls)
        while has_room and waiting and waiting[0].line < message.line:
            merged.append(waiting.popleft())
        merged.append(message)
        if is_new_reply:
            replies.add(message.reply_id)
            open_calls.clear()
        open_calls ^= {part.call_id for part in message.parts if part.call_id}  # A call adds, its result removes.
    return merged if open_calls else [*merged, *waiting]
