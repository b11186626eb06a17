"""Giving each cut text its reference, and collecting what the archive has to hold."""

import json
from collections.abc import Iterable

from memcli.analysis.context import Context
from memcli.memory.cuts import FOLD, Cut, ref_of
from memcli.model import Message, Part
from memcli.model.markers import find_digest
from memcli.pruning.excerpts import earlier_cut

_MEDIA_NOTE = "(media, which `memcli restore` brings back with the file)"


class References:
    """A text that already has a marker keeps its reference: an excerpt is never archived as an original."""

    def __init__(self, context: Context, archives: bool, placeholder: str | None) -> None:
        self.cuts: list[Cut] = []
        self._context = context
        self._archives = archives
        self._placeholder = placeholder

    def of_part(self, part: Part, message: Message) -> str | None:
        if message.kind == "digest" and (marker := find_digest(part.text)):
            return marker[1]
        earlier = earlier_cut(part)
        return earlier.ref if earlier else self._new(part, message)

    def _new(self, part: Part, message: Message) -> str | None:
        if self._placeholder or not self._archives:
            return self._placeholder if self._archives else None
        text = "\n".join(filter(None, [part.text, _MEDIA_NOTE])) if part.media_tokens else part.text
        kind = part.kind if part.kind in ("call", "result", "thinking") else message.kind
        kind = "reply" if kind == "call" != part.kind else kind
        source, tool = self._context.transcript.source, self._context.tool_of.get(part, "")
        self.cuts.append(
            Cut(text, ref_of(text), kind, message.role, tool, source, message.line, message.timestamp or "")
        )
        return self.cuts[-1].ref

    def of_messages(self, messages: Iterable[Message]) -> str | None:
        if self._placeholder or not self._archives:
            return self._placeholder if self._archives else None
        listing = [
            # Of a text that was cut with no archive, the excerpt is all that is left to keep.
            (self._heading(part, message), self.of_part(part, message) or self._new(part, message))
            for message in messages
            for part in message.parts
            if part.text.strip() or part.media_tokens
        ]
        text = json.dumps(listing)
        self.cuts.append(Cut(text, ref_of(text), FOLD))
        return self.cuts[-1].ref

    def _heading(self, part: Part, message: Message) -> str:
        if part.kind in ("call", "result"):
            return f"{self._context.tool_of.get(part, 'tool')} {'error' if part.failed else part.kind}"
        return "thinking" if part.kind == "thinking" else "notice" if message.kind == "notice" else message.role
