"""From a step or a line to its entry in the message list."""

import re
from collections.abc import Sequence

from markupsafe import Markup

from memcli.render.html.entries import ListedMessage

_STEPS = re.compile(r"\b(steps? \d[\d,]*\b(?:(?: to |-|, | and )\d[\d,]*\b)*)")
_NUMBER = re.compile(r"(\d+(?:,\d{3})*)")


class Links:
    def __init__(self, listed: Sequence[ListedMessage]) -> None:
        self.of_message = {entry.message: entry.number for entry in listed if entry.message}
        self.of_line: dict[int, int] = {}
        """Zero for a line with several messages, which has no one place to link to."""
        self._heaviest: dict[int, ListedMessage] = {}
        for entry in (entry for entry in listed if entry.message):
            row = entry.row
            self.of_line[row.line] = 0 if row.line in self.of_line else entry.number
            if row.tokens > self._heaviest.setdefault(row.step, entry).row.tokens:
                self._heaviest[row.step] = entry

    def steps_in(self, text: str) -> Markup:
        """The text, with each step that it mentions as a link to that step's heaviest message."""
        pieces = _STEPS.split(text)
        return Markup().join(self._numbers_in(piece) if at % 2 else piece for at, piece in enumerate(pieces))

    def _numbers_in(self, mention: str) -> Markup:
        word, first, *rest = _NUMBER.split(mention)
        others = (self._link(piece, piece) if at % 2 else piece for at, piece in enumerate(rest))
        return Markup().join([self._link(first, word + first), *others])

    def _link(self, step: str, text: str) -> str:
        entry = self._heaviest.get(int(step.replace(",", "")[:12]))
        return Markup('<a href="#m{}">{}</a>').format(entry.number, text) if entry else text
