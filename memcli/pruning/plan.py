"""A plan: edits applied to the messages, with markers in place and thinking made valid."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from memcli.analysis.context import Context
from memcli.analysis.tokens import FRAMING_TOKENS, Tokens
from memcli.editing.thinking import invalid_thinking
from memcli.memory.cuts import Cut
from memcli.model import Message, Part, Role, SystemPromptStep
from memcli.model.markers import BRIEF_HEADING, CONTINUATION, digest_marker, find_digest
from memcli.pruning.edits import Brief, DropThinking, Edit, Fold, Shorten
from memcli.pruning.excerpts import shortened
from memcli.pruning.references import References

_INVALIDATED = "signed thinking is not valid after an earlier edit"


class MessageChange(NamedTuple):
    """What became of one message. `before` is None for an added one, and `after` for a removed one."""

    before: Message | None
    after: Message | None
    reason: str
    ref: str | None = None


@dataclass(frozen=True)
class Plan:
    messages: list[Message]
    tokens: int
    changes: list[MessageChange]
    cuts: list[Cut]


def make_plan(context: Context, edits: Sequence[Edit], kept_thinking: Collection[Part], references: References) -> Plan:
    """An edit that would not save tokens is left out, so that only a brief can make a transcript larger."""
    builder = _Builder(context, references)
    for edit in edits:
        if isinstance(edit, Fold):
            builder.fold(edit)
        elif isinstance(edit, Brief):
            builder.brief(edit)
    builder.shorten([edit for edit in edits if isinstance(edit, Shorten)])
    builder.drop_thinking([edit for edit in edits if isinstance(edit, DropThinking)], kept_thinking)
    plan = builder.finish()
    if plan.tokens > context.total and not any(isinstance(edit, Brief) for edit in edits):
        return Plan(list(context.transcript.messages), context.total, [], [])
    return plan


class _NewPart(NamedTuple):
    part: Part | None
    tokens: int
    reason: str
    ref: str | None


class _Builder:
    def __init__(self, context: Context, references: References) -> None:
        self._context = context
        self._references = references
        self._tokens = Tokens(context.tokens.encoding)
        """For new messages. Most belong to drafts, which the context's counter should not hold on to."""
        self._removed: dict[Message, tuple[str, str | None]] = {}
        self._added: dict[Message, MessageChange] = {}
        """By the message that each goes before."""
        self._parts: dict[Part, _NewPart] = {}

    def fold(self, edit: Fold) -> None:
        messages = [message for block in edit.blocks for message in block.messages]
        ref = self._references.of_messages(messages)
        # What a tool printed must never come to stand in the user's role.
        role: Role = "user" if all(message.role == "user" for message in messages) else "assistant"
        text = "\n".join(filter(None, [digest_marker(_steps_in(edit), edit.verb, ref), edit.body]))
        text = text.encode(errors="replace").decode()  # A quote must not spread a lone surrogate to a new message.
        digest = Message(role, "digest", (Part("text", text),))
        if self._tokens.of_message(digest) < sum(map(self._context.sizes.__getitem__, messages)):
            self._removed.update(dict.fromkeys(messages, (edit.reason, ref)))
            self._added[messages[0]] = MessageChange(None, digest, edit.reason, ref)

    def brief(self, edit: Brief) -> None:
        transcript, text = self._context.transcript, f"{BRIEF_HEADING}\n{edit.text}"
        earlier = [m for m in transcript.messages if m.kind == "scratchpad" and m.text.startswith(BRIEF_HEADING)]
        if [message.text for message in earlier] == [text]:
            return
        self._removed.update(dict.fromkeys(earlier, ("replaced by a newer brief", None)))
        # After the opening request, where it outlasts the steps around it.
        openings = [step.messages[0] for step in transcript.steps if not isinstance(step, SystemPromptStep)][:2]
        for before in (earlier or openings[::-1])[:1]:
            self._added[before] = MessageChange(None, Message("user", "scratchpad", (Part("text", text),)), "the brief")

    def shorten(self, edits: list[Shorten]) -> None:
        tokens, message_of = self._context.tokens, self._context.message_of
        edits = [edit for edit in edits if message_of[edit.part] not in self._removed]
        refs = [self._references.of_part(edit.part, message_of[edit.part]) for edit in edits]
        texts = [shortened(edit.part, edit.kept, ref) for edit, ref in zip(edits, refs, strict=True)]
        for edit, ref, text, size in zip(edits, refs, texts, tokens.of_texts(texts), strict=True):
            if (size := size + tokens.of_name(edit.part)) < tokens.of_part(edit.part):
                self._parts[edit.part] = _NewPart(replace(edit.part, text=text, media_tokens=0), size, edit.reason, ref)

    def drop_thinking(self, edits: list[DropThinking], kept: Collection[Part]) -> None:
        message_of = self._context.message_of
        changed = self._removed.keys() | self._added.keys() | {message_of[part] for part in self._parts}
        reasons = {edit.part: edit.reason for edit in edits}
        invalid = invalid_thinking(self._context, changed, reasons, kept)
        for part, reason in (reasons | dict.fromkeys(invalid, _INVALIDATED)).items():
            if (message := message_of[part]) not in self._removed:
                ref = self._references.of_part(part, message) if part.text else None
                self._parts[part] = _NewPart(None, 0, reason, ref)

    def finish(self) -> Plan:
        context = self._context
        touched = {context.message_of[part] for part in self._parts}
        messages: list[Message] = []
        changes: list[MessageChange] = []
        total = 0

        def add(change: MessageChange) -> int:
            assert change.after
            messages.append(change.after)
            changes.append(change)
            return self._tokens.of_message(change.after)

        for message in context.transcript.messages:
            if message in self._added:
                total += add(self._added[message])
            if message in self._removed:
                if not self._references.is_draft:  # Drafts are only measured, and most messages may be removed.
                    changes.append(MessageChange(message, None, *self._removed[message]))
                continue
            new, size = self._edited(message, changes) if message in touched else (message, context.sizes[message])
            if new:
                if new.parts[0].signed and messages and messages[-1].kind == "digest":
                    separator = Message("user", "notice", (Part("reminder", CONTINUATION),))
                    total += add(MessageChange(None, separator, "a reply has to start with its signed thinking"))
                messages.append(new)
                total += size
        return Plan(messages, total, changes, self._references.cuts)

    def _edited(self, message: Message, changes: list[MessageChange]) -> tuple[Message | None, int]:
        tokens = self._context.tokens
        outcomes = [self._parts.get(part) or _NewPart(part, tokens.of_part(part), "", None) for part in message.parts]
        parts = tuple(outcome.part for outcome in outcomes if outcome.part)
        new = replace(message, parts=parts) if parts else None
        reason = "; ".join(dict.fromkeys(outcome.reason for outcome in outcomes if outcome.reason))
        changes.append(MessageChange(message, new, reason, next((o.ref for o in reversed(outcomes) if o.ref), None)))
        return new, FRAMING_TOKENS + sum(outcome.tokens for outcome in outcomes)


def _steps_in(fold: Fold) -> int:
    """An earlier digest counts for the steps that it stood for."""
    counts = {}
    for block in fold.blocks:
        marker = find_digest(block.messages[0].text) if block.messages[0].kind == "digest" else None
        if marker or block.messages[0].kind != "notice":
            counts[block.step] = int(marker[0][1:].partition(" ")[0]) if marker else 1
    return max(sum(counts.values()), 1)
