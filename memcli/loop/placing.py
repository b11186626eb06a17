"""Putting notices into a copy of the caller's history, each before its request."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any

from memcli.jsonfile.changes import Changes
from memcli.jsonfile.values import Json
from memcli.loop.records import document_of
from memcli.loop.said import Said
from memcli.loop.window import Added
from memcli.model import Message, Part
from memcli.objects import message_like


def with_notices(history: Sequence[Any], said: Sequence[Said], texts: Mapping[int, str]) -> list[Any]:
    """`texts` are by the place of their request."""
    messages: list[Any] = []
    start = 0
    for place, text in sorted(texts.items()):
        request, spec = history[place], said[place].format
        notice = _record(text, said[place])
        messages += history[start:place]
        if said[place].request_path or spec.alternation == "required":
            messages.append(_joined(request, notice, said[place]))
        else:
            messages += [notice, request]
        start = place + 1
    return [*messages, *history[start:]]


def _record(text: str, request: Said) -> Json:
    if text not in request.notice_records:
        document = document_of([request.record])
        next(document.records())  # A document finds its records as they are read.
        changes, insert = Changes(document), request.format.insert
        assert insert
        insert(changes, Message("user", "notice", (Part("text", text),)), Message("user", "task", (), record=0))
        request.notice_records[text] = Added(changes.inserted[0][0])
    return request.notice_records[text]


def _joined(request: Any, notice: Json, said: Said) -> Any:
    """The notice as a block of the request, where a message of its own would be refused or out of order."""
    key = "parts" if "parts" in notice else "content"
    place = said.request_path[1] if said.request_path else 0
    assert isinstance(place, int)
    added = _field(message_like([request], dict(notice)), key)
    blocks = list(_field(request, key))
    blocks[place:place] = [{"type": "text", "text": added}] if isinstance(added, str) else added
    if isinstance(request, Mapping):
        return {**request, key: blocks}
    joined = copy(request)
    vars(joined)[key] = blocks
    return joined


def _field(message: Any, key: str) -> Any:
    return message[key] if isinstance(message, Mapping) else getattr(message, key)
