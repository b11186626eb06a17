"""The line that a digest gives to a call. It is a sentence in the past tense, so that no model takes it for a call."""

import re
from collections.abc import Iterable

from memcli.analysis import weights
from memcli.analysis.calls import COMMENT_KEYS, SHELL_KEYS, arguments_of
from memcli.analysis.outcomes import Outcome
from memcli.analysis.previews import has_exited
from memcli.analysis.subjects import command_name
from memcli.analysis.user_words import answers_to, asks_user, is_refusal, user_words
from memcli.jsonfile.values import as_str, compact, strings
from memcli.model.markers import GAP
from memcli.pruning.selection.features import is_silent

CHANGED, READ, RAN, USED, BY_USER = "Changed ", "Read ", "Ran ", "Used ", "The user "
FAILED, RUNNING = "; it failed", "; it went on running"
AS_PROCESS = f"{RUNNING} as process "
TODO_LIST = "The to-do list then stood as follows"
NAMES = "Names in it: "
NOTICE = "The client added a notice"

_COMMAND_CHARS, _ARGUMENT_CHARS = 300, 160
_REPLACED_KEYS = ("old_string", "old_str", "oldText", "old_text", "old")
_PROCESS = re.compile(r"(?:running in (?:the )?background with ID:|Process running with session ID) ([\w-]+)")
_LOOKS = re.compile(
    r"(?:ls|ll|cat|rg|grep|find|fd|head|tail|wc|pwd|echo|printf|tree|nl|which|type|stat|file|jq|awk|sed -n"
    r"|sort|diff|cd|true|ps|pgrep|git (?:-C \S+ |--no-pager )?(?:status|log|diff|show|blame|grep|ls-files|rev-parse))\b"
    r"|[\w ./-]+ --(?:version|help)\b"
)
_STILL_RUNNING = "<status>running</status>"
_STOPS = re.compile(r"kill|stop|cancel|terminate", re.IGNORECASE)
_SEARCH = re.compile(r"(?:.*[|;&] *)?(?:rg|grep|git grep|pgrep)\b")
_LOOKING_TOOL = re.compile(r"search|find|get|read|list|look|grep|glob|think|view|fetch|ls$", re.IGNORECASE)
_CHECKS = re.compile(
    r"test|spec\b|lint|build|check|compile|\b(?:tsc|mypy|ruff|make|vet|clippy|tox|ci)\b", re.IGNORECASE
)


