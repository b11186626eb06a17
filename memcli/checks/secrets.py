"""Finding credentials in text, or in JSON of any depth without parsing it. Nothing is ever verified online."""

import re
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

_ESCAPE = re.compile(r"\\(?<!\\\\)\\*+(?:u([0-9a-fA-F]{4})|/)")
"""The escapes that can stand for a character of a credential, at any depth of quoting."""
_BLANKED = {"\\n": " \n", "\\r": "  ", "\\t": "  ", "\\b": "  ", "\\f": "  ", "\\": " "}
"""The other escapes are too many to track, so they become spaces of the same length."""
_MID_WORD = re.compile(r"(?<=[A-Za-z0-9])|(?<=[\w+/-]{40})", re.ASCII)
"""Images and ciphertext hold every short prefix by chance, and must not be touched."""
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
_REST_OF_TOKEN = re.compile(r"[\w-]*", re.ASCII)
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

    No span holds a quote or splits an escape, so replacing one leaves JSON valid.
    """
    plain = _plain(text)
    lowered = plain.lower()
    found: list[Secret] = []
    for pattern in patterns():
        searched = lowered if pattern.any_case else plain
        for cue in pattern.cues:
            if cue in searched:
                found += _matches(pattern, cue, plain, searched)
    for value, kind in (known or {}).items():
        found += (Secret(kind, at, at + len(value)) for at in _places(value, plain))
    secrets = _merged(found)
    return secrets if len(plain) == len(text) or not secrets else _before_unescaping(secrets, text)


def redact_text(text: str, known: Mapping[str, str] | None = None) -> str:
    """`text` with each credential replaced by a note of its kind."""
    pieces: list[str] = []
    end = 0
    for secret in find_secrets(text, known):
        pieces += (text[end : secret.start], f"[redacted {secret.kind}]")
        end = secret.end
    return "".join([*pieces, text[end:]])


def leaks_in(source: Source, first_line: int = 1) -> Iterator[Leak]:
    """Every credential in a file, whether or not the model is sent it."""
    line = first_line
    for text in blocks_of(source):
        counted = 0
        for kind, start, end in find_secrets(text):
            line, counted = line + text.count("\n", counted, start), start
            yield Leak(kind, "".join(_plain(text[start:end]).split()), line)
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


def _plain(text: str) -> str:
    """Unescaped, and in ASCII: other characters are no part of a credential, and make every search slower."""
    if "\\" in text:
        text = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)) if escape[1] else "/", text)
        for escape, blank in _BLANKED.items():
            text = text.replace(escape, blank)
    return text if text.isascii() else _NOT_ASCII.sub(lambda run: " " * len(run[0]), text)


def _places(cue: str, text: str) -> Iterator[int]:
    at = text.find(cue)
    while at >= 0:
        yield at
        at = text.find(cue, at + len(cue))


def _matches(pattern: Pattern, cue: str, text: str, searched: str) -> Iterator[Secret]:
    done = 0
    for at in _places(cue, searched):
        if at < done or (pattern.is_token and not pattern.lead and _MID_WORD.match(text, at)):
            continue
        for regex in pattern.regexes:
            if pattern.lead:
                match = regex.search(text, max(at - pattern.lead, 0), at + _AFTER_LEAD_CHARS)
            else:
                match = regex.match(text, at, at + _REACH_CHARS)
            if match:
                done = match.end()
                for start, done in _spans(pattern, match):
                    yield Secret(pattern.kind, start, done)


def _spans(pattern: Pattern, match: re.Match[str]) -> list[tuple[int, int]]:
    text = match.string
    if pattern.kind == PRIVATE_KEY:
        return _key_lines(text, match.end())
    start, end = match.span(0 if pattern.is_token else 1)
    if pattern.is_token:  # Providers have lengthened their tokens since some of the patterns were written.
        end = _REST_OF_TOKEN.match(text, end).end()  # type: ignore[union-attr]
    return [(start, end)] if pattern.accepts(text[start:end]) else []


def _key_lines(text: str, at: int) -> list[tuple[int, int]]:
    """The body under a private key's header, past any line numbers. A header alone is not a secret."""
    spans: list[tuple[int, int]] = []
    while (line := _KEY_LINE.match(text, at)) and (spans or len(line[1]) >= 40):
        joins = spans and '"' not in text[at : line.start(1)]
        spans.append((spans.pop()[0] if joins else line.start(1), line.end()))
        at = line.end()
    return spans


def _merged(found: list[Secret]) -> list[Secret]:
    """Of those that start together, the first listed names the kind."""
    secrets: list[Secret] = []
    for secret in sorted(found, key=lambda secret: secret.start):
        if secrets and secret.start < secrets[-1].end:
            secrets[-1] = secrets[-1]._replace(end=max(secret.end, secrets[-1].end))
        else:
            secrets.append(secret)
    return secrets


def _before_unescaping(secrets: list[Secret], text: str) -> list[Secret]:
    escapes = _ESCAPE.finditer(text)
    escape, shift = next(escapes, None), 0

    def original(offset: int) -> int:
        nonlocal escape, shift
        while escape and escape.start() - shift < offset:
            shift += len(escape[0]) - 1
            escape = next(escapes, None)
        return offset + shift

    return [Secret(kind, original(start), original(end)) for kind, start, end in secrets]
