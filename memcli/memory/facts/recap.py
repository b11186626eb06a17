"""What a session was asked and how it ended, in the words of the user and of the agent, and in none of a tool's."""

import math
import re
import string
from collections.abc import Callable, Collection, Iterable, Iterator

from memcli.analysis.previews import as_typed
from memcli.analysis.tasks import CHOICE_CHARS, Task, final_answer, group_tasks
from memcli.checks.secrets import find_secrets
from memcli.memory.database import storable
from memcli.memory.facts.extraction import is_subagents
from memcli.memory.facts.fact import PASSWORD_IN_PROSE
from memcli.memory.facts.forgotten import UNSPACED, without
from memcli.memory.facts.history import Ending, PastSession
from memcli.memory.facts.marked import marked_in, prose_of, sentences_of
from memcli.memory.said import without_replays
from memcli.model import ActionStep, Message, Transcript
from memcli.model.clipping import fit
from memcli.model.markers import GAP, shows_prune
from memcli.model.transcript import every_message, exchanges_in, group_steps
from memcli.system.times import read_stamp

_KEPT_CHARS = 700
"""More is kept than a brief shows, so that a sentence is whole here, and can be forgotten, even if a brief clips it."""
_FEWEST_CLOSING_CHARS, _MOST_CLOSING_CHARS = 4, 160
_REQUESTS_BETWEEN = 2
_COPIED_WORDS, _COPIED_CLAUSE_WORDS = 5, 4
_WORD = re.compile(rf"[{UNSPACED}]{{1,2}}|[^\s{UNSPACED}]*[^\W{UNSPACED}][^\s{UNSPACED}]*")
_CLAUSE_END = re.compile(r"[:\"“”]")
_UNSPOKEN = (string.punctuation + string.whitespace).encode()
_MARKUP = re.compile(r"^#{1,6} |^[\s|:-]+$")
_BULLET_SIGN = "• "
_BULLET = re.compile(r"^\s*(?:[-*]|\d{1,2}\.)\s+")


def recap(transcript: Transcript, path: str, modified: str, forgotten: Collection[bytes]) -> PastSession | None:
    """None for a log with no request, and for a subagent's. `modified` dates a log that has no times of its own."""
    messages = list(without_replays(transcript))
    tasks = [task for task in group_tasks(group_steps(messages)) if task.request.strip()]
    if not tasks or is_subagents(transcript):
        return None
    last, telling = tasks[-1], _telling(tasks)
    actions = [step for step in last.steps if isinstance(step, ActionStep)]
    answer = final_answer(actions[-1]) if actions and not last.is_interrupted else None
    spoken = [message for message in messages if message.kind in ("task", "reply", "call")]
    times = [message.timestamp for message in spoken if message.timestamp] or [""]
    session = PastSession(
        path=path,
        name=path,
        client=transcript.format,
        folder=transcript.session.cwd,
        branch=storable(transcript.branch),
        started=read_stamp(times[0]) or "",
        ended=read_stamp(times[-1]) or modified,
        is_scripted=all(map(_is_scripted, tasks)),
        requests=list(map(_request, telling)),
        stopped=[place for place, task in enumerate(telling[:-1]) if task.is_interrupted],
        request_count=len(tasks),
        ending=_ending(last, answer),
        answer=_answer(answer.prose, messages) if answer and not _has_lost_results(transcript) else "",
        line=spoken[-1].line,
        scripted=[place for place, task in enumerate(telling) if _is_scripted(task)],
    )
    return session.edited(lambda text: without(text, forgotten))


def _requests_of(task: Task) -> list[Message]:
    return [message for step in task.steps for message in step.messages if message.kind == "task"]


def _is_scripted(task: Task) -> bool:
    return all(message.scripted for message in _requests_of(task))


def _telling(tasks: list[Task]) -> list[Task]:
    """The first request, the last, and the latest between them that led to work. A "yes" tells nothing."""
    between = [task for task in tasks[1:-1] if len(task.request.encode()) > CHOICE_CHARS and exchanges_in(task.steps)]
    others = {task.request: task for task in between if task.request not in (tasks[0].request, tasks[-1].request)}
    return list(dict.fromkeys([tasks[0], *list(others.values())[-_REQUESTS_BETWEEN:], tasks[-1]]))


