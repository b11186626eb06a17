"""What each line is worth for what it is, apart from the names that it holds.

The unit is arbitrary, and shared with `names`. Only ratios matter.
"""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cache

from memcli.pruning.selection.lines import LINE_CHARS
from memcli.pruning.selection.passages import Material, Passage, Source
from memcli.pruning.selection.temperament import Temperament
from memcli.pruning.wording import ANSWERED, CONSTRAINT, DECISION, ERROR_LINE, HEADINGS

_NEW_LINE: dict[Source, float] = {
    "request": 300,
    "command": 15,
    "argument": 4,
    "written": 4.5,
    "echo": 4.5,
    "worked": 3,
    "answer": 1.2,
    "digest": 2,
    "read": 1,
    "output": 0.5,
    "remark": 0.3,
    "notice": 0.2,
    "replaced": 0.1,
}
"""A typical line of the newest step. Agents mostly come back to what they typed, and to the files that they edit."""
_OUTCOME, _ERROR, _DECISION = 30, 6, 3
"""Added for the opening line of an answer, a line that reports an error, and one that records a decision."""

_TYPICAL_TOKENS = 12
_TYPED_CHARS = 2500
"""A longer message is mostly pasted, and only its edges were typed."""
_DISTINCT_CHARS = 12
"""Shorter lines, such as `}` or `else:`, repeat by chance."""
_ROUTINE_COPIES = 6
_MOST_ERROR_LINES = 5

_LINE_NUMBER = re.compile(r"\s*(?:[\w./-]*[:-])?\d+(?:\u2192|\t|[:|-]| )|[+-]\s*\d+ |[+-]")
_WITHOUT_DIGITS = str.maketrans("", "", "0123456789")


@dataclass
class Worth:
    of_line: list[float]
    keys: list[str | None]
    """Equal for lines that say the same, whatever their line numbers. Only the first copy kept has worth."""


def weigh_lines(material: Material, heat: list[float], temperament: Temperament) -> Worth:
    weigher = _Weigher(material, heat, temperament)
    return Worth([value for passage in material.passages for value in weigher.weigh(passage)], weigher.keys)


