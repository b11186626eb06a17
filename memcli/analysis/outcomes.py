"""What later steps made of each call: was its error resolved, its read superseded, its result repeated?"""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from memcli.analysis.calls import CallInfo, describe
from memcli.analysis.previews import unwrapped
from memcli.analysis.user_words import is_refusal, user_words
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
    for step in reversed(steps):
        for exchange in reversed(step.exchanges if isinstance(step, ActionStep) else ()):
            call = describe(exchange.call)
            found.append(Outcome(exchange, step.step_number, call, *later.status_of(exchange, call)))
            later.add(exchange, call, step.step_number)
    return found[::-1]


class _Later:
    """The nearest later step at which each thing happened, filled in from the newest step back."""

    def __init__(self) -> None:
        self.results: dict[tuple[str, str], int] = {}
        self.successes: dict[tuple[str, str], int] = {}
        self.reads: dict[str, int] = {}
        self.whole_files: dict[str, int] = {}
        self.edited_files: dict[str, int] = {}
        self.unchanged: dict[str, int] = {}

    def status_of(self, exchange: Exchange, call: CallInfo) -> tuple[Status, int]:
        result = exchange.result
        if result is None:
            return "ordinary", 0
        if user_words(result.text, exchange.call.tool):
            return "answered", 0
        if is_refusal(result.text):
            return "refused", 0
        if call.effect == "read" and call.files and not (result.failed or _UNCHANGED.match(result.text)):
            stub_step = self.unchanged.pop(call.files[0], 0)
            if stub_step:
                return "referenced", stub_step
        success = self.successes.get((exchange.call.tool, call.target))
        if result.failed and success:
            return "resolved", success
        if not result.media_tokens and (step := self.results.get(_result_key(result.text, call))):
            return "duplicate", step
        if result.failed:
            return "unresolved", 0
        if SHOW in call.target or RECALL in call.target or OUR_TOOL.search(exchange.call.tool):
            return "fetched", 0
        if call.effect == "poll" and success:
            return "polled", success
        if call.effect == "read":
            path = call.files[0] if len(call.files) == 1 else ""
            if step := self.reads.get(call.signature) or self.whole_files.get(path):
                return "superseded", step
            if step := self.edited_files.get(path):
                return "edited", step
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
        if result.failed or is_refusal(result.text):
            return
        self.successes[exchange.call.tool, call.target] = step
        self.edited_files.update(dict.fromkeys(call.changed_first, step))
        if call.effect == "read" and is_whole:
            self.reads[call.signature] = step
        if call.whole and (is_whole or call.effect == "write"):
            self.whole_files.update(dict.fromkeys(call.files, step))
        elif call.effect == "write":
            self.edited_files.update(dict.fromkeys(call.files, step))


def _result_key(text: str, call: CallInfo) -> tuple[str, str]:
    if text.startswith(("Chunk ID:", "Exit code:")):  # Codex opens each result with its own id and timing.
        text = unwrapped(text, len(text))
    return text, "" if len(text) >= _DISTINCTIVE_CHARS and call.effect != "write" else call.signature
