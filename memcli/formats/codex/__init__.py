"""Codex rollout files: `{timestamp, type, payload}` records in the order that they happened."""

from memcli.formats.codex.ordinals import add_results, insert, renumber
from memcli.formats.codex.reader import read
from memcli.formats.common.format import Format, Sample

_RECORD_TYPES = ("session_meta", "response_item", "turn_context", "compacted")


def detect(sample: Sample) -> bool:
    return any(r.get("type") in _RECORD_TYPES and isinstance(r.get("payload"), dict) for r in sample.records)


FORMAT = Format("codex", "Codex", detect, read, insert, add_results, renumber)
