"""Results that repair adds to a file, and the two shapes that most formats write them in."""

from typing import NamedTuple

from memcli.jsonfile.values import Json
from memcli.model import Exchange, Message, Part


class NewResult(NamedTuple):
    exchange: Exchange
    text: str
    original: Json | None = None
    """The block, item or message of a result that is being moved, to be written as it was."""

    def as_note(self) -> Message:
        """Client logs link their records, so there a result first goes in as a note, and then takes its place."""
        return Message("user", "notice", (Part("text", f"{self.exchange.call.call_id} {self.text}"),))

    def as_block(self) -> Json:
        """Anthropic's shape."""
        return self.original or {"type": "tool_result", "tool_use_id": self.exchange.call.call_id, "content": self.text}

    def as_item(self) -> Json:
        """The shape of OpenAI's Responses API."""
        call = self.exchange.call
        item_type = "custom_tool_call_output" if call.path and call.path[-1] == "input" else "function_call_output"
        return self.original or {"type": item_type, "call_id": call.call_id, "output": self.text}


class ResultsEnd(NamedTuple):
    """Where a step's results end."""

    after: Message
    """The step's last message."""
    before: Message
    """The message that follows it."""
    record: int
    """The record of `before`."""
