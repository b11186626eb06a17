"""The pieces of a call and its result: the step itself, a record for if it goes, and the lines that matter."""

from memcli.analysis import weights
from memcli.analysis.calls import CallInfo
from memcli.analysis.importance import Rating
from memcli.analysis.outcomes import Outcome
from memcli.analysis.todos import TodoList
from memcli.analysis.wrappers import printed_text, unwrap
from memcli.model import Part
from memcli.model.markers import find_cut, without_marker, without_notes
from memcli.pruning.edits import Block
from memcli.pruning.selection import records
from memcli.pruning.selection.collector import Collector
from memcli.pruning.selection.definitions import outline
from memcli.pruning.selection.features import ONLY_IF_NEEDED, SHORT_CHARS, doublings, output_pieces, prose_pieces
from memcli.pruning.selection.pieces import CallPieces, Piece
from memcli.pruning.selection.splitting import runs_of, split_lines

_RECEIPT_LINES, _RECEIPT_CHARS = 4, 160
_WAITING_CHARS = 80
"""A remark this short, before a poll, only says that the agent is still waiting."""
_OUTLINE_LINES = range(3, 60)
_DIFFS = frozenset({"git diff", "git show", "diff"})
_OUT_OF_DATE = ("edited", "superseded", "duplicate", "polled")


def add_exchange(found: Collector, outcome: Outcome, rating: Rating, todos: TodoList) -> None:
    is_users = outcome.status in ("answered", "refused")
    is_repeat = outcome.status in ("duplicate", "polled") and outcome.call.effect != "write"
    is_repeat = is_repeat or (outcome.exchange.call in todos.calls and outcome.exchange not in todos.changes[-1:])
    if not (found.is_near or is_users) and (outcome.call.only_looks or is_repeat):
        return
    step = found.step(found.block)
    if step not in found.task.steps[-1:]:
        found.task.steps.append(step)
    if found.is_near:
        step.base = max(step.base, found.score(weights.REPEATED_CALL if is_repeat else weights.CALL))
    if outcome.exchange in todos.changes[-1:]:
        call = found.add_call(records.TODO_LIST, outcome.call, outcome.exchange.call.tool, ONLY_IF_NEEDED)
        call.is_todo_list = True
        add_quotation(found, call, [records.todo_lines(todos.items)], found.score(weights.RESULT))
    elif is_users:
        _add_users_word(found, outcome)
    elif outcome.exchange.call not in todos.calls:
        _add_call(found, outcome, rating)


def add_quotation(found: Collector, call: CallPieces, runs: list[list[str]], score: float) -> None:
    """Lines that can only stand under the call's record. A gap lies between each two runs of them."""
    text = found.new_text(None, "quoted")
    # An earlier release took the user's words from their wording alone.
    text.is_plain = call.has_user_words and call.record.text.is_plain and not _is_old_digest(found.block)
    has_failed = call.info.verdict == "failed"
    for lines in filter(None, runs):
        if text.segments:
            text.segments.append("")  # It is never kept, so the gap stays marked.
        start = len(text.segments)
        text.segments += lines
        is_whole = call.is_todo_list or call.has_user_words
        if is_whole or (len(lines) <= _RECEIPT_LINES and (call.acts or has_failed)):
            features: dict[str, float] = {"ending": not is_whole, "particular": call.has_user_words}
            call.output.append(Piece(text, range(start, len(text.segments)), score, features))
        else:
            for run in runs_of(text.segments, start):
                call.output.append(Piece(text, run, score, {"length": 1, "bulk": has_failed}, shape="lines"))
    for piece in call.output:
        piece.needs.append(call.record)
    found.pieces += call.output


def usual_purpose(info: CallInfo) -> weights.Purpose:
    if info.effect == "write":
        return weights.CHANGE
    return weights.FILE if info.files else weights.RESULT


def _is_old_digest(block: Block) -> bool:
    return block.messages[0].kind == "digest" and block.messages[0].role == "assistant"


