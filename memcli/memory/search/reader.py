"""The passages of a transcript or a text document, or of only the part that has been appended to one."""

import json
import zlib
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from memcli.analysis.calls import describe
from memcli.analysis.previews import has_exited, running_process
from memcli.analysis.user_words import is_refusal, user_words
from memcli.errors import InputError, NotTranscriptError
from memcli.jsonfile.document import Document
from memcli.jsonfile.source import Source
from memcli.memory.search.passages import FAILED, REFUSED, RUNNING, WORKED, Passage, pieces, readable
from memcli.model import Message, Part
from memcli.model.transcript import every_message
from memcli.reading import read, split
from memcli.system.compression import uncompressed_name
from memcli.system.times import read_stamp, stamp

_DOCUMENT = "document"
_TRANSCRIPT_SUFFIXES = (".jsonl", ".json", ".ndjson", ".traj")
_KINDS = {"reminder": "notice", "thinking": "thinking", "call": "call", "result": "result"}


class _Progress(NamedTuple):
    size: int = 0
    checksum: int = 0
    lines: int = 0


class _Calls(NamedTuple):
    """Pairs results with calls. A long command ends in the result of a later call, which polls it."""

    tools: dict[str, str]
    """Of each call that has no result yet."""
    running: dict[str, str]
    """The call that started each process."""
    polls: dict[str, str]
    """The process that each open call polls."""

    def open(self, call: Part, labels: Passage) -> Passage:
        own = call.call_id or ""
        self.tools[own] = call.tool
        if self.running and (target := describe(call).target) in self.running:
            self.polls[own] = target
        return labels._replace(call=own)

    def close(self, result: Part, labels: Passage) -> Passage:
        own = result.call_id or ""
        tool, polled = self.tools.pop(own, "") or labels.tool, self.polls.pop(own, "")
        verdict = REFUSED if is_refusal(result.text) else FAILED if result.failed else WORKED
        if process := running_process(result.text):
            self.running.setdefault(process, own)
            verdict = RUNNING
        elif has_exited(result.text):
            own = self.running.pop(polled, own)
        return labels._replace(tool=tool, call=own, verdict=verdict)


class FileReader:
    """`state` is empty, or what an earlier reader of the same file ended with."""

    def __init__(self, path: str, modified: float, state: str) -> None:
        self._source = Source.open(path)
        self._modified = stamp(datetime.fromtimestamp(modified, UTC))
        self._done = _Progress()
        self._format: str | None = None
        self._calls = _Calls({}, {}, {})
        if state:
            done, format, calls = json.loads(state)
            if self._advance(_Progress(), done[0]) == tuple(done):
                self._done, self._format, self._calls = _Progress(*done), format, _Calls(*calls)
        self.is_resuming = self._done.size > 0
        """Whether the file still starts with what was read before, so that only the rest is read."""

    @property
    def state(self) -> str:
        size = self._source.size
        if self._source.read(max(size - 1, 0), size) != b"\n":  # The last line may be half written.
            return ""
        return json.dumps([self._advance(self._done, size), self._format, self._calls])

    def passages(self) -> Iterator[Passage]:
        source = self._source
        rest = Source.of_chunks(source.chunks(self._done.size), source.name) if self.is_resuming else source
        if self._format != _DOCUMENT:
            try:
                yield from self._of_transcripts(rest)
            except InputError as error:
                if self.is_resuming and isinstance(error, NotTranscriptError):  # Only bookkeeping was appended.
                    return
                if self.is_resuming or uncompressed_name(source.name.lower()).endswith(_TRANSCRIPT_SUFFIXES):
                    raise
                self._format = _DOCUMENT
        if self._format == _DOCUMENT:
            yield from self._of_document(rest)

    def _advance(self, done: _Progress, size: int) -> _Progress:
        _, checksum, lines = done
        for chunk in self._source.chunks(done.size, size):
            checksum, lines = zlib.crc32(chunk, checksum), lines + chunk.count(b"\n")
        return _Progress(min(size, self._source.size), checksum, lines)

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
            self._format = None if found.is_list or transcript.format == "openai-chat" else transcript.format
            yield from self._of_messages(every_message(transcript))
            return
        failure, any_read = None, False
        for entry in found:  # One bad conversation does not hide the rest of a dataset.
            try:
                transcript = read(entry.document(), history=True)
            except InputError as error:
                failure = error
            else:
                any_read = True
                yield from self._of_messages(every_message(transcript))
        if failure and not any_read:
            raise failure

    def _of_messages(self, messages: Iterable[Message]) -> Iterator[Passage]:
        for message in messages:
            timestamp = read_stamp(message.timestamp) or self._modified
            line = self._done.lines + message.line
            for part in message.parts if message.kind != "tools" else ():
                if part.kind in ("media", "opaque"):
                    continue
                kind = _KINDS.get(part.kind) or ("reply" if message.kind == "call" else message.kind)
                speaker = message.name if message.role != "tool" else ""
                labels = Passage("", message.role, kind, part.tool, speaker, timestamp, line=line)
                if kind == "result":
                    labels = self._calls.close(part, labels._replace(tool=part.tool or message.name))
                elif part.tool:
                    labels = self._calls.open(part, labels)
                text = readable(part.text, part.kind)
                typed = user_words(text, labels.tool) if kind == "result" else ""
                # A result with no text still says that its call worked.
                yield from _passages(text.replace(typed, ""), labels) or [labels] * (kind == "result")
                yield from _passages(typed, Passage("", "user", "task", timestamp=timestamp, line=line))


def _passages(text: str, labels: Passage) -> list[Passage]:
    return [labels._replace(text=piece, piece=number) for number, (_, piece) in enumerate(pieces(text))]
