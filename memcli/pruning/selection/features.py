"""The pieces of one text, each with the features that its place in that text gives it."""

import re
from itertools import islice
from math import log2

from memcli.analysis.tasks import is_question
from memcli.analysis.wording import CONSTRAINT, ERROR_LINE, only_announces
from memcli.analysis.wrappers import unwrap
from memcli.model.markers import GAP
from memcli.pruning.selection.objects import Member, split_json
from memcli.pruning.selection.pieces import Piece, Text
from memcli.pruning.selection.splitting import Unit, is_numbered_heading, runs_of, split_lines, split_prose

ONLY_IF_NEEDED = -1.0
"""The base of a piece that says nothing by itself, such as a heading."""
POINTING_CHARS = 60
"""A closing question this short, such as "Shall I do that?", points to what stands before it."""
_TYPED_CHARS = 2500
"""A longer message is mostly pasted, and only its edges were typed."""
_ENDING_LINES, _ENDING_CHARS = 4, 240
_MOST_ERRORS, _MOST_MIDDLE_ERRORS = 4, 100
SHORT_CHARS = 800
_DISTINCT_CHARS = 20
"""Shorter lines, such as `}` or `else:`, repeat by chance."""
_HUGE_CHARS = 200_000
_CAUSE = re.compile(r"E {3}|\s+\S+_test\.\w+:\d+: |.{0,80}(?:Assertion|assertion|[Ee]xpected\b)")
"""The line with which a test runner says what was wrong."""
COLOUR = re.compile(r"\x1b\[[\d;]*m")
_DIGITS = re.compile(r"\d+")
_LINE_NUMBER = re.compile(r"^ *\d+(?:\u2192|\t)")
_LINE_KEY = re.compile(rf"^(?: *\d+[\u2192\t:])?[-+ \t]*([^-+ \t\n].{{{_DISTINCT_CHARS - 1},}})", re.MULTILINE)


def doublings(tokens: float, unit: float = 250) -> float:
    return log2(1 + tokens / unit)


def prose_pieces(text: Text, content: str, base: float, *, precedes_call: bool = False) -> list[Piece]:
    text.segments, units = split_prose(content)
    pieces: dict[Unit, Piece] = {}
    chars = 0
    for unit in units:
        first = text.segments[unit.segments[0]]
        features = {"depth": doublings(chars * text.tokens_per_char)}
        if unit.shape in ("detail", "code"):
            features[unit.shape] = 1
        elif (
            unit.shape == "sentence"
            and precedes_call
            and (only_announces(first, unit is units[-1]) or is_numbered_heading(first))
        ):
            features["announcement"] = 1
        is_empty = unit.shape == "heading" or (len(unit.segments) == 1 and not first.replace(GAP, "").strip("-=*_ \n"))
        needed = unit.needs
        if unit is units[-1] and len(first) <= POINTING_CHARS and is_question(first):
            needed = needed or next(reversed(pieces), None)
        piece = pieces[unit] = Piece(text, unit.segments, ONLY_IF_NEEDED if is_empty else base, features)
        while needed and "announcement" in pieces[needed].features:
            needed = needed.needs
        if needed:
            piece.needs.append(pieces[needed])
        if unit.shape == "list" or is_question(first):
            features["replied_to"] = 0  # It can be, which the next request decides.
        chars += sum(len(text.segments[index]) for index in unit.segments)
    return list(pieces.values())


def request_pieces(text: Text, content: str, base: float, is_completed: bool) -> list[Piece]:
    if len(content) <= _TYPED_CHARS:
        text.segments = [content]
        return [Piece(text, [0], base, {"standing_order": CONSTRAINT.search(content) is not None})]
    pieces = prose_pieces(text, content, base)
    for piece in pieces[1:]:
        piece.features["pasted"] = 2 if is_completed else 1
        piece.features["standing_order"] = "code" not in piece.features and bool(CONSTRAINT.search(piece.content))
    if "code" not in pieces[-1].features:  # What to do with a pasted text is often said after it.
        pieces[-1].features = {"pasted": 0}
    return pieces


