"""The geometry of the growth chart: an area for each kind of message, stacked, in percent of the plot."""

from bisect import bisect_right
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from math import ceil
from typing import NamedTuple, get_args

from memcli.analysis.context import Context
from memcli.model import Kind, Message
from memcli.operations.check import Finding

_COLUMNS = 500
_TIME_LABELS = 4
_HEADROOM = 1.08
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
    highest = max(*totals, at_least, 1)
    top = highest * _HEADROOM
    steps = context.step_numbers
    stride = ceil(len(messages) / _COLUMNS)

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

    starts = list(accumulate(map(len, spans[:-1])))
    if context.transcript.compactions and not starts:  # The history before them was not read.
        starts = [0]
    labelled = sorted({len(messages) * number // _TIME_LABELS for number in range(_TIME_LABELS)})
    first_live = len(messages) - len(spans[-1])
    return Chart(
        areas=_areas(spans, sizes, top),
        levels=[(round(100 - 100 * tokens / top, 2), tokens) for tokens in range(0, int(top) + 1, _grid_step(highest))],
        times=[mark(index, _time(messages[index], index)) for index in labelled],
        compactions=[mark(index, "compaction") for index in starts],
        bursts=[
            mark(first_live + context.positions[message], burst.message, entries[message])
            for burst, message in _burst_messages(context, bursts)
        ],
        columns=[column(start) for start in range(0, len(messages), stride)],
    )


def _burst_messages(context: Context, bursts: Sequence[Finding]) -> Iterator[tuple[Finding, Message]]:
    """The heaviest message of each one's step. A line alone would not tell, since a file may be all one line."""
    if not bursts:
        return
    heaviest: dict[tuple[int, int | None], deque[Message]] = defaultdict(deque)
    for step in context.transcript.steps:
        message = max(step.messages, key=context.sizes.__getitem__)
        heaviest[message.line, sum(map(context.sizes.__getitem__, step.messages))].append(message)
    for burst in bursts:
        yield burst, heaviest[burst.line, burst.tokens].popleft()


def _contexts(context: Context) -> list[Sequence[Message]]:
    """The messages between each two compactions, ending with the live context."""
    compactions = sorted(context.transcript.compactions)
    earlier: list[list[Message]] = [[] for _ in compactions]
    for message in context.transcript.history:
        number = bisect_right(compactions, message.line)
        if number < len(compactions):
            earlier[number].append(message)
    return [*filter(None, earlier), context.transcript.messages]


def _areas(spans: list[Sequence[Message]], sizes: dict[Message, int], top: float) -> dict[str, str]:
    kinds = [kind for kind in _STACK if any(message.kind == kind for message in sizes)]
    points = {kind: ["0,100"] for kind in kinds}
    stride = ceil(len(sizes) / _COLUMNS)
    start = 0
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


def _grid_step(highest: int) -> int:
    """1, 2 or 5 times a power of ten, which gives two to five grid lines."""
    steps = (digit * 10**power for power in range(len(str(highest)) + 1) for digit in (1, 2, 5))
    return int(next(step for step in steps if 5 * step >= highest))


def _time(message: Message, index: int) -> str:
    return message.timestamp[:16].replace("T", " ") if message.timestamp else f"message {index + 1:,}"
