"""The message list of a page."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from memcli.analysis.context import Context
from memcli.analysis.previews import preview
from memcli.analysis.subjects import Subject, subjects
from memcli.model import Message
from memcli.model.markers import REF_DIGITS, split_notes, without_notes
from memcli.operations.inspect import MessageRow, message_rows
from memcli.pruning.report import EditRow
from memcli.render.html.texts import Stretch, fair_share, quoted, readable_call, stretches
from memcli.render.message_table import plain

PAGE_CHARS = 12_000_000
"""Up to this much text a page holds everything. Past it the longest messages end early, so that a browser opens it."""
_LEAST_CHARS = 200
_REF = re.compile(rf"(?<!\d)\d{{{REF_DIGITS}}}(?!\d)")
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
    marker: int = 0
    """The number of the entry that holds the marker for this one, if it was removed."""
    shares: dict[str, dict[str, int]] = field(default_factory=dict)
    """What it adds to each line of the tables by tool, by file and by command."""

    @property
    def notes(self) -> str:
        """What a prune wrote at the end of this result about the steps beside it."""
        return "\n".join(note.text for note in split_notes(self.text_after)[1]) if self.row.kind == "result" else ""

    @property
    def action(self) -> str:
        return self.edit.action if self.edit else ""


def entries(context: Context, edits: Sequence[EditRow], redact: Callable[[str], str]) -> list[ListedMessage]:
    """Every message, with what a prune did to it, and the messages that a prune added."""
    about = list(subjects(context))
    rows, shares = message_rows(context, about, redact), _shares(about, redact)
    listed = [ListedMessage(number, *own) for number, own in enumerate(_merged(context, rows, edits), 1)]
    written = sum(len(edit.text_after) for edit in edits)  # What a prune wrote is always whole.
    share = fair_share([len(message.text) for message in context.transcript.messages], PAGE_CHARS - written)
    room = PAGE_CHARS if share is None else max(share, _LEAST_CHARS)

    def shown(text: str, kind: str) -> str:
        """Some credentials are told by the JSON around them, and others hidden by its escapes."""
        return redact(readable_call(redact(text))) if kind == "call" else redact(text)

    for entry in listed:
        kind, edit = entry.row.kind, entry.edit
        entry.row = entry.row._replace(preview=plain(entry.row.preview))
        if entry.message:
            text, entry.shares = entry.message.text, shares.get(entry.message, {})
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
            entry.marked = stretches(entry.text, without_notes(entry.text_after))
    _link_removed(listed)
    return listed


def _link_removed(listed: Sequence[ListedMessage]) -> None:
    """A tool's lines may be quoted in a note, and the agent's sentences may have moved to its next reply."""
    written = [(entry, entry.text_after or entry.text) for entry in listed if entry.action in ("added", "shortened")]
    markers = {ref: (entry, text) for entry, text in written for ref in _REF.findall(text)}
    next_words = ""
    for entry in reversed(listed):
        is_agents = entry.row.kind in ("reply", "call")
        if not entry.edit or entry.action != "removed":
            next_words = (entry.text_after or entry.text) if is_agents else next_words
            continue
        quoting = next_words if is_agents else ""
        if entry.edit.ref in markers:
            holder, text = markers[entry.edit.ref]
            entry.marker = holder.number
            quoting += holder.notes if holder.row.kind == "result" else text
        entry.marked = quoted(entry.text, quoting) if quoting else ()


def _shares(about: Sequence[Subject], redact: Callable[[str], str]) -> dict[Message, dict[str, dict[str, int]]]:
    """These add up to the tables' lines, where a message's own size also has its prose and its framing."""
    shares: dict[Message, dict[str, dict[str, int]]] = defaultdict(lambda: defaultdict(Counter))
    for subject in about:
        call, call_message, _, result_message = subject.outcome.exchange
        commands = [subject.command] if subject.command else []
        for table, names in (("tool", [call.tool]), ("file", subject.files), ("command", commands)):
            for name in map(redact, names):
                of_call = subject.call_tokens // len(names)
                shares[call_message][table][name] += of_call
                if result_message:
                    of_both = (subject.call_tokens + subject.result_tokens) // len(names)
                    shares[result_message][table][name] += of_both - of_call
    return shares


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