def output_pieces(text: Text, content: str, base: float, *, has_verdict: bool, with_runs: bool) -> list[Piece]:
    """The ending and the errors of a command's output come first, and then all of it in runs."""
    output = unwrap(content)
    own = content[output.start : output.end]
    if not (own.strip() and (has_verdict or with_runs)):
        return []
    members = _json_pieces(text, content[: output.start], own, base, has_verdict) if with_runs else []
    if members:
        return members
    lines = text.segments = [content[: output.start], *_lines(own, with_runs)]
    length = doublings(len(content) * text.tokens_per_char)
    pieces = []
    if has_verdict:
        ending = _start_of_ending(lines)
        pieces.append(Piece(text, range(ending, len(lines)), base, {"ending": 1}))
        for rank, index in enumerate(_error_lines(lines, ending), 1):
            goes_on = lines[index + 1][:1].isspace() or lines[index].endswith(":\n")
            pieces.append(Piece(text, [index, index + 1] if goes_on else [index], base, {"error": 1 / rank}))
    if with_runs:
        # Half of a short listing, such as that of `git status`, would be taken for all of it.
        is_short = len(own) <= SHORT_CHARS
        runs = [range(1, len(lines))] if is_short else runs_of(lines, 1)
        pieces += (Piece(text, run, base, {"length": length, "short": is_short}, shape="lines") for run in runs)
    if output.end < len(content):
        lines.append(content[output.end :])
    return pieces


def _start_of_ending(lines: list[str]) -> int:
    """The index of the first of the last few lines. The very first is the client's wrapper, and never among them."""
    start, chars = len(lines) - 1, len(lines[-1])
    while start > max(len(lines) - _ENDING_LINES, 1):
        chars += len(lines[start - 1])
        # A log's routine lines differ only in their numbers.
        is_routine = len({_DIGITS.sub("", line) for line in lines[max(start - 3, 0) : start]}) == 1
        if is_routine or chars > _ENDING_CHARS:
            break
        start -= 1
    return start


def _error_lines(lines: list[str], end: int) -> list[int]:
    """The indexes before `end` that matter most: the last cause that a test runner gives, then each new error."""
    errors = [index for index in range(1, end) if ERROR_LINE.search(lines[index], 0, 300)]
    first_of_each = {_DIGITS.sub("", lines[index]): index for index in reversed(errors)}
    found = sorted(first_of_each.values())
    if errors or any(map(ERROR_LINE.search, lines[end:])):
        backwards = range(end - 1, max(end - 200, 0), -1)
        if cause := next((index for index in backwards if _CAUSE.match(lines[index])), None):
            found = [cause, *(index for index in found if index != cause)]
    return found[:_MOST_ERRORS]


def _json_pieces(text: Text, wrapper: str, content: str, base: float, has_verdict: bool) -> list[Piece]:
    """A value stays with its key, and with the brackets around it, which say what it belongs to."""
    segments, members = split_json(content) if len(content) < _HUGE_CHARS else ([], [])
    text.segments = [wrapper, *segments]
    length = doublings(len(content) * text.tokens_per_char)
    pieces: dict[Member, Piece] = {}
    for member in members:
        features = {"length": length, "identifier": member.shape == "id"}
        if has_verdict and member.shape == "whole":  # The first fields say how it went.
            features, has_verdict = {"ending": 1}, False
        indexes = [index + 1 for index in member.segments]
        needs = [pieces[member.brackets]] if member.brackets else []
        pieces[member] = Piece(
            text, indexes, ONLY_IF_NEEDED if member.shape == "brackets" else base, features, needs, "data"
        )
    return list(pieces.values())


def _lines(content: str, in_full: bool) -> list[str]:
    """Of a huge or a distant text only the edges and the errors are lines, which bounds the work."""
    edge = _HUGE_CHARS // 3 if in_full else _ENDING_CHARS * 4
    if len(content) <= 3 * edge:
        return split_lines(content)
    start, end = _line_start_near(content, edge), _line_start_near(content, len(content) - edge)
    opening, middle = content[:start], []
    errors = islice(ERROR_LINE.finditer(content, start, end), _MOST_MIDDLE_ERRORS) if in_full else ()
    for error in errors:
        line_start = content.rfind("\n", start, error.start()) + 1
        line_end = content.find("\n", error.start(), min(end, line_start + 300)) + 1
        if line_start and line_end:
            middle += [content[start:line_start], content[line_start:line_end]]
            start = line_end
    return [*split_lines(opening), *middle, content[start:end], *split_lines(content[end:])]


def _line_start_near(content: str, at: int) -> int:
    line_break = content.rfind("\n", at - 200, at)
    return at if line_break < 0 else line_break + 1


def without_line_number(line: str) -> str:
    return _LINE_NUMBER.sub("", line, count=1)


def line_keys(text: str) -> list[str]:
    """What the lines say, whatever their numbers, indentation or sign in a diff."""
    return _LINE_KEY.findall(text)
