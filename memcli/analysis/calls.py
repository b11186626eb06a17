"""What a tool call does, and to what, judged from its shape so that unknown tools work too."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from memcli.analysis.scripts import FILE, MOST_COMMAND_CHARS, leading_writes, without_shell
from memcli.jsonfile.values import Json, as_str, compact, parse
from memcli.model import Part

Effect = Literal["read", "write", "poll", "other"]


class CallInfo(NamedTuple):
    effect: Effect
    target: str
    """The file, command, query or id that the call is about."""
    signature: str
    """Equal for calls that ask for the same thing."""
    files: tuple[str, ...] = ()
    whole: bool = False
    """Whether it reads, or writes, all of its files."""
    changed_first: tuple[str, ...] = ()
    """The files that a script writes before it goes on. If it then fails, there is no telling where."""


_PATH_KEYS = (
    "file_path",
    "path",
    "filePath",
    "filepath",
    "filename",
    "file",
    "notebook_path",
    "target_file",
    "absolute_path",
)
SHELL_KEYS = ("command", "cmd")
_COMMAND_KEYS = (*SHELL_KEYS, "script", "code")
_SUBJECT_KEYS = ("query", "pattern", "q")
COMMENT_KEYS = frozenset(
    {"description", "explanation", "justification", "timeout", "yield_time_ms", "max_output_tokens"}
)
_WHOLE_CONTENT_KEYS = frozenset({"content", "contents", "file_text"})

_READ_WORDS = frozenset({"read", "view", "cat", "open", "get", "fetch", "show", "load"})
_WRITE_WORDS = frozenset({"write", "edit", "create", "replace", "insert", "patch", "update", "save", "append"})
_POLL_WORDS = frozenset({"wait", "poll", "sleep", "output", "status"})

_NAME_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_PATCHED_FILE = re.compile(r"^\*\*\* (?:Update|Add|Delete) File: (.+)$", re.MULTILINE)
_LEADING_CD = re.compile(r"\s*cd \S+ *(?:&&|;)\s*")
_COMMAND_SEPARATOR = re.compile(r" *(?:&&|; |\n) *")
_SHELL_READ = re.compile(rf"(cat(?: -n)?|nl -ba|(?:head|tail)(?: -n)? -?\d+|sed -n \S+) {FILE}\s*(\|.*)?")
_MARKUP_ARGUMENT = re.compile(r"<parameter(?:=| name=\")(\w+)\"?>\n?(.{0,2000}?)\n?</parameter>", re.DOTALL)


def describe(call: Part) -> CallInfo:
    arguments = arguments_of(call)
    words = _words(call.tool)
    asked = {key: value for key, value in arguments.items() if key not in COMMENT_KEYS}
    signature = f"{call.tool} {call.text if len(asked) == len(arguments) and call.kind == 'call' else compact(asked)}"
    command = _first(arguments, _COMMAND_KEYS)
    if "*** Begin Patch" in call.text:
        patch = next((text for text in map(as_str, arguments.values()) if "*** Begin Patch" in text), command)
        files = tuple(dict.fromkeys(name.strip() for name in _PATCHED_FILE.findall(patch)))
        return CallInfo("write", ", ".join(files), signature, files)
    if path := _first(arguments, _PATH_KEYS):
        # Editor tools name their operation in a one-word `command`.
        verbs = _words(command) if command.isidentifier() else words
        if verbs & _WRITE_WORDS:
            whole = bool(arguments.keys() & _WHOLE_CONTENT_KEYS) and "append" not in verbs
            return CallInfo("write", path, signature, (path,), whole)
        if verbs & _READ_WORDS:
            whole = all(value in (path, command, None) for value in asked.values())  # Anything more may narrow it.
            return CallInfo("read", path, signature, (path,), whole)
    if command and not (path and command.isidentifier()):
        return _shell(command, signature)
    url, subject = _first(arguments, ("url",)), _first(arguments, _SUBJECT_KEYS)
    plain = {key: value for key, value in asked.items() if isinstance(value, str | int | float) and value != ""}
    ids = [value for key, value in plain.items() if key.lower().endswith("id")]
    target = url or " ".join(map(str, filter(None, [subject, path]) if path else ids or plain.values()))
    if words & _POLL_WORDS or arguments.get("chars") == "":
        return CallInfo("poll", target, signature)
    # Without an address, the same call may well fetch something new each time, such as the next message.
    return CallInfo("read" if words & _READ_WORDS and (url or ids) else "other", target, signature)


def arguments_of(call: Part) -> Json:
    """Arguments that are not a JSON object come back under the key `command`."""
    if call.kind == "text":
        if pairs := _MARKUP_ARGUMENT.findall(call.text):
            return dict(pairs)
        fenced = call.text.rsplit("```", 2)
        return {
            "command": fenced[1].partition("\n")[2].strip()
            if len(fenced) == 3
            else call.text.strip().rpartition("\n")[2]
        }
    try:
        value = parse(call.text)
    except (ValueError, RecursionError):
        value = None
    return value if isinstance(value, dict) else {"command": call.text}


def is_delegation(tool: str) -> bool:
    """Whether the tool hands work to another agent, or collects what one has found."""
    words = _words(tool)
    return bool(words & {"agent", "subagent", "delegate"}) or words in ({"task"}, {"task", "output"})


def script_of(argv: list[str]) -> str:
    """A command that is given as a list, such as ["bash", "-lc", "make"]."""
    return argv[2] if len(argv) == 3 and argv[1] in ("-c", "-lc") else " ".join(argv)


@lru_cache(maxsize=1024)
def _words(name: str) -> frozenset[str]:
    return frozenset(word.lower() for word in _NAME_WORD.findall(name))


def _first(arguments: Json, keys: tuple[str, ...]) -> str:
    for key in keys:
        value = arguments.get(key)
        value = script_of([as_str(word) for word in value]) if isinstance(value, list) else value
        if value and isinstance(value, str):
            return value
    return ""


def _shell(command: str, signature: str) -> CallInfo:
    command = without_shell(command)
    if leading := _LEADING_CD.match(command):
        command = command[leading.end() :]
    command = command.strip()
    changed, longer_script, whole = leading_writes(command)
    if changed and longer_script:
        return CallInfo("other", longer_script, signature, changed_first=changed)
    if changed:
        return CallInfo("write", command, signature, changed, whole)
    pieces = _COMMAND_SEPARATOR.split(command) if len(command) < MOST_COMMAND_CHARS else []
    if reads := [read for piece in pieces if (read := _SHELL_READ.fullmatch(piece))]:
        whole = len(pieces) == 1 and reads[0][1].startswith(("cat", "nl")) and not reads[0][3]
        effect: Effect = "read" if len(reads) == len(pieces) else "other"
        return CallInfo(effect, command, signature, tuple(dict.fromkeys(read[2] for read in reads)), whole)
    return CallInfo("poll" if command.startswith("sleep ") else "other", command, signature)
