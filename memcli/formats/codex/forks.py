"""The history that a fork inherits. Its file holds only the parent's id, and a byte offset into the parent's file."""

from collections.abc import Iterator
from pathlib import Path

from memcli.clients.codex import Codex
from memcli.errors import InputError
from memcli.jsonfile.document import Document
from memcli.jsonfile.source import Source
from memcli.jsonfile.values import Json, as_count, as_dict, as_str


def inherited_records(base: Json) -> Iterator[Json]:
    """The records that a `history_base` stands for, oldest first. Raises LookupError where the client would fail."""
    ancestors: dict[str, tuple[Document, int]] = {}
    try:
        while base:
            thread = as_str(base.get("thread_id"))
            if thread in ancestors:
                break
            document, end = Document(Source.open(_find(thread))), as_count(base.get("end_byte_offset"))
            if document.source.size < end:
                raise LookupError(f"the file of its parent session {thread} has shrunk")
            ancestors[thread] = document, end
            header = next((record for _, _, record in document.records()), {})
            base = as_dict(as_dict(header.get("payload")).get("history_base"))
        for document, end in reversed(ancestors.values()):
            for index, _, record in document.records():
                if document.ends[index] > end:
                    break
                yield record
    except InputError as error:
        raise LookupError(str(error)) from error


def _find(thread: str) -> Path:
    """Looks where the client does, wherever the fork itself lies."""
    for log in Codex().logs():
        if thread and log.path.removesuffix(".zst").endswith(f"-{thread}.jsonl"):
            return Path(log.path)
    raise LookupError(f"its parent session {thread} is not in {Codex().log_folder()}")
