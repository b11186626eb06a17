"""Mending the damage that a transcript came with, so that its provider or client accepts it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

from memcli.analysis.structure import paired_elsewhere, structure_faults, unsigned_thinking
from memcli.editing.links import links_in
from memcli.editing.patch import block_of, patch
from memcli.errors import UsageError
from memcli.formats.common.new_results import NewResult, ResultsEnd
from memcli.jsonfile.changes import Changes
from memcli.jsonfile.source import Source
from memcli.jsonfile.values import LONE_SURROGATE, Json, as_dict, as_str, at
from memcli.model import ActionStep, Fault, Message, Part
from memcli.model.markers import NO_RESULT
from memcli.model.transcript import newest_step
from memcli.reading import FileTranscript, reread

_REMEDIES = {
    "broken-link": "linked to the record before it",
    "empty-text": "removed, or filled in if it is an error",
    "empty-tool-calls": "removed the key",
    "joined-records": "gave each its own line",
    "lone-reasoning": "removed it",
    "lone-surrogate": "replaced it by U+FFFD",
    "orphan-result": "removed it",
    "separated-result": "moved it up",
    "unanswered-call": "added one that says so",
    "unreadable-line": "removed the torn end of the file",
    "unsigned-thinking": "removed it",
}
_MAX_ROUNDS = 3
"""Removing a record can bring a damaged branch to life."""
_ESCAPE = re.compile(rb"\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f]\w\w)", re.IGNORECASE)
"""Group 1 is half of a surrogate pair. The other choices only step over what would look like one."""

_Splice = tuple[int, int, bytes]


def repair(transcript: FileTranscript) -> tuple[FileTranscript, list[Fault]]:
    """The mended transcript, and each fault that is gone, with its line in the input and what was done about it."""
    fixes: list[Fault] = []
    for _ in range(_MAX_ROUNDS):
        transcript, more = _round(transcript)
        if not more:
            break
        fixes += more
    return transcript, fixes


def _round(transcript: FileTranscript) -> tuple[FileTranscript, list[Fault]]:
    faults = structure_faults(transcript)
    if not any(fault.code in _REMEDIES for fault in faults):
        return transcript, []
    if transcript.spec.insert is None:
        raise UsageError(f"{transcript.source}: {transcript.spec.title} files are read-only; convert with --to steps")
    # A mended link brings back history, which may have faults of its own.
    mended = _apply(transcript, _relinked(transcript))
    faults += sorted(set(structure_faults(mended)) - set(faults))
    mended = _apply(mended, _without_empty_call_lists(mended))
    moved: dict[int, NewResult] = {}
    mended = _apply(mended, patch(mended, list(_sound_messages(mended, moved))))
    mended = _apply(mended, _answered(mended, moved))
    mended = _apply(mended, patch(mended, _without_lone_reasoning(mended)))
    if splices := sorted([*_surrogates(mended), *_line_breaks(mended), *_torn_end(mended)]):
        mended = reread(mended, _spliced(mended.document.source, splices))
    return mended, _gone(sorted(faults, key=lambda fault: fault.line), structure_faults(mended))


def _apply(transcript: FileTranscript, changes: Changes) -> FileTranscript:
    return reread(transcript, changes.chunks()) if changes.edited or changes.dropped or changes.inserted else transcript


def _gone(before: list[Fault], after: list[Fault]) -> list[Fault]:
    left = Counter((fault.code, fault.message) for fault in after)
    gone = []
    for code, line, message in before:
        left[code, message] -= 1
        if left[code, message] < 0 and code in _REMEDIES:
            gone.append(Fault(code, line, f"{message}: {_REMEDIES[code]}"))
    return gone


def _has(transcript: FileTranscript, code: str) -> bool:
    return any(fault.code == code for fault in transcript.faults)


def _relinked(transcript: FileTranscript) -> Changes:
    """Every link that leads nowhere or round in a circle now leads to the record before it in the file."""
    changes = Changes(transcript.document)
    if not _has(transcript, "broken-link") or not transcript.spec.link_keys:
        return changes
    id_key, parent_key = transcript.spec.link_keys
    parents: dict[str, str] = {}
    places: dict[str, int] = {}
    for index in range(len(transcript.document.starts)):
        record = as_dict(transcript.document.value(index))
        name = as_str(record.get(id_key))
        if name and parent_key in record:
            parents[name], places[name] = as_str(record[parent_key]), index
    rooted = {""}  # The records whose links are known to end somewhere.
    previous = None
    for name in sorted(places, key=places.__getitem__):
        trail = dict.fromkeys([name])
        last, parent = name, parents[name]
        while parent in parents and parent not in rooted and parent not in trail:
            trail[parent] = None
            last, parent = parent, parents[parent]
        # The first record may continue another file.
        if name not in rooted and parent not in rooted and (previous or parent in trail):
            culprit = parent if parent in trail else last
            changes.edit(places[culprit])[parent_key] = previous
        rooted.update(trail)
        previous = name
    return changes


def _without_empty_call_lists(transcript: FileTranscript) -> Changes:
    changes = Changes(transcript.document)
    if not _has(transcript, "empty-tool-calls"):
        return changes
    for index in range(len(transcript.document.starts)):
        record = as_dict(transcript.document.value(index))
        if record.get("tool_calls") == []:
            del changes.edit(index)["tool_calls"]
            if record.get("content") is None:
                changes.dropped.add(index)
    return changes


def _sound_messages(transcript: FileTranscript, moved: dict[int, NewResult]) -> Iterator[Message]:
    """The messages without their unsound parts. A result out of place goes to `moved`, under its call's number."""
    step_of = {message: step for step in transcript.steps for message in step.messages}
    answering = {exchange.result: exchange for step in _actions(transcript) for exchange in step.exchanges}
    numbers = _call_numbers(transcript)
    is_excused, unsigned = paired_elsewhere(transcript), unsigned_thinking(transcript)
    linked = _linked_results(transcript)
    current = None
    for message in transcript.messages:
        parts: list[Part] = []
        for part in message.parts:
            if part.kind == "result" and part.call_id is not None:
                exchange = answering.get(part)
                if exchange is None and not is_excused(part) and part.call_id not in linked:
                    continue
                if exchange and step_of[message] is not current and exchange.call.path:
                    moved[numbers[exchange.call]] = NewResult(
                        exchange, part.text, _holder_of(transcript, message, part)
                    )
                    continue
            sound = None if part in unsigned else _sound(part)
            if sound:
                parts.append(sound)
        if tuple(parts) == message.parts or message.record is None:
            yield message
        elif parts:
            yield replace(message, parts=tuple(parts))
        if parts:
            current = step_of[message]


