"""Every rule, in the order of the report."""

from collections.abc import Iterable
from importlib import import_module
from typing import NamedTuple

from memcli.analysis.rules.base import Case, Hit, Severity


class Rule(NamedTuple):
    name: str
    """Also the name of its module, which is imported only when the rule runs."""
    severity: Severity
    needs: str | None = None
    """The field of the Case, and so the flag, without which it has nothing to check."""
    in_inspect: bool = False
    """Only for rules that use what is already worked out, and make no pass over the text."""

    def find(self, case: Case) -> Iterable[Hit]:
        hits: Iterable[Hit] = import_module(f"memcli.analysis.rules.{self.name}").find(case)
        return hits


RULES = {
    rule.name: rule
    for rule in (
        Rule("structure", "error"),
        Rule("budget", "error", needs="budget"),
        Rule("secret", "error"),
        Rule("permission", "error", needs="policy"),
        Rule("burst", "warning", in_inspect=True),
        Rule("noise", "warning", in_inspect=True),
        Rule("loop", "warning", in_inspect=True),
        Rule("conflict", "warning"),
        Rule("poisoning", "warning"),
    )
}
