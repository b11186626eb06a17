"""A plan: edits applied to the messages, with markers in place and thinking made valid."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from memcli.analysis.context import Context
from memcli.analysis.tokens import FRAMING_TOKENS
from memcli.editing.patch import NEW_TEXT
from memcli.editing.thinking import invalid_thinking
from memcli.formats.common.user_role import kind_of
from memcli.memory.cuts import Cut
from memcli.model import Message, Part, SystemPromptStep
from memcli.model.clipping import with_ending
from memcli.model.markers import (
    BRIEF_HEADING,
    GAP,
    LEGEND_OPENING,
    MARKER_TOKENS,
    UNMARKED_CHARS,
    Retrieval,
    cut_marker,
    digest_body,
    find_cut,
    notice,
    split_notes,
    with_notes,
    without_requests_record,
)
from memcli.pruning.alternation import separator_before
from memcli.pruning.draft import Draft, MessageChange, PartChange
from memcli.pruning.edits import Brief, DropThinking, Edit, Excerpt, Fold, Shorten, ShortenNote, is_outside_records
from memcli.pruning.gaps import Gaps, is_bare

GAP_TOKENS = 2
LEAST_SAVING = 2 * MARKER_TOKENS
"""A cut that needs a marker has to take out this many tokens."""
LEAST_BARE_SAVING = 10
_LEAST_CUT_CHARS = 90
"""Twice a marker's length. A checksum has many tokens, but is no longer to a reader."""
_INVALIDATED = "signed thinking is not valid after an earlier edit"


@dataclass(frozen=True)
class Plan:
    messages: list[Message]
    tokens: int
    changes: list[MessageChange]
    cuts: list[Cut]
    excerpts: Sequence[Excerpt] = ()
    """What is kept of the parts that are shortened or removed."""
    successors: dict[Part, Part | None] = field(default_factory=dict)
    """The new form of each part that is changed, or None if it is removed."""


def make_plan(draft: Draft, edits: Sequence[Edit], kept_thinking: Collection[Part]) -> Plan:
    """An edit that saves less than its marker costs is left out, so only a brief can make a transcript larger."""
    context, gaps = draft.context, Gaps(draft)
    folds, saved = _remove(draft, [edit for edit in edits if isinstance(edit, Fold)])
    saved += _shorten(draft, gaps, [edit for edit in edits if isinstance(edit, Shorten)])
    for edit in edits:
        if isinstance(edit, ShortenNote) and context.message_of[edit.part] not in draft.removed:
            gaps.shorten_note(edit)
    for fold in folds:
        gaps.add_fold(fold)
    gaps.finish(context.total - saved)
    briefs = [edit for edit in edits if isinstance(edit, Brief)]
    for brief in briefs:
        _add_brief(draft, brief)
    _drop_thinking(draft, [edit for edit in edits if isinstance(edit, DropThinking)], kept_thinking)
    plan = _finished(draft)
    if plan.tokens > context.total and not briefs:
        return Plan(list(context.transcript.messages), context.total, [], [])
    return plan


def _remove(draft: Draft, folds: list[Fold]) -> tuple[list[Fold], int]:
    """The folds that are worth making, and about how many tokens they save."""
    made, total = [], 0
    kept_sizes = draft.context.tokens.of_texts([fold.said + fold.records + fold.summary for fold in folds])
    for fold, kept in zip(folds, kept_sizes, strict=True):
        messages = fold.messages
        saved = sum(map(draft.context.sizes.__getitem__, messages)) - kept
        if _is_worth_it(fold, messages, saved):
            made.append(fold)
            draft.removed.update(messages)
            total += saved
    return made, total


def _is_worth_it(fold: Fold, messages: list[Message], saved: int) -> bool:
    digests = [message for message in messages if message.kind == "digest"]
    if not digests:
        return saved > (LEAST_BARE_SAVING if is_bare(fold) else LEAST_SAVING + FRAMING_TOKENS)
    # A notice that would only get a new reference stays as it is.
    is_alone = all(message is digests[0] or message.text == GAP for message in messages)
    is_notice = digests[0].role == "user" and LEGEND_OPENING not in digests[0].text
    return not (is_alone and is_notice and without_requests_record(digest_body(digests[0].text)) == fold.plain_records)


def _shorten(draft: Draft, gaps: Gaps, edits: list[Shorten]) -> int:
    """Returns about how many tokens that saves."""
    context, references, total = draft.context, draft.references, 0
    edits = [edit for edit in edits if context.message_of[edit.part] not in draft.removed]
    sizes = context.tokens.of_texts([edit.kept for edit in edits])
    for (part, kept, reason, chosen), size in zip(edits, sizes, strict=True):
        excerpt = chosen or Excerpt(part, [kept], [0])
        message, saved = context.message_of[part], context.tokens.of_part(part) - size
        if message.role == "assistant":
            if saved > LEAST_BARE_SAVING:
                draft.rewrite(part, with_ending(kept), reason, references.of_part(part, message))
                gaps.add_excerpt(part)
                draft.excerpts.append(excerpt)
                if not kept and len(part.text) <= UNMARKED_CHARS and _is_beside_its_call(message, context):
                    draft.parts[part] = draft.parts[part]._replace(text=None)
                total += saved
            continue
        own, notes = split_notes(part.text) if part.kind == "result" else (part.text, [])
        if notes:
            saved -= sum(context.tokens.of_texts([note.text for note in notes]))
        if (part.media_tokens or len(own) - len(kept) > _LEAST_CUT_CHARS) and saved > LEAST_SAVING:
            ref = references.of_part(part, message, keeps_notes=bool(notes))
            text = _excerpt(own, kept, ref, references.retrieval, is_first=not (draft.parts or draft.removed))
            is_clients = part.kind == "reminder" or (part.kind == "text" and message.kind in ("notice", "result"))
            if is_clients and kind_of(text) == "task":  # It must not come to read as typed.
                text = notice(text)
            draft.rewrite(part, with_notes(text, [note.text for note in notes]), reason, ref)
            draft.excerpts.append(excerpt)
            total += saved - MARKER_TOKENS
    return total


