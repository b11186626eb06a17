"""What is known about shell programs: which only look, which read or write files, and which give a verdict."""

import re
from collections.abc import Sequence
from itertools import pairwise

from memcli.analysis.shell import Command

_PREPARING = frozenset({"", "cd", "pushd", "popd", "export", "set", "sleep", "for", "done", "fi", "true", ":", "}"})
_PRINTING = frozenset({"echo", "printf"})
_READING = frozenset({"cat", "nl", "head", "tail", "sed"})
_SEARCHING = frozenset({"rg", "grep", "egrep", "pgrep", "git grep"})
_LOOKING = frozenset(
    {"ls", "ll", "find", "fd", "wc", "pwd", "tree", "which", "type", "stat", "file", "jq", "awk", "sort", "uniq", "cut",
     "tr", "diff", "du", "ps", "date", "test", "[", "basename", "dirname", "git status", "git log", "git diff",
     "git show", "git blame", "git ls-files", "git rev-parse", "git merge-base"}
).union(_PREPARING, _PRINTING, _READING, _SEARCHING)  # fmt: skip
_ACTING_FLAGS = {"find": ("-delete", "-exec", "-ok"), "fd": ("-x", "-X", "--exec"), "sed": ("-i", "--in-place"),
                 "sort": ("-o", "--output"), "awk": ("-i",)}  # fmt: skip
"""With one of these, a program that otherwise looks can change anything."""
_WITH_SUBCOMMANDS = re.compile(
    r"git|gh|npm|npx|pnpm|yarn|bunx?|deno|cargo|go|uvx?|pip3?|poetry|docker|kubectl|make|just|mise|dotnet|mvn|gradlew?"
)
_SUBCOMMAND = re.compile(r"[a-z][\w:-]*")
_RUNNERS = ("run", "exec")
_INTERPRETER = re.compile(r"python[\d.]*|node|ruby|bash|sh")
_CHECKING = re.compile(
    r"(?<![a-z])(?:(?:py|vi|unit|run|c|next)?tests?|jest|r?spec|(?:es|py)?lint|build|(?:type)?checks?|compile|tsc|mypy"
    r"|ruff|make|vet|clippy|tox|ci)(?![a-z])"
)
_FILE = re.compile(r"[\w~./@+ -]*[./][\w./@+ -]*\w")
_SED_SCRIPT_FLAGS = ("-e", "--expression", "-f", "--file")


def name_of(command: Command) -> str:
    """The program with its subcommand, such as `npm run test`."""
    program, arguments = command.program, command.words[1:]
    if program.startswith("python") and arguments[:1] == ["-m"]:
        return " ".join([program, *arguments[:2]])
    if not _WITH_SUBCOMMANDS.fullmatch(program):
        return program
    if arguments[:1] == ["-C"]:
        arguments = arguments[2:]
    named = [word for word in arguments[:4] if _SUBCOMMAND.fullmatch(word)]
    has_two = program == "gh" or (named and named[0] in _RUNNERS)
    return " ".join([program, *named[: 2 if has_two else 1]])


def jobs_of(script: Sequence[Command]) -> tuple[str, ...]:
    """The names of the commands that do the work, which is not `cd` or the `tail` at the end of a pipe."""
    working = [
        command for command in script if not _only_prepares(command) and not (command.is_piped and only_looks(command))
    ]
    return tuple(dict.fromkeys(map(name_of, working or script[:1])))


def only_looks(command: Command) -> bool:
    """A program is taken to have side effects unless it is known not to."""
    flags = _ACTING_FLAGS.get(command.program, ())
    if command.outputs or (flags and any(word.startswith(flags) for word in command.words[1:])):
        return False
    return name_of(command) in _LOOKING or command.words[-1] in ("--version", "--help")


def is_idle(command: Command) -> bool:
    """Whether it prints nothing and changes no file."""
    return command.program in _PREPARING and not command.outputs


def is_search(command: Command) -> bool:
    return name_of(command) in _SEARCHING


def is_check(command: Command) -> bool:
    """Whether it is a test, a build or the like, whose newest verdict is part of where the work stands."""
    name = name_of(command)
    if _INTERPRETER.fullmatch(name):
        name = next((word for word in command.words[1:] if _FILE.fullmatch(word)), "").rpartition("/")[2]
    return command.program != "git" and bool(_CHECKING.search(name)) and not only_looks(command)


def files_read(command: Command) -> list[str]:
    """The files whose text it prints."""
    if command.program not in _READING or command.is_piped:
        return []
    operands = _sed_files(command) if command.program == "sed" else command.words[1:]
    return [word for word in operands if _FILE.fullmatch(word)]


def files_written(command: Command) -> list[str]:
    """The files that it puts the agent's own text into. A log that some output is sent to is not one."""
    if command.program == "sed" and not (only_looks(command) or command.outputs):
        return _sed_files(command)
    return command.outputs if command.program in ("cat", *_PRINTING) else []


def _only_prepares(command: Command) -> bool:
    return command.program in _PREPARING or command.program in (*_PRINTING, "source", ".")


def _sed_files(command: Command) -> list[str]:
    """All its operands but the script. On macOS, `-i` takes the suffix of a backup."""
    operands = []
    for before, word in pairwise(command.words):
        is_suffix = before == "-i" and word[:1] in ("", ".")
        if word and not (word.startswith("-") or before in _SED_SCRIPT_FLAGS or is_suffix):
            operands.append(word)
    has_script_flag = any(word.startswith(_SED_SCRIPT_FLAGS) for word in command.words)
    return operands if has_script_flag else operands[1:]
