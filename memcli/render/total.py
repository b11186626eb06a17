"""`inspect --total` in a terminal."""

import re
from collections.abc import Iterator
from pathlib import PurePath

from memcli.operations.spending import billed_tokens, dollars
from memcli.operations.total import Spender, Total
from memcli.render.figures import money
from memcli.render.inspection import breakdowns
from memcli.render.lines import Line, fit, table
from memcli.render.text import count, short_number

_ROWS = 8
_NAME_CELLS = 26
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$")


def total_lines(total: Total, width: int, top: int | None) -> Iterator[Line]:
    most, billed = _ROWS if top is None else top, total.charges
    subagents = f" and {count(len(total.subagents), 'subagent')}" if total.subagents else ""
    yield [(count(len(total.sessions), "session") + subagents, "bold")]
    yield []
    yield [("Context   ", "bold"), (count(total.tokens, "token"), ""), ("  in all their live contexts", "dim")]
    if billed:
        requests = f"  in {count(len(billed), 'request')}"
        yield [("Billed    ", "bold"), (count(billed_tokens(billed), "token"), ""), (requests, "dim")]
        usd, unpriced = dollars(billed), sum(charge.usd is None for charge in billed)
        amount = "unknown" if usd is None else "at least " * bool(unpriced) + money(usd)
        remark = f"  no price for {count(unpriced, 'request')}" if unpriced else "  at list prices"
        yield [("Cost      ", "bold"), (amount, ""), (remark, "dim")]
    models = sorted(total.by_model.items(), key=lambda item: -(dollars(item[1]) or 0))
    rows = [(f"{len(own):,}", short_number(billed_tokens(own)), money(dollars(own)), name) for name, own in models]
    yield from table("By model", ("requests", "billed", "cost", "model"), rows, width, most)
    for title, spenders in (("By session", total.sessions), ("By subagent", total.subagents)):
        yield from table(title, ("context", "billed", "cost", "file and title"), [*map(_row, spenders)], width, most)
    yield []
    yield from breakdowns({"By tool": dict(total.by_tool.most_common())}, total.tokens, width, most)
    yield []
    subjects = {"By file": dict(total.by_file.most_common()), "By command": dict(total.by_command.most_common())}
    yield from breakdowns(subjects, total.tokens, width, most)


def _row(own: Spender) -> tuple[str, ...]:
    name = PurePath(own.source).stem + (f":{own.line}" if own.line > 1 else "")
    if session_id := _UUID.search(name):  # Codex and pi put the time before it.
        name = session_id[0]
    return short_number(own.tokens), short_number(own.billed), money(own.usd), f"{fit(name, _NAME_CELLS)} {own.title}"
