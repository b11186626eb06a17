"""From a step or a line to its entry in the message list."""

import re
from collections.abc import Sequence

from markupsafe import Markup

from memcli.checks.secrets import Leak
from memcli.operations.check import Finding
from memcli.render.html.entries import ListedMessage

_STEPS = re.compile(r"\b(steps? \d[\d,]*\b(?:(?: to |-|, | and )\d[\d,]*\b)*)")
_NUMBER = re.compile(r"(\d+(?:,\d{3})*)")


class Links:
    def __init__(self, listed: Sequence[ListedMessage]) -> None:
        self._listed = listed
        self.of_message = {entry.message: entry.number for entry in listed if entry.message}
        self._of_line: dict[int, int] = {}
        """Zero for a line with several messages, which has no one place to link to."""
        self._by_step: dict[int, list[ListedMessage]] = {}
        for entry in (entry for entry in listed if entry.message):
            self._of_line[entry.row.line] = 0 if entry.row.line in self._of_line else entry.number
            self._by_step.setdefault(entry.row.step, []).append(entry)

    def of_findings(self, findings: Sequence[Finding], leaks: Sequence[Leak]) -> list[int]:
        """The entry of each, or zero. A credential is looked for by its value: a message can span many lines."""
        first_leaks: dict[str, Leak] = {}
        for leak in leaks:
            first_leaks.setdefault(leak.value, leak)
        unclaimed = list(first_leaks.values())
        numbers = []
        for finding in findings:
            number = self._of_line.get(finding.line, 0)
            if finding.rule == "secret" and not number:
                number = self._of_leak(finding, unclaimed)
            numbers.append(number)
        return numbers

    def _of_leak(self, finding: Finding, unclaimed: list[Leak]) -> int:
        """The findings of one line come in the order of its leaks, so each claims the first that fits it."""
        for leak in unclaimed:
            if leak.line == finding.line and finding.message.endswith(leak.kind):
                unclaimed.remove(leak)
                return next((number for message, number in self.of_message.items() if leak.value in message.text), 0)
        return 0

    def meant_by(self, finding: Finding, number: int) -> ListedMessage | str:
        """What the steps in a finding's message should lead to, for `steps_in`. `number` is its own entry, or zero."""
        if finding.rule == "burst":
            return ""
        if number:
            return self._listed[number - 1]
        return "call" if finding.rule == "loop" else ""

    def steps_in(self, text: str, meant: ListedMessage | str = "") -> Markup:
        """The text, with each step that it mentions as a link to one of that step's messages.

        That is the one most like the entry that is `meant`, or of that kind, or an "error". Otherwise the heaviest.
        """
        pieces = _STEPS.split(text)
        return Markup().join(self._numbers_in(piece, meant) if at % 2 else piece for at, piece in enumerate(pieces))

    def _numbers_in(self, mention: str, meant: ListedMessage | str) -> Markup:
        word, first, *rest = _NUMBER.split(mention)
        others = (self._link(piece, piece, meant) if at % 2 else piece for at, piece in enumerate(rest))
        return Markup().join([self._link(first, word + first, meant), *others])

    def _link(self, step: str, text: str, meant: ListedMessage | str) -> str:
        entries = self._by_step.get(int(step.replace(",", "")[:12]))
        if not entries:
            return text
        entry = max(entries, key=lambda entry: (_likeness(entry, meant), entry.row.tokens))
        return Markup('<a href="#m{}">{}</a>').format(entry.number, text)


def _likeness(entry: ListedMessage, meant: ListedMessage | str) -> tuple[bool, ...]:
    if isinstance(meant, ListedMessage):
        has_subject = any(entry.shares.get(key, {}).keys() & meant.shares.get(key, {}) for key in ("file", "command"))
        return entry.text == meant.text, has_subject, entry.row.kind == meant.row.kind, entry.row.tool == meant.row.tool
    if meant == "error":
        return (entry.message is not None and any(part.failed for part in entry.message.parts),)
    return (entry.row.kind == meant,)
