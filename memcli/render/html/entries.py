"""The message list of a page."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

from memcli.analysis.context import Context
from memcli.analysis.previews import preview
from memcli.operations.inspect import MessageRow, targets_of
from memcli.pruning.report import EditRow
from memcli.render.message_table import plain

_PAGE_CHARS = 8_000_000
"""Shared among the messages, so that a browser opens the page of any transcript."""
_TEXT_CHARS = (200, 20_000)
_OVERLAP_CHARS = 2000
"""Text is redacted beyond where it is cut off, so that no credential is left half shown."""


class Excerpt(NamedTuple):
    text: str
    chars_left_out: int


class ListedMessage(NamedTuple):
    row: MessageRow
    text: Excerpt
    edit: EditRow | None = None
    text_after: Excerpt | None = None


def entries(
    context: Context, rows: Sequence[MessageRow], edits: Sequence[EditRow], redact: Callable[[str], str]
) -> list[ListedMessage]:
    """Every message, with what a prune did to it, and the messages that a prune added."""
    room = min(max(_PAGE_CHARS // (len(rows) + len(edits) or 1), _TEXT_CHARS[0]), _TEXT_CHARS[1])

    def excerpt(text: str) -> Excerpt:
        shown = redact(text[: room + _OVERLAP_CHARS])
        return Excerpt(shown[:room], len(shown[room:]) + len(text[room + _OVERLAP_CHARS :]))

    targets, pending, found = targets_of(context), deque(edits), []
    for message, row in zip(context.transcript.messages, rows, strict=True):
        while pending and pending[0].action == "added" and (pending[0].step, pending[0].line) == row[:2]:
            added = pending.popleft()
            text = excerpt(added.text_after)
            new = row._replace(kind=added.kind, tool=None, tokens=0, importance="medium", reasons=())
            found.append(ListedMessage(new._replace(preview=preview(text.text)), text, added))
        text = excerpt(message.text)
        target = next((targets[part] for part in message.parts if part in targets), "")
        row = row._replace(preview=plain(preview(excerpt(target).text or text.text)))
        edit = pending[0] if pending else None
        if edit and (edit.step, edit.line, edit.text_before) == (row.step, row.line, message.text):
            after = excerpt(edit.text_after) if edit.action == "shortened" else None
            found.append(ListedMessage(row, text, pending.popleft(), after))
        else:
            found.append(ListedMessage(row, text))
    return found


def anchors(listed: Sequence[ListedMessage]) -> dict[int, int]:
    """The number of the entry on each line of the file. A line with several has no one place to link to."""
    numbers: dict[int, int] = {}
    for number, entry in enumerate(listed, 1):
        if not (entry.edit and entry.edit.action == "added"):
            numbers[entry.row.line] = 0 if entry.row.line in numbers else number
    return {line: number for line, number in numbers.items() if number}