def _add_call(found: Collector, outcome: Outcome, rating: Rating) -> None:
    (part, _, result, _), info = outcome.exchange, outcome.call
    if info.changed and info.effect != "write":
        change = info._replace(effect="write", files=info.changed, verdict="worked")
        found.add_call(
            records.files_record(records.CHANGED, info.changed), change, part.tool, found.score(weights.CHANGE)
        )
    # A call is no less worth recording because its result is out of date or said again.
    is_usual = outcome.status in ("edited", "duplicate", "referenced") and info.verdict != "failed"
    call = found.add_call(
        records.record_of(outcome), info, part.tool, found.score(usual_purpose(info) if is_usual else rating.purpose)
    )
    call.is_resolved = outcome.status == "resolved"
    if outcome.status == "polled" and len(call.remark) == 1 and call.remark[0].text.block is found.block:
        call.remark[0].features["announcement"] = len(call.remark[0].content) <= _WAITING_CHARS
    is_file_text = bool(info.files) or not _DIFFS.isdisjoint(info.jobs if info.only_looks else info.jobs[-1:])
    if result and _says_little(result, info):
        _add_receipt(found, result)
    elif result and (info.verdict == "failed" or not (is_file_text or info.effect == "write")):
        _add_output(found, call, result, outcome, rating)
    elif result and info.only_looks and outcome.status == "ordinary" and found.is_near and not find_cut(result.text):
        _add_file(found, result, rating, has_outline=info.whole and len(info.files) == 1)
    if found.call_tokens(found.block) <= found.small_tokens:
        telling = [call.record] if call.acts else call.output
        for piece in telling:
            piece.needs.append(found.step(found.block))


def _add_output(found: Collector, call: CallPieces, result: Part, outcome: Outcome, rating: Rating) -> None:
    text, content = found.new_text(result, "quoted"), without_marker(result.text)
    if rating.purpose is weights.REPORT:
        call.output = prose_pieces(text, content, rating.score)
    else:
        has_verdict = call.acts or call.info.verdict == "failed"
        with_runs = found.is_near and outcome.status not in _OUT_OF_DATE
        call.output = output_pieces(text, content, rating.score, has_verdict=has_verdict, with_runs=with_runs)
    is_entity = call.info.effect == "read"
    for piece in call.output:
        piece.needs.append(call.record)
        if piece.is_verdict:
            piece.base = call.record.base
        elif piece.shape:
            piece.features["bulk"] = weights.RESULT.new < rating.score and outcome.status != "fetched"
            piece.features["entity"] = is_entity and piece.shape == "data"
        if piece.features.get("identifier"):
            is_wanted = is_entity and found.task.task.status == "open" and call.info.target not in piece.content
            piece.base = piece.base if is_wanted else ONLY_IF_NEEDED
    if call.info.is_check:  # A test that shows no verdict would be taken to have passed.
        found.step(found.block).needs += [piece for piece in call.output[:1] if piece.is_verdict]
    found.pieces += call.output


def _says_little(result: Part, info: CallInfo) -> bool:
    """That a change went through, or that a command printed nothing. A marker would hide it, and save little."""
    printed = printed_text(without_notes(result.text)).strip()
    is_receipt = info.effect == "write" and info.verdict == "worked" and len(printed) <= _RECEIPT_CHARS
    return not result.media_tokens and (is_receipt or not printed)


def _add_receipt(found: Collector, result: Part) -> None:
    text = found.new_text(result, "message", [without_notes(result.text)])
    found.step(found.block).needs.append(Piece(text, [0], ONLY_IF_NEEDED))


def _add_file(found: Collector, result: Part, rating: Rating, *, has_outline: bool) -> None:
    """Scraps of a file are noise. It stays whole, or as its outline, or not at all: it can be read again."""
    lines = without_notes(result.text).splitlines(keepends=True)
    text = found.new_text(result, "quoted", lines)
    features = {"length": doublings(found.context.tokens.of_part(result)), "short": len(result.text) <= SHORT_CHARS}
    pieces = [Piece(text, range(len(lines)), rating.score, features, shape="file")]
    definitions = outline(lines) if has_outline else []
    if len(definitions) in _OUTLINE_LINES:
        pieces.append(Piece(text, definitions, rating.score, shape="file"))
    found.add_in_place(pieces)


def _add_users_word(found: Collector, outcome: Outcome) -> None:
    """A refusal or an answer stays where it is, unless its call is so large that a record serves better."""
    part, _, result, _ = outcome.exchange
    assert result
    step = found.step(found.block)
    score = ONLY_IF_NEEDED if result.user_words else found.score(weights.REFUSED)
    call = found.add_call(records.record_of(outcome), outcome.call, part.tool, score)
    call.has_user_words = True
    if result.user_words:
        add_quotation(found, call, [split_lines(records.words_of_user(outcome))], found.score(weights.USER_WORDS))
    if found.call_tokens(found.block) <= 2 * found.small_tokens:
        call.record.needs.append(step)
    # The client's wording stays with the words, since it says whose they are. A queued message follows a tool's output.
    end = unwrap(result.text).end
    start = end if result.user_words and result.user_words in result.text[end:] else 0
    text = found.new_text(result, "message", [result.text[:start], result.text[start:]])
    step.needs.append(Piece(text, [1], ONLY_IF_NEEDED))
