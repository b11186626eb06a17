"""Keeping the user and the model in turns. Bedrock, Gemini and many chat templates refuse anything else."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from memcli.formats.table import FORMATS
from memcli.model import Message, Part, Transcript
from memcli.model.markers import CONTINUATION, GAP


def must_alternate(original: Transcript) -> bool:
    spec = FORMATS.get(original.format)
    rule = spec.alternation if spec else "free"
    return rule == "required" or (rule == "as-given" and not any(_repeats(original.messages)))


def separators(original: Sequence[Message], planned: Sequence[Message]) -> dict[Message, Message]:
    """For each planned message that now follows one from its own side, a short one from the other to go before it."""
    repeats = list(_repeats(planned))
    given = {(one.record, other.record) for one, other in _repeats(original)} if repeats else ()
    return {other: separator_before(other) for one, other in repeats if (one.record, other.record) not in given}


def separator_before(before: Message) -> Message:
    if before.role == "assistant":
        return Message("user", "notice", (Part("reminder", CONTINUATION),))
    return Message("assistant", "notice", (Part("text", GAP),))


def _repeats(messages: Sequence[Message]) -> Iterator[tuple[Message, Message]]:
    """Neighbouring records from one side. Results are on the user's side, and may follow one another."""
    for one, other in pairwise(message for message in messages if message.role != "system"):
        is_same_side = (one.role == "assistant") == (other.role == "assistant")
        if is_same_side and other.role != "tool" and (other.record is None or other.record != one.record):
            yield one, other
