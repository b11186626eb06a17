"""One typed account of each tool call, judged from its shape so that unknown tools work too."""

import re
from functools import lru_cache
from itertools import islice, takewhile
from typing import Literal, NamedTuple

from memcli.analysis import programs, shell
from memcli.analysis.wording import FAILURES
from memcli.analysis.wrappers import unwrap
from memcli.jsonfile.values import Json, as_str, compact, parse
from memcli.model import Part
from memcli.model.markers import without_notes

Effect = Literal[
    "read",  # prints a file, or whatever has an address
    "look",  # searches or lists, and leaves everything as it was
    "poll",  # waits, or asks how something is getting on
    "write",  # changes files, and does nothing else
    "other",  # may do anything
]
Verdict = Literal[
    "open",  # there is no result
    "worked",
    "nothing",  # a search found nothing, which is an answer and no failure
    "failed",
    "running",  # the command goes on
    "stopped",  # the call ended a command that was running
    "refused",  # by the user
]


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
    command: str = ""
    """The script that it runs, or that started the process that it asks about."""
    jobs: tuple[str, ...] = ()
    """The programs that do that script's work, each with its subcommand, such as `npm run test`."""
    is_check: bool = False
    """Whether one of those jobs is a test, a build or the like."""
    is_search: bool = False
    verdict: Verdict = "open"
    process: str = ""
    """The id of the command that it left running, asked about or stopped."""

    @property
    def changed(self) -> tuple[str, ...]:
        """The files that it is known to have changed."""
        if self.verdict in ("failed", "refused"):
            return ()
        return self.files if self.effect == "write" else self.changed_first

    @property
    def only_looks(self) -> bool:
        return self.effect in ("read", "look")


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
_CODE_KEYS = ("script", "code")
_SUBJECT_KEYS = ("query", "pattern", "q")
COMMENT_KEYS = frozenset(
    {"description", "explanation", "justification", "timeout", "yield_time_ms", "max_output_tokens"}
)
_WHOLE_CONTENT_KEYS = frozenset({"content", "contents", "file_text"})

_READ_WORDS = frozenset({"read", "view", "cat", "get", "fetch", "show"})
_LOOK_WORDS = _READ_WORDS | {"search", "find", "list", "ls", "look", "lookup", "grep", "glob", "think"}
_WRITE_WORDS = frozenset({"write", "edit", "create", "replace", "insert", "patch", "update", "save", "append"})
_STOP_WORDS = frozenset({"kill", "stop", "cancel", "terminate"})
_POLL_WORDS = frozenset({"wait", "poll", "sleep", "output", "status"})
_SOURCE_WORDS = frozenset({"web", "file", "fs", "code", "codebase", "tool", "notebook", "task", "bash", "shell", "job"})
"""These may stand before the verb of a tool's name, as in WebFetch."""

_NAME_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_PATCHED_FILE = re.compile(r"^\*\*\* (?:Update|Add|Delete) File: (.+)$", re.MULTILINE)
_LEADING_CD = re.compile(r"\s*cd \S+ *(?:&&|;)\s*")
_MARKUP_ARGUMENT = re.compile(r"<parameter(?:=| name=\")(\w+)\"?>\n?(.{0,2000}?)\n?</parameter>", re.DOTALL)
_MOST_COMMANDS = 20
"""A longer script may do anything."""
_VERDICT_CHARS = 400


def describe(call: Part, result: Part | None = None) -> CallInfo:
    info = _asked(call)
    return _with_result(info, result) if result else info


@lru_cache(maxsize=4096)
def describe_script(script: str) -> CallInfo:
    """The account of a shell script. Its signature is left empty, since that belongs to the call."""
    script = shell.without_shell(script)
    if leading := _LEADING_CD.match(script):
        script = script[leading.end() :]
    script = script.strip()
    commands = list(islice(shell.commands(script), _MOST_COMMANDS))
    working = [command for command in commands if not programs.is_idle(command)]
    writing = list(takewhile(programs.files_written, working))
    changed = tuple(dict.fromkeys(file for command in writing for file in programs.files_written(command)))
    info = CallInfo("other", script, "", command=script, jobs=programs.jobs_of(commands))
    is_known = len(commands) < _MOST_COMMANDS
    if changed and is_known and len(writing) == len(working):
        whole = all(command.outputs and not command.appends for command in writing)
        return info._replace(effect="write", files=changed, whole=whole)
    if changed:
        script = "; ".join(command.text for command in commands)  # Without the text that it wrote.
        info = info._replace(target=script, command=script, changed_first=changed)
    if commands and commands[0].program == "sleep":
        return info._replace(effect="poll", is_check=any(map(programs.is_check, working)))
    if not (working and is_known and all(map(programs.only_looks, [*working, *shell.substituted(script)]))):
        return info._replace(is_check=any(map(programs.is_check, working)))
    reads = [programs.files_read(command) for command in working if not command.is_piped]
    files = tuple(dict.fromkeys(file for read in reads for file in read))
    if files and all(reads):
        whole = len(working) == 1 and working[0].program in ("cat", "nl")
        return info._replace(effect="read", files=files, whole=whole)
    return info._replace(effect="look", files=files, is_search=programs.is_search(working[-1]))


