"""The features and the needs that a piece gets from the work around it."""

import re
from collections import Counter
from itertools import pairwise

from memcli.analysis import weights
from memcli.analysis.tasks import CHOICE_CHARS, is_question
from memcli.analysis.wording import CORRECTION
from memcli.pruning.selection import records
from memcli.pruning.selection.features import ONLY_IF_NEEDED, POINTING_CHARS, line_keys
from memcli.pruning.selection.pieces import CallPieces, Piece, TaskPieces

_OUTCOME_CHARS = 500
_REPLY_CHARS = 300
"""A longer request says for itself what it is about."""
_WORD = re.compile(r"[^\W\d]+")
_POINTER = re.compile(r"(?<![\w.#])(?:\d|[A-D]|all|both)(?!\w)")
_OPTION = re.compile(r"\W*(?:\w+ )?[1-9A-D][.):]")
"""An option can be a paragraph of its own, and no item of a list."""
_MOST_OPTIONS = 10
_SHORT_VERDICT_CHARS = 100
_IN_HAND_STEPS = 8


def relate_tasks(tasks: list[TaskPieces]) -> None:
    """A request needs its outcome, lest it be done twice, and a finding needs whatever overturned it."""
    words = [set(_WORD.findall(task.task.request[:_REPLY_CHARS].lower())) for task in tasks]
    counts = Counter(word for own in words for word in own)
    for task, own in zip(tasks, words, strict=True):
        findings = [said for remark in task.remarks if (said := list(filter(_says_something, remark)))]
        for earlier, later in pairwise(findings):
            for piece in earlier if CORRECTION.search(later[0].content) else ():
                piece.needs.append(later[0])
        if outcome := _opening(findings[-1]) if findings else next(reversed(task.records), None):
            for piece in (*task.requests, *(piece for said in findings[:-1] for piece in said)):
                piece.needs.append(outcome)
            if task.task.is_completed:
                _serve_protected(task, [outcome])
        for piece in [piece for piece in task.records if piece.content.startswith(records.CHANGED)][-1:]:
            piece.features["last_change"] = 1
        routine = sum(counts[word] > max(len(tasks) / 4, 2) for word in own) / (len(own) or 1)
        for piece in task.requests:
            piece.features["routine"] = 1 if len(task.task.request) <= CHOICE_CHARS else routine
    for task, following in pairwise(tasks):
        reply, answer = following.task.request, task.remarks[-1] if task.remarks else []
        points = _POINTER.search(reply) or len(reply) <= CHOICE_CHARS
        if answer and len(reply) <= _REPLY_CHARS and (points or is_question(answer[-1].content)):
            offered = [piece for piece in answer if "replied_to" in piece.features]
            for piece in offered:
                piece.features.update(replied_to=1, depth=0)
            # "Yes" means nothing without its question, nor "B" without the options.
            question = answer[-1].content if is_question(answer[-1].content) else ""
            needed = answer[-2:] if 0 < len(question) <= POINTING_CHARS else answer[-1:] * bool(question)
            if len(reply) <= CHOICE_CHARS:
                needed += offered[-2:] + [piece for piece in answer[-_MOST_OPTIONS:] if _OPTION.match(piece.content)]
            _serve_protected(following, needed)
            for piece in following.requests:
                piece.needs += (
                    Piece(p.text, p.segments, ONLY_IF_NEEDED) for p in needed if len(p.content) <= 3 * _OUTCOME_CHARS
                )


def _serve_protected(task: TaskPieces, needed: list[Piece]) -> None:
    """A request that no prune may cut is never chosen, so what it needs has to rank by itself."""
    if task.task.request and not any(piece.text.block.is_removable for piece in task.requests):
        for piece in (piece for piece in needed if len(piece.content) <= 3 * _OUTCOME_CHARS):
            piece.features = {**piece.features, "serves_protected": 1}


def relate_calls(calls: list[CallPieces], is_unreported: bool) -> None:
    _mark_latest(calls)
    _mark_files(calls)
    times = Counter(call.line.partition("; it ")[0] for call in calls)
    for call in calls:
        call.record.features["command"] = call.line.startswith(records.RAN)
        call.record.features["typed_again"] = (
            call.line.startswith(records.RAN) and times[call.line.partition("; it ")[0]] > 1
        )
        for piece in call.output if is_unreported and not call.files else ():
            piece.features["unreported"] = 1
        if call.line.startswith(records.CHANGED) or call.record.features["acted"]:
            for piece in call.remark:
                if piece.features.get("announcement") and piece.text.age_steps == call.record.text.age_steps:
                    piece.features["announces_change"] = 1 if call.line.startswith(records.CHANGED) else 0.5


def _says_something(piece: Piece) -> bool:
    return piece.base > 0 and "announcement" not in piece.features


