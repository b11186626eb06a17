"""The features and the needs that a piece gets from the work around it."""

import re
from itertools import pairwise

from memcli.analysis.tasks import CHOICE_CHARS, is_question
from memcli.analysis.wording import CORRECTION
from memcli.pruning.selection.features import ONLY_IF_NEEDED, POINTING_CHARS
from memcli.pruning.selection.pieces import CallPieces, Piece, TaskPieces

_OUTCOME_CHARS = 500
_REPLY_CHARS = 300
"""A longer request says for itself what it is about."""
_POINTER = re.compile(r"(?<![\w.#])(?:\d|[A-D]|all|both)(?!\w)")
_OPTION = re.compile(r"\W*(?:\w+ )?[1-9A-D][.):]")
"""An option can be a paragraph of its own, and no item of a list."""
_MOST_OPTIONS = 10
_SHORT_VERDICT_CHARS = 100
_CHEAP_TOKENS = 100


def relate_tasks(tasks: list[TaskPieces], budget: int) -> None:
    for task in tasks:
        _relate_work(task, min(budget / 10, max(budget / 2 / len(tasks), _CHEAP_TOKENS)))
    for task, following in pairwise(tasks):
        _relate_reply(task, following)


def _relate_work(task: TaskPieces, anchor_tokens: float) -> None:
    """A request needs its outcome, lest it be done twice, and a finding needs whatever overturned it.

    If the call that the agent's words would need is larger than `anchor_tokens`, a record is the outcome.
    """
    said = [piece for remark in task.remarks for piece in remark]
    findings = [list(filter(_says_something, remark)) for remark in task.remarks if any(map(_says_something, remark))]
    for earlier, later in pairwise(findings):
        if CORRECTION.search(later[0].content):
            for piece in earlier:
                piece.needs.append(later[0])
    changes = [call.record for call in task.calls if call.info.changed]
    last_call = next(reversed(changes or [call.record for call in task.calls]), None)
    ending = _opening(findings[-1]) if findings else None
    for piece in (piece for found in findings[:-1] for piece in found):
        piece.needs.append(ending or piece)
    if task.anchor:
        for piece in (*said, *filter(None, [ending])):
            piece.needs.append(task.anchor)
    has_protected_words = any(not piece.text.block.is_removable for piece in said)
    if task.anchor and not task.has_protected_call:
        if has_protected_words:
            task.anchor.base = max(piece.base for piece in said)
            task.anchor.features = {"serves_protected": 1}
        elif len(task.anchor.content) * task.anchor.text.tokens_per_char > anchor_tokens:
            ending = None
    outcome = [piece for piece in (ending or last_call, task.interruption) if piece]
    for piece in task.requests:
        piece.needs += outcome
    asked = [piece for piece in task.requests if piece.segments[0] <= 1 and "pasted" not in piece.features][-3:]
    # Without its request, work would read as the answer to an earlier one. Without an interruption, as to be done.
    for piece in (*said, *(call.record for call in task.calls), *task.steps):
        if not (piece is task.anchor and has_protected_words):  # Those words need it, even if the request cannot stay.
            piece.needs += filter(None, [*asked, task.interruption])
    if task.task.status != "open":
        _serve_protected(task, outcome)


def _relate_reply(task: TaskPieces, following: TaskPieces) -> None:
    """ "Yes" means nothing without its question, nor "B" without the options."""
    answer, reply = task.remarks[-1] if task.remarks else [], following.task.request
    points = _POINTER.search(reply) or len(reply) <= CHOICE_CHARS
    is_brief = len(reply) <= _REPLY_CHARS / 3
    if not (answer and len(reply) <= _REPLY_CHARS and (points or (is_brief and is_question(answer[-1].content)))):
        return
    offered = [piece for piece in answer if "replied_to" in piece.features]
    for piece in offered:
        piece.features.update(replied_to=1, depth=0)
    needed = []
    if is_question(answer[-1].content):
        needed = answer[-2:] if len(answer[-1].content) <= POINTING_CHARS else answer[-1:]
    if len(reply) <= CHOICE_CHARS:
        needed += offered[-2:] + [piece for piece in answer[-_MOST_OPTIONS:] if _OPTION.match(piece.content)]
    _serve_protected(following, needed)
    for piece in following.requests:
        piece.needs += (_alone(other, task) for other in needed if len(other.content) <= 3 * _OUTCOME_CHARS)


def _alone(piece: Piece, task: TaskPieces) -> Piece:
    """It needs only what keeps it in its place, and no other words. Else a chain of replies would stay or go whole."""
    needs = []
    for other in piece.needs:
        if other is task.interruption:
            needs.append(other)
        elif other.text.style == "step":
            needs.append(_alone(other, task))
        elif piece.text.style == "step" and other not in task.requests:  # A call keeps what shows how it ended.
            needs.append(other)
    return Piece(piece.text, piece.segments, ONLY_IF_NEEDED, needs=needs)