def _is_beside_its_call(message: Message, context: Context) -> bool:
    """Whether it is only the text of a reply whose call has a record of its own, so that it can go without a gap."""
    index = context.positions[message]
    following = context.transcript.messages[index + 1 : index + 2] if message.reply_id else []
    return len(message.parts) == 1 and any(m.kind == "call" and m.reply_id == message.reply_id for m in following)


def _add_brief(draft: Draft, brief: Brief) -> None:
    transcript, text = draft.context.transcript, f"{BRIEF_HEADING}\n{brief.text}"
    earlier = [m for m in transcript.messages if m.kind == "scratchpad" and m.text.startswith(BRIEF_HEADING)]
    if [message.text for message in earlier] == [text]:
        return
    draft.removed.update(earlier)
    draft.removals.update((message, MessageChange(message, None, "replaced by a newer brief")) for message in earlier)
    # After the opening request, where it outlasts the steps around it.
    openings = [step.messages[0] for step in transcript.steps if not isinstance(step, SystemPromptStep)]
    openings = [message for message in openings if not is_outside_records(message)][:2]
    if earlier or openings:
        before = earlier[0] if earlier else openings[-1]
        draft.add(Message("user", "scratchpad", (Part("text", text),)), before, "the brief")


def _drop_thinking(draft: Draft, edits: list[DropThinking], kept: Collection[Part]) -> None:
    reasons = {edit.part: edit.reason for edit in edits}
    invalid = invalid_thinking(
        draft.context, draft.removed | draft.added.keys() | draft.edited_messages(), reasons, kept
    )
    for part, reason in (reasons | dict.fromkeys(invalid, _INVALIDATED)).items():
        message = draft.context.message_of[part]
        if message not in draft.removed:
            draft.parts[part] = PartChange(None, reason, draft.references.of_part(part, message) if part.text else None)


def _finished(draft: Draft) -> Plan:
    context, edited = draft.context, draft.edited_messages()
    messages: list[Message] = []
    changes: list[MessageChange] = []

    def apply(change: MessageChange) -> None:
        changes.append(change)
        if change.after:
            messages.append(change.after)

    for message in context.transcript.messages:
        for change in draft.added.get(message, ()):
            apply(change)
        if message in draft.removed:
            if message in draft.removals:
                apply(draft.removals[message])
                draft.successors.update(dict.fromkeys(message.parts))
            continue
        edit = _edited(draft, message) if message in edited else None
        new = edit.after if edit else message
        if new and new.parts[0].signed and messages and _is_added_reply(messages[-1], context.sizes):
            apply(MessageChange(None, separator_before(new), "a reply has to start with its signed thinking"))
        if edit:
            apply(edit)
        else:
            messages.append(message)
    # Most new parts belong to drafts, which the context's counter should not hold on to.
    tokens = sum(context.sizes.get(message, 0) for message in messages)
    tokens += context.tokens.total_once(change.after for change in changes if change.after)
    return Plan(messages, tokens, changes, draft.references.cuts, draft.excerpts, draft.successors)


def _is_added_reply(message: Message, originals: Collection[Message]) -> bool:
    return message.role == "assistant" and message.record is None and message not in originals


def _edited(draft: Draft, message: Message) -> MessageChange:
    parts, made = [], []
    opening = draft.openings.get(message)
    for part in message.parts:
        if opening and part.kind == "call":
            parts.append(Part("text", opening.text or "", NEW_TEXT))
            made.append(opening)
            opening = None
        change = draft.parts.get(part)
        if change is None:
            parts.append(part)
            continue
        made.append(change)
        draft.successors[part] = None
        if change.text is not None:
            parts.append(replace(part, text=change.text, media_tokens=0))
            draft.successors[part] = parts[-1]
    reason = "; ".join(dict.fromkeys(change.reason for change in made))
    ref = next((change.ref for change in reversed(made) if change.ref), None)
    return MessageChange(message, replace(message, parts=tuple(parts)) if parts else None, reason, ref)


def _excerpt(text: str, kept: str, ref: str | None, retrieval: Retrieval | None, *, is_first: bool) -> str:
    """The marker counts what every prune so far has cut from this text."""
    chars = 0
    if earlier := find_cut(text):
        text = text[: earlier.start()]
        earlier_amount = earlier[0].removeprefix("[").partition(" ")[0]
        if earlier_amount.isdecimal():
            chars = int(earlier_amount)
    chars += _length(text) - _length(kept)
    amount = f"{chars} chars" if chars > 0 else "media"
    return with_ending(kept, cut_marker(amount, ref, retrieval, is_first=is_first))


def _length(text: str) -> int:
    """Without its gaps, and the space beside each."""
    return len(text) - text.count(GAP) * (len(GAP) + 1)
