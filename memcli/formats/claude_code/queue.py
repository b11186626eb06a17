"""Messages typed while the agent worked. Older versions sent them to the model, but logged only the queueing."""

from collections import deque

from memcli.formats.common.user_role import kind_of
from memcli.jsonfile.values import Json, as_str
from memcli.model import Message, Part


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
        """Newer versions log such a message again, as does memcli when it edits the file."""
        said = [m.text for m in messages if m.role != "assistant" and m.kind != "summary"] if self.taken else []
        return [message for message in self.taken if not any(message.text in text for text in said)]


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
