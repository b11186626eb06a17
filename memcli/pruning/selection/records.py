"""The line that a note gives to a folded call. It is in the past tense, so that no model takes it for a call."""

import re
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from memcli.analysis import shell
from memcli.analysis.calls import CallInfo, Verdict, arguments_of, describe, describe_script
from memcli.analysis.outcomes import Outcome
from memcli.analysis.user_words import answers_to
from memcli.jsonfile.values import as_str, compact
from memcli.model import Part
from memcli.model.clipping import clip
from memcli.model.markers import GAP
from memcli.model.questions import asks_user

CHANGED, READ = "Changed ", "Read "
TODO_LIST = "The to-do list then stood as follows"

_COMMAND_CHARS, _ARGUMENT_CHARS = 300, 160
_MOST_COMMANDS = 4
_ENDINGS: dict[Verdict, str] = {
    "nothing": "; it found nothing",
    "failed": "; it failed",
    "running": "; it went on running",
    "stopped": "; it has since been stopped",
}
_RESOLVED = ", and a later run worked"
_ANSWERED = "The user answered the agent's question"
_STOPPED = "The user stopped this use of "
_LINE = re.compile(
    r"(?:Ran `(?P<command>.*)`|(?P<verb>Changed|Tried to change|Read) (?P<files>.*?)|Used (?P<tool>\S+)(?P<about>.*?))"
    rf"(?P<ending>{'|'.join(_ENDINGS.values())}|; it has finished since)?(?P<resolved>{_RESOLVED})?"
    r"(?: as process \S+|\. Its input was)?"
)
"""The last group is for digests of an earlier release."""


class Recorded(NamedTuple):
    """What a stored record still tells of its call."""

    line: str
    info: CallInfo
    tool: str = ""
    is_resolved: bool = False
    is_by_user: bool = False
    is_todo_list: bool = False


def record_of(outcome: Outcome) -> str:
    """It is made from the call alone, and so holds no text of a tool's."""
    call, info = outcome.exchange.call, outcome.call
    if info.verdict == "refused":
        if outcome.status == "answered":  # Their words may point at any line of it.
            return f"{_STOPPED}{call.tool}: {clip(_with_line_breaks(info.target), 2 * _COMMAND_CHARS)}, and said"
        return f"{_STOPPED}{call.tool}: {clip(info.target, _ARGUMENT_CHARS // 2)}".removesuffix(": ")
    if asks_user(call.tool) and outcome.status == "answered":
        return _ANSWERED
    if info.effect == "write":
        line = files_record("Tried to change " if info.verdict == "failed" else CHANGED, info.files)
    elif info.effect == "read" and info.files:
        line = files_record(READ, info.files)
    elif info.command:
        line = f"Ran `{_clipped_script(info.command)}`"
    else:
        line = f"Used {call.tool}{_about(outcome)}"
    return line + _ENDINGS.get(info.verdict, "") + (_RESOLVED if outcome.status == "resolved" else "")


def files_record(verb: str, files: Iterable[str]) -> str:
    return verb + " ".join(", ".join(files).split())


def read_record(line: str) -> Recorded | None:
    """None for a line that says nothing of a call, such as the lists of names that an earlier release wrote."""
    if line == TODO_LIST:
        return Recorded(line, CallInfo("other", line, line, verdict="worked"), is_todo_list=True)
    if line.startswith((_ANSWERED, _STOPPED)):
        verdict: Verdict = "refused" if line.startswith(_STOPPED) else "worked"
        return Recorded(line, CallInfo("other", line, line, verdict=verdict), is_by_user=True)
    match = _LINE.fullmatch(line)
    if not match:
        is_first_form = re.match(r"\S+: ", line) is not None
        return Recorded(line, CallInfo("other", line, line, verdict="worked")) if is_first_form else None
    if match["command"] is not None:
        info = describe_script(match["command"].replace("\u23ce", "\n"))
    elif match["verb"]:
        info = CallInfo(
            "read" if match["verb"] == "Read" else "write", match["files"], "", tuple(match["files"].split(", "))
        )
    else:
        info = describe(Part("call", "{}", tool=match["tool"]))._replace(target=match["about"])
    verdict = next((verdict for verdict, ending in _ENDINGS.items() if ending == match["ending"]), "worked")
    end = max(match.end(group) for group in ("files", "about", "ending", "resolved"))
    line = line[: max(end, match.end("command") + 1)]
    return Recorded(line, info._replace(verdict=verdict), match["tool"] or "", bool(match["resolved"]))


def words_of_user(outcome: Outcome) -> str:
    """With the questions that they answer. After a choice the other options go, lest they be read as answers."""
    call, _, result, _ = outcome.exchange
    assert result
    if result.refused or not asks_user(call.tool):
        return result.user_words
    return "\n".join(f"{question} \u2192 {answer}" for question, answer in answers_to(call, result.user_words))


def todo_lines(items: Iterable[tuple[str, str]]) -> list[str]:
    return [f"{status.replace('_', ' ')}: {text}\n" for text, status in items if status != "deleted"]


def _about(outcome: Outcome) -> str:
    arguments = arguments_of(outcome.exchange.call)
    about = as_str(arguments.get("description")) or outcome.call.target or (compact(arguments) if arguments else "")
    return f" on {clip(about, _ARGUMENT_CHARS)}" if about else ""


def _clipped_script(script: str) -> str:
    """Each command of a long script is clipped by itself, since the last often matters most."""
    if len(script) <= _COMMAND_CHARS:
        return _with_line_breaks(script)
    commands = list(islice(shell.commands(script), _MOST_COMMANDS + 1))
    chars = _COMMAND_CHARS // max(min(len(commands), _MOST_COMMANDS), 1)
    clipped = ""
    for command in commands[:_MOST_COMMANDS]:
        clipped += (" | " if command.is_piped else "; ") + clip(f"{command.text} {command.document}", chars)
    return clipped[2:].lstrip() + (f"; {GAP}" if len(commands) > _MOST_COMMANDS else "")


def _with_line_breaks(script: str) -> str:
    """On one line, two commands would read as one."""
    return " \u23ce ".join(filter(None, map(str.strip, script[: 8 * _COMMAND_CHARS].splitlines())))
