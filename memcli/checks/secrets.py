"""Finding credentials in text, or in JSON of any depth without parsing it. Nothing is ever verified online."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from memcli.checks.secret_patterns import BY_CONTEXT, PRIVATE_KEY, Pattern, is_distinctive, patterns
from memcli.jsonfile.source import Source

_REACH_CHARS = 8192
"""How far past its cue a pattern may look. Some would otherwise scan to the end from every cue."""
_AFTER_LEAD_CHARS = 64
_MOST_KNOWN = 200
"""Each known value costs a pass over the text."""
_KEY_LINE_CHARS = 40

_ESCAPE = re.compile(
    r"\\(?<!\\\\)\\*+(?:((?:(?:u001[bB]|x1[bB]|0?33|e)(?:\[|\((?=B))|\x1b)[\d;:?]*+[A-Za-z])|u([0-9a-fA-F]{4})|/)"
)
"""A terminal's colour code, or an escape that can stand for a character of a credential, at any depth of quoting."""
_BLANKED = {"\\n": " \n", "\\r": "  ", "\\t": "  ", "\\b": "  ", "\\f": "  ", "\\": " "}
"""The other escapes are too many to track, so they become spaces of the same length."""
_AFTER_COLOUR = r"(?<=[\[; ]\dm)|(?<=[\[; ]\d\dm)|(?<=;\d\d\dm)|(?<=\[[mK])"
"""What is left of a colour code when a log has dropped its escape character, or shows it as `^[`."""
_MID_WORD = re.compile(rf"(?<=[A-Za-z0-9])(?<!%[0-9A-F]{{2}})(?!{_AFTER_COLOUR})|(?<=[\w+/-]{{40}})", re.ASCII)
"""Images and ciphertext hold every short prefix by chance, and must not be touched."""
_STAND_INS = {"\\": "?", '"': "`"}
"""What was written as an escape must not seem to escape the next character, or to end a JSON string."""
_UNKNOWN_TO_SPACE = bytes.maketrans(b"?\0", b" ?")
_REST_OF_TOKEN = re.compile(r"[\w-]*", re.ASCII)
_LONG_WORD = re.compile(r"""[^\s"'`,;&]{256,}+""")
"""It is read as a value once, and not again from every cue inside it."""
_KEY_LINE = re.compile(r"(?s:(?!-----END).){0,120}?([A-Za-z0-9+/=]{40,}+|[A-Za-z0-9+/=]{2,}+(?=[^A-Za-z]{1,24}-END))")


class Secret(NamedTuple):
    kind: str
    start: int
    end: int


class Leak(NamedTuple):
    """A credential in a file."""

    kind: str
    value: str
    """The same however deeply it was quoted."""
    line: int


def find_secrets(text: str, known: Mapping[str, str] | None = None) -> list[Secret]:
    """The credentials in `text`, in order. `known` gives the kinds of values to find whatever surrounds them.

    No span crosses the end of a JSON string or splits an escape, so replacing one leaves JSON valid.
    """
    unescaped = _Unescaped(text)
    plain = unescaped.plain
    lowered = plain.lower()
    found: list[Secret] = []
    for pattern in patterns():
        searched = lowered if pattern.any_case else plain
        for cue in pattern.cues:
            if cue in searched:
                found += _matches(pattern, cue, unescaped, searched)
    for value, kind in (known or {}).items():
        places = (at for at in _places(_blanked(value), plain) if unescaped.text.startswith(value, at))
        found += (Secret(kind, at, at + len(value)) for at in places)
    return [Secret(kind, *unescaped.span_before(start, end)) for kind, start, end in _merged(found)]


def redact_text(text: str, known: Mapping[str, str] | None = None) -> str:
    """`text` with each credential replaced by a note of its kind."""
    pieces: list[str] = []
    end = 0
    for secret in find_secrets(text, known):
        pieces += (text[end : secret.start], f"[redacted {secret.kind}]")
        end = secret.end
    return "".join([*pieces, text[end:]])


def leaks_in(source: Source, first_line: int = 1, known: Mapping[str, str] | None = None) -> Iterator[Leak]:
    """Every credential in a file, whether or not the model is sent it."""
    line = first_line
    for text in blocks_of(source):
        counted = 0
        for kind, start, end in find_secrets(text, known):
            line, counted = line + text.count("\n", counted, start), start
            yield Leak(kind, _value(kind, text[start:end]), line)
        line += text.count("\n", counted)


def blocks_of(source: Source) -> Iterator[str]:
    """Whole lines, about a megabyte at a time. Bytes that are not UTF-8 come back from `surrogateescape`."""
    pending: list[bytes] = []
    for chunk in source.chunks():
        lines, newline, rest = chunk.rpartition(b"\n")
        if newline:
            yield b"".join([*pending, lines, newline]).decode(errors="surrogateescape")
            pending.clear()
        pending.append(rest)
    yield b"".join(pending).decode(errors="surrogateescape")


def known_values(leaks: Iterable[Leak]) -> dict[str, str]:
    """The passwords to look for in other places, where no name or prefix gives them away."""
    values = {leak.value: leak.kind for leak in leaks if leak.kind in BY_CONTEXT and is_distinctive(leak.value)}
    return dict(islice(values.items(), _MOST_KNOWN))


