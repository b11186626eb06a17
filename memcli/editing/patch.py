"""Turning edited messages into changes to the records that they came from."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from copy import deepcopy
from itertools import pairwise
from typing import Any

from memcli.errors import UsageError
from memcli.formats.common.content import MEDIA_TYPES, TEXT_TYPES
from memcli.formats.common.format import Format
from memcli.formats.common.message_list import cache_control_in
from memcli.jsonfile.changes import Changes
from memcli.jsonfile.values import Json, as_dict, as_str, at
from memcli.model import JsonPath, Message, Part
from memcli.reading import FileTranscript

NEW_TEXT: JsonPath = ("new text",)
"""The path of a text that a reply is given before its first call, where it had none."""
_HOLE = object()


def patch(transcript: FileTranscript, edited: Sequence[Message]) -> Changes:
    """The changes that make the file's live context equal to `edited`.

    An edited message is a copy of an original with parts changed, left out or given a text; a new one has no record.
    """
    spec = transcript.spec
    changes = Changes(transcript.document)
    if list(edited) == list(transcript.messages):
        return changes
    if spec.insert is None:
        raise UsageError(f"{transcript.source}: {spec.title} files are read-only; convert with --to steps")

    removals: defaultdict[int, set[JsonPath]] = defaultdict(set)
    kept, notes = _align(transcript.messages, edited)
    surviving = {(message.record, message.path) for message in kept}
    for old in transcript.messages:
        new = kept.get(old)
        if new is old or old.record is None:
            continue
        if (old.record, old.path) not in surviving:
            if old.path:
                removals[old.record].add(old.path)
            else:
                changes.dropped.add(old.record)
            continue
        new_parts = {part.path: part for part in new.parts} if new else {}
        for part in old.parts:
            if part.path is None or new_parts.get(part.path) is part:
                continue
            if part.path in new_parts:
                _set_text(spec, changes.edit(old.record), part, part.path, new_parts[part.path].text)
            else:
                removals[old.record].add(block_of(part.path))

    # Paths hold list positions, so removed items leave a hole until every insertion is made.
    for record, paths in removals.items():
        for path in paths:
            at(changes.edit(record), path[:-1])[path[-1]] = _HOLE
    lists = {
        (record, path[:-1]): at(changes.edit(record), path[:-1]) for record in removals for path in removals[record]
    }
    for old, new in kept.items():
        if new is not old:
            _add_text(spec, changes, new)
    of_records = [(note, anchor) for note, anchor in notes if not anchor.path]
    # Inside a record, a new item moves those after it, so the last goes in first.
    inside_records = [(note, anchor) for note, anchor in reversed(notes) if anchor.path]
    for note, anchor in of_records + inside_records:
        spec.insert(changes, note, anchor)
    for container in lists.values():
        _close_holes(container)
    if spec.keep_breakpoint:
        _keep_breakpoints(changes, transcript.messages, spec.keep_breakpoint)
    if spec.relink:
        spec.relink(changes, transcript.log)
    return changes


def _add_text(spec: Format, changes: Changes, reply: Message) -> None:
    for part, call in pairwise(reply.parts):
        if part.path == NEW_TEXT:
            assert spec.add_text and reply.record is not None
            spec.add_text(changes.edit(reply.record), call, part.text)


def _keep_breakpoints(changes: Changes, messages: Sequence[Message], keep: Callable[[Json, Json], None]) -> None:
    """Without its breakpoint, nothing up to there would be read from the provider's cache again."""
    last_kept: int | None = None
    note: Json | None = None
    for index in dict.fromkeys(message.record for message in messages if message.record is not None):
        if index not in changes.dropped:
            last_kept, note = index, None
            continue
        if changes.inserted.get(index):
            note = changes.inserted[index][-1]
        if b'"cache' not in changes.document.raw(index):
            continue
        if note is not None:
            keep(changes.document.value(index), note)
        elif last_kept is not None:
            _move_breakpoint(changes, index, last_kept, keep)


def _move_breakpoint(changes: Changes, removed: int, heir: int, keep: Callable[[Json, Json], None]) -> None:
    """The heir is rewritten only if it gains one: a record can speak of a cache in many ways."""
    trial = deepcopy(changes.document.value(heir))
    keep(changes.document.value(removed), trial)
    if trial != changes.document.value(heir):
        keep(changes.document.value(removed), changes.edit(heir))


def _close_holes(container: list[Any] | Json) -> None:
    if isinstance(container, list):
        container[:] = [item for item in container if item is not _HOLE]
    else:
        for key in [key for key, item in container.items() if item is _HOLE]:
            del container[key]


def _align(
    original: Sequence[Message], edited: Sequence[Message]
) -> tuple[dict[Message, Message], list[tuple[Message, Message]]]:
    """Each surviving original with what it became, and each new message with the original after it."""
    position = {_identity(message): index for index, message in enumerate(original)}
    kept, notes, following = {}, [], 0
    for message in edited:
        index = position.get(_identity(message))
        if index is not None:
            kept[original[index]] = message
            following = index + 1
        else:
            notes.append((message, original[following]))
    return kept, notes


def _identity(message: Message) -> object:
    if message.record is None:
        return message
    # A record can hold several messages, which are then told apart by role, and results by place.
    place = message.parts[0].path if message.role == "tool" else message.kind == "summary"
    return message.record, message.path, message.role, place


def block_of(path: JsonPath) -> JsonPath:
    """The innermost list item that holds the value at `path`, or else the value itself."""
    return next((path[:end] for end in range(len(path), 0, -1) if isinstance(path[end - 1], int)), path)


def _set_text(spec: Format, record: Json, part: Part, path: JsonPath, text: str) -> None:
    holder, key = at(record, path[:-1]), path[-1]
    value = holder.get(key) if isinstance(holder, dict) else holder[key]
    holder[key] = text if isinstance(value, str) else (spec.rewrite or _rewrite)(part, value, text)


def _rewrite(part: Part, value: Any, text: str) -> Any:
    """The default `Format.rewrite`, for the blocks that OpenAI and Anthropic share."""
    blocks = [value] if part.kind == "media" else value
    if not isinstance(blocks, list) or not any(map(_is_content, blocks)):
        return text
    first = next((b for b in blocks if as_str(as_dict(b).get("type")) in TEXT_TYPES), {"type": _text_type(blocks)})
    block: Json = {**first, "text": text}
    if control := cache_control_in({"content": blocks}):
        block["cache_control"] = control
    return block if part.kind == "media" else [block, *(other for other in blocks if not _is_content(other))]


def _is_content(block: Any) -> bool:
    return isinstance(block, str) or as_str(as_dict(block).get("type")) in TEXT_TYPES | MEDIA_TYPES


def _text_type(blocks: list[Any]) -> str:
    return "input_text" if any(as_str(as_dict(b).get("type")).startswith("input_") for b in blocks) else "text"
