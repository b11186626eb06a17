"""A row for each message, in columns that share out the terminal's width."""

import re
from collections.abc import Iterable, Iterator, Sequence

from memcli.operations.inspect import MessageRow
from memcli.render.lines import LEVEL_STYLES, Line, fit
from memcli.render.text import short_number

_DECORATION = re.compile(r"\x1b\[[\d;]*m|[\u2500-\u257f\u2600-\u26ff\ufe0f]+|\b\d{1,6}→|</(?:tool_use_error|output)>")
_SHORTER = [
    (re.compile(long), short)
    for long, short in (
        (r"(?:repeated|polled) \w+ at step", "repeated at"),
        (r"superseded by a write at step", "changed at"),
        (r"(?:error )?(\w+) at step", r"\1 at"),
        (r"what the agent found or decided", "agent's finding"),
        (r"the user's answer to a call", "user's answer"),
        (r"one of the last three steps", "recent step"),
        (r"added by the client, not typed", "added by client"),
        (r"question to the user", "asks the user"),
        (r"latest user message", "latest task"),
        (r"the client's summary", "client's summary"),
    )
]
_FIXED_CELLS = len(" tokens critical  ") + 1


class MessageTable:
    """The columns suit all of `rows`, so that any choice of them lines up."""

    def __init__(self, rows: Sequence[MessageRow], width: int) -> None:
        self._step = max(len(str(max((row.step for row in rows), default=0))), 4)
        longest = max((len(_what(row)) for row in rows), default=0)
        self._what = min(max(longest, len("kind, tool")), max(width // 5 + 1, 10), 32)
        left = max(width - self._step - self._what - _FIXED_CELLS, 20)
        longest = max((len("; ".join(row.reasons)) for row in rows), default=0)
        self._why = min(max(left * 2 // 5, min(left // 2, 17)), max(longest, len("why")), 36)
        self._preview = left - self._why

    def header(self) -> Line:
        text = f"{'step':>{self._step}} {'kind, tool':{self._what}} tokens {'level':8} {'why':{self._why}} preview"
        return [(text, "bold")]

    def lines(self, rows: Iterable[MessageRow]) -> Iterator[Line]:
        for row in rows:
            tokens = short_number(row.tokens) if row.tokens > 99_999 else f"{row.tokens:,}"
            yield [
                (f"{row.step:>{self._step}} ", "dim"),
                (f"{fit(without_server(_what(row), self._what), self._what)} {tokens:>6} ", ""),
                (f"{row.importance:8} ", LEVEL_STYLES[row.importance]),
                (f"{fit(_why(row.reasons, self._why), self._why)} ", "dim"),
                (fit(_preview(row, self._preview), self._preview), ""),
            ]


def plain(text: str) -> str:
    """Without colour codes, box drawing, pictographs, line numbers and closing wrappers."""
    return _DECORATION.sub("", text)


def _what(row: MessageRow) -> str:
    return f"{row.kind} {row.tool}" if row.tool else row.kind


def _why(reasons: Sequence[str], width: int) -> str:
    """All the reasons, or else the first, in fewer words if need be, so that its step number shows."""
    text = "; ".join(reasons)
    if len(text) <= width:
        return text
    text = reasons[0]
    for long, short in _SHORTER:
        if len(text) > width:
            text = long.sub(short, text)
    return text


def path_end(path: str, width: int) -> str:
    """A path is told by its end."""
    return "…" + path[1 - width :] if len(path) > width else path


def without_server(text: str, width: int) -> str:
    """An MCP tool is told by its own name, which comes last."""
    return re.sub(r"\bmcp__\S+?__", "…", text) if len(text) > width else text


def _preview(row: MessageRow, width: int) -> str:
    text = plain(row.preview)
    return path_end(text, width) if row.tool and "/" in text and " " not in text else text
