"""A fork holds no history of its own making, only a byte offset into its parent's file."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from memcli.errors import InputError
from memcli.formats.document import Document
from memcli.formats.source import Source
from memcli.formats.values import Json, as_count, as_dict, as_str
from memcli.system.agent_folders import codex_archive, codex_logs


def inherited_records(base: Json) -> Iterator[Json]:
    """The records that a `history_base` stands for, oldest first. Raises LookupError where the client would fail."""
    ancestors: dict[str, tuple[Document, int]] = {}
    try:
        while base and (thread := as_str(base.get("thread_id"))) not in ancestors:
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
    for path in chain(codex_logs().rglob("rollout-*.jsonl"), codex_archive().rglob("rollout-*.jsonl")):
        if thread and path.stem.endswith(f"-{thread}"):
            return path
    raise LookupError(f"its parent session {thread} is not in {codex_logs()}")
