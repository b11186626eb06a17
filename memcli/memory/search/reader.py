"""The passages of a transcript or a text document, or of only the part that has been appended to one."""

import json
import zlib
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from memcli.analysis.calls import describe
from memcli.analysis.wrappers import unwrap
from memcli.errors import InputError, NotTranscriptError
from memcli.formats.common.format import Log
from memcli.jsonfile.document import Document
from memcli.jsonfile.source import Source
from memcli.memory.said import without_replays
from memcli.memory.search.own_output import is_injected, is_own_call
from memcli.memory.search.passages import FAILED, REFUSED, RUNNING, SCRIPT, WORKED, Passage, author, pieces, readable
from memcli.model import Message, Part, Transcript
from memcli.reading import format_named, read, split
from memcli.system.compression import uncompressed_name
from memcli.system.times import read_stamp, stamp

_DOCUMENT = "document"
_TRANSCRIPT_SUFFIXES = (".jsonl", ".json", ".ndjson", ".traj")
_LOG_SUFFIXES = (".jsonl", ".ndjson")
_INSTALMENT_BYTES = 2**23
"""A log is read about this much at a time, so that a search can stop early and no one waits long for the index."""
_VERDICTS = {"failed": FAILED, "refused": REFUSED, "running": RUNNING}
_EARLIER_CALL = Part("call", "{}")
"""Stands for a call that an earlier reader saw."""
_KINDS = {"reminder": "notice", "thinking": "thinking", "call": "call", "result": "result"}


class _ReadSoFar(NamedTuple):
    size: int = 0
    checksum: int = 0
    lines: int = 0


class _Calls(NamedTuple):
    """Pairs results with calls. A long command ends in the result of a later call, which polls it."""

    tools: dict[str, str]
    """The tool of each call that has no result yet, by the call's id."""
    running: dict[str, str]
    """The call that started each process."""
    polls: dict[str, str]
    """The process that each open call polls."""
    lookups: list[str]
    """The open calls that only ask memcli."""

    def open(self, call: Part, labels: Passage) -> Passage:
        """Note a call, and return the labels of its passages."""
        call_id = call.call_id or ""
        self.tools[call_id] = call.tool
        if self.running:
            target = describe(call).target
            if target in self.running:
                self.polls[call_id] = target
        return labels._replace(call=call_id)

    def close(self, call: Part, result: Part, labels: Passage) -> Passage:
        """Note a result, and return the labels of its passages. A command's last poll answers its first call."""
        call_id = result.call_id or ""
        tool = self.tools.pop(call_id, "") or labels.tool
        polled = self.polls.pop(call_id, "")
        info = describe(call, result)
        if info.verdict == "running":
            if info.process:
                self.running.setdefault(info.process, call_id)
        elif polled and unwrap(result.text).exit_code is not None:
            call_id = self.running.pop(polled, call_id)
        return labels._replace(tool=tool, call=call_id, verdict=_VERDICTS.get(info.verdict, WORKED))


