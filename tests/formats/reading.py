"""Reading transcripts from memory, and reducing them to what a test compares."""

from memcli.analysis.structure import structure_faults
from memcli.jsonfile.source import Source
from memcli.reading import read, split
from tests.support import SAMPLES, jsonl

SAMPLE_FILES = sorted(path for path in SAMPLES.iterdir() if path.suffix != ".md" and path.stem != "dataset")


def transcript_of(content, **options):
    """`content` is a file's bytes, or its records."""
    data = content if isinstance(content, bytes) else jsonl(content)
    return read(split(Source.of_bytes(data, "t.jsonl")), **options)


def bytes_of(transcript):
    return b"".join(transcript.document.source.chunks())


def kinds(transcript):
    return [message.kind for message in transcript.messages]


def said(transcript):
    return [(message.kind, message.text) for message in transcript.messages]


def calls(transcript):
    return [call for step in transcript.steps for call in getattr(step, "tool_calls", ())]


def faults(transcript):
    return [(fault.code, fault.line) for fault in structure_faults(transcript)]