def _ending(task: Task, answer: Message | None) -> Ending:
    if task.is_interrupted:
        return "stopped"
    return "answered" if answer else "unanswered"


def _request(task: Task) -> str:
    """An excerpt of a task's request. A marked rule is left out, or the brief would quote it after it was lifted."""
    texts = []
    for message in _requests_of(task):
        typed = as_typed(message.prose)
        text = prose_of(typed).strip()
        for found in marked_in(typed):
            text = re.sub(r"\s+".join(map(re.escape, found.sentence.split())), GAP, text)
        if message.scripted and "\n" in text:  # The rest is most often what the script piped in.
            text = f"{text.splitlines()[0]} {GAP}"
        texts.append(text)
    excerpt = _excerpt("\n".join(texts), lambda sentence: True)
    opening, _, closing = excerpt.partition("\n")
    # The last item of a long list, as in a prompt template, is no request, and would be read as one.
    ends_long_list = closing.startswith(_BULLET_SIGN) and len(opening) >= _KEPT_CHARS
    return f"{opening} {GAP}" if ends_long_list else excerpt


def _has_lost_results(transcript: Transcript) -> bool:
    """Whether it is a pruned copy, in which what the agent repeated from a tool can no longer be told.

    A prune inside a running client leaves the whole results in the log, before its compaction.
    """
    first = min(transcript.compactions, default=math.inf)
    return any(shows_prune(message) for message in every_message(transcript) if message.line < first)


def _answer(text: str, messages: list[Message]) -> str:
    """An excerpt of the agent's answer, without two kinds of sentence.

    One that the agent copied from a tool would carry any order planted there into every later session.
    One that reads like a rule may be a rule that has been lifted since.
    """
    printed = [
        _letters(part.text)
        for message in messages
        for part in message.parts
        if part.kind in ("result", "reminder") or part.injected or message.kind == "notice"
    ]
    everything = b"\n".join(printed)

    def is_quotable(sentence: str) -> bool:
        if any(marked_in(sentence)):
            return False
        return not any(_letters(run) in everything for run in _runs(sentence))

    return _excerpt(text, is_quotable)


def _runs(sentence: str) -> Iterator[str]:
    """The stretches of a sentence that are too long to be in another text by chance."""
    words = _WORD.findall(sentence)
    yield from ("".join(words[start : start + _COPIED_WORDS]) for start in range(len(words) - _COPIED_WORDS + 1))
    clauses = _CLAUSE_END.split(sentence)
    yield from (clause for clause in clauses if len(_WORD.findall(clause)) == _COPIED_CLAUSE_WORDS)


def _letters(text: str) -> bytes:
    """What stays the same when a text is quoted with other case, spacing or markup."""
    return text.encode(errors="replace").replace(b"\\n", b"").translate(None, _UNSPOKEN).lower()


def _excerpt(text: str, is_wanted: Callable[[str], bool]) -> str:
    """The opening sentences on one line. On a second comes the last line of a long text, where a request often is."""
    bare = (_MARKUP.sub("", line) for line in prose_of(_without_secrets(text)).splitlines())
    lines = [_BULLET.sub(_BULLET_SIGN, line) for line in bare if line.strip()]
    has_closing = len(lines) > 1 and _FEWEST_CLOSING_CHARS <= len(lines[-1]) <= _MOST_CLOSING_CHARS
    closing = [lines.pop()] if has_closing else []
    return "\n".join(filter(None, (_joined(part, is_wanted) for part in (lines, closing))))


def _joined(lines: Iterable[str], is_wanted: Callable[[str], bool]) -> str:
    text = ""
    for sentence in (sentence for line in lines for sentence in sentences_of(line[: _KEPT_CHARS + 1])):
        text += f" {sentence if is_wanted(sentence) else GAP}"
        if len(text) > _KEPT_CHARS:
            break
    return storable(fit(text, _KEPT_CHARS))


def _without_secrets(text: str) -> str:
    for secret in reversed(find_secrets(text)):
        text = text[: secret.start] + GAP + text[secret.end :]
    return re.sub(PASSWORD_IN_PROSE, GAP, text)
