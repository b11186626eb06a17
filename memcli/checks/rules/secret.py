"""Credentials anywhere in the file, whether or not the model is still sent them."""

from collections.abc import Iterator

from memcli.checks.rules.table import CheckInput, Problem
from memcli.checks.secret_patterns import BY_CONTEXT, PRIVATE_KEY
from memcli.checks.secrets import Leak

_PREFIX_CHARS = 4
_LINES_SHOWN = 5


def find(given: CheckInput) -> Iterator[Problem]:
    copies: dict[object, list[Leak]] = {}
    for leak in given.leaks:
        # A key comes in as many pieces as it has quoted lines.
        copies.setdefault(leak.line if leak.kind == PRIVATE_KEY else leak.value, []).append(leak)
    for first, *others in copies.values():
        lines = sorted({leak.line for leak in others} - {first.line})
        more = f" and {len(lines) - _LINES_SHOWN:,} more" if len(lines) > _LINES_SHOWN else ""
        again = f"; again on line {', '.join(map(str, lines[:_LINES_SHOWN]))}{more}" if lines else ""
        yield Problem(
            first.line,
            f"a credential is in the file: {first.kind}",
            _masked(first) + again,
            "Revoke it, then take it out with `memcli prune --redact`.",
        )


def _masked(leak: Leak) -> str:
    """A token's first characters only name its issuer. A password's would help to guess it."""
    prefix = "" if leak.kind in (*BY_CONTEXT, PRIVATE_KEY) else leak.value[:_PREFIX_CHARS]
    return f"{prefix}******** ({len(leak.value):,} characters)"
