"""The geometry of the growth chart: an area for each kind of message, stacked, in percent of the plot."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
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
    entry: int = 0
    """The number of its message in the list."""


class Column(NamedTuple):
    """A strip of the plot, which tells of its heaviest message."""

    x: float
    width: float
    label: str
    entry: int
    """Zero if that message is behind a compaction, and so not in the list."""
    line: int


class Chart(NamedTuple):
    areas: dict[str, str]
    """The points of each kind's polygon, in the order to draw them."""
    levels: list[tuple[float, int]]
    times: list[Mark]
    compactions: list[Mark]
    bursts: list[Mark]
    columns: list[Column]


def growth_chart(
    context: Context, entries: Mapping[Message, int], bursts: Sequence[Finding], at_least: int = 0
) -> Chart:
    """`entries` numbers the listed messages. `at_least` puts the chart on the scale of a larger context."""
    spans = _contexts(context)
    messages = [message for span in spans for message in span]
    sizes = dict(zip(messages, context.tokens.of_messages(messages), strict=True))
    totals = [total for span in spans for total in accumulate(sizes[message] for message in span)]
    step = _round_step(max(*totals, at_least, 1))
    top = max(*totals, at_least, 1) * 1.08

    def mark(index: int, label: str, entry: int = 0) -> Mark:
        return Mark(round(100 * index / len(messages), 2), round(100 - 100 * totals[index] / top, 2), label, entry)

    def column(start: int) -> Column:
        strip = range(start, min(start + stride, len(messages)))
        heaviest = messages[max(strip, key=lambda index: sizes[messages[index]])]
        place = f"step {steps[heaviest]}" if heaviest in steps else f"line {heaviest.line}, since compacted"
        what = " ".join([heaviest.kind, *dict.fromkeys(context.tools.get(heaviest, ()))])
        label = f"{totals[strip[-1]]:,} tokens in all\n{place}: {what}, {sizes[heaviest]:,} tokens"
        x, width = (round(100 * count / len(messages), 3) for count in (start, len(strip)))
        return Column(x, width, label, entries.get(heaviest, 0), heaviest.line)

    def place_of(burst: Finding) -> list[int]:
        """By its step, since a file may have all its messages on one line."""
        step = re.search(r"step (\d+)", burst.message)
        return [heaviest_in[int(step[1])]] if step else []

    steps, stride = context.step_numbers, -(-len(messages) // _COLUMNS)
    live = range(len(messages) - len(spans[-1]), len(messages))
    heaviest_in = {steps[messages[index]]: index for index in sorted(live, key=lambda index: sizes[messages[index]])}
    starts = list(accumulate(map(len, spans[:-1]))) or [0] * bool(context.transcript.compactions)
    labelled = sorted({len(messages) * number // _TIME_LABELS for number in range(_TIME_LABELS)})
    return Chart(
        _areas(spans, sizes, top),
        [(round(100 - 100 * tokens / top, 2), tokens) for tokens in range(0, int(top) + 1, step)],
        [mark(index, _time(messages[index], index)) for index in labelled],
        [mark(index, "compaction") for index in starts],
        [mark(index, burst.message, entries[messages[index]]) for burst in bursts for index in place_of(burst)],
        [column(start) for start in range(0, len(messages), stride)],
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
