"""Messages typed while the agent worked. Older versions sent them to the model, but logged only the queueing."""

import re
from collections import deque

from memcli.formats.common.user_role import kind_of
from memcli.jsonfile.values import Json, as_str
from memcli.model import Message, Part

_QUEUED = re.compile(
    r"<system-reminder>\s*The user sent (?:a new|the following) message[^:\n]*:\s*(.*?)"
    r"(?:\s+(?:IMPORTANT: After completing|Please address this message|This is how Claude Code surfaces)[^<]*)?"
    r"\s*</system-reminder>\s*",
    re.DOTALL,
)


def queued_words(reminder: str) -> str:
    """The message that a reminder passes on, if any. The caller has to know that the client wrote the reminder."""
    queued = _QUEUED.fullmatch(reminder)
    return queued[1] if queued else ""


class Queue:
    def __init__(self) -> None:
        self._waiting: deque[str] = deque()
        self.taken: list[Message] = []
        """Those that the client took out mid-turn. They are no records of their own."""

    def add(self, record: Json, line: int) -> None:
        operation, text = record.get("operation"), as_str(record.get("content"))
        if operation == "enqueue":
            self._waiting.append(text)
        elif operation == "popAll":  # The user took them back to edit.
            self._waiting.clear()
        elif self._waiting:
            self._waiting.remove(text := text if text in self._waiting else self._waiting[0])
            if operation == "remove" and text.strip() and kind_of(text) == "task" and not text.startswith(("/", "<")):
                timestamp = as_str(record.get("timestamp")) or None
                self.taken.append(Message("user", "task", (Part("text", text),), line, timestamp=timestamp))

    def unlogged(self, messages: list[Message]) -> list[Message]:
        """Newer versions log such a message again, as does memcli. Some add it to a result, as a reminder."""
        if not self.taken:
            return []
        typed = {part.text for message in messages if message.kind == "task" for part in message.parts}
        others = (part.text for message in messages if message.kind in ("result", "notice") for part in message.parts)
        reminders = {text[text.rfind("<system-reminder>") :] for text in others if "</system-reminder>" in text[-30:]}
        said = "\0".join(typed | reminders)
        logged = {text for text in {message.text for message in self.taken} if text in said}
        return [message for message in self.taken if message.text not in logged]


def with_queued(messages: list[Message], queued: list[Message]) -> list[Message]:
    """Each goes before the first reply that came after it, or last, unless a call is still waiting for its result."""
    waiting, merged = deque(queued), []
    replies: set[str | None] = set()
    open_calls: set[str | None] = set()
    for message in messages:
        is_new_reply = message.role == "assistant" and (message.reply_id is None or message.reply_id not in replies)
        while is_new_reply and waiting and waiting[0].line < message.line:
            merged.append(waiting.popleft())
        merged.append(message)
        if is_new_reply:
            replies.add(message.reply_id)
            open_calls.clear()
        open_calls ^= {part.call_id for part in message.parts if part.call_id}
    return merged if open_calls else [*merged, *waiting]