def _linked_results(transcript: FileTranscript) -> set[str | None]:
    """The ids that one result has and another record too, where we see no call. That record may be the call."""
    uses = Counter(part.call_id for message in transcript.messages for part in message.parts)
    names = (link.decode(errors="replace") for link in links_in(transcript))
    return {name for name in names if uses[name] == 1}


def _holder_of(transcript: FileTranscript, message: Message, result: Part) -> Json | None:
    if result.path is None or message.record is None:
        return None
    path = block_of(result.path)
    holder: Json = at(Changes(transcript.document).edit(message.record), path[:-1] if path == result.path else path)
    return holder


def _sound(part: Part) -> Part | None:
    if part.signed and LONE_SURROGATE.search(part.text):  # Mending the text would break the signature.
        return None
    if part.text.strip():
        return part
    if part.failed and not part.media_tokens:
        return replace(part, text="Error")
    return None if part.kind == "text" else part


def _without_lone_reasoning(transcript: FileTranscript) -> list[Message]:
    if not _has(transcript, "lone-reasoning"):
        return list(transcript.messages)
    kept: list[Message] = []
    for message in reversed(transcript.messages):
        if message.kind != "thinking" or (kept and kept[-1].kind in ("thinking", "reply", "call")):
            kept.append(message)
    return kept[::-1]


def _actions(transcript: FileTranscript) -> list[ActionStep]:
    return [step for step in transcript.steps if isinstance(step, ActionStep)]


def _call_numbers(transcript: FileTranscript) -> dict[Part, int]:
    """Ids can repeat and parts are new after each reading, but repair never adds or removes a call."""
    calls = (part for message in transcript.messages for part in message.parts if part.kind == "call")
    return {call: number for number, call in enumerate(calls)}


def _answered(transcript: FileTranscript, moved: dict[int, NewResult]) -> Changes:
    changes = Changes(transcript.document)
    following, numbers = dict(pairwise(transcript.messages)), _call_numbers(transcript)
    newest, is_excused = newest_step(transcript), paired_elsewhere(transcript)
    for step in reversed(_actions(transcript)):  # A new item moves those after it in the same list.
        answers = []
        for exchange in step.exchanges:
            call = exchange.call
            if exchange.result or not call.call_id or is_excused(call):
                continue
            if numbers[call] in moved:
                answers.append(moved[numbers[call]]._replace(exchange=exchange))
            # The newest step may still be running, and a call with no path is one that the provider answers.
            elif step is not newest and (call.path or not transcript.spec.has_provider_calls):
                answers.append(NewResult(exchange, NO_RESULT))
        if answers:
            last = [message for message in step.messages if message.kind != "notice"][-1]
            assert transcript.spec.add_results
            record = following[last].record
            assert record is not None
            transcript.spec.add_results(changes, answers, ResultsEnd(last, following[last], record))
    if changes.inserted and transcript.spec.relink:
        transcript.spec.relink(changes, transcript.log)
    return changes


def _surrogates(transcript: FileTranscript) -> Iterator[_Splice]:
    document = transcript.document
    records = {m.record for m in transcript.messages if any(LONE_SURROGATE.search(part.text) for part in m.parts)}
    # A system prompt beside the records has no span of its own.
    spans = [(document.starts[index], document.ends[index]) for index in records if index is not None]
    if None in records:
        spans = [(0, document.source.size)]
    for start, end in spans:
        found = _ESCAPE.finditer(document.source.read(start, end))
        yield from ((start + match.start(), start + match.end(), rb"\ufffd") for match in found if match[1])


def _line_breaks(transcript: FileTranscript) -> Iterator[_Splice]:
    document = transcript.document
    joined = {fault.line for fault in transcript.faults if fault.code == "joined-records"}
    for index, (one, other) in enumerate(pairwise(document.lines)):
        if one == other and one in joined:
            yield document.ends[index], document.starts[index + 1], b"\n"


def _torn_end(transcript: FileTranscript) -> Iterator[_Splice]:
    """Other unreadable lines stay: only a person can tell what they were meant to be."""
    document = transcript.document
    end, size = document.ends[-1], document.source.size
    tail = document.source.read(end, size).rstrip() if document.parsed is None else b""
    start = tail.rfind(b"\n") + 1
    if tail[start:].lstrip().startswith((b"{", b"\0")):
        yield end + start, size, b"" if start else b"\n"


def _spliced(source: Source, splices: Iterable[_Splice]) -> Iterator[bytes]:
    offset = 0
    for start, end, replacement in splices:
        yield from source.chunks(offset, start)
        yield replacement
        offset = end
    yield from source.chunks(offset)
