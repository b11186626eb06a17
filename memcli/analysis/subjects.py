"""Which file or shell command each call is about, and the tokens that each of those takes."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from memcli.analysis.calls import SHELL_KEYS, arguments_of
from memcli.analysis.context import Context
from memcli.analysis.outcomes import Outcome
from memcli.analysis.previews import running_process

_SEPARATOR = re.compile(r"&&|\|\||[;\n]")
_DATA = re.compile(r"""<<.*|(?<=[\s=])(?:"[^"]*"?|'[^']*'?)""", re.DOTALL)
"""Quoted arguments and here-documents, whose lines are no commands."""
_PREFIX = re.compile(r"""[\s({]*(?:(?:\w+=\S*|sudo|env|time|nohup|do|then|timeout \S+)(?:\s+|$))*""")
_PREPARING = frozenset(
    {"cd", "pushd", "export", "source", ".", "set", "echo", "printf", "sleep", "for", "if", "while"}
) | {"done", "fi", "true"}
_WITH_SUBCOMMANDS = re.compile(
    r"git|gh|npm|npx|pnpm|yarn|bunx?|deno|cargo|go|uvx?|pip3?|poetry|docker|kubectl|make|just|mise|dotnet|mvn|gradlew?"
)
_RUNNERS = frozenset({"run", "exec"})
_SUBCOMMAND = re.compile(r"[a-z][\w:-]*")
_COMMAND_CHARS = 300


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
    is_shell: dict[str, bool] = {}
    running: dict[str, tuple[str, str]] = {}
    for outcome in context.outcomes:
        (call, _, result, _), about = outcome.exchange, outcome.call
        target, command = about.target.removeprefix(folder), ""
        if about.target != ", ".join(about.files):
            if call.tool not in is_shell:
                is_shell[call.tool] = not arguments_of(call).keys().isdisjoint(SHELL_KEYS)
            if is_shell[call.tool]:
                command = command_name(target[:_COMMAND_CHARS])
                if result and (process := running_process(result.text)):
                    running[process] = target, command
            else:
                target, command = running.get(target, (target, ""))
        call_tokens, result_tokens = context.tokens.of_part(call), context.tokens.of_part(result) if result else 0
        paths = about.files or (about.changed_first if call_tokens > result_tokens else ())
        files = tuple([path.removeprefix(folder).removeprefix("./") for path in paths])
        yield Subject(outcome, target, files, command, call_tokens, result_tokens)


@lru_cache(maxsize=4096)
def command_name(script: str) -> str:
    """The program with its subcommand: `cd app && CI=1 npm run test -u | tail` is `npm run test`.

    There is no telling which command of a chain printed what, so a chain is named by its first two.
    """
    pieces = (piece.partition("|")[0] for piece in _SEPARATOR.split(_DATA.sub("_", script)))
    commands = [words for piece in pieces if (words := _PREFIX.sub("", piece, 1).split()) and words[0][0] != "#"]
    names = dict.fromkeys(_name(*words) for words in commands if words[0] not in _PREPARING)
    return ", ".join(list(names)[:2]) or (commands[0][0] if commands else "")


def _name(first: str, *others: str) -> str:
    rest = list(others)
    program = first.strip("'\"").rpartition("/")[2]
    if program.startswith("python") and rest[:1] == ["-m"]:
        return " ".join([program, *rest[:2]])
    if not _WITH_SUBCOMMANDS.fullmatch(program):
        return program
    rest = rest[2:] if rest[:1] == ["-C"] else rest
    named = [word for word in rest[:4] if _SUBCOMMAND.fullmatch(word)]
    return " ".join([program, *named[: 2 if program == "gh" or _RUNNERS.intersection(named[:1]) else 1]])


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
