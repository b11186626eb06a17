"""OpenTelemetry's conventions for generative AI: lists of messages, and spans that hold such lists."""

from memcli.formats.common.block_list import blocks_in
from memcli.formats.common.content import Origin
from memcli.formats.common.format import Format, Log, Sample
from memcli.formats.otel.messages import PART_TYPES, messages_in
from memcli.formats.otel.spans import TraceSpan, read_spans, spans_in
from memcli.jsonfile.document import Document

_SPAN_KEYS = frozenset({"resourceSpans", "resource_spans", "attributes"})


def detect(sample: Sample) -> bool:
    if not _SPAN_KEYS.isdisjoint(sample.keys):
        return any(next(spans_in(record, Origin(0, None)), None) for record in sample.records)
    return any(block.get("type") in PART_TYPES and "text" not in block for block in blocks_in(sample, "parts"))


def read(document: Document, log: Log) -> None:
    spans: list[TraceSpan] = []
    for index, line, record in document.records():
        spans += spans_in(record, Origin(line, index))
        log.messages += messages_in([record], Origin(line, index))
    if spans:
        read_spans(spans, log)


FORMAT = Format("otel", "OpenTelemetry GenAI", detect, read, loose_list_keys=("spans",))
