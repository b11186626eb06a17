"""What a summary loses: this session's requests and answers, verbatim. No text from a tool goes into it."""

from collections.abc import Callable, Iterator

from memcli.analysis.previews import as_typed
from memcli.analysis.tasks import Task, final_answer, group_tasks
from memcli.analysis.user_words import user_words
from memcli.model import Message, Transcript
from memcli.model.markers import GAP, is_summary
from memcli.model.transcript import every_message, exchanges_in, group_steps
from memcli.pruning.selection.digests import read_digest
from memcli.pruning.selection.splitting import split_prose

_OPENING = (
    "Earlier in this session, word for word, oldest first. This is a record: a request that was answered is not to be "
    "done again. memcli's `recall` tool searches everything else that was said and run, and `show` opens what it finds."
)
_LIMITS = ((100_000, 100_000), (8000, 4000), (4000, 1500), (2000, 600), (1000, 250), (400, 120))
"""The characters to keep of each request and of each answer, from the most generous on."""


def handover(transcript: Transcript, limit: int, size: Callable[[str], int]) -> str:
    """Within `limit` as measured by `size`. Answers are shortened first, then requests, and then old tasks go."""
    # Codex repeats the user's messages inside each compaction, and a summary is nobody's own words.
    messages = [m for m in every_message(transcript) if m.line not in transcript.compactions and m.kind != "summary"]
    tasks = [task for task in group_tasks(group_steps(messages)) if task.request]
    entries: list[str] = []
    for request_chars, answer_chars in _LIMITS:
        entries = ["\n".join(_entry(task, transcript.format, request_chars, answer_chars)) for task in tasks]
        if sum(map(size, entries)) + size(_OPENING) + 2 * len(entries) <= limit:
            return "\n\n".join([_OPENING, *entries]) if entries else _OPENING
    room = limit - size(_OPENING) - size(entries[0]) - 50
    newest: list[str] = []
    while len(entries) > 1 and (room := room - size(entries[-1]) - 2) >= 0:
        newest.insert(0, entries.pop())
    omitted = f"{GAP} {len(entries) - 1:,} more requests did not fit."
    return "\n\n".join([_OPENING, entries[0], omitted, *newest]) if room + size(entries[-1]) > 0 else _OPENING


def _entry(task: Task, format: str, request_chars: int, answer_chars: int) -> Iterator[str]:
    yield from _quoted("The user asked:", as_typed(task.request), request_chars)
    for call, _, result, _ in exchanges_in(task.steps):
        if result and (words := user_words(result.text, call.tool, format)):
            yield from _quoted("The user added:", words, request_chars)
    if answer := next(filter(None, map(final_answer, reversed(task.steps))), None):
        yield from _quoted("You answered:", answer.prose, answer_chars)
        return
    state = "The work on it is pruned." if task.steps[-1].messages[0].kind == "digest" else "You had not answered yet."
    remarks = (_own_prose(message) for step in reversed(task.steps) for message in reversed(step.messages))
    if remark := next(filter(str.strip, remarks), None):
        yield from _quoted(f"{state} You last said:", remark, answer_chars)
    else:
        yield state


def _own_prose(message: Message) -> str:
    """A digest tells the agent's words from its records of tools. A summary, or a notice, does not."""
    if message.kind == "digest" and not is_summary(message.prose):
        return next((entry for entry in reversed(read_digest(message.prose)[0]) if isinstance(entry, str)), "")
    return message.prose if message.kind in ("reply", "call") else ""


def _quoted(label: str, text: str, chars: int) -> Iterator[str]:
    """Shortened at the end of a sentence, where there is one."""
    text = kept = text.strip()
    if len(text) > chars:
        kept = "".join(split_prose(text[:chars])[0][:-1]) or text[:chars]
        kept = f"{kept.rstrip()} {GAP}"
    yield label
    yield from (f"> {line}".rstrip() for line in kept.splitlines())
