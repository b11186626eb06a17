"""What the provider billed, and what its own count of the live context is likely to be."""

from collections.abc import Sequence
from statistics import StatisticsError, linear_regression
from typing import NamedTuple

from memcli.model import ActionStep, Message, Request, Transcript
from memcli.model.markers import shows_prune

_LEAST_SLOPE = 0.7
_MOST_SLOPE = 3.0
"""Tokenizers differ less than this, so a fit outside these bounds has measured something else."""


class Billed(NamedTuple):
    requests: int
    input: int
    """Cached input included."""
    output: int
    cache_read: int
    cache_write: int


class Calibration(NamedTuple):
    """A line from our count to the provider's. The offset is mostly the unrecorded system prompt and tools."""

    slope: float
    offset: float
    requests: int

    def provider_tokens(self, local_tokens: int) -> int:
        return max(round(self.offset + self.slope * local_tokens), 0)

    def local_tokens(self, provider_tokens: int) -> int:
        return int((provider_tokens - self.offset) / self.slope)


def billed(requests: Sequence[Request]) -> Billed:
    passes = billed_passes(requests)
    return Billed(
        len(requests),
        sum(one.input for one in passes),
        sum(one.output for one in passes),
        sum(one.cache_read for one in passes),
        sum(one.cache_write for one in passes),
    )


def billed_passes(requests: Sequence[Request]) -> list[Request]:
    """Each run of a model that was paid for."""
    return [one for request in requests for one in request.passes or (request,)]


def calibrate(transcript: Transcript, tokens: dict[Message, int]) -> Calibration | None:
    """Fit the slope to the recorded requests, and pass the line through the newest one."""
    points = _points(transcript, tokens)
    if not points:
        return None
    try:
        slope = linear_regression(*zip(*points, strict=True)).slope
    except StatisticsError:
        slope = 1.0
    if not _LEAST_SLOPE <= slope <= _MOST_SLOPE:
        slope = 1.0
    local, provider = points[-1]
    return Calibration(slope, provider - slope * local, len(points))


def _points(transcript: Transcript, tokens: dict[Message, int]) -> list[tuple[int, int]]:
    """Our count and the provider's, for each request whose prompt is still there as it was sent."""
    compacted_at = max(transcript.compactions, default=0)
    by_line = {r.line: r for r in transcript.requests if r.measured and r.input and r.line > compacted_at}
    if not by_line:
        return []
    points = []
    before, is_stale = 0, False
    for step in transcript.steps:
        request, size, is_cut = None, 0, False
        for message in step.messages:
            if not request and message.role == "assistant":
                request = by_line.get(message.line)
            size += tokens[message]
            is_cut = is_cut or shows_prune(message)
        if request and isinstance(step, ActionStep):
            # A prompt that has since been cut says nothing, until memcli has written its estimate there.
            is_stale = is_stale and request.estimate is None
            if not is_stale:
                points.append((before, request.estimate or request.input))
        before += size
        is_stale = is_stale or is_cut
    return points