def of_process(info: CallInfo, tool: str, start: CallInfo) -> CallInfo:
    """The account of a call that asks about, or stops, the process that `start` left running."""
    is_stop = info.verdict == "worked" and not _STOP_WORDS.isdisjoint(_words(tool))
    verdict: Verdict = "stopped" if is_stop else info.verdict
    return info._replace(
        command=start.command, jobs=start.jobs, is_check=start.is_check, verdict=verdict, process=start.process
    )


def arguments_of(call: Part) -> Json:
    """Arguments that are not a JSON object come back under the key `command`."""
    if call.kind == "text":
        if pairs := _MARKUP_ARGUMENT.findall(call.text):
            return dict(pairs)
        fenced = call.text.rsplit("```", 2)
        if len(fenced) == 3:  # The last code block, without the line that names its language.
            return {"command": fenced[1].partition("\n")[2].strip()}
        return {"command": call.text.strip().rpartition("\n")[2]}
    try:
        value = parse(call.text)
    except (ValueError, RecursionError):
        value = None
    return value if isinstance(value, dict) else {"command": call.text}


def is_delegation(tool: str) -> bool:
    """Whether the tool hands work to another agent, or collects what one has found."""
    words = set(_words(tool))
    return bool(words & {"agent", "subagent", "delegate"}) or words in ({"task"}, {"task", "output"})


def script_of(argv: list[str]) -> str:
    """A command that is given as a list, such as ["bash", "-lc", "make"]."""
    return argv[2] if len(argv) == 3 and argv[1] in ("-c", "-lc") else " ".join(argv)


def _asked(call: Part) -> CallInfo:
    arguments = arguments_of(call)
    asked = {key: value for key, value in arguments.items() if key not in COMMENT_KEYS}
    is_as_written = call.kind == "call" and len(asked) == len(arguments)
    signature = f"{call.tool} {call.text if is_as_written else compact(asked)}"
    command = _first(arguments, SHELL_KEYS)
    if "*** Begin Patch" in call.text:
        patch = next((text for text in map(as_str, arguments.values()) if "*** Begin Patch" in text), command)
        files = tuple(dict.fromkeys(name.strip() for name in _PATCHED_FILE.findall(patch)))
        return CallInfo("write", ", ".join(files), signature, files)
    path = _first(arguments, _PATH_KEYS)
    # Editor tools name their operation in a one-word `command`.
    name = command if path and command.isidentifier() else call.tool
    words, verb = _words(name), _verb(name)
    if path and not _WRITE_WORDS.isdisjoint(words):
        whole = bool(arguments.keys() & _WHOLE_CONTENT_KEYS) and "append" not in words
        return CallInfo("write", path, signature, (path,), whole)
    if path and (verb in _READ_WORDS or verb in ("open", "load")):
        whole = all(value in (path, command, None) for value in asked.values())  # Anything more may narrow it.
        return CallInfo("read", path, signature, (path,), whole)
    if command and name == call.tool:
        return describe_script(command)._replace(signature=signature)
    if code := _first(arguments, _CODE_KEYS):
        return CallInfo("look" if verb in _LOOK_WORDS else "other", code.strip(), signature)
    url, subject = _first(arguments, ("url",)), _first(arguments, _SUBJECT_KEYS)
    plain = {key: value for key, value in asked.items() if isinstance(value, str | int | float) and value != ""}
    ids = [value for key, value in plain.items() if key.lower().endswith("id")]
    about = filter(None, [subject, path]) if path else (ids or plain.values())
    target = url or " ".join(map(str, about))
    asks_status = (verb in _LOOK_WORDS or verb == "check") and not _POLL_WORDS.isdisjoint(words)
    if verb in _POLL_WORDS or asks_status or arguments.get("chars") == "":
        return CallInfo("poll", target, signature)
    # Without an address, the same call may well fetch something new each time, such as the next message.
    if verb in _READ_WORDS and (url or ids):
        return CallInfo("read", target, signature)
    return CallInfo("look" if verb in _LOOK_WORDS else "other", target, signature)


def _with_result(info: CallInfo, result: Part) -> CallInfo:
    if result.refused:
        return info._replace(verdict="refused")
    if info.effect in ("read", "look", "write") and not result.failed:
        return info._replace(verdict="worked")
    text = without_notes(result.text)
    output = unwrap(text)
    if output.is_running:
        return info._replace(verdict="running", process=output.process)
    if result.failed and info.is_search and not text[output.start : output.end].strip():
        return info._replace(verdict="nothing")
    # Piped into `tail`, a failing test exits 0.
    reports_failures = info.is_check and FAILURES.search(text[-_VERDICT_CHARS:]) is not None
    return info._replace(verdict="failed" if result.failed or reports_failures else "worked")


@lru_cache(maxsize=1024)
def _words(name: str) -> tuple[str, ...]:
    """The words of a tool's name, without the name of its MCP server."""
    return tuple(word.lower() for word in _NAME_WORD.findall(name.rpartition("__")[2]))


@lru_cache(maxsize=1024)
def _verb(name: str) -> str:
    """The one thing that a name says its tool does: `delete` for `delete_list`, and none for `get_or_create`."""
    words = _words(name)
    if "and" in words or "or" in words:
        return ""
    return next((word for word in words if word not in _SOURCE_WORDS), "")


def _first(arguments: Json, keys: tuple[str, ...]) -> str:
    for key in keys:
        value = arguments.get(key)
        if isinstance(value, list):
            value = script_of([as_str(word) for word in value])
        if value and isinstance(value, str):
            return value
    return ""
