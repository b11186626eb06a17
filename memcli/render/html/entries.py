"""The message list of a page."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from memcli.analysis.context import Context
from memcli.analysis.previews import preview
from memcli.analysis.subjects import Subject, subjects
from memcli.model import Message
from memcli.model.markers import REF_DIGITS, split_notes
from memcli.operations.inspect import MessageRow, message_rows
from memcli.pruning.engine import Pruned
from memcli.pruning.kept import final_form, kept_ranges
from memcli.pruning.plan import Plan
from memcli.pruning.report import EditRow
from memcli.render.html.texts import Stretch, fair_share, first_chars, readable_call, stretches
from memcli.render.message_table import plain

PAGE_CHARS = 12_000_000
"""Up to this much text a page holds everything. Past it the longest messages end early, so that a browser opens it."""
_LEAST_CHARS = 200
_REF = re.compile(rf"(?<!\d)\d{{{REF_DIGITS}}}(?!\d)")
_OVERLAP_CHARS = 2000
"""Text is redacted beyond where it is cut off, so that no credential is left half shown."""

Redact = Callable[[str], str]
Shares = dict[str, dict[str, int]]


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
    shares: Shares = field(default_factory=dict)
    """What it adds to each line of the tables by tool, by file and by command."""
    notes: str = ""
    """What a prune wrote at the end of this result about the steps beside it."""
    is_whole: bool = False
    """Whether a prune changed it without cutting any of it, by adding a note, a gap or words from removed steps."""

    @property
    def action(self) -> str:
        return self.edit.action if self.edit else ""

    @property
    def label(self) -> str:
        """A report calls every change to a message that stays "shortened", even one that only adds to it."""
        return "extended" if self.is_whole else self.action


def entries(context: Context, pruned: Pruned | None, redact: Redact) -> list[ListedMessage]:
    """Every message, with what a prune did to it, and the messages that a prune added."""
    messages = context.transcript.messages
    edits = pruned.report.edits if pruned else []
    plans = pruned.plans if pruned else ()
    kept = kept_ranges(messages, plans) if plans else {}
    about = list(subjects(context))
    rows, shares = message_rows(context, about, redact), _shares(about, redact)
    room = _room_for_each(messages, edits)
    listed = []
    for number, (row, message, edit) in enumerate(_merged(context, rows, edits), 1):
        entry = ListedMessage(number, row._replace(preview=plain(row.preview)), message, edit)
        if message:
            entry.shares = shares.get(message, {})
            _set_text(entry, message.text, kept.get(message) if edit else None, room, redact)
        if edit and edit.action == "added":
            entry.text = redact(edit.text_after)
            entry.row = entry.row._replace(preview=preview(entry.text))
        elif message and edit and edit.action == "shortened":
            entry.notes = redact(_notes_in(message, plans))
            if edit.tokens_after > edit.tokens_before and _is_all_kept(message, kept.get(message)):
                entry.is_whole, entry.marked = True, ()
            entry.text_after = _readable(edit.text_after, row.kind, redact)
        listed.append(entry)
    _link_removed(listed)
    return listed


def _notes_in(message: Message, plans: Sequence[Plan]) -> str:
    results = (final_form(part, plans) for part in message.parts if part.kind == "result")
    return "\n".join(note.text for result in results if result for note in split_notes(result.text)[1])


def _is_all_kept(message: Message, kept: Sequence[range] | None) -> bool:
    return kept is not None and all(stretch.is_kept for stretch in stretches(message.text, kept))


def _room_for_each(messages: Sequence[Message], edits: Sequence[EditRow]) -> int:
    """The most characters that a message may show. What a prune wrote is always whole."""
    written = sum(len(edit.text_after) for edit in edits)
    share = fair_share([len(message.text) for message in messages], PAGE_CHARS - written)
    return PAGE_CHARS if share is None else max(share, _LEAST_CHARS)


def _set_text(entry: ListedMessage, text: str, kept: Sequence[range] | None, room: int, redact: Redact) -> None:
    opening = text[: room + _OVERLAP_CHARS]
    entry.text = _readable(opening, entry.row.kind, redact)
    if kept or (kept is not None and entry.action == "shortened"):
        entry.marked = _marked(opening, kept, entry.row.kind, redact)
    if len(text) > len(opening):
        entry.text, entry.chars_left_out = entry.text[:-_OVERLAP_CHARS], len(text) - room
        entry.marked = first_chars(entry.marked, len(entry.text))


def _marked(text: str, kept: Sequence[range], kind: str, redact: Redact) -> list[Stretch]:
    """Empty if a cut runs through a credential, since neither half would be recognised by itself."""
    marked = stretches(text, kept)
    redacted = redact(text)
    if redacted != text and "".join(redact(stretch.text) for stretch in marked) != redacted:
        return []
    return [Stretch(_readable(piece, kind, redact), is_kept) for piece, is_kept in marked]


def _readable(text: str, kind: str, redact: Redact) -> str:
    """A call is redacted twice. Some credentials are told by the JSON around them, and others hidden by its escapes."""
    return redact(readable_call(redact(text))) if kind == "call" else redact(text)


def _link_removed(listed: Sequence[ListedMessage]) -> None:
    holders = {}
    for entry in listed:
        if entry.action in ("added", "shortened"):
            holders.update(dict.fromkeys(_REF.findall(entry.text_after or entry.text), entry.number))
    for entry in listed:
        if entry.edit and entry.edit.ref and entry.action == "removed":
            entry.marker = holders.get(entry.edit.ref, 0)


def _shares(about: Sequence[Subject], redact: Redact) -> dict[Message, Shares]:
    """These add up to the tables' lines, where a message's own size also has its prose and its framing."""
    shares: dict[Message, Shares] = defaultdict(lambda: defaultdict(Counter))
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
        while pending and pending[0].action == "added" and _is_at(pending[0], row):
            added = pending.popleft()
            new = row._replace(kind=added.kind, tool=None, tokens=added.tokens_after, importance="medium", reasons=())
            yield new, None, added
        is_edited = pending and _is_at(pending[0], row) and pending[0].text_before == message.text
        yield row, message, pending.popleft() if is_edited else None


def _is_at(edit: EditRow, row: MessageRow) -> bool:
    return edit.step == row.step and edit.line == row.line
