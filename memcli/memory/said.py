"""What a log holds, with each request at the place and time at which it was made."""

from collections.abc import Iterator

from memcli.model import Message, Transcript
from memcli.model.transcript import every_message


def without_replays(transcript: Transcript, *, is_continued: bool = False) -> Iterator[Message]:
    """Every message but the requests that a compaction lists again, as Codex's does. Nobody made them a second time.

    With `is_continued`, the transcript is a later part of a log whose start has been read.
    """
    compactions = set(transcript.compactions)
    lines: dict[str, int] = {}
    for message in every_message(transcript):
        if message.kind == "task":
            is_listed = message.line in compactions and (is_continued or message.text in lines)
            # An older Codex lists none, and so those that it keeps are read a second time from their own lines.
            if is_listed or (compactions and lines.get(message.text) == message.line):
                continue
            lines[message.text] = message.line
        yield message
