"""Getting back the text behind a marker or a search hit: all of it, some of its lines, or a page at a time."""

import re
from collections.abc import Iterator, Sequence

from memcli.errors import NotFoundError, UsageError
from memcli.memory.cuts import CutReader, Section
from memcli.memory.store import Store
from memcli.model.clipping import fit

PAGE_CHARS = 9000
"""Every client delivers this much of a tool's reply whole."""
_PLACE = re.compile(r"(.+):(\d{1,12})")
_LINES = re.compile(r"(\d{0,12})(?:[:-](\d{0,12}))?")
_OPENING_CHARS = 110
_MATCH_CHARS = 300


def sections_of(ref: str, store: Store, *, is_scoped: bool) -> list[Section]:
    """A reference is often copied with the rest of its marker. Unless `is_scoped`, any project's cuts are found."""
    digits = re.search(r"(?<!\d)\d{15}(?!\d)", ref)
    with store.open() as db:
        return CutReader(db, store.scope if is_scoped else None).sections(digits[0] if digits else ref.strip())


def place_in(text: str) -> tuple[str, int] | None:
    """The file and the line in `FILE:LINE`, as a search hit gives them."""
    match = _PLACE.fullmatch(text.strip())
    return (match[1], int(match[2])) if match else None


def sections_around(file: str, line: int, context: int, format: str | None = None) -> list[Section]:
    """The messages on a line of a transcript with `context` more on each side, whether or not they are still sent."""
    from pathlib import Path

    from memcli.errors import NotTranscriptError
    from memcli.model.transcript import every_message
    from memcli.operations.discovery import locate
    from memcli.reading import load_all

    path = Path(locate(file)).expanduser()
    try:
        conversations = [m for m in map(every_message, load_all(path, format, history=True)) if m[0].line <= line][-1:]
    except NotTranscriptError:  # A hit can be in a text document.
        rows = path.read_text(errors="replace").split("\n")
        start = max(line - 1 - 10 * context, 0)
        return [Section(f"line {start + 1}", "", "\n".join(rows[start : line + 20 + 10 * context]))]
    messages = conversations[0] if conversations else []
    if not (found := [number for number, message in enumerate(messages) if message.line == line]):
        raise NotFoundError(f"{file}: no message starts on line {line}")
    sections = []
    for message in messages[max(found[0] - context, 0) : found[-1] + context + 1]:
        for part in (part for part in message.parts if part.text):
            labels = (message.role, "" if part.kind == "text" else part.kind, part.tool)
            sections.append(Section(f"line {message.line}: {' '.join(filter(None, labels))}", "", part.text))
    return sections


def whole_text(sections: Sequence[Section]) -> str:
    return "\n\n".join(f"--- {heading}\n{text}" if heading else text for heading, _, text, _ in sections)


def narrowed(text: str, lines: str | None = None, grep: str | None = None, sections: Sequence[Section] = ()) -> str:
    """`lines` is `A:B`, counted from 1, where either end may be left out. `grep` is plain text in any case.

    `sections` are those that the text was made from, if it comes from the archive.
    """
    rows = list(enumerate(text.split("\n"), 1))
    if lines:
        match = _LINES.fullmatch(lines.strip())
        if not match or not any(match.groups()):
            raise UsageError(f"{lines!r} is not a range of lines; write it like 10:40, 10: or :40")
        first = int(match[1] or 1)
        last = first if match[2] is None else int(match[2] or len(rows))
        if not 1 <= first <= min(last, len(rows)):
            raise UsageError(f"there are lines 1 to {len(rows):,}, not {lines}")
        rows = rows[first - 1 : last]
    if not grep:
        return "\n".join(row for _, row in rows)
    search = re.compile(re.escape(grep), re.IGNORECASE).search
    found = []
    for number, row in rows:
        if hit := search(row):
            found.append(f"{number}: {_around(row, hit.start())}")
    if not found:
        if any(section.has_expired for section in sections):
            raise NotFoundError(f"some of this text has expired, and no line that is left holds {grep!r}")
        raise NotFoundError(f"no line holds {grep!r}")
    return "\n".join(found)


def outline(sections: Sequence[Section]) -> str:
    """A line for each text of some folded steps, with the reference that opens it alone."""
    return "\n".join(_outline_rows(sections))


def page_of(text: str, page: int) -> str:
    """Pages end at a line where they can, and each but the last says how to get the next."""
    starts = [0]
    while len(text) - starts[-1] > PAGE_CHARS:
        end = starts[-1] + PAGE_CHARS
        starts.append(text.rfind("\n", end - PAGE_CHARS // 4, end) + 1 or end)
    if not 1 <= page <= len(starts):
        raise UsageError(f"there are pages 1 to {len(starts)}, not {page}")
    if page == len(starts):
        return text[starts[-1] :]
    return f"{text[starts[page - 1] : starts[page]]}\n[page {page} of {len(starts)}; ask for page {page + 1} to go on]"


def _around(row: str, at: int) -> str:
    start = max(at - _MATCH_CHARS // 2, 0) if len(row) > _MATCH_CHARS else 0
    end = start + _MATCH_CHARS
    before = "…" if start else ""
    after = "…" if end < len(row) else ""
    return before + row[start:end] + after


def _outline_rows(sections: Sequence[Section]) -> Iterator[str]:
    yield f"This stands for {len(sections):,} texts. Open one by its ref, or search them all with `grep`."
    for heading, ref, text, _ in sections:
        opening = fit(text[: 2 * _OPENING_CHARS], _OPENING_CHARS)
        if len(text) <= _OPENING_CHARS:
            yield f"{heading}: {opening}"
        else:
            yield f"{heading} (ref {ref}, {len(text):,} chars): {opening}…"