def record_of(outcome: Outcome, processes: dict[str, str]) -> str:
    """`processes` remembers the command behind each running process, to name it when the agent checks on it."""
    call, _, result, _ = outcome.exchange
    info, text = outcome.call, result.text if result else ""
    if asks_user(call.tool) and outcome.status == "answered" and not is_refusal(text):
        return f"{BY_USER}answered the agent's question"
    if is_refusal(text):
        if outcome.status == "answered":  # Their words may point at any line of it.
            lines = filter(None, map(str.strip, info.target[: 4 * _COMMAND_CHARS].splitlines()))
            target, words = _clipped(" \u23ce ".join(lines), 2 * _COMMAND_CHARS), ", and said"
        else:
            target, words = _clipped(info.target, _ARGUMENT_CHARS // 2), ""
        return f"{BY_USER}stopped this use of {call.tool}{': ' * bool(target)}{target}{words}"
    if info.target in processes and _STOPS.search(call.tool) and not (result and result.failed):
        return f"{RAN}{processes[info.target]}; it has since been stopped"
    if info.files and info.effect in ("read", "write") and not (info.effect == "read" and len(info.files) > 1):
        line = (CHANGED if info.effect == "write" else READ) + ", ".join(info.files)
        line = (
            f"Tried to change {line.removeprefix(CHANGED)}"
            if result and result.failed and info.effect == "write"
            else line
        )
    elif info.target in processes and (info.effect == "poll" or has_exited(text)):
        line = f"{RAN}{processes[info.target]}"
    elif is_command(outcome):
        line = f"{RAN}`{_clipped(info.target, _COMMAND_CHARS)}`"
    else:
        line = f"{USED}{call.tool}{_about(outcome)}"
    if process := _PROCESS.search(text, 0, 300):
        processes[process[1]] = line.removeprefix(RAN)
        return line + AS_PROCESS + process[1]
    if info.target in processes and _STILL_RUNNING in text[:300]:
        return line + AS_PROCESS + info.target
    if found_nothing(outcome):
        return f"{line}; it found nothing"
    if result and result.failed:
        return line + FAILED + (", and a later run worked" if outcome.status == "resolved" else "")
    return line + ("; it has finished since" if info.target in processes and line.startswith(RAN) else "")


def found_nothing(outcome: Outcome) -> bool:
    """A search exits 1 when nothing matches, which is an answer and no failure."""
    result = outcome.exchange.result
    return bool(result and result.failed and is_silent(result.text) and _SEARCH.match(outcome.call.target))


def is_command(outcome: Outcome) -> bool:
    call = outcome.exchange.call
    return call.kind == "text" or not call.text.startswith("{") or any(f'"{key}"' in call.text for key in SHELL_KEYS)


def only_looks(outcome: Outcome) -> bool:
    """Whether the call left everything as it was, so that running it again costs nothing."""
    if outcome.call.effect == "read":
        return True
    if not is_command(outcome):
        return _LOOKING_TOOL.search(outcome.exchange.call.tool) is not None
    return not outcome.call.changed_first and command_only_looks(outcome.call.target)


def command_only_looks(script: str) -> bool:
    return all(_LOOKS.match(command) for command in re.split(r" *(?:&&|\n|; ) *", script[:1000]))


def is_check(record: str) -> bool:
    """Whether the record is of a test, a build or the like, whose newest verdict is part of where the work stands."""
    return record.startswith(RAN) and _CHECKS.search(record[:100]) is not None


def jobs_of(subject: str) -> list[str]:
    """What other forms of the same call share: `pytest -q` and `uv run pytest` do one job, and `npm ls` another."""
    if not subject.startswith(RAN):
        return [" ".join(subject.split(" ", 2)[:2])]
    names = command_name(subject.removeprefix(RAN).strip("`")).split(", ")
    return [name.rpartition(" ")[2].rstrip("0123456789.") for name in names if name not in ("cat", "sed")]


def written_and_replaced(outcome: Outcome) -> tuple[str, str]:
    """What the call put into a file, or else the long arguments that its record leaves out; and what it took out."""
    is_write = outcome.call.effect == "write"
    least = 0 if is_write else _COMMAND_CHARS if is_command(outcome) else _ARGUMENT_CHARS
    written, replaced = [], []
    for path, text in strings(arguments_of(outcome.exchange.call)):
        if path[-1] in _REPLACED_KEYS:
            replaced.append(text)
        elif (len(text) > least or "\n" in text) and path[-1] not in COMMENT_KEYS and text not in outcome.call.files:
            written += [] if is_write and text.isidentifier() and path[-1] in SHELL_KEYS else [text]
    return "\n".join(written), "\n".join(replaced)


def words_of_user(outcome: Outcome) -> str:
    """With the questions that they answer. After a choice the other options go, lest they be read as answers."""
    call, _, result, _ = outcome.exchange
    words = user_words(result.text if result else "", call.tool)
    if not (result and asks_user(call.tool)) or is_refusal(result.text):
        return words
    return "\n".join(f"{question} \u2192 {answer}" for question, answer in answers_to(call, words))


def todo_lines(items: Iterable[tuple[str, str]]) -> list[str]:
    return [f"{status.replace('_', ' ')}: {text}\n" for text, status in items if status != "deleted"]


def _about(outcome: Outcome) -> str:
    arguments = arguments_of(outcome.exchange.call)
    about = as_str(arguments.get("description")) or outcome.call.target or (compact(arguments) if arguments else "")
    return f" on {_clipped(about, _ARGUMENT_CHARS)}" if about else ""


def _clipped(text: str, chars: int) -> str:
    text = text.strip()
    line = text.partition("\n")[0]
    if len(line) > chars:
        line = line[:chars].rpartition(" ")[0] or line[:chars]
    return line if line == text else f"{line} {GAP}"


def meaning_of(record: str, *, has_quote: bool) -> tuple[weights.Purpose, tuple[str, ...], bool]:
    """From a record alone: what the call was for, its files, and whether it did more than look."""
    verb, _, rest = record.partition(" ")
    if record.startswith(BY_USER):
        return weights.USER_WORDS if has_quote else weights.REFUSED, (), False
    if f"{verb} " in (CHANGED, READ) and FAILED not in rest:
        return weights.CHANGE if f"{verb} " == CHANGED else weights.FILE, tuple(rest.split(", ")), False
    looks = command_only_looks(rest[1:]) if record.startswith(RAN) else _LOOKING_TOOL.search(rest.partition(" ")[0])
    return weights.OPEN_ERROR if record.endswith(FAILED) else weights.RESULT, (), not looks and record != TODO_LIST
