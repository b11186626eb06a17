"""What a summary loses: this session's requests and answers, verbatim. No text from a tool goes into it."""

import re
from collections.abc import Callable, Iterator

from memcli.analysis.previews import as_typed
from memcli.analysis.tasks import Task, final_answer, group_tasks, was_stopped
from memcli.analysis.user_words import answers_to
from memcli.model import Part, Transcript
from memcli.model.markers import GAP, HANDOVER_OPENING
from memcli.model.questions import asks_user
from memcli.model.transcript import every_message, exchanges_in, group_steps
from memcli.pruning.selection.splitting import split_prose

_OPENING = (
    f"{HANDOVER_OPENING}, oldest first. This is a record: a request that was answered is not to be "
    "done again. memcli's `recall` tool searches everything else that was said and run, and `show` opens what it finds."
)
_STOPPED = "The user stopped this before you had finished. Do not take it up again unless they ask."
_LIMITS = ((100_000, 100_000), (8000, 4000), (4000, 1500), (2000, 600), (1000, 250), (400, 120))
"""The characters to keep of each request and of each answer, from the most generous on."""
_BLANK_LINES = re.compile(r"\n\s*\n")
_LEAST_PARAGRAPH_CHARS = 200
_BREAK = "\n\n"
_OMISSION_SIZE = 50
"""Room for the line that says how many requests did not fit."""


def handover(transcript: Transcript, limit: int, size: Callable[[str], int]) -> str:
    """Within `limit` as measured by `size`. Answers are shortened first, then requests, and then old tasks go."""
    # Codex repeats the user's messages inside each compaction, and a summary is nobody's own words.
    messages = [m for m in every_message(transcript) if m.line not in transcript.compactions and m.kind != "summary"]
    tasks = [task for task in group_tasks(group_steps(messages)) if task.request]
    entries: list[str] = []
    for request_chars, answer_chars in _LIMITS:
        entries = ["\n".join(_entry(task, request_chars, answer_chars)) for task in tasks]
        if sum(map(size, entries)) + size(_OPENING) + len(_BREAK) * len(entries) <= limit:
            return _BREAK.join([_OPENING, *entries])
    if not entries:
        return _OPENING
    room = limit - size(_OPENING) - size(entries[0]) - _OMISSION_SIZE
    newest: list[str] = []
    while len(entries) > 1:
        room -= size(entries[-1]) + len(_BREAK)
        if room < 0:
            break
        newest.insert(0, entries.pop())
    omitted = f"{GAP} {len(entries) - 1:,} more requests did not fit."
    return _BREAK.join([_OPENING, entries[0], omitted, *newest]) if room + size(entries[-1]) > 0 else _OPENING


def _entry(task: Task, request_chars: int, answer_chars: int) -> Iterator[str]:
    is_typed = any(m.kind == "task" and not m.scripted for step in task.steps for m in step.messages)
    label = "The user asked:" if is_typed else "A script or another agent asked:"
    yield from _quoted(label, _request_within(as_typed(task.request), request_chars))
    for call, _, result, _ in exchanges_in(task.steps):
        if result:
            yield from _said_meanwhile(call, result, request_chars)
    yield from _ending(task, answer_chars)


def _said_meanwhile(call: Part, result: Part, chars: int) -> Iterator[str]:
    words = _request_within(result.user_words, chars)
    if result.refused:
        refused = f"The user refused a call of {' '.join(call.tool.split())}"
        if words:
            yield from _quoted(f"{refused}, and said:", words)
        else:
            yield f"{refused}."
    elif words and asks_user(call.tool):
        for question, answer in answers_to(call, result.user_words):
            if question.strip():
                yield from _quoted("You asked:", _request_within(question, chars))
            yield from _quoted("The user answered:", _request_within(answer, chars))
    elif words:
        yield from _quoted("The user added:", words)


def _ending(task: Task, chars: int) -> Iterator[str]:
    """A digest is never quoted: in those of earlier releases, a line of a command can pass for the agent's."""
    # An answer that was stopped is only the start of one.
    finished = (step for step in task.steps if not was_stopped(step))
    answers = [answer.prose for answer in map(final_answer, finished) if answer]
    if answers:
        yield from _quoted("You answered:", _start_of(answers[0], chars))
    if len(answers) > 1:  # A notice started another turn.
        yield from _quoted("Later you said:", _start_of(answers[-1], chars))
    if task.is_interrupted:
        yield _STOPPED
    if answers or task.is_interrupted:
        return
    messages = [message for step in task.steps for message in step.messages]
    if task.steps[-1].messages[0].kind == "digest":
        state = "The work on it is pruned."
    else:
        state = "It has no answer of its own." if task.is_completed else "You had not answered yet."
    remarks = (message.prose for message in reversed(messages) if message.kind in ("reply", "call"))
    if remark := next(filter(str.strip, remarks), None):
        yield from _quoted(f"{state} You last said:", _start_of(remark, chars))
    else:
        yield state


def _quoted(label: str, text: str) -> Iterator[str]:
    yield label
    yield from (f"> {line}".rstrip() for line in text.splitlines())


def _start_of(text: str, chars: int) -> str:
    """Shortened at the end of a sentence, where there is one."""
    text = text.strip()
    if len(text) <= chars:
        return text
    kept = "".join(split_prose(text[:chars])[0][:-1]) or text[:chars]
    return f"{kept.rstrip()} {GAP}"


def _ends_of(text: str, chars: int) -> str:
    """The first and the last sentences or lines."""
    if len(text) <= chars:
        return text
    end = text[-(chars // 2) :]
    end = "".join(split_prose(end)[0][1:]).strip() or end
    return f"{_start_of(text, chars - len(end))}\n{end}"


def _request_within(text: str, chars: int) -> str:
    """What is asked can stand before, after or between long pastes. So the longest paragraphs give way first."""
    text = text.strip()
    if len(text) <= chars:
        return text
    paragraphs = _BLANK_LINES.split(text)
    share, room = 0, chars
    for done, length in enumerate(sorted(map(len, paragraphs))):
        share = room // (len(paragraphs) - done)
        if length > share:
            break
        room -= length
    if share < _LEAST_PARAGRAPH_CHARS:
        return _ends_of(text, chars)
    return "\n\n".join(_ends_of(paragraph, share) for paragraph in paragraphs)