class FileReader:
    """`state` is empty, or what an earlier reader of the same file ended with."""

    def __init__(self, path: str, modified: float, state: str) -> None:
        self._source = Source.open(path)
        self._modified = stamp(datetime.fromtimestamp(modified, UTC))
        self._done = _ReadSoFar()
        self._format: str | None = None
        self._calls = _Calls({}, {}, {}, [])
        self._open_calls: dict[str | None, Part] = {}
        self._is_scripted = False
        """Codex says only at the top of a log that a program sends its requests."""
        if state:
            done, format, calls, is_scripted = json.loads(state)
            if self._advance(_ReadSoFar(), done[0]) == tuple(done):
                self._done, self._format, self._calls = _ReadSoFar(*done), format, _Calls(*calls)
                self._is_scripted = is_scripted
        self.state = state
        """How far the file has been read. Empty if a later reader cannot go on from there."""
        self.title = ""
        """The session's title, if the part that has been read gives one."""
        self.is_finished = False

    @property
    def is_resuming(self) -> bool:
        """Whether the file still starts with what was read before, so that only the rest is read."""
        return self._done.size > 0

    @property
    def is_asking(self) -> bool:
        return bool(self._calls.lookups)

    def instalment(self) -> Iterator[Passage]:
        """The passages of the next part of a log, or of all the rest of any other file."""
        source, start, end = self._source, self._done.size, self._instalment_end()
        self.is_finished = end == source.size
        is_whole = self.is_finished and not self.is_resuming
        yield from self._of_stretch(source if is_whole else Source.of_chunks(source.chunks(start, end), source.name))
        self._done = self._advance(self._done, end)
        is_torn = source.read(max(end - 1, 0), end) != b"\n"  # The last line may be half written.
        self.state = "" if is_torn else json.dumps([self._done, self._format, self._calls, self._is_scripted])

    def _instalment_end(self) -> int:
        """A log is cut between two records. Any other file is read to its end."""
        source, end = self._source, self._done.size + _INSTALMENT_BYTES
        if not uncompressed_name(source.name.lower()).endswith(_LOG_SUFFIXES):
            return source.size
        for chunk in source.chunks(end):
            at = chunk.find(b"}\n{")
            if at >= 0:
                return end + at + len(b"}\n")
            end += len(chunk)
        return source.size

    def _of_stretch(self, rest: Source) -> Iterator[Passage]:
        if self._format != _DOCUMENT:
            try:
                yield from self._of_transcripts(rest)
            except InputError as error:
                if self.is_resuming and isinstance(error, NotTranscriptError):  # Only bookkeeping was appended.
                    self._read_title(rest)
                    return
                if self.is_resuming or uncompressed_name(rest.name.lower()).endswith(_TRANSCRIPT_SUFFIXES):
                    raise
                self._format = _DOCUMENT
        if self._format == _DOCUMENT:
            yield from self._of_document(rest)

    def _read_title(self, bookkeeping: Source) -> None:
        """A session can be named after its last message."""
        if self._format:
            log = Log(False)
            with suppress(InputError):
                format_named(self._format).read(Document(bookkeeping), log)
            self.title = log.session.title

    def _advance(self, done: _ReadSoFar, size: int) -> _ReadSoFar:
        _, checksum, lines = done
        for chunk in self._source.chunks(done.size, size):
            checksum, lines = zlib.crc32(chunk, checksum), lines + chunk.count(b"\n")
        return _ReadSoFar(min(size, self._source.size), checksum, lines)

    def _of_document(self, source: Source) -> Iterator[Passage]:
        if b"\0" in source.read(0, 4096):
            raise NotTranscriptError(f"{source.name}: binary data, not a transcript or a text document")
        text = source.read(0, source.size).decode("utf-8-sig", errors="replace")
        line, offset = self._done.lines + 1, 0
        for start, piece in pieces(text):
            line, offset = line + text.count("\n", offset, start), start
            yield Passage(piece, kind=_DOCUMENT, timestamp=self._modified, line=line)

    def _of_transcripts(self, source: Source) -> Iterator[Passage]:
        found = Document(source) if self._format else split(source)
        if isinstance(found, Document):
            transcript = read(found, self._format, history=True)
            # A list may turn out to be the first of a dataset, and plain chat messages suit several formats.
            is_uncertain = found.is_list or transcript.format == "openai-chat"
            self._format = None if is_uncertain else transcript.format
            self.title = transcript.session.title
            yield from self._of_transcript(transcript)
            return
        failure, any_read = None, False
        for entry in found:  # One bad conversation does not hide the rest of a dataset.
            try:
                transcript = read(entry.document(), history=True)
            except InputError as error:
                failure = error
            else:
                any_read = True
                yield from self._of_transcript(transcript)
        if failure and not any_read:
            raise failure

    def _of_transcript(self, transcript: Transcript) -> Iterator[Passage]:
        for message in without_replays(transcript, is_continued=self.is_resuming):
            if transcript.format == "codex" and message.kind == "task" and message.scripted:
                self._is_scripted = True
            if message.kind == "tools":
                continue
            timestamp = read_stamp(message.timestamp) or self._modified
            place = Passage("", timestamp=timestamp, line=self._done.lines + message.line)
            for part in message.parts:
                if part.kind not in ("media", "opaque") and not self._is_lookup(part):
                    yield from self._of_part(part, message, place)

    def _is_lookup(self, part: Part) -> bool:
        """Whether it is a call that only asks memcli, or the result of one."""
        call, lookups = part.call_id or "", self._calls.lookups
        if part.kind == "result" and call in lookups:
            lookups.remove(call)
            return True
        if part.kind == "call" and is_own_call(part):
            lookups.append(call)
            return True
        return False

    def _of_part(self, part: Part, message: Message, place: Passage) -> Iterator[Passage]:
        kind = _kind_of(part, message)
        speaker = message.name if message.role != "tool" else ""
        labels = place._replace(role=author(message.role, kind), kind=kind, tool=part.tool, speaker=speaker)
        sender = SCRIPT if message.scripted or self._is_scripted else ""
        if kind == "result":
            call = self._open_calls.pop(part.call_id, _EARLIER_CALL)
            labels = self._calls.close(call, part, labels._replace(tool=part.tool or message.name))
        elif part.tool:
            self._open_calls[part.call_id] = part
            labels = self._calls.open(part, labels)
        elif kind == "task":
            labels = labels._replace(tool=sender)
        if is_injected(part.text, kind):
            return
        passages = _passages(readable(part.text, part.kind).replace(part.user_words, ""), labels)
        if kind == "result" and not passages:  # A result with no text still says that its call worked.
            yield labels
        yield from passages
        if part.user_words:
            yield from _passages(part.user_words, place._replace(role="user", kind="task", tool=sender))


def _kind_of(part: Part, message: Message) -> str:
    if part.injected:
        return "notice"
    if part.kind in _KINDS:
        return _KINDS[part.kind]
    return "reply" if message.kind == "call" else message.kind  # What the agent writes beside a call is a reply.


def _passages(text: str, labels: Passage) -> list[Passage]:
    return [labels._replace(text=piece, piece=number) for number, (_, piece) in enumerate(pieces(text))]
