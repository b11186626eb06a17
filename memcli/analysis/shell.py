"""The commands in a shell script, as far as they can be told without running it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

_QUOTED = r"""'[^']*'|"[^"\\]*(?:\\.[^"\\]*)*\""""
_QUOTED_DOCUMENT = r'''"\$\(cat <<-?\s?'?(?P<end>\w+)'?\n.*?\n\s*(?P=end)\n\s*\)"'''
"""How agents pass a commit message. Quotes inside it do not end it."""
_TOKEN = re.compile(
    r"(?P<comment>#[^\n]*)"
    r"|(?P<redirect>\d?[<>]&[\d-]*|<<<|<<-?|[\d&]?>>?\|?|<)"
    r"|(?P<separator>&&|\|\||\|&?|[;&\n()`])"
    rf"""|\\\n|(?P<word>(?:[^\s;&|()`<>'"\\]+|{_QUOTED_DOCUMENT}|{_QUOTED}|\\[^\n]|['"])+)""",
    re.DOTALL,
)
_QUOTING = re.compile(rf"{_QUOTED}|\\.", re.DOTALL)
_ESCAPED = re.compile(r"""\\(["\\$`])""")
_PREFIX = re.compile(r"(?:sudo|env|time|timeout|nohup|exec|command|xargs|if|then|else|do|while|!|\{|\w+=.*)", re.DOTALL)
"""A word that runs the command after it, or sets a variable for it."""
_SHELL = re.compile(r"(?:ba|z|da)?sh")
_SCRIPT_FLAG = re.compile(r"-\w*c")
_SUBSTITUTION = re.compile(r"\$\(([^()]*)|`([^`]*)")
_MOST_NESTED = 4
_HEAD_CHARS = 40


@dataclass(slots=True)
class Command:
    """One program with its arguments."""

    is_piped: bool = False
    """Whether it reads the output of the command before it."""
    tokens: list[str] = field(default_factory=list)
    """All of it as written, in pieces that were apart."""
    words: list[str] = field(default_factory=list)
    """The program and its arguments, without quotes, redirections, or a prefix such as `sudo` or `CI=1`."""
    prefix: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    """The files that its output is sent to."""
    appends: bool = False
    document: str = ""
    """The here-document that it reads."""

    @property
    def text(self) -> str:
        return " ".join(self.tokens)

    @property
    def program(self) -> str:
        return self.words[0].rpartition("/")[2] if self.words else ""

    @property
    def inner_script(self) -> str:
        """The script in `bash -lc SCRIPT`."""
        is_shell = len(self.words) == 3 and _SHELL.fullmatch(self.program) and _SCRIPT_FLAG.fullmatch(self.words[1])
        if not is_shell or self.words[2].startswith(("'", '"')):  # A quote that is still there was never closed.
            return ""
        return self.words[2]

    def add_word(self, word: str) -> None:
        is_duration = self.prefix[-1:] == ["timeout"]
        if not self.words and (is_duration or _PREFIX.fullmatch(word)):
            self.prefix.append(word)
        else:
            self.words.append(word)


def commands(script: str, depth: int = 0) -> Iterator[Command]:
    """Each command of a list or a pipeline. For `sh -c SCRIPT`, those of the script."""
    for command in _split(script):
        if command.inner_script and not command.outputs and depth < _MOST_NESTED:
            yield from commands(command.inner_script, depth + 1)
        else:
            yield command


def without_shell(script: str) -> str:
    """The script in `/bin/zsh -lc SCRIPT`, if that is all that it holds."""
    found = list(_split(script)) if "sh -" in script[:_HEAD_CHARS] else []
    if len(found) == 1 and found[0].inner_script:
        return found[0].inner_script
    return script


def substituted(script: str) -> Iterator[Command]:
    """The commands in `$(...)` and backticks, which run even inside double quotes."""
    for match in _SUBSTITUTION.finditer(script):
        yield from commands(match[1] or match[2] or "")


def _split(script: str) -> Iterator[Command]:
    line = [Command()]  # The commands of the present line, whose here-documents come after it.
    documents: list[tuple[Command, str]] = []
    redirect, position = "", 0
    while token := _TOKEN.search(script, position):
        command, kind, text = line[-1], token.lastgroup, token[0]
        if kind in ("word", "redirect") and command.tokens and token.start() == position:
            command.tokens[-1] += text
        elif kind in ("word", "redirect"):
            command.tokens.append(text)
        position = token.end()
        if kind == "redirect":
            redirect = "" if "&" in text[1:] and text[-1] != "&" else text  # `2>&1` names no file.
        elif kind == "word":
            word = _unquoted(text)
            if not redirect:
                command.add_word(word)
            elif redirect in ("<<", "<<-"):
                documents.append((command, ("\t*" if redirect == "<<-" else "") + re.escape(word)))
            elif ">" in redirect and word != "/dev/null":
                command.outputs.append(word)
                command.appends = ">>" in redirect
            redirect = ""
        elif text == "\n":
            for reader, closing in documents:
                reader.document, position = _document(script, position, closing)
            yield from (command for command in line if command.tokens)
            line, documents = [Command(is_piped=command.is_piped and not command.tokens)], []
        elif kind == "separator":
            line.append(Command(is_piped=text in ("|", "|&")))
            redirect = ""
    yield from (command for command in line if command.tokens)


def _document(script: str, start: int, closing: str) -> tuple[str, int]:
    """The here-document that starts there, and where the script goes on."""
    end = re.compile(f"^{closing}$", re.MULTILINE).search(script, start)
    return (script[start : end.start()], end.end()) if end else (script[start:], len(script))


def _unquoted(word: str) -> str:
    def inside(match: re.Match[str]) -> str:
        text = match[0]
        if text[0] == "\\":
            return text[1]
        return text[1:-1] if text[0] == "'" else _ESCAPED.sub(r"\1", text[1:-1])

    return _QUOTING.sub(inside, word)
