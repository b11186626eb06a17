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
    cwd = context.transcript.session.cwd
    folder = f"{cwd}/" if cwd else ""
    context.tokens.of_messages(context.transcript.messages)  # In batches, which is far quicker than call by call.
    for outcome in context.outcomes:
        call, _, result, _ = outcome.exchange
        about = outcome.call
        target = (about.command or about.target).removeprefix(folder)
        command = ", ".join(about.jobs[:_MOST_JOBS])
        call_tokens = context.tokens.of_part(call)
        result_tokens = context.tokens.of_part(result) if result else 0
        paths = about.files or (about.changed_first if call_tokens > result_tokens else ())
        files = tuple([path.removeprefix(folder).removeprefix("./") for path in paths])
        yield Subject(outcome, target, files, command, call_tokens, result_tokens)


class SubjectTokens(NamedTuple):
    """Tokens by the name of each subject, heaviest first."""

    by_tool: dict[str, int]
    by_file: dict[str, int]
    by_command: dict[str, int]


def tokens_by_subject(found: list[Subject]) -> SubjectTokens:
    """A call about several files is shared out among them."""
    tools, files, commands = Counter[str](), Counter[str](), Counter[str]()
    for subject in found:
        tokens = subject.call_tokens + subject.result_tokens
        tools[subject.outcome.exchange.call.tool] += tokens
        for path in subject.files:
            files[path] += tokens // len(subject.files)
        if subject.command:
            commands[subject.command] += tokens
    return SubjectTokens(dict(tools.most_common()), dict(files.most_common()), dict(commands.most_common()))
