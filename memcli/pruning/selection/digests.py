"""The texts that are made of chosen pieces: excerpts, and the records of a note. And reading those back."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from memcli.model.clipping import with_ending
from memcli.model.markers import GAP, QUOTE, RECORD, UNMARKED_CHARS, digest_body, steps_behind
from memcli.pruning.selection.features import COLOUR, without_line_number
from memcli.pruning.selection.pieces import Text
from memcli.pruning.selection.records import CHANGED, READ, files_record

Kept = Mapping[Text, set[int]]

_MOST_OTHER_FILES = 8
_FIRST_FORM = re.compile(r"^- (?:(?:Answered|Said): )|^(- )(?=\S+: )|^  ", re.MULTILINE)
"""How the first release opened the agent's words, a call, and a line that went on from either."""


class QuotedRecord(NamedTuple):
    record: str
    runs: list[list[str]]
    """The lines that it quotes, divided at each gap."""


def excerpt(text: Text, indexes: Iterable[int], unmarked_chars: int = 0) -> str:
    """The segments at these indexes. A gap at either end is marked only if it is longer than `unmarked_chars`."""
    segments, expected, kept = text.segments, 0, ""
    for index in sorted(indexes):
        segment, omitted = segments[index], segments[expected:index]
        is_gap = bool(omitted) and (bool(kept) or sum(map(len, omitted)) > unmarked_chars)
        if is_gap and not segment.lstrip().startswith(GAP):
            kept = with_ending(kept).rstrip()
            if omitted[-1].endswith("\n") or not omitted[-1]:
                kept += "\n"
            elif not segment.startswith(" "):
                kept += " "
        kept += segment
        expected = index + 1
    return with_ending(kept) if sum(map(len, segments[expected:])) > unmarked_chars else kept


def choose_said(texts: Iterable[Text], kept: Kept, *, precedes_call: bool) -> Kept:
    """An announcement with no call after it would teach a model to say what it will do, and then that it is done."""
    said = {}
    for text in (text for text in texts if text.style == "prose" and text in kept):
        indexes = kept[text] if precedes_call else kept[text] - text.announcements
        if indexes:
            said[text] = indexes
    return said


def write_said(said: Kept) -> str:
    """The agent's own words, a paragraph for each of its messages. A gap stands where a call followed."""
    paragraphs = []
    for text, indexes in said.items():
        words = excerpt(text, indexes, UNMARKED_CHARS).strip()
        paragraphs.append(with_ending(words) if text.block.has_calls else words)
    return "\n\n".join(paragraphs)


def write_records(texts: Sequence[Text], kept: Kept) -> str:
    """Files that were read, or changed, one after another share a record."""
    entries: list[tuple[str, list[str]]] = []
    for text in texts:
        if text.style == "record" and text in kept:
            entries.append((text.segments[0], []))
        elif text.style == "quoted" and text in kept and entries:
            entries[-1][1].extend(_quoted(text, kept[text]))
    if others := _other_changes(texts, kept):
        entries.append((files_record(CHANGED, others), []))
    rows: list[str] = []
    listing = ""
    for record, quoted in entries:
        verb = next((verb for verb in (CHANGED, READ) if record.startswith(verb)), "")
        if quoted or "; " in record:
            verb = ""
        if verb and verb == listing:
            listed = rows[-1].removeprefix(RECORD + verb).split(", ")
            rows[-1] = RECORD + verb + ", ".join(dict.fromkeys([*listed, *record.removeprefix(verb).split(", ")]))
        else:
            rows += [RECORD + record + (":" if quoted else ""), *quoted]
        listing = verb
    return "\n".join(rows)


def read_digest(digest: str) -> tuple[list[QuotedRecord | str], int]:
    """Its records, the agent's words that an earlier release put between them, and the steps that it stands for."""
    body = digest_body(digest)
    if " earlier step" in digest[:25]:
        body = _FIRST_FORM.sub(_later_form, body)
    entries: list[QuotedRecord | str] = []
    for line in re.findall(r"[^\n]*\n|[^\n]+", body):
        last = entries[-1] if entries else None
        if line.startswith(RECORD):
            entries.append(QuotedRecord(line.removeprefix(RECORD).rstrip().removesuffix(":"), [[]]))
        elif isinstance(last, QuotedRecord) and line.startswith(QUOTE):
            quoted = line.removeprefix(QUOTE).removesuffix("\n") + "\n"
            if quoted.strip() == GAP:
                last.runs.append([])
            else:
                last.runs[-1].append(quoted)
        elif isinstance(last, QuotedRecord) and line.strip():
            # An empty line always stood before the agent's words, so this is the rest of a path with a line break.
            entries[-1] = last._replace(record=f"{last.record} {line.strip()}")
        elif isinstance(last, str) and not last.endswith("\n\n\n"):
            entries[-1] = last + line
        else:
            entries.append(line)
    return [entry for entry in entries if isinstance(entry, QuotedRecord) or entry.strip()], steps_behind(digest)


def _later_form(opening: re.Match[str]) -> str:
    """What took the place of a line's opening after the first release."""
    is_call = opening[1] is not None
    if is_call:
        return RECORD
    return QUOTE if opening[0] == "  " else "\n"


def _other_changes(texts: Sequence[Text], kept: Kept) -> list[str]:
    """A note that named only some of the files that were changed would be taken to name them all."""
    named = {file for text in texts if text in kept for file in text.changed}
    others = list(dict.fromkeys(file for text in texts for file in text.changed if file not in named))
    if len(others) > _MOST_OTHER_FILES:
        return [f"{len(others)} {'other ' if named else ''}files"]
    return [file.rpartition("/")[2] for file in others]


def _quoted(text: Text, indexes: set[int]) -> Iterator[str]:
    """Every line is quoted, so that nothing from a tool can pass for a record."""
    lacks_only_wrapper = text.part and min(indexes) == 1 and len(text.segments[0]) < UNMARKED_CHARS
    kept = excerpt(text, indexes, unmarked_chars=len(text.segments[0]) if lacks_only_wrapper else 0)
    for line in map(without_line_number, COLOUR.sub("", kept).splitlines()):
        if line.strip():
            yield QUOTE + line.rstrip()
