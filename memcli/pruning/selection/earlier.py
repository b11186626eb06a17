"""The pieces of what earlier prunes wrote: notes, notices, summaries, and the digests of earlier releases."""

from memcli.analysis import weights
from memcli.model import Message, Part
from memcli.model.markers import Place, is_summary, split_notes
from memcli.pruning.selection import records
from memcli.pruning.selection.collector import Collector
from memcli.pruning.selection.digests import QuotedRecord, read_digest
from memcli.pruning.selection.features import ONLY_IF_NEEDED, prose_pieces
from memcli.pruning.selection.talk import add_remark
from memcli.pruning.selection.work import add_quotation, usual_purpose


def add_digest(found: Collector, part: Part, message: Message) -> None:
    if is_summary(part.text):  # Nobody said it, so it stays under its marker or goes.
        found.add_in_place(prose_pieces(found.new_text(part, "message"), part.text, found.score(weights.DIGEST)))
        return
    entries, steps = read_digest(part.text)
    task, newest = found.task.task, found.age_steps
    for number, entry in enumerate(entries, 1):
        found.age_steps = newest + round(steps * (1 - number / len(entries)))
        if isinstance(entry, QuotedRecord):
            _add_entry(found, entry)
        elif message.role == "assistant":
            is_answer = number == len(entries) and task.is_completed and found.block.step is task.steps[-1]
            score = found.score(weights.ANSWER if is_answer else weights.FINDING)
            add_remark(found, None, entry.lstrip("\n"), score, precedes_call=not is_answer)


def add_notes(found: Collector, place: Place) -> None:
    """Those of the present block that tell of steps on that side of it."""
    for result in (part for message in found.block.messages for part in message.parts if part.kind == "result"):
        for note in split_notes(result.text)[1]:
            if note.place != place:
                continue
            found.note = result, note
            entries, _ = read_digest(note.records)
            for entry in entries:
                if isinstance(entry, QuotedRecord):
                    _add_entry(found, entry)
    found.note = None


def _add_entry(found: Collector, entry: QuotedRecord) -> None:
    """A record, with the lines that it quotes."""
    recorded = records.read_record(entry.record)
    if recorded is None:
        return
    info, has_quotation = recorded.info, any(entry.runs)
    if recorded.is_by_user:
        purpose = weights.USER_WORDS if has_quotation else weights.REFUSED
    elif info.verdict == "failed" and not recorded.is_resolved:
        purpose = weights.OPEN_ERROR
    else:
        purpose = usual_purpose(info)
    is_caption = has_quotation and (recorded.is_by_user or recorded.is_todo_list)
    call = found.add_call(recorded.line, info, recorded.tool, ONLY_IF_NEEDED if is_caption else found.score(purpose))
    call.is_resolved = recorded.is_resolved
    call.is_todo_list = recorded.is_todo_list
    call.has_user_words = recorded.is_by_user
    if info.verdict == "failed" or not info.files:
        add_quotation(found, call, entry.runs, found.score(purpose))
