"""What a log holds, with each request at the place and time at which it was made."""

from collections.abc import Iterator

from memcli.model import Message, Transcript
from memcli.model.transcript import every_message


def without_replays(transcript: Transcript, *, is_continued: bool = False) -> Iterator[Message]:
    """Every message but the requests that a compaction lists again, as Codex's does. Nobody made them a second time.

    With `is_continued`, the transcript is a later part of a log whose start has been read.
    """
    compactions = set(transcript.compactions)
    asked: set[str] = set()
    for message in every_message(transcript):
        if message.kind == "task":
            was_asked = is_continued or message.text in asked
            if message.line in compactions and was_asked:
                continue
            asked.add(message.text)
        yield message
