"""A plan: edits applied to the messages, with markers in place and thinking made valid."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from memcli.analysis.context import Context
from memcli.analysis.tokens import FRAMING_TOKENS
from memcli.editing.thinking import invalid_thinking
from memcli.memory.cuts import Cut
from memcli.model import Message, Part, SystemPromptStep
from memcli.model.markers import (
    BARE_TOKENS,
    BRIEF_HEADING,
    CONTINUATION,
    FOLDED,
    GAP,
    LEGEND_OPENING,
    LEGEND_TOKENS,
    MARKER_SHARE,
    MARKER_TOKENS,
    Retrieval,
    cut_marker,
    digest_body,
    digest_marker,
    find_cut,
    find_digest,
    legend,
    steps_behind,
)
from memcli.pruning.edits import Brief, DropThinking, Edit, Fold, Shorten
from memcli.pruning.references import References

_LEAST_CUT_CHARS = 90
"""Twice a marker's length. A checksum has many tokens, but is no longer to a reader."""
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
    """An edit that saves less than its marker costs is left out, so only a brief can make a transcript larger."""
    builder = _Builder(context, references)
    folds = builder.remove([edit for edit in edits if isinstance(edit, Fold)])
    builder.shorten([edit for edit in edits if isinstance(edit, Shorten)])
    builder.add_digests(folds)
    for edit in edits:
        if isinstance(edit, Brief):
            builder.brief(edit)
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
        self._tokens = context.tokens.fresh()
        """For new messages. Most belong to drafts, which the context's counter should not hold on to."""
        self._removed: dict[Message, tuple[str, str | None]] = {}
        self._added: dict[Message, MessageChange] = {}
        """By the message that each goes before."""
        self._parts: dict[Part, _NewPart] = {}
        self._saved = 0

    def remove(self, folds: list[Fold]) -> list[tuple[Fold, list[Message]]]:
        """The folds that are worth making, each with its messages."""
        sizes = self._context.sizes
        savings = [
            sum(sizes[message] for block in fold.blocks for message in block.messages) - size - FRAMING_TOKENS
            for fold, size in zip(folds, self._tokens.of_texts([fold.body for fold in folds]), strict=True)
        ]
        # A digest that would only get a new marker stays as it is, unless there are too many markers.
        is_crowded = MARKER_TOKENS * len(folds) + LEGEND_TOKENS > MARKER_SHARE * (self._context.total - sum(savings))
        made = []
        for fold, saved in zip(folds, savings, strict=True):
            messages = [message for block in fold.blocks for message in block.messages]
            if any(message.kind == "digest" or (is_crowded and find_cut(message.text)) for message in messages):
                is_same = len(messages) == 1 and digest_body(messages[0].text) == fold.body
                is_worth_it = saved > 0 and ((is_crowded and len(folds) > 1) or not is_same)
            else:
                is_worth_it = saved > 2 * MARKER_TOKENS
            if is_worth_it:
                made.append((fold, messages))
                self._removed.update(dict.fromkeys(messages, (fold.reason, None)))
                self._saved += saved
        return made

    def add_digests(self, folds: list[tuple[Fold, list[Message]]]) -> None:
        """Digests speak as the assistant: what a tool printed must never come to stand in the user's role."""
        if not folds:
            return
        retrieval = self._references.retrieval
        has_legend, with_refs = self._spend_on_markers(folds)
        groups: list[list[tuple[Fold, list[Message]]]] = []
        for number, made in enumerate(folds):
            groups += [[]] if number in with_refs else []
            groups[-1].append(made)
        for group in groups:
            ref = self._references.of_messages([message for _, messages in group for message in messages])
            for fold, messages in group:
                lines = [digest_marker(_steps_in(fold), fold.verb, ref, retrieval) if fold is group[0][0] else FOLDED]
                lines += [legend(retrieval)] if has_legend and fold is folds[0][0] else []
                # A quote must not spread a lone surrogate to a new message.
                text = "\n".join(filter(None, [*lines, fold.body])).encode(errors="replace").decode()
                digest = Message("assistant", "digest", (Part("text", text),))
                self._added[messages[0]] = MessageChange(None, digest, fold.reason, ref)
                for message in () if self._references.is_draft else messages:
                    rated = f"{self._context.importance[message].reasons[-1]}; " if fold.by_importance else ""
                    self._removed[message] = rated + fold.reason, ref

    def _spend_on_markers(self, folds: list[tuple[Fold, list[Message]]]) -> tuple[bool, set[int]]:
        """Whether to add the legend, and which folds get a reference of their own: the first, and then the largest."""
        staying = [message for message in self._context.transcript.messages if message not in self._removed]
        digests = [message.text for message in staying if message.kind == "digest"]
        excerpts = sum(part in self._parts or find_cut(part.text) is not None for m in staying for part in m.parts)
        bare = sum(text.startswith(FOLDED) for text in digests) + len(folds) - 1
        room = MARKER_SHARE * (self._context.total - self._saved) - MARKER_TOKENS
        is_explained = any(LEGEND_OPENING in text[:200] for text in digests)
        has_legend = not is_explained and room >= LEGEND_TOKENS and self._saved > 4 * LEGEND_TOKENS
        room -= LEGEND_TOKENS * (has_legend or is_explained) + BARE_TOKENS * bare
        room -= MARKER_TOKENS * (len(digests) + len(folds) - 1 - bare + excerpts)
        largest = sorted(
            range(1, len(folds)), key=lambda number: (folds[number][0].verb != "summarized", -len(folds[number][1]))
        )
        summaries = sum(fold.verb == "summarized" for fold, _ in folds[1:])
        return has_legend, {0, *largest[: max(int(room // (MARKER_TOKENS - BARE_TOKENS)), summaries)]}

    def brief(self, edit: Brief) -> None:
        transcript, text = self._context.transcript, f"{BRIEF_HEADING}\n{edit.text}"
        earlier = [m for m in transcript.messages if m.kind == "scratchpad" and m.text.startswith(BRIEF_HEADING)]
        if [message.text for message in earlier] == [text]:
            return
        self._removed.update(dict.fromkeys(earlier, ("replaced by a newer brief", None)))
        # After the opening request, where it outlasts the steps around it.
        openings = [step.messages[0] for step in transcript.steps if not isinstance(step, SystemPromptStep)]
        openings = [message for message in openings if message.record is not None or not message.line][:2]
        for before in (earlier or openings[::-1])[:1]:
            self._added[before] = MessageChange(None, Message("user", "scratchpad", (Part("text", text),)), "the brief")

    def shorten(self, edits: list[Shorten]) -> None:
        tokens, message_of = self._context.tokens, self._context.message_of
        edits = [edit for edit in edits if message_of[edit.part] not in self._removed]
        for edit, kept in zip(edits, tokens.of_texts([edit.kept for edit in edits]), strict=True):
            part = edit.part
            is_longer = part.media_tokens or len(part.text) - len(edit.kept) > _LEAST_CUT_CHARS
            if is_longer and tokens.of_part(part) - kept > 2 * MARKER_TOKENS:
                ref = self._references.of_part(part, message_of[part])
                text = _excerpt(
                    part.text, edit.kept, ref, self._references.retrieval, is_first=not (self._parts or self._removed)
                )
                size = self._tokens.of_text(text)
                self._parts[part] = _NewPart(replace(part, text=text, media_tokens=0), size, edit.reason, ref)
                self._saved += tokens.of_part(part) - size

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
            counts[block.step] = steps_behind(marker[0]) if marker else 1
    return max(sum(counts.values()), 1)


def _excerpt(text: str, kept: str, ref: str | None, retrieval: Retrieval | None, *, is_first: bool) -> str:
    """The marker counts what every prune so far has cut from this text."""
    earlier = find_cut(text)
    chars = int(amount) if earlier and (amount := earlier[0][1:].partition(" ")[0]).isdecimal() else 0
    chars += _length(text[: earlier.start()] if earlier else text) - _length(kept)
    kept = kept.removesuffix(GAP)
    space = " " if kept and not kept[-1].isspace() else ""
    return kept + space + cut_marker(f"{chars} chars" if chars > 0 else "media", ref, retrieval, is_first=is_first)


def _length(text: str) -> int:
    return len(text) - text.count(GAP) * (len(GAP) + 1)
