"""The text of a digest: the agent's own words, with a record wherever a tool's work is worth knowing."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from memcli.model.markers import GAP, QUOTE, RECORD, digest_body, is_summary, steps_behind
from memcli.pruning.selection.features import COLOUR, without_line_number
from memcli.pruning.selection.pieces import Text
from memcli.pruning.selection.records import CHANGED, NAMES, READ

_MARKED_CHARS = 150
"""A shorter omission at the edge of a remark is only an announcement, which the digest's marker covers."""
_GAP_ROW = QUOTE + GAP
_CLOSERS = " \t})];,"
"""After a gap, a line of these only closes something that is not shown."""
_CLIPPED = re.compile(rf"`((.{{20}}\S*) .*) {re.escape(GAP)}`")
_FIRST_FORM = re.compile(r"^- (?:(?:Answered|Said): )|^(- )(?=\S+: )|^  ", re.MULTILINE)
"""How the first release opened the agent's words, a call, and a line that went on from either."""


class Entry(NamedTuple):
    record: str
    runs: list[list[str]]
    """The lines that it quotes, divided at each gap."""


def write_digest(texts: Iterable[Text], kept: Mapping[Text, set[int]]) -> str:
    """An empty line separates the agent's words from a record, and two separate one of its messages from the next."""
    rows: list[str] = []
    last: Text | None = None
    record = ""
    for text in texts:
        if not (indexes := sorted(kept.get(text, ()))):
            continue
        if text.style == "quoted":
            if not (quoted := list(_quoted(text, indexes))):
                continue
            if not last or last.style == "record":
                if text.caption and (clipped := _CLIPPED.search(rows[-1])) and clipped[1] in quoted[0]:
                    rows[-1] = rows[-1].replace(clipped[1], clipped[2])  # The quotation says it all.
                rows[-1] += f". {text.caption}:" if text.caption else ":"
            elif last.caption:
                rows.append(f"{RECORD}It gave:")
            else:
                quoted = [_GAP_ROW] * (rows[-1] != _GAP_ROW) + quoted[quoted[:1] == [_GAP_ROW] :]
            rows += quoted
        elif text.style == "names":
            rows.append(RECORD + NAMES + ", ".join(map(text.segments.__getitem__, indexes)))
        elif text.style == "record":
            if last and last.style == "quoted" and text.segments[0] == record and record.startswith((CHANGED, READ)):
                continue  # More of the same file.
            rows += [""] if last and last.style == "prose" else []
            rows.append(RECORD + (record := text.segments[0]))
        else:
            rows += [] if last is None else ["\n" if last.style == "prose" else ""]
            rows += [excerpt(text, indexes, _MARKED_CHARS).strip()]
        last = text
    return "\n".join(_joined(rows))


def excerpt(text: Text, indexes: list[int], unmarked_chars: int = 0) -> str:
    """The segments at these indexes. A gap at either end is marked only if it is longer than `unmarked_chars`."""
    segments, expected = text.segments, 0
    pieces: list[str] = []
    for index in indexes:
        omitted = sum(map(len, segments[expected:index]))
        if (
            index > expected
            and (pieces or omitted > unmarked_chars)
            and not "".join(pieces[-1:]).rstrip().endswith(GAP)
        ):
            space = "" if not pieces or pieces[-1][-1:].isspace() else " "
            pieces.append(
                space + GAP + ("\n" if segments[index - 1].endswith("\n") or not segments[index - 1] else " ")
            )
        pieces.append(segments[index])
        expected = index + 1
    kept = "".join(pieces)
    if sum(map(len, segments[expected:])) > unmarked_chars and not kept.rstrip().endswith(GAP):
        return kept + ("" if not kept or kept[-1].isspace() else " ") + GAP
    return kept


def read_digest(digest: str) -> tuple[list[Entry | str], int]:
    """The records and the texts between them, and the number of steps that they stand for."""
    body = digest_body(digest)
    if " earlier step" in digest[:25] and not is_summary(digest):
        body = _FIRST_FORM.sub(lambda match: RECORD if match[1] else QUOTE if match[0] == "  " else "", body)
    entries: list[Entry | str] = []
    for line in body.splitlines(keepends=True):
        last = entries[-1] if entries else None
        if line.startswith(RECORD):
            entries.append(Entry(line.removeprefix(RECORD).rstrip().removesuffix(":"), [[]]))
        elif isinstance(last, Entry) and line.startswith(QUOTE):
            quoted = line.removeprefix(QUOTE).removesuffix("\n") + "\n"
            if quoted.strip() == GAP:
                last.runs.append([])
            else:
                last.runs[-1].append(quoted)
        elif isinstance(last, str) and not last.endswith("\n\n\n"):
            entries[-1] = last + line
        elif line.strip():
            entries.append(line)
    return entries, steps_behind(digest)


def _quoted(text: Text, indexes: list[int]) -> Iterator[str]:
    """Every line is quoted, so that nothing from a tool can pass for a record or for the agent's words."""
    is_wrapper = indexes[0] == 1 and text.segments[0] != "\n" and len(text.segments[0]) < 200
    shown = excerpt(text, indexes, len(text.segments[0]) if is_wrapper else 0)
    is_after_gap = False
    for line in map(without_line_number, COLOUR.sub("", shown).splitlines()):
        if line.strip(_CLOSERS if is_after_gap else None):
            is_after_gap = line.strip() == GAP
            yield QUOTE + line.rstrip()


def _joined(rows: list[str]) -> Iterator[str]:
    """Files that were read, or changed, one after another share a record."""
    previous = None
    for row in rows:
        verb = next((RECORD + verb for verb in (CHANGED, READ) if row.startswith(RECORD + verb)), None)
        if (
            previous
            and verb
            and previous.startswith(verb)
            and not (previous + row).count("; it ")
            and row[-1] != ":" != previous[-1]
        ):
            previous += "" if row.removeprefix(verb) in previous else f", {row.removeprefix(verb)}"
            continue
        yield from [] if previous is None else [previous]
        previous = row
    yield from [] if previous is None else [previous]
