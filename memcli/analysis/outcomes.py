"""What later steps made of each call: was its error resolved, its read superseded, its result repeated?"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from memcli.analysis.calls import CallInfo, describe, of_process
from memcli.analysis.wrappers import printed_text
from memcli.model import ActionStep, Exchange, Step
from memcli.model.markers import OUR_TOOL, RECALL, SHOW, find_cut

Status = Literal[
    "ordinary",
    "duplicate",  # a later result says exactly the same
    "polled",  # the same thing was polled again later
    "superseded",  # read again later, or overwritten whole
    "edited",  # a file that was read, and later changed in part
    "resolved",  # an error, and the same tool later succeeded on the same target
    "unresolved",
    "refused",  # the user stopped it
    "answered",  # the result holds the user's own words
    "referenced",  # a read that a later result points to, in place of repeating it
    "fetched",  # text that the agent got back from the archive
]

_DISTINCTIVE_CHARS = 200
"""Shorter results, such as "ok", are the same by chance unless the calls were the same too."""
_UNCHANGED = re.compile(
    r"(?:<system-reminder>|\[)?\s*(?:Wasted call\W+)?file (?:is |has )?(?:unchanged|not changed|not been modified)",
    re.IGNORECASE,
)


class Outcome(NamedTuple):
    exchange: Exchange
    step: int
    call: CallInfo
    status: Status
    by_step: int = 0
    """The later step that the status refers to."""


def outcomes(steps: Sequence[Step]) -> list[Outcome]:
    """One for each call, in order."""
    later = _Later()
    found = []
    for exchange, number, call in reversed(list(_described(steps))):
        found.append(Outcome(exchange, number, call, *later.status_of(exchange, call)))
        later.add(exchange, call, number)
    return found[::-1]


def _described(steps: Sequence[Step]) -> Iterator[tuple[Exchange, int, CallInfo]]:
    started: dict[str, CallInfo] = {}
    for step in steps:
        if not isinstance(step, ActionStep):
            continue
        for exchange in step.exchanges:
            call = describe(exchange.call, exchange.result)
            if call.target in started and not call.command:
                call = of_process(call, exchange.call.tool, started[call.target])
            elif call.process:
                started[call.process] = call
            yield exchange, step.step_number, call


class _Files:
    """A step for each file, which calls name by absolute and by relative paths."""

    def __init__(self) -> None:
        self._by_name: dict[str, dict[str, int]] = {}

    def add(self, paths: Iterable[str], step: int) -> None:
        for path in paths:
            self._by_name.setdefault(path.rpartition("/")[2], {})[path.removeprefix("./")] = step

    def step_of(self, paths: Iterable[str]) -> int:
        """The earliest step of any of these files, or 0."""
        steps = []
        for path in paths:
            for known, step in self._by_name.get(path.rpartition("/")[2], {}).items():
                shorter, longer = sorted((path.removeprefix("./"), known), key=len)
                if shorter == longer or (longer.startswith("/") and longer.endswith(f"/{shorter}")):
                    steps.append(step)
        return min(steps, default=0)


class _Later:
    """The nearest later step at which each thing happened, filled in from the newest step back."""

    def __init__(self) -> None:
        self.results: dict[tuple[str, str], int] = {}
        self.successes: dict[tuple[str, str], int] = {}
        self.reads: dict[str, int] = {}
        self.whole_files = _Files()
        self.changed_files = _Files()
        self.unchanged: dict[str, int] = {}

    def status_of(self, exchange: Exchange, call: CallInfo) -> tuple[Status, int]:
        result = exchange.result
        if result is None:
            return "ordinary", 0
        if result.user_words:
            return "answered", 0
        if result.refused:
            return "refused", 0
        if call.effect == "read" and call.files and not (result.failed or _UNCHANGED.match(result.text)):
            stub_step = self.unchanged.pop(call.files[0], 0)
            if stub_step:
                return "referenced", stub_step
        success = self.successes.get((exchange.call.tool, call.target))
        if call.verdict == "failed" and success:
            return "resolved", success
        repeat = None if result.media_tokens else self.results.get(_result_key(result.text, call))
        if repeat:
            return "duplicate", repeat
        if call.verdict == "failed":
            return "unresolved", 0
        if SHOW in call.target or RECALL in call.target or OUR_TOOL.search(exchange.call.tool):
            return "fetched", 0
        if call.effect == "poll" and success:
            return "polled", success
        if call.effect == "read":
            only_file = call.files if len(call.files) == 1 else ()
            if step := self.reads.get(call.signature) or self.whole_files.step_of(only_file):
                return "superseded", step
        change = self.changed_files.step_of(call.files) if call.only_looks else 0
        if change:
            return "edited", change
        return "ordinary", 0

    def add(self, exchange: Exchange, call: CallInfo, step: int) -> None:
        result = exchange.result
        if result is None:
            return
        if call.effect == "read" and call.files and _UNCHANGED.match(result.text):
            self.unchanged[call.files[0]] = step
            return
        # An excerpt no longer holds what an earlier result said.
        is_whole = find_cut(result.text) is None
        if is_whole:
            self.results[_result_key(result.text, call)] = step
        if call.verdict in ("failed", "refused"):
            return
        self.successes[exchange.call.tool, call.target] = step
        self.changed_files.add(call.changed, step)
        if call.effect == "read" and is_whole:
            self.reads[call.signature] = step
        if call.whole and (is_whole or call.effect == "write"):
            self.whole_files.add(call.files, step)


def _result_key(text: str, call: CallInfo) -> tuple[str, str]:
    """Equal for results that count as the same. Those that could be equal by chance need the same call too."""
    if text.startswith(("Chunk ID:", "Exit code:")):  # Codex opens each result with its own id and timing.
        text = printed_text(text)
    is_distinctive = len(text) >= _DISTINCTIVE_CHARS and call.effect != "write"
    return text, "" if is_distinctive else call.signature