def _serve_protected(task: TaskPieces, needed: list[Piece]) -> None:
    """A request that no prune may cut is never chosen, so what it needs has to rank by itself."""
    if task.task.request and not any(piece.text.block.is_removable for piece in task.requests):
        for piece in (piece for piece in needed if len(piece.content) <= 3 * _OUTCOME_CHARS):
            piece.features = {**piece.features, "serves_protected": 1}


def _says_something(piece: Piece) -> bool:
    return piece.base > 0 and "announcement" not in piece.features


def _opening(pieces: list[Piece]) -> Piece:
    """If an answer opens with a long list, its first line has to do."""
    first = next((piece for piece in pieces if "code" not in piece.features), pieces[0])
    if len(first.content) <= _OUTCOME_CHARS or "code" in first.features:
        return first
    return Piece(first.text, first.segments[:1], ONLY_IF_NEEDED, needs=list(first.needs))


def relate_calls(calls: list[CallPieces]) -> None:
    _mark_latest(calls)
    for call in calls:
        call.record.features["command"] = bool(call.info.command) and not call.info.files
        for piece in call.remark:
            if piece.features.get("announcement") and piece.text.age_steps == call.record.text.age_steps:
                piece.needs.append(call.record)  # With no sign of the call, it would read as still to be done.
                piece.features["announces_change"] = _change_in(call)


def _change_in(call: CallPieces) -> float:
    if call.info.changed:
        return 1
    return 0.5 if call.acts else 0


def _mark_latest(calls: list[CallPieces]) -> None:
    """From the newest back: only the last word on a command or a file says where the work stands."""
    seen: set[object] = set()
    worked: dict[object, CallPieces] = {}
    newest: dict[object, CallPieces] = {}
    has_check = False
    for call in reversed(calls):
        info, features = call.info, call.record.features
        subject, jobs, program = _subject(call), _jobs(call), _program(call)
        is_latest, has_failed = subject not in seen, info.verdict == "failed"
        is_open_error = has_failed and not call.is_resolved
        has_acted = call.acts and is_latest and not is_open_error
        is_check = has_acted and info.is_check
        is_newest_check = is_check and (not has_check or call.task.task.status == "open")
        is_state = is_latest and (call.is_todo_list or info.verdict == "running" or is_newest_check)
        features["changed_file"] = info.effect == "write" and not has_failed and (call.task, subject) not in seen

        replacement = next(filter(None, map(worked.get, jobs)), None) if has_failed else None
        if not has_failed:
            worked.update(dict.fromkeys([*jobs, program], call))
        elif instead := replacement or worked.get(program):
            call.record.needs.append(instead.record)
        updated_by = jobs if info.is_check else [subject]
        last = next(filter(None, map(newest.get, updated_by)), None)
        if last and (info.is_check or info.verdict == "running"):
            call.record.needs.append(last.record)  # Alone, it would be read as the last word.
        newest.update({job: call for job in updated_by if job not in newest})

        is_failing = info.is_check and is_open_error and not (replacement or last)
        state = 0.5 if is_failing and not is_state else float(is_state)
        verdicts = [piece for piece in call.output if piece.is_verdict]
        for piece in (call.record, *verdicts):
            piece.features.update(
                acted=has_acted,
                state=state,
                worked_around=is_open_error and bool(replacement or info.only_looks),
            )
        # That a command was run says little without what came of it.
        if verdicts and (info.is_check or has_failed or len(verdicts[0].content) <= _SHORT_VERDICT_CHARS):
            call.record.needs += verdicts[: 2 if has_failed and is_latest else 1]
        has_check = has_check or is_check
        seen.update((subject, (call.task, subject)))


def _subject(call: CallPieces) -> object:
    """Equal for calls of which the later replaces the earlier."""
    info = call.info
    if call.is_todo_list:
        return "to-do list"
    return (info.effect, info.files) if info.files else info.command or (call.tool, info.target)


def _jobs(call: CallPieces) -> list[object]:
    """What other forms of the same call share: `pytest -q` and `uv run pytest` do one job, and `npm ls` another.

    A look such as `pytest --version` replaces only another look.
    """
    if call.info.files:
        return [_subject(call)]
    names = [job.rpartition(" ")[2].rstrip("0123456789.") for job in call.info.jobs] or [call.tool]
    return [_subject(call), *((name, call.acts) for name in names)]


def _program(call: CallPieces) -> object:
    return (call.info.jobs[0].partition(" ")[0], call.acts) if call.info.jobs else _subject(call)
