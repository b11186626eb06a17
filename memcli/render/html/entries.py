"""The message list of a page."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from memcli.analysis.context import Context
from memcli.analysis.previews import preview
from memcli.analysis.subjects import subjects
from memcli.model import Message
from memcli.operations.inspect import MessageRow, message_rows
from memcli.pruning.report import EditRow
from memcli.render.html.texts import Stretch, fair_share, quoted, readable_call, stretches
from memcli.render.message_table import plain

PAGE_CHARS = 12_000_000
"""Up to this much text a page holds everything. Past it the longest messages end early, so that a browser opens it."""
_LEAST_CHARS = 200
_OVERLAP_CHARS = 2000
"""Text is redacted beyond where it is cut off, so that no credential is left half shown."""


@dataclass
class ListedMessage:
    number: int
    row: MessageRow
    message: Message | None
    """None for one that a prune added."""
    edit: EditRow | None
    text: str = ""
    chars_left_out: int = 0
    text_after: str = ""
    marked: Sequence[Stretch] = ()
    """The text of a shortened or quoted message, in kept and cut stretches."""
    digest: int = 0
    """The number of the entry that stands for this one, if it was removed."""

    @property
    def action(self) -> str:
        return self.edit.action if self.edit else ""


def entries(context: Context, edits: Sequence[EditRow], redact: Callable[[str], str]) -> list[ListedMessage]:
    """Every message, with what a prune did to it, and the messages that a prune added."""
    rows = message_rows(context, subjects(context), redact)
    listed = [ListedMessage(number, *own) for number, own in enumerate(_merged(context, rows, edits), 1)]
    written = sum(len(edit.text_after) for edit in edits)  # What a prune wrote is always whole.
    share = fair_share([len(message.text) for message in context.transcript.messages], PAGE_CHARS - written)
    room = PAGE_CHARS if share is None else max(share, _LEAST_CHARS)

    def shown(text: str, kind: str) -> str:
        """Some credentials are told by the JSON around them, and others hidden by its escapes."""
        return redact(readable_call(redact(text))) if kind == "call" else redact(text)

    digests: dict[str | None, int] = {}
    for entry in listed:
        kind, edit = entry.row.kind, entry.edit
        entry.row = entry.row._replace(preview=plain(entry.row.preview))
        if entry.message:
            text = entry.message.text
            entry.text, entry.chars_left_out = shown(text[: room + _OVERLAP_CHARS], kind), 0
            if len(text) > room + _OVERLAP_CHARS:
                entry.text, entry.chars_left_out = entry.text[:-_OVERLAP_CHARS], len(text) - room
        if not edit:
            continue
        if edit.action == "added":
            entry.text = redact(edit.text_after)
            entry.row = entry.row._replace(preview=preview(entry.text))
        elif edit.action == "shortened":
            entry.text_after = shown(edit.text_after, kind)
            entry.marked = stretches(entry.text, entry.text_after)
        if edit.action == "removed":
            entry.digest = digests.get(edit.ref, 0)
            if entry.digest:
                digest = listed[entry.digest - 1]
                entry.marked = quoted(entry.text, digest.text_after or digest.text)
        elif kind in ("digest", "summary"):
            digests[edit.ref] = entry.number
    return listed


def _merged(
    context: Context, rows: Sequence[MessageRow], edits: Sequence[EditRow]
) -> Iterator[tuple[MessageRow, Message | None, EditRow | None]]:
    pending = deque(edits)
    for message, row in zip(context.transcript.messages, rows, strict=True):
        while pending and pending[0].action == "added" and (pending[0].step, pending[0].line) == row[:2]:
            added = pending.popleft()
            new = row._replace(kind=added.kind, tool=None, tokens=added.tokens_after, importance="medium", reasons=())
            yield new, None, added
        edit = pending[0] if pending else None
        is_edited = edit and (edit.step, edit.line, edit.text_before) == (row.step, row.line, message.text)
        yield row, message, pending.popleft() if is_edited else None
