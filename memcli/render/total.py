"""`inspect --total` in a terminal."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from memcli.operations.spending import Charge, billed_tokens, dollars
from memcli.operations.total import Spender, Total
from memcli.render.breakdowns import Breakdown, breakdown_lines
from memcli.render.figures import money
from memcli.render.lines import Line, fit, table
from memcli.render.text import short_number
from memcli.system.quantities import count

_ROWS = 8
_NAME_CELLS = 26
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$")


def total_lines(total: Total, width: int, top: int | None) -> Iterator[Line]:
    most = _ROWS if top is None else top
    billed = total.charges
    subagents = f" and {count(len(total.subagents), 'subagent')}" if total.subagents else ""
    yield [(count(len(total.sessions), "session") + subagents, "bold")]
    yield []
    yield [("Context   ", "bold"), (count(total.tokens, "token"), ""), ("  in all their live contexts", "dim")]
    if billed:
        requests = f"  in {count(len(billed), 'request')}"
        yield [("Billed    ", "bold"), (count(billed_tokens(billed), "token"), ""), (requests, "dim")]
        yield _cost_line(billed)
    models = sorted(total.by_model.items(), key=lambda item: -(dollars(item[1]) or 0))
    rows = [
        (f"{len(charges):,}", short_number(billed_tokens(charges)), money(dollars(charges)), model)
        for model, charges in models
    ]
    yield from table("By model", ("requests", "billed", "cost", "model"), rows, width, most)
    for title, spenders in (("By session", total.sessions), ("By subagent", total.subagents)):
        yield from table(title, ("context", "billed", "cost", "file and title"), [*map(_row, spenders)], width, most)
    yield []
    yield from breakdown_lines([Breakdown("By tool", dict(total.by_tool.most_common()))], total.tokens, width, most)
    yield []
    subjects = [
        Breakdown("By file", dict(total.by_file.most_common()), has_paths=True),
        Breakdown("By command", dict(total.by_command.most_common())),
    ]
    yield from breakdown_lines(subjects, total.tokens, width, most)


def _cost_line(charges: Sequence[Charge]) -> Line:
    usd = dollars(charges)
    unpriced = sum(charge.usd is None for charge in charges)
    if usd is None:
        amount = "unknown"
    elif unpriced:
        amount = f"at least {money(usd)}"
    else:
        amount = money(usd)
    remark = f"  no price for {count(unpriced, 'request')}" if unpriced else "  at list prices"
    return [("Cost      ", "bold"), (amount, ""), (remark, "dim")]


def _row(spender: Spender) -> tuple[str, ...]:
    name = PurePath(spender.source).stem + (f":{spender.line}" if spender.line > 1 else "")
    if session_id := _UUID.search(name):  # Codex and pi put the time before it.
        name = session_id[0]
    about = f"{fit(name, _NAME_CELLS)} {spender.title}"
    return short_number(spender.tokens), short_number(spender.billed), money(spender.usd), about
