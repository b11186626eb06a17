"""Frameworks' messages: a role and a list of blocks, which each framework spells in its own way."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from memcli.formats.common.content import Origin, messages_of, role_of, unknown_part
from memcli.formats.common.format import Format, Log, Sample
from memcli.formats.common.message_list import read_message_list
from memcli.formats.common.new_results import NewResult, ResultsEnd
from memcli.formats.common.unread import unread_fields
from memcli.jsonfile.changes import Changes
from memcli.jsonfile.document import Document
from memcli.jsonfile.values import Json, as_dict, as_list, as_str
from memcli.model import JsonPath, Message, Part, Role


def _plain_role(role: Role) -> Json:
    return {"role": role}


@dataclass(frozen=True)
class Spelling:
    """How one framework writes its messages."""

    key: str
    """The key of a message that holds its blocks."""
    read_block: Callable[[Json, JsonPath], Part | None]
    """None for a block that is never sent."""
    text_block: Callable[[str], Json]
    result_block: Callable[[Part, str], Json]
    """For repair: the answer to a call."""
    head: Callable[[Role], Json] = _plain_role
    """The other fields of a new message."""
    results_share_a_message: bool = True

    def parts(self, record: Json) -> list[Part]:
        content = record.get(self.key)
        parts = [Part("text", content, (self.key,))] if isinstance(content, str) else self._parts(as_list(content))
        return [*parts, *unread_fields(record, (self.key,))]

    def _parts(self, blocks: list[Any]) -> Iterator[Part]:
        for index, block in enumerate(blocks):
            part = self.read_block(block, (self.key, index)) if isinstance(block, dict) else unknown_part(block)
            if part is None:
                continue
            # Frameworks keep the blank text that models send before a call, and leave it out of requests.
            is_blank = part.kind == "text" and not part.text.strip()
            if not is_blank or (len(blocks) == 1 and not part.sealed):
                yield part

    def messages(self, record: Json, line: int, index: int) -> list[Message]:
        role = role_of(record)
        parts = self.parts(record)
        if role == "assistant":  # A result here is from a tool that the provider ran, and has to keep its shape.
            parts = [replace(part, path=None) if part.kind == "result" else part for part in parts]
        return messages_of(role, parts, Origin(line, index, name=as_str(record.get("name")))) if role else []

    def read(self, document: Document, log: Log) -> None:
        read_message_list(document, log, self.messages)

    def insert(self, changes: Changes, note: Message, before: Message) -> None:
        assert before.record is not None
        changes.inserted[before.record].append({**self.head(note.role), self.key: [self.text_block(note.text)]})

    def add_text(self, record: Json, call: Part, text: str) -> None:
        blocks = record.get(self.key)
        if not isinstance(blocks, list):
            blocks = record[self.key] = []
        parts = [self.read_block(block, ()) if isinstance(block, dict) else None for block in blocks]
        if len(parts) == 1 and parts[0] and parts[0].kind == "text":  # It is blank.
            blocks.clear()
        calls = (position for position, part in enumerate(parts) if part and part.kind == "call")
        blocks.insert(next(calls, len(blocks)), self.text_block(text))

    def add_results(self, changes: Changes, results: list[NewResult], end: ResultsEnd) -> None:
        blocks = [result.original or self.result_block(result.exchange.call, result.text) for result in results]
        if not self.results_share_a_message:
            changes.inserted[end.record] += ({**self.head("tool"), self.key: [block]} for block in blocks)
        elif end.after.kind == "result" and end.after.record is not None:
            positions = [int(part.path[1]) for part in end.after.parts if part.kind == "result" and part.path]
            after_last = max(positions, default=-1) + 1
            changes.edit(end.after.record)[self.key][after_last:after_last] = blocks
        else:
            changes.inserted[end.record].append({**self.head("tool"), self.key: blocks})

    def format(self, name: str, title: str, detect: Callable[[Sample], bool], **fields: Any) -> Format:
        """`fields` are those of a Format."""
        defaults = {
            "read": self.read,
            "insert": self.insert,
            "add_results": self.add_results,
            "add_text": self.add_text,
            "alternation": "as-given",
        }
        return Format(name, title, detect, **{**defaults, **fields})


def blocks_in(sample: Sample, key: str) -> Iterator[Json]:
    """The blocks that the sample's messages hold under `key`."""
    if key in sample.keys:
        for record in sample.records:
            blocks = record.get(key)
            if isinstance(blocks, list):
                yield from map(as_dict, blocks)


def has_calls(sample: Sample) -> bool:
    """Whether there are OpenAI's calls, or Anthropic's results. Cline has Anthropic's calls, but results as text."""
    return "tool_calls" in sample.keys or any("tool_use_id" in block for block in blocks_in(sample, "content"))
