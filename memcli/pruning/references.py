"""Giving each cut text its reference, and collecting what the archive has to hold."""

import json
import zlib
from collections.abc import Iterable, Sequence
from functools import cached_property

from memcli.analysis.context import Context
from memcli.jsonfile.document import Document
from memcli.memory.cuts import FOLD, Cut, ref_of
from memcli.memory.search.own_output import OWN_TOOL, is_own_call
from memcli.model import Message, Part
from memcli.model.markers import REF_DIGITS, Retrieval, without_notes


class References:
    """Text that looks like an excerpt or a digest is archived like any other, since it may only be an imitation."""

    def __init__(
        self, context: Context, document: Document | None, retrieval: Retrieval | None, *, is_draft: bool
    ) -> None:
        self.cuts: list[Cut] = []
        self._context, self._document = context, document
        self.is_draft = is_draft
        self.retrieval = retrieval
        self._is_real = retrieval is not None and not is_draft
        self._draft_ref = "0" * REF_DIGITS if retrieval else None

    def of_part(self, part: Part, message: Message, *, keeps_notes: bool = False) -> str | None:
        """With `keeps_notes`, the notes at its end stay where they are, and are not archived."""
        if not self._is_real:
            return self._draft_ref
        text = without_notes(part.text) if keeps_notes else part.text
        if part.media_tokens:
            text += f"\n(media {self._checksum([message])}, which `memcli restore` brings back with the file)"
        kind, role = _kind_of(part, message), message.role
        source = self._context.transcript.source
        tool = OWN_TOOL if part in self._lookups else self._context.tool_of.get(part, "")
        if part.kind == "result" and part.user_words == text:  # Otherwise some of it is the tool's.
            kind, role = "task", "user"
        self.cuts.append(Cut(text, ref_of(text), kind, role, tool, source, message.line, message.timestamp or ""))
        return self.cuts[-1].ref

    def of_messages(self, messages: Sequence[Message]) -> str | None:
        return self.of_parts((part, message) for message in messages for part in message.parts)

    def of_parts(self, parts: Iterable[tuple[Part, Message]]) -> str | None:
        if not self._is_real:
            return self._draft_ref
        parts = list(parts)
        listing = [
            (self._heading(part, message), self.of_part(part, message))
            for part, message in parts
            if part.text.strip() or part.media_tokens
        ]
        text = json.dumps({"texts": listing, "records": self._checksum([message for _, message in parts])})
        self.cuts.append(Cut(text, ref_of(text), FOLD))
        return self.cuts[-1].ref

    @cached_property
    def _lookups(self) -> set[Part | None]:
        """The calls that only ask memcli, and their results. The archive does not pair them, so it gets a label."""
        exchanges = (outcome.exchange for outcome in self._context.outcomes)
        return {part for own in exchanges if is_own_call(own.call) for part in (own.call, own.result)}

    def _checksum(self, messages: Sequence[Message]) -> str:
        """Covers what no text holds, such as images and ids. Different files must not prune to the same bytes."""
        checksum = 0
        for record in dict.fromkeys(message.record for message in messages):
            if self._document and record is not None:
                checksum = zlib.crc32(self._document.raw(record), checksum)
        return f"{checksum:08x}"

    def _heading(self, part: Part, message: Message) -> str:
        if part.kind in ("call", "result"):
            return f"{self._context.tool_of.get(part, 'tool')} {'error' if part.failed else part.kind}"
        if part.kind == "thinking":
            return "thinking"
        return "notice" if message.kind == "notice" else message.role


def _kind_of(part: Part, message: Message) -> str:
    if part.kind in ("call", "result", "thinking"):
        return part.kind
    return "reply" if message.kind == "call" else message.kind  # The words beside a call are a reply.
