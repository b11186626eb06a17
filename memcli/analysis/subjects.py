"""Which file or shell command each call is about, and the tokens that each of those takes."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from memcli.analysis.context import Context
from memcli.analysis.outcomes import Outcome

_MOST_JOBS = 2
"""There is no telling which command of a chain printed what, so a chain is named by its first two."""


class Subject(NamedTuple):
    outcome: Outcome
    target: str
    """What the call is about, with paths as seen from the session's folder."""
    files: tuple[str, ...]
    command: str
    """Such as `git diff`. Empty if the call runs none."""
    call_tokens: int
    result_tokens: int


def subjects(context: Context) -> Iterator[Subject]:
    """One for each call. What is later read from a command that kept running counts as that command's."""
    folder = f"{cwd}/" if (cwd := context.transcript.session.cwd) else ""
    context.tokens.of_messages(context.transcript.messages)  # In batches, which is far quicker than call by call.
    for outcome in context.outcomes:
        (call, _, result, _), about = outcome.exchange, outcome.call
        target, command = (about.command or about.target).removeprefix(folder), ", ".join(about.jobs[:_MOST_JOBS])
        call_tokens, result_tokens = context.tokens.of_part(call), context.tokens.of_part(result) if result else 0
        paths = about.files or (about.changed_first if call_tokens > result_tokens else ())
        files = tuple([path.removeprefix(folder).removeprefix("./") for path in paths])
        yield Subject(outcome, target, files, command, call_tokens, result_tokens)


def tokens_by_subject(found: list[Subject]) -> tuple[dict[str, int], ...]:
    """By tool, by file and by command, heaviest first. A call about several files is shared out among them."""
    tools, files, commands = Counter[str](), Counter[str](), Counter[str]()
    for subject in found:
        tokens = subject.call_tokens + subject.result_tokens
        tools[subject.outcome.exchange.call.tool] += tokens
        for path in subject.files:
            files[path] += tokens // len(subject.files)
        if subject.command:
            commands[subject.command] += tokens
    return tuple(dict(totals.most_common()) for totals in (tools, files, commands))