class _Weigher:
    def __init__(self, material: Material, heat: list[float], temperament: Temperament) -> None:
        self.keys = [_key(text) for text in material.readable]
        self._material, self._heat, self._temperament = material, heat, temperament
        self._authored: Counter[str | None] = Counter()
        """How many calls hold each line. What the agent has typed twice, it is likely to type again."""
        self._edited: dict[str | None, float] = {}
        """How recently each line was written or replaced."""
        self._shapes: Counter[str] = Counter()
        for passage in material.passages:
            lines = slice(passage.lines.start, passage.lines.stop)
            if passage.part.kind == "call":
                self._authored.update(set(self.keys[lines]))
            if passage.source in ("written", "replaced"):
                self._edited |= dict.fromkeys(self.keys[lines], temperament.freshness(passage.age))
            elif passage.source == "output":
                self._shapes.update([text.translate(_WITHOUT_DIGITS) for text in material.readable[lines]])
        self._authored.pop(None, None)
        self._edited.pop(None, None)

    def weigh(self, passage: Passage) -> list[float]:
        lines = slice(passage.lines.start, passage.lines.stop)
        texts, sizes, keys = self._material.readable[lines], self._material.sizes[lines], self.keys[lines]
        source = passage.source
        if source == "request":
            values = self._request(passage)  # A bare "no" weighs as much as a few lines.
            return [
                value * max(size / _TYPICAL_TOKENS, 3 / len(sizes)) for value, size in zip(values, sizes, strict=True)
            ]
        base = self._base(passage)
        if passage.part.kind == "call":
            values = [base * max(self._authored[key], 1) ** 0.75 for key in keys]
        elif source in ("echo", "worked"):  # The next edit tends to be near the last one.
            values = [base * (1 + near) for near in _spread([self._edited.get(key, 0.0) for key in keys], 0.85)]
        elif source in ("output", "read", "notice"):
            values = [base * (0.7 + warmth) for warmth in _spread(self._heat[lines], 0.5)]
        else:
            values = self._prose(passage, texts, base)
        if source == "output":
            self._weigh_output(passage, texts, values)
        return [value * _length_factor(size) for value, size in zip(values, sizes, strict=True)]

    def _base(self, passage: Passage) -> float:
        freshness = self._temperament.freshness(passage.age)
        # The longer a text, the smaller the chance that any one line of it is wanted.
        base: float = _NEW_LINE[passage.source] * freshness**0.8 * (10 / max(len(passage.lines), 10)) ** 0.15
        if passage.source == "read":  # A file that was only just read is often the next to be edited.
            base *= 1 + 2 * freshness**2
        if passage.outcome and passage.outcome.status == "fetched":  # The agent has asked for this a second time.
            return max(base, _NEW_LINE["request"] / 4 * freshness)
        return base / 10 if passage.is_spent else base

    def _request(self, passage: Passage) -> list[float]:
        """What the user typed outranks all else."""
        texts = self._material.texts[passage.lines.start : passage.lines.stop]
        total = len(passage.part.text)
        typed = _NEW_LINE["request"] * (1 + self._temperament.freshness(passage.age / 20)) / 2
        if total <= _TYPED_CHARS:
            return [typed] * len(texts)
        pasted = _NEW_LINE["answer"] * self._temperament.freshness(passage.age / 5)
        values, offset = [], 0
        for text in texts:
            from_edge = min(offset, 2 * (total - offset - len(text)))
            values.append(pasted + typed / 10 / (1 + from_edge / 150) ** 2 + _DECISION * bool(CONSTRAINT.search(text)))
            offset += len(text)
        return values

    def _prose(self, passage: Passage, texts: list[str], base: float) -> list[float]:
        """An answer leads with its outcome, and may end on a question. Decisions count wherever they stand."""
        lasting = self._temperament.freshness(passage.age / 5)
        values = [
            base * (0.5 + 1 / number) + (_DECISION * lasting if DECISION.search(text) else 0)
            for number, text in enumerate(texts, 1)
        ]
        if texts and (passage.source == "answer" or texts[0].startswith((ANSWERED, *HEADINGS))):
            values[0] += _OUTCOME * lasting
            values[-1] += _DECISION * lasting * ("?" in texts[-1])
        return values

    def _weigh_output(self, passage: Passage, texts: list[str], values: list[float]) -> None:
        """Routine lines and terminal noise sink. Errors rise, and so does the line that says how it ended."""
        copies = [self._shapes[text.translate(_WITHOUT_DIGITS)] for text in texts]
        for index, text in enumerate(texts):
            if copies[index] >= _ROUTINE_COPIES or "\r" in text.rstrip() or "\x1b[" in text:
                values[index] *= 0.3
        is_open = passage.outcome is not None and passage.outcome.status == "unresolved"
        errors = [index for index, text in enumerate(texts) if ERROR_LINE.search(text)]
        errors = errors or list(range(len(texts)))[-1:] * is_open
        errors.sort(key=lambda index: (copies[index], min(index, len(texts) - index)))
        error = _ERROR * self._temperament.error_weight * self._temperament.freshness(passage.age / 5)
        for rank, index in enumerate(errors[:_MOST_ERROR_LINES], 1):
            values[index] += error * (3 if is_open else 0.1 if passage.is_spent else 0.7) / rank
        if values:
            values[-1] *= 3


@cache
def _length_factor(tokens: int) -> float:
    """A line twice as long is not twice as likely to be needed, and a bare bracket says nothing."""
    share = tokens / _TYPICAL_TOKENS
    if tokens > LINE_CHARS // 3:  # A stretch of many lines.
        return share / 2
    return float(min(share * 1.2, share**0.4))


def _key(text: str) -> str | None:
    number = _LINE_NUMBER.match(text)
    key = (text[number.end() :] if number else text).strip()
    return key if len(key) >= _DISTINCT_CHARS else None


def _spread(heat: list[float], falloff: float) -> list[float]:
    """Lines near a hot line are warm."""
    for indexes in (range(len(heat)), reversed(range(len(heat)))) if any(heat) else ():
        carried = 0.0
        for index in indexes:
            carried *= falloff
            if heat[index] > carried:
                carried = heat[index]
            heat[index] = carried
    return heat