class _Unescaped:
    """Text without its colour codes and with `\\u` escapes read, and the way back to the offsets that it had."""

    def __init__(self, text: str) -> None:
        self.colours: dict[int, int] = {}
        """Where colour codes stood, and how long they were."""
        self._offsets, self._shifts = [-1], [0]
        if "\x1b" in text:  # One pattern that starts with a backslash is much faster than one with two beginnings.
            text = text.replace("\x1b[", "\\\x1b").replace("\x1b(", "\\\x1b")
        self.text = _ESCAPE.sub(self._read, text) if "\\" in text else text
        self.plain = _blanked(self.text)

    def _read(self, escape: re.Match[str]) -> str:
        colour, code = escape[1], escape[2]
        if colour:
            char = ""
        elif code:
            char = chr(int(code, 16))
        else:
            char = "/"
        at = escape.start() - self._shifts[-1]
        if not char:
            self.colours[at] = self.colours.get(at, 0) + len(escape[0])
        self._offsets.append(at)
        self._shifts.append(self._shifts[-1] + len(escape[0]) - len(char))
        return _STAND_INS.get(char, char)

    def span_before(self, start: int, end: int) -> tuple[int, int]:
        """The offsets that this span had in the original text. Colour codes at either end stay outside."""
        first, last = (at + self._shifts[bisect_left(self._offsets, at) - 1] for at in (start, end))
        return first + self.colours.get(start, 0), last


def _blanked(text: str) -> str:
    """In ASCII and without backslashes, at the same length: other characters make every search slower."""
    if "\\" in text:
        for escape, blank in _BLANKED.items():
            text = text.replace(escape, blank)
    if text.isascii():
        return text
    # The codec writes "?" for each other character, so the real ones are set aside meanwhile.
    return text.replace("?", "\0").encode("ascii", "replace").translate(_UNKNOWN_TO_SPACE).decode()


def _value(kind: str, spelled: str) -> str:
    unescaped = _Unescaped(spelled)
    return "".join(unescaped.plain.split()) if kind == PRIVATE_KEY else unescaped.text.replace("\\", "")


def _places(cue: str, text: str) -> Iterator[int]:
    at = text.find(cue)
    while at >= 0:
        yield at
        at = text.find(cue, at + len(cue))


def _matches(pattern: Pattern, cue: str, unescaped: _Unescaped, searched: str) -> Iterator[Secret]:
    text, done = unescaped.plain, 0
    needs_boundary = pattern.is_token and not pattern.lead
    for at in _places(cue, searched):
        if at < done or (needs_boundary and _MID_WORD.match(text, at) and at not in unescaped.colours):
            continue
        for regex in pattern.regexes:
            if pattern.lead:
                nearby = regex.finditer(text, max(at - pattern.lead, 0), at + _AFTER_LEAD_CHARS)
                match = next((match for match in nearby if match.end() > at), None)
            else:
                match = regex.match(text, at, at + _REACH_CHARS)
            if match:
                done = match.end()
                long = _LONG_WORD.match(text, done, done + _REACH_CHARS) if pattern.reads else None
                if long:
                    done = long.end()
                for start, end in _spans(pattern, match, unescaped.text):
                    done = end
                    yield Secret(pattern.kind, start, end)


def _spans(pattern: Pattern, match: re.Match[str], unescaped: str) -> list[tuple[int, int]]:
    text = match.string
    if pattern.kind == PRIVATE_KEY:
        return _key_lines(text, match.end())
    if pattern.reads:
        start = match.end()
        # The match may have taken for spaces what was blanked: the escape of a quote, or the value's first letters.
        while start > match.start() and text[start - 1] == " " and _starts_value(unescaped, start - 1):
            start -= 1
        span = None if unescaped[start - 1] == "\\" else pattern.reads(unescaped, start, pattern.accepts)
        return [span] if span else []
    start, end = match.span(0 if pattern.is_token else match.lastindex or 0)
    if pattern.is_token:  # Providers have lengthened their tokens since some of the patterns were written.
        end = _REST_OF_TOKEN.match(text, end).end()  # type: ignore[union-attr]
    return [(start, end)] if pattern.accepts(unescaped[start:end]) else []


def _starts_value(text: str, at: int) -> bool:
    """Whether the character that was blanked here is the escape of a quote, or a letter outside ASCII."""
    if text[at] == "\\":
        return text[at + 1 : at + 2] in ("\\", '"', "'")
    return "\xc0" <= text[at] < "\u2000"


def _key_lines(text: str, at: int) -> list[tuple[int, int]]:
    """The body under a private key's header, past any line numbers. A header alone is not a secret."""
    spans: list[tuple[int, int]] = []
    while line := _KEY_LINE.match(text, at):
        if not spans and len(line[1]) < _KEY_LINE_CHARS:
            break
        start = line.start(1)
        if spans and '"' not in text[at:start]:  # Lines in the same JSON string make one span.
            start, _ = spans.pop()
        spans.append((start, line.end()))
        at = line.end()
    return spans


def _merged(found: list[Secret]) -> list[Secret]:
    """Overlapping secrets become one. Of those that start together, the first listed names the kind."""
    secrets: list[Secret] = []
    for secret in sorted(found, key=lambda secret: secret.start):
        if secrets and secret.start < secrets[-1].end:
            secrets[-1] = secrets[-1]._replace(end=max(secret.end, secrets[-1].end))
        else:
            secrets.append(secret)
    return secrets
