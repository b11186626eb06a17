"""The last word on a prune: read the output as a client would, and compare it with the plan."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import zip_longest

from memcli.analysis.context import Context
from memcli.errors import MemcliError
from memcli.model import Message


def verify(before: Context, planned: Sequence[Message], planned_tokens: int, after: Context) -> None:
    """Raises if the output says anything else than was planned, or has a fault that the input had not."""
    if (expected := _texts(planned)) != (found := _texts(after.transcript.messages)):
        number = next(n for n, (one, other) in enumerate(zip_longest(expected, found), 1) if one != other)
        problem = f"it differs from the plan at part {number} of the live context"
    elif after.total > planned_tokens:
        problem = f"it has {after.total:,} tokens, not the planned {planned_tokens:,}"
    elif added := _counts(after) - _counts(before):
        problem = "it would have a new fault: " + next(f.message for f in after.faults if f.code in added)
    else:
        return
    hint = "try --repair first" if before.faults else "this is a bug in memcli"
    raise MemcliError(f"{before.transcript.source}: the output was not written, because {problem}; {hint}")


def _counts(context: Context) -> Counter[str]:
    """Records that shared a line may come to share two, when a marker goes between them, which is no worse."""
    return Counter(fault.code for fault in context.faults if fault.code != "joined-records")


def _texts(messages: Iterable[Message]) -> list[tuple[str, str]]:
    """Arguments are left out: each format spells the same JSON in its own way."""
    return [
        (message.role, part.tool if part.kind == "call" else part.text)
        for message in messages
        for part in message.parts
    ]
