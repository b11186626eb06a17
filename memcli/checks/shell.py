"""The commands in a line of shell, as far as they can be told without running it."""

import re
from collections.abc import Iterator

_QUOTED = r"""'[^']*+'|"(?:[^"\\]|\\.)*+\""""
_COMMAND = re.compile(rf"""(?:{_QUOTED}|\\.|[<>]&|&>|[^;&|\n()`])++""", re.DOTALL)
_RUNS_ANOTHER = r"sudo|env|time|timeout \S+|nohup|exec|command|xargs|if|then|else|do|while|!|\{"
_PREFIX = re.compile(rf"(?:(?:{_RUNS_ANOTHER}|\w+=(?:{_QUOTED}|\S)*+) )*+(?:/\S*/)?")
_INNER = re.compile(rf"(?:ba|z|da)?sh -\w*c ({_QUOTED})$", re.DOTALL)
_SUBSTITUTION = re.compile(r"\$\(([^()]*+)|`([^`]*+)")
_HARMLESS_REDIRECT = re.compile(r">&\d|> ?/dev/null\b")
_MOST_NESTED = 4


def commands(line: str, depth: int = 0) -> Iterator[str]:
    """Each command of a list or a pipeline, with single spaces. For `sh -c SCRIPT`, those of the script."""
    for match in _COMMAND.finditer(line.replace("\\\n", " ")):
        inner = _INNER.match(without_prefix(match[0].strip())) if depth < _MOST_NESTED else None
        if inner:
            yield from commands(inner[1][1:-1], depth + 1)
        elif command := " ".join(match[0].split()):
            yield command


def substituted(line: str) -> Iterator[str]:
    """The commands in `$(...)` and backticks, which run even inside double quotes."""
    for match in _SUBSTITUTION.finditer(line):
        yield from commands(match[1] or match[2] or "")


def without_prefix(command: str) -> str:
    """Without `sudo`, variable settings and the like, and without the program's folder."""
    return _PREFIX.sub("", command, count=1)


def does_more(line: str) -> bool:
    """Whether the line can do what its commands' names do not say: run a substitution, or write to a file."""
    return "$(" in line or "`" in line or ">" in _HARMLESS_REDIRECT.sub("", line)
