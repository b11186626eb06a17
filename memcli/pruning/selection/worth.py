"""What each line is worth per token for what it is, apart from the names that it holds."""

import re
from collections import Counter
from dataclasses import dataclass

from memcli.pruning.selection.names import Names
from memcli.pruning.selection.passages import Material, Passage
from memcli.pruning.selection.temperament import Temperament
from memcli.pruning.view import View
from memcli.pruning.wording import DECISION, ERROR_LINE

_LINE_NUMBER = re.compile(r"\s*(?:[\w./-]*[:-])?\d+(?:\u2192|\t|[:|-]| )|[+-]\s*\d+ |[+-]")
_DIGITS = re.compile(r"[0-9a-f]*\d[0-9a-f]*")
_DISTINCT_CHARS = 12
"""Shorter lines, such as `}` or `else:`, repeat by chance."""
_ROUTINE_COPIES = 6
_MOST_ERROR_LINES = 5
_SPENT = ("duplicate", "polled", "superseded", "resolved")
_REPLACED_KEYS = ("old_string", "old_str", "oldText", "old_text", "old")

P = dict(
    request=6.0,
    answer=0.12,
    remark=0.05,
    command=0.5,
    arg=0.15,
    written=0.25,
    echo=0.25,
    worked=0.12,
    read=0.05,
    result=0.03,
    focus=3.0,
    spread=0.85,
    anchor=1.0,
    error=0.3,
    decision=0.15,
    old=0.15,
    filelife=0.5,
    head=0.1,
    power=1.0,
    cmdage=0.25,
    base=0.5,
)


@dataclass
class Worth:
    per_token: list[float]
    keys: list[str | None]
    """Equal for lines that say the same, whatever their line numbers. Only the first copy kept has worth."""
    is_file_text: set[Passage]
    """Passages that are only of use in unbroken runs."""
    is_spent: set[Passage]
    """Passages that cost the agent nothing to lose."""


def weigh_lines(view: View, material: Material, names: Names, temperament: Temperament) -> Worth:
    keys = [_key(text) for text in material.texts]
    worth = Worth([], keys, set(), set())
    newest = len(view.context.transcript.steps)
    touched, changed = {}, set()
    for outcome in view.context.outcomes:
        for file in map(_file_name, outcome.call.files):
            touched[file] = newest - outcome.step
            if outcome.call.effect == "write":
                changed.add(file)
    edited: dict[str | None, float] = {}
    shapes: Counter[str] = Counter()
    for passage in material.passages:
        kind = _kind(passage, changed)
        if kind in ("written", "old"):
            edited.update(
                dict.fromkeys(keys[passage.lines.start : passage.lines.stop], temperament.freshness(passage.age))
            )
        elif kind == "result":
            shapes.update(_DIGITS.sub("", material.texts[line]) for line in passage.lines)
    edited.pop(None, None)

    for passage in material.passages:
        kind = _kind(passage, changed)
        texts = material.texts[passage.lines.start : passage.lines.stop]
        age: float = passage.age
        if kind in ("written", "echo", "worked", "read") and passage.outcome:
            worth.is_file_text.add(passage)
            # A file's text is as fresh as the agent's interest in the file.
            last_touch = min((touched[_file_name(file)] for file in passage.outcome.call.files), default=age)
            age += (last_touch - age) * P["filelife"]
        base = P[kind] * temperament.freshness(age * (P["cmdage"] if kind == "command" else 1)) ** P["power"]
        if passage.source == "request":
            values = _request(texts, passage, temperament)
        elif passage.source in ("answer", "remark", "digest"):
            values = _prose(texts, base, passage, temperament)
        elif kind in ("command", "arg", "old"):
            values = [base / (1 + index / 10) for index in range(len(texts))]
        else:
            heat = [
                max(map(names.heat.get, words, _ZEROS), default=0.0)
                for words in names.words_in_line[passage.lines.start : passage.lines.stop]
            ]
            if kind in ("worked", "echo", "read"):
                heat = [
                    max(h, P["anchor"] * edited.get(keys[line], 0.0))
                    for h, line in zip(heat, passage.lines, strict=True)
                ]
            values = [
                base * (P["base"] + P["focus"] * h)
                for h in _spread(heat, P["spread"] if passage in worth.is_file_text else 0.5)
            ]
            if kind == "result":
                _weigh_output(values, texts, shapes, passage, temperament)
        if _is_spent(passage):
            worth.is_spent.add(passage)
            values = [value * 0.05 for value in values]
        elif passage.outcome and passage.outcome.status == "fetched":
            values = [value + 1 for value in values]
        worth.per_token += values
    return worth