def _opening(pieces: list[Piece]) -> Piece:
    """If an answer opens with a long list, its first line has to do."""
    first = next((piece for piece in pieces if "code" not in piece.features), pieces[0])
    if len(first.content) <= _OUTCOME_CHARS or "code" in first.features:
        return first
    return Piece(first.text, first.segments[:1], ONLY_IF_NEEDED, needs=list(first.needs))


def _mark_latest(calls: list[CallPieces]) -> None:
    """From the newest back: only the last word on a command or a file says where the work stands."""
    seen: set[object] = set()
    worked: dict[str, CallPieces] = {}
    newest: dict[str, CallPieces] = {}
    has_check = False
    for call in reversed(calls):
        subject = call.line.partition("; it ")[0]
        features, acted = call.record.features, bool(call.record.features["acted"])
        # A look such as `pytest --version` replaces only another look.
        jobs = [subject, *(f"{job} {acted}" for job in records.jobs_of(subject))]
        program = f"{subject.split(' ', 2)[:2]} {acted}"
        verdicts = [piece for piece in call.output if piece.is_verdict]
        is_latest, has_failed = subject not in seen, records.FAILED in call.line
        is_open_error = has_failed and call.record.base > weights.RESULT.new
        features["searched"] = not (features["acted"] or call.files or subject.startswith(records.BY_USER))
        features["changed_file"] = subject.startswith(records.CHANGED) and (call.task, subject) not in seen
        features["acted"] *= is_latest and not is_open_error
        is_check = bool(features["acted"]) and records.is_check(subject)
        is_state = subject == records.TODO_LIST or records.RUNNING in call.line
        is_state = is_latest and (is_state or (is_check and not (has_check and call.task.task.is_completed)))
        replacement = next(filter(None, map(worked.get, jobs)), None) if has_failed else None
        has_verdict = acted and records.is_check(subject)
        last = next(filter(None, map(newest.get, jobs if has_verdict else jobs[:1])), None)
        if last and (has_verdict or records.RUNNING in call.line):
            call.record.needs.append(last.record)  # Alone, it would be read as the last word.
        is_failing = has_verdict and is_open_error and not (replacement or last)
        for piece in (call.record, *verdicts):
            piece.features.update(
                acted=features["acted"],
                state=is_state or is_failing / 2,
                worked_around=is_open_error and bool(replacement or features["searched"]),
            )
        if not has_failed:
            worked.update(dict.fromkeys([*jobs, program], call))
        elif instead := replacement or worked.get(program):
            call.record.needs.append(instead.record)
        newest.update({job: call for job in (jobs if has_verdict else jobs[:1]) if job not in newest})
        # That a command was run says little without what came of it.
        if verdicts and (is_check or has_failed or len(verdicts[0].content) <= _SHORT_VERDICT_CHARS):
            call.record.needs += verdicts[: 1 + (has_failed and is_latest)]
        has_check = has_check or is_check
        seen.update((subject, (call.task, subject)))


def _mark_files(calls: list[CallPieces]) -> None:
    """An agent comes back to the files that it has just had in hand, and to the places that it has edited."""
    last_touched = {_name(file): call.record.text.age_steps for call in calls for file in call.files}
    changed = {_name(f): n for n, call in enumerate(calls) if call.line.startswith(records.CHANGED) for f in call.files}
    typed = Counter(
        key for call in calls for key in {key for piece in call.written for key in line_keys(piece.content)}
    )
    edited_lines = typed.keys() | {key for call in calls for key in line_keys(call.replaced)}
    for number, call in enumerate(calls):
        names = list(map(_name, call.files))
        in_hand = max((1 / (1 + last_touched[name] / _IN_HAND_STEPS) for name in names), default=0)
        is_changed = any(name in changed for name in names)
        is_redone = any(changed.get(name, 0) > number for name in names)
        for piece in call.written:
            again = any(typed[key] > 1 for key in line_keys(piece.content))
            piece.features.update(written=1, typed_again=again, in_hand=in_hand)
            piece.features["worked_around" if is_redone else "to_retry"] = records.FAILED in call.line
        runs = [piece for piece in call.output if "run" in piece.features]
        is_echo = call.line.startswith(records.CHANGED) and bool(call.written)
        edited = [is_changed and not edited_lines.isdisjoint(line_keys(piece.content)) for piece in runs]
        for index, piece in enumerate(runs):
            near_edit = max(edited[index], any(edited[max(index - 1, 0) : index + 2]) / 2)
            piece.features.update(in_hand=in_hand, near_edit=near_edit, not_file_text=is_echo or not names)


def _name(path: str) -> str:
    """The same file is named by absolute and by relative paths."""
    return path.rpartition("/")[2]
