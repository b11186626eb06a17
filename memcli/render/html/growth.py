"""The geometry of the growth chart: an area for each kind of message, stacked, in percent of the plot."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple, get_args

from memcli.analysis.context import Context
from memcli.model import Kind, Message
from memcli.operations.check import Finding

_COLUMNS = 500
_TIME_LABELS = 4
_STACK = sorted(get_args(Kind), key=lambda kind: (kind == "result", kind not in ("system", "tools", "summary")))
"""What never grows lies at the bottom, and results, which grow most, on top."""


class Mark(NamedTuple):
    x: float
    y: float
    label: str
    line: int = 0


class Chart(NamedTuple):
    areas: dict[str, str]
    """The points of each kind's polygon, in the order to draw them."""
    levels: list[tuple[float, int]]
    times: list[Mark]
    compactions: list[Mark]
    bursts: list[Mark]


def growth_chart(context: Context, bursts: Sequence[Finding], at_least: int = 0) -> Chart:
    """`at_least` puts the chart on the scale of a larger context."""
    spans = _contexts(context)
    messages = [message for span in spans for message in span]
    sizes = dict(zip(messages, context.tokens.of_messages(messages), strict=True))
    totals = [total for span in spans for total in accumulate(sizes[message] for message in span)]
    step = _round_step(max(*totals, at_least, 1))
    top = max(*totals, at_least, 1) * 1.08

    def mark(index: int, label: str, line: int = 0) -> Mark:
        return Mark(round(100 * index / len(messages), 2), round(100 - 100 * totals[index] / top, 2), label, line)

    live_start = len(messages) - len(spans[-1])
    heaviest_on = {
        messages[i].line: i for i in sorted(range(live_start, len(messages)), key=lambda i: sizes[messages[i]])
    }
    starts = list(accumulate(map(len, spans[:-1]))) or [0] * bool(context.transcript.compactions)
    labelled = sorted({len(messages) * number // _TIME_LABELS for number in range(_TIME_LABELS)})
    return Chart(
        _areas(spans, sizes, top),
        [(round(100 - 100 * tokens / top, 2), tokens) for tokens in range(0, int(top) + 1, step)],
        [mark(index, _time(messages[index], index)) for index in labelled],
        [mark(index, "compaction") for index in starts],
        [mark(heaviest_on[burst.line], burst.message, burst.line) for burst in bursts if burst.line in heaviest_on],
    )


def _contexts(context: Context) -> list[Sequence[Message]]:
    """The messages between each two compactions, ending with the live context."""
    compactions = sorted(context.transcript.compactions)
    earlier: list[list[Message]] = [[] for _ in compactions]
    for message in context.transcript.history:
        if (number := bisect_right(compactions, message.line)) < len(compactions):
            earlier[number].append(message)
    return [*filter(None, earlier), context.transcript.messages]


def _areas(spans: list[Sequence[Message]], sizes: dict[Message, int], top: float) -> dict[str, str]:
    kinds = [kind for kind in _STACK if any(message.kind == kind for message in sizes)]
    points = {kind: ["0,100"] for kind in kinds}
    stride, start = -(-len(sizes) // _COLUMNS), 0
    for span in spans:
        so_far: Counter[str] = Counter()
        for offset in range(0, len(span), stride):
            column = span[offset : offset + stride]
            for message in column:
                so_far[message.kind] += sizes[message]
            left, right = (100 * index / len(sizes) for index in (start, start + len(column)))
            for kind, tokens in zip(kinds, accumulate(so_far[kind] for kind in kinds), strict=True):
                y = 100 - 100 * tokens / top
                points[kind].append(f"{left:.2f},{y:.2f} {right:.2f},{y:.2f}")
            start += len(column)
    return {kind: " ".join([*points[kind], "100,100"]) for kind in reversed(kinds)}


def _round_step(highest: int) -> int:
    """1, 2 or 5 times a power of ten, which gives two to five grid lines."""
    steps = (digit * 10**power for power in range(len(str(highest)) + 1) for digit in (1, 2, 5))
    return int(next(step for step in steps if 5 * step >= highest))


def _time(message: Message, index: int) -> str:
    return message.timestamp[:16].replace("T", " ") if message.timestamp else f"message {index + 1:,}"