class _Zeros:
    def __iter__(self) -> "_Zeros":
        return self

    def __next__(self) -> float:
        return 0.0


from itertools import repeat

_ZEROS = repeat(0.0)


def _kind(passage: Passage, changed: set[str]) -> str:
    if passage.source in ("notice", "digest"):
        return "result" if passage.source == "notice" else "answer"
    if passage.outcome is None or passage.source not in ("argument", "result"):
        return passage.source if passage.source != "argument" else "arg"
    call = passage.outcome.call
    if passage.source == "argument":
        if call.effect == "write":
            return "old" if passage.path and passage.path[-1] in _REPLACED_KEYS else "written"
        return "command" if passage.path and passage.path[0] in ("command", "cmd") else "arg"
    if passage.part.failed or not call.files:
        return "result"
    if call.effect == "write":
        return "echo" if len(passage.lines) > 3 else "result"
    return "worked" if _file_name(call.files[0]) in changed else "read"


def _is_spent(passage: Passage) -> bool:
    if passage.source == "result":
        return passage.outcome is not None and passage.outcome.status in _SPENT
    return passage.part.kind == "reminder"


def _file_name(path: str) -> str:
    """The same file is named by absolute and by relative paths."""
    return path.rpartition("/")[2]


def _key(text: str) -> str | None:
    number = _LINE_NUMBER.match(text)
    key = (text[number.end() :] if number else text).strip()
    return key if len(key) >= _DISTINCT_CHARS else None


def _spread(heat: list[float], falloff: float) -> list[float]:
    """Lines near a hot line are warm."""
    for indexes in (range(len(heat)), reversed(range(len(heat)))):
        carried = 0.0
        for index in indexes:
            carried *= falloff
            if heat[index] > carried:
                carried = heat[index]
            heat[index] = carried
    return heat


def _request(texts: list[str], passage: Passage, temperament: Temperament) -> list[float]:
    """What the user typed outranks all else. A long message is mostly pasted, and only its edges were typed."""
    total = sum(map(len, texts))
    top = P["request"] * (0.5 + temperament.freshness(passage.age / 20) / 2)
    if total <= 2500:
        return [top] * len(texts)
    values, offset = [], 0
    for text in texts:
        edge = min(offset, 2 * (total - offset))
        values.append(top * 0.1 / (1 + edge / 150) ** 2 + P["read"] * temperament.freshness(passage.age))
        offset += len(text)
    return values


def _prose(texts: list[str], base: float, passage: Passage, temperament: Temperament) -> list[float]:
    """An answer leads with its outcome, and may end on a question. Decisions count wherever they stand."""
    lasting = P["decision"] * temperament.freshness(passage.age / 5)
    values = [
        base * (0.5 + 1 / (1 + index)) + (lasting if DECISION.search(text) else 0) for index, text in enumerate(texts)
    ]
    if passage.source == "answer" and texts and "?" in texts[-1]:
        values[-1] += lasting
    return values


def _weigh_output(
    values: list[float], texts: list[str], shapes: Counter[str], passage: Passage, temperament: Temperament
) -> None:
    """Routine lines sink; errors, and the line that says how it ended, rise."""
    is_open = passage.outcome is not None and passage.outcome.status == "unresolved"
    error = P["error"] * temperament.error_weight * temperament.freshness(passage.age / 5) * (2 if is_open else 0.5)
    errors = []
    for index, text in enumerate(texts):
        if shapes[_DIGITS.sub("", text)] >= _ROUTINE_COPIES or "\r" in text.rstrip() or "\x1b[" in text:
            values[index] *= 0.3
        if ERROR_LINE.search(text):
            errors.append(index)
    if is_open and texts and not errors:
        errors = [len(texts) - 1]
    errors.sort(key=lambda index: (shapes[_DIGITS.sub("", texts[index])], min(index, len(texts) - index)))
    for rank, index in enumerate(errors[:_MOST_ERROR_LINES]):
        values[index] += error / (1 + rank)
    if values:
        values[-1] *= 3
