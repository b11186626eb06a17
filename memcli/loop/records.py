"""Reading a history a few messages at a time, as they arrive."""

from collections.abc import Sequence
from typing import Any

from memcli.errors import UsageError
from memcli.formats.common.format import Format, Log, Sample
from memcli.formats.table import FORMATS
from memcli.jsonfile.document import Document
from memcli.jsonfile.source import Source
from memcli.jsonfile.values import parse
from memcli.objects import record_of
from memcli.reading import read_one


def format_after(known: Format | None, record: bytes, history: Sequence[Any]) -> Format:
    """Plain messages suit several formats, so any message can show that the history is of a more particular one."""
    sample = Sample([parse(record)], {})
    spec = next((spec for spec in FORMATS.values() if spec is known or spec.detect(sample)), None)
    # Alone, an item such as an MCP server's list of tools shows nothing, and it would go uncounted.
    if spec is FORMATS["openai-chat"] and "type" in sample.keys and "role" not in sample.keys:
        return FORMATS["openai-responses"]
    if spec is None:
        spec = read_one(_source(list(map(record_of, history)))).spec
    if spec.insert is None:
        raise UsageError(f"the {spec.name} format is read-only; convert it with memcli.prune(..., to='openai-chat')")
    return spec


def document_of(records: Sequence[bytes]) -> Document:
    return Document(_source(records))


def read_records(spec: Format, records: Sequence[bytes]) -> Log:
    log = Log(wants_history=False)
    spec.read(document_of(records), log)
    return log


def _source(records: Sequence[bytes]) -> Source:
    return Source.of_bytes(b"\n".join(records), "messages")
