"""What is worth changing, with the tokens that the change would have saved in this very context."""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from memcli.analysis.calls import is_delegation
from memcli.analysis.context import Context
from memcli.analysis.previews import unwrapped
from memcli.analysis.subjects import Subject
from memcli.system.quantities import count

_LEAST_TOKENS = 2000
_LEAST_SHARE = 0.03
"""A saving below either is not worth a change of habit."""
_MOST_OF_A_KIND = 2
_LONG_RESULT = 1000
_TAIL_LINES = 40
_PRUNE_TOKENS = 20_000
_PRUNE_SHARE = 0.25
"""A prune that frees less than either is not worth a new session."""
_LEAST_KEPT = 0.3
_FIRST_LINES = re.compile(r"""(?:sed -n ['"]?1,|head (?:-n )?-?)(\d{1,9})p?['"]? [^|;&\n]+""")
_CACHE_WRITE = 1.25
_CACHE_READ = 0.1
"""The usual prices of cached input, as multiples of the plain price."""


class Advice(NamedTuple):
    kind: str
    """One of reread, command, tool and prune."""
    subject: str
    tokens: int
    """What following it saves."""
    message: str
    next_step: str
    step: int | None = None
    """Where the heaviest case is."""
    repays_after: int | None = None
    """For a prune: the number of turns after which it has paid for the prompt cache that it loses."""


def advise(context: Context, subjects: list[Subject], important: int, prune_command: str) -> list[Advice]:
    """The largest saving first. `important` is the tokens that are rated critical or high."""
    least = max(_LEAST_TOKENS, _LEAST_SHARE * context.total)
    found: list[Advice] = []
    for kind in (_rereads(subjects), _commands(context, subjects, least), _tools(subjects)):
        found += _largest(advice for advice in kind if advice.tokens >= least)[:_MOST_OF_A_KIND]
    budget = math.ceil(max(important, _LEAST_KEPT * context.total) / 1000) * 1000
    if prune_command and context.total - budget >= max(_PRUNE_TOKENS, _PRUNE_SHARE * context.total):
        found.append(_prune(context.total, budget, prune_command))
    return _largest(found)


def _rereads(subjects: list[Subject]) -> Iterator[Advice]:
    def file_read(subject: Subject) -> str:
        call, result = subject.outcome.call, subject.outcome.exchange.result
        if call.effect != "read" or not result or result.failed:
            return ""
        # Codex asks for the first few hundred lines, which is mostly all of them.
        first = _FIRST_LINES.fullmatch(call.target)
        is_whole = call.whole or (first and unwrapped(result.text, len(result.text)).count("\n") < int(first[1]))
        return subject.files[0] if is_whole else ""

    for path, reads in _grouped(subjects, file_read).items():
        if len(reads) > 1:
            saved = sum(read.result_tokens for read in reads[1:])
            message = f"{path} was read whole {len(reads):,} times"
            step = "Tell the agent to read a range of lines when it returns to a file, or split the file."
            yield Advice("reread", path, saved, message, step, _heaviest(reads[1:]))


def _commands(context: Context, subjects: list[Subject], least: float) -> Iterator[Advice]:
    """A command that only prints a file counts as a read, and not here."""
    long = [subject for subject in subjects if subject.result_tokens > _LONG_RESULT and not subject.files]
    for name, runs in _grouped(long, lambda subject: subject.command).items():
        printed = sum(run.result_tokens for run in runs)
        if printed >= least:
            results = [run.outcome.exchange.result.text for run in runs if run.outcome.exchange.result]
            tails = ["\n".join(text.rsplit("\n", _TAIL_LINES)[-_TAIL_LINES:]) for text in results]
            saved = printed - sum(context.tokens.of_texts(tails))
            message = f"`{name}` printed {printed:,} tokens in {count(len(runs), 'long result')}"
            step = f"Hold it to {_TAIL_LINES} lines: a quiet flag, a narrower scope, or `| tail -n {_TAIL_LINES}`."
            excess = printed - _LONG_RESULT * len(runs)
            if 2 * saved < excess:  # Its lines are long, as in JSON.
                saved = excess
                step = f"Hold it to {_LONG_RESULT:,} tokens: pick fields with `jq`, or cut its long lines short."
            yield Advice("command", name, saved, message, step, _heaviest(runs))


def _tools(subjects: list[Subject]) -> Iterator[Advice]:
    def provider(subject: Subject) -> str:
        tool = subject.outcome.exchange.call.tool
        if tool.startswith("mcp__"):
            return f"the MCP server {tool.split('__')[1]}"
        return "" if subject.files or subject.command or is_delegation(tool) else f"the tool {tool}"

    long = [subject for subject in subjects if subject.result_tokens > _LONG_RESULT]
    for name, calls in _grouped(long, provider).items():
        returned = sum(call.result_tokens for call in calls)
        message = f"{name} returned {returned:,} tokens in {count(len(calls), 'long result')}"
        step = f"Ask it for at most {_LONG_RESULT:,} tokens a call (a limit, fewer fields), or call it from a subagent."
        saved = returned - _LONG_RESULT * len(calls)
        yield Advice("tool", name.rpartition(" ")[2], saved, message, step, _heaviest(calls))


def _prune(total: int, budget: int, command: str) -> Advice:
    """At worst, all that is kept is written to the cache again. Each later turn reads less from it."""
    saved = total - budget
    turns = math.ceil(budget * (_CACHE_WRITE - _CACHE_READ) / (saved * _CACHE_READ))
    message = f"a prune frees {saved / total:.0%}, and repays the lost prompt cache within {count(turns, 'turn')}"
    next_step = command.replace("{budget}", f"{budget // 1000}k")
    return Advice("prune", "", saved, message, next_step, repays_after=turns)


def _grouped(subjects: Iterable[Subject], name_of: Callable[[Subject], str]) -> dict[str, list[Subject]]:
    groups: dict[str, list[Subject]] = {}
    for subject in subjects:
        if name := name_of(subject):
            groups.setdefault(name, []).append(subject)
    return groups


def _largest(advice: Iterable[Advice]) -> list[Advice]:
    return sorted(advice, key=lambda item: -item.tokens)


def _heaviest(subjects: list[Subject]) -> int:
    return max(subjects, key=lambda subject: subject.result_tokens).outcome.step
