"""One conversation as a sequence of JSON records, each with its place in the source."""

import json
from array import array
from collections.abc import Iterator
from typing import Any

from memcli.errors import InputError
from memcli.jsonfile import limits
from memcli.jsonfile.source import Source
from memcli.jsonfile.spans import Scanner
from memcli.jsonfile.values import Json, parse, try_parse
from memcli.model import Fault

COMMENTS = (b"//", b"#")

Record = tuple[int, int, Json]
"""A record's index, line and value."""

PlacedValue = tuple[int, int, int, Any]
"""A value's start, end and line, and the value."""


class Document:
    """For JSON Lines it remembers where each record is, not what it holds, so bookkeeping costs almost no memory."""

    def __init__(self, source: Source, parsed: list[PlacedValue] | None = None, first_line: int = 1) -> None:
        """`parsed` is for JSON that had to be read whole. Without it, the source has one record a line."""
        self.source = source
        self.first_line = first_line
        self.is_list = False
        """Whether the records are the items of a JSON array."""
        self.envelope: Json = {}
        """The other keys of the object that holds the records, if there is one."""
        self.faults: list[Fault] = []
        self.starts, self.ends, self.lines = array("q"), array("q"), array("q")
        self.parsed = parsed

    def records(self) -> Iterator[Record]:
        """Read from the start. Positions and faults are complete once this is exhausted."""
        self.starts, self.ends, self.lines, self.faults = array("q"), array("q"), array("q"), []
        values = self._scan_lines() if self.parsed is None else self.parsed
        for start, end, line, value in values:
            self.starts.append(start)
            self.ends.append(end)
            self.lines.append(line)
            if isinstance(value, dict):
                yield len(self.starts) - 1, line, value
            else:
                self.faults.append(unreadable(line, "not a JSON object"))

    def raw(self, index: int) -> bytes:
        return self.source.read(self.starts[index], self.ends[index])

    def value(self, index: int) -> Json:
        value: Json = parse(self.raw(index))
        return value

    def _scan_lines(self) -> Iterator[PlacedValue]:
        for number, offset, line in self.source.lines():
            if line.startswith(b"{") and line.endswith(b"}\n"):  # Nearly every line, and no need to copy it.
                body, start, end = line, offset, offset + len(line) - 1
            else:
                body = line.strip()
                if not body or body.startswith(COMMENTS):
                    continue
                start = offset + line.index(body[:1])
                end = start + len(body)
            try:
                value = self._parse(body, number)
            except ValueError as error:
                yield from self._salvage(body.rstrip(), start, number, cause_of(error))
            else:
                yield start, end, number, value

    def _salvage(self, body: bytes, offset: int, line: int, cause: str) -> list[PlacedValue]:
        """The whole records of a line that holds several, of which the first or the last may be torn."""
        found: list[PlacedValue] = []
        spans = Scanner(body).values() if body.startswith(b"{") else ()
        try:
            for start, end, _ in spans:
                found.append((offset + start, offset + end, line, self._parse(body[start:end], line)))
        except (ValueError, RecursionError):
            cause = "the rest of the line is not JSON" if found else cause
        else:
            if found:
                self.faults.append(Fault("joined-records", line, f"{len(found)} records on one line"))
                return found
        start = 0 if found else _restart_in(body)
        value = try_parse(body[start:]) if start else None
        if isinstance(value, dict):
            found.append((offset + start, offset + len(body), line, value))
            cause = "the start of the line is not JSON"
        self.faults.append(unreadable(line, cause))
        return found

    def _parse(self, data: bytes, line: int) -> Any:
        try:
            return parse(data)
        except RecursionError:
            raise too_deep(self.source.name, line) from None


def _restart_in(line: bytes) -> int:
    """Where a second record starts that opens with the same key as the line does, or else 0.

    A writer that was killed and started again leaves a whole record straight after a torn one.
    """
    if not line.startswith(b'{"'):
        return 0
    first_key = line[: line.find(b":") + 1]
    start = line.rfind(first_key, 1)
    if start < 0 or line[start - 1] in b"[:, ":  # After one of these, it is a value inside the first record.
        return 0
    return start


def unreadable(line: int, cause: str) -> Fault:
    return Fault("unreadable-line", line, f"unreadable line: {cause}")


def too_deep(name: str, line: int) -> InputError:
    return InputError(f"{name}:{line}: JSON nested deeper than the limit of {limits.MAX_NESTING} levels")


def cause_of(error: ValueError) -> str:
    if isinstance(error, UnicodeDecodeError):
        return "not UTF-8 text"
    if not isinstance(error, json.JSONDecodeError):
        return "not valid JSON"
    if error.pos >= len(error.doc.rstrip()) or error.msg.startswith("Unterminated"):
        return "not valid JSON (it is cut short)"
    detail = error.msg.removesuffix(" at")
    return f"not valid JSON ({detail[:1].lower()}{detail[1:]})"
