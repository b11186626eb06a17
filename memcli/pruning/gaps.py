"""Marking what a prune leaves out, so that everyone keeps their voice.

The assistant's sentences stay in its role, with no mark but a bare gap. All that memcli has to say goes into a note at
the end of a result, or where there is none nearby, into a labelled notice that holds no text of a tool's.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from memcli.analysis.context import Context
from memcli.analysis.importance import steps_counted
from memcli.formats.table import FORMATS
from memcli.model import Kind, Message, Part, Role, markers
from memcli.model.markers import GAP, LEGEND_OPENING, Note, Place
from memcli.model.questions import asks_user
from memcli.pruning.draft import Draft, MessageChange, PartChange
from memcli.pruning.edits import Fold, ShortenNote

_EXPLAINED_TOKENS = 1300
"""In a smaller context, the room is better spent than on explaining the markers."""
_NOTE_REASON = "notes the steps beside it that are gone"
_SAID_REASON = "takes the assistant's words from the steps before it"
_PLACES: tuple[Place, ...] = ("before", "after", "legend")


@dataclass
class _Marker:
    """What one reference stands for."""

    folds: list[Fold] = field(default_factory=list)
    texts: list[tuple[Part, Message]] = field(default_factory=list)
    """Texts of messages that stay, and earlier notes."""
    steps: int = 0
    requests: int = 0
    records: list[str] = field(default_factory=list)

    @property
    def is_empty(self) -> bool:
        return not (self.folds or self.texts)


def is_bare(fold: Fold) -> bool:
    """Whether a bare gap says enough, as it does where there was only talk."""
    if fold.summary or fold.records or fold.plain_records:
        return False
    return not any(message.kind in ("call", "result") or _tells_of_steps(message) for message in fold.messages)


def _tells_of_steps(message: Message) -> bool:
    return message.kind == "digest" and not message.text.startswith(markers.notice(LEGEND_OPENING))


class Gaps:
    def __init__(self, draft: Draft) -> None:
        self._draft, self._context = draft, draft.context
        self._references = draft.references
        self._notes: dict[Part, dict[Place, _Marker]] = {}
        """The notes that are new or changed, by the result that holds them."""
        self._notices: dict[Message, _Marker] = {}
        """By the message that each goes before."""
        self._legend = _Marker()
        self._is_explaining = False
        self._said: dict[Message, Fold] = {}
        """Words that no reply could take, by the message that they go before."""

    def add_excerpt(self, part: Part) -> None:
        """The assistant's text is cut with no marker, so the legend has the way back."""
        self._legend.texts.append((part, self._context.message_of[part]))

    def shorten_note(self, edit: ShortenNote) -> None:
        if edit.records != edit.note.records:
            self._note(edit.part, edit.note.place).records = [edit.records]

    def add_fold(self, fold: Fold) -> None:
        messages = fold.messages
        previous = next(self._staying(messages[0], -1), None)
        following = list(takewhile(lambda message: message.role != "tool", self._next_step(messages[-1])))
        if fold.summary:
            self._add_summary(fold, messages[0])
            return
        excerpts = fold.excerpts
        if is_bare(fold):
            self._legend.folds.append(fold)
            if not (fold.said or _are_reminders(messages) or self._end_with_gap(previous)):
                fold = fold._replace(said=GAP)
        elif host := self._first_host([previous] if previous else []):
            self._extend(self._note(host, "after"), fold, fold.records, is_later=True)
        elif host := self._later_host(fold):
            self._extend(self._note(host, "before"), fold, fold.records, is_later=False)
        else:
            self._extend(self._notices.setdefault(messages[0], _Marker()), fold, fold.plain_records, is_later=True)
            excerpts = fold.plain_excerpts
        self._draft.excerpts += excerpts
        if fold.said and not self._join(fold.said, following):
            # Beside a notice, the words go to whichever side the assistant does not speak on.
            comes_first = bool(following) and following[0].role == "assistant"
            self._said[messages[0] if comes_first else messages[-1]] = fold
            if comes_first:
                self._add_said(messages[0])

    def finish(self, tokens: int) -> None:
        """Write the markers. `tokens` is about the size of the pruned context."""
        legend_at = self._place_legend(tokens)
        for before, marker in self._notices.items():
            texts = [self._render(marker, "")] if marker.folds else []
            if before is legend_at:
                texts.append(self._render_legend(self._legend))
            text = markers.notice(markers.with_notes(texts[0][0], [text for text, _ in texts[1:]]))
            reason = marker.folds[0].reason if marker.folds else "the way back for the gaps"
            self._draft.add(_new_message("user", "digest", text), before, reason, texts[0][1])
        for before in list(self._said):
            self._add_said(before)
        for host, changed in self._notes.items():
            own, earlier = markers.split_notes(self._draft.text_of(host))
            written = [(note.place, note.text, note.ref) for note in earlier if note.place not in changed]
            for place, marker in changed.items():
                text, ref = self._render_legend(marker) if place == "legend" else self._render(marker, place)
                written.append((place, text, ref))
            written.sort(key=lambda note: _PLACES.index(note[0]))
            self._draft.rewrite(host, markers.with_notes(own, [text for _, text, _ in written]), _NOTE_REASON, ref)

    def _staying(self, start: Message, direction: int) -> Iterator[Message]:
        messages = self._context.transcript.messages
        index = self._context.positions[start] + direction
        while 0 <= index < len(messages):
            if messages[index] not in self._draft.removed:
                yield messages[index]
            index += direction

    def _next_step(self, last: Message) -> Iterator[Message]:
        """The messages of the step that now follows."""
        step_numbers, step = self._context.step_numbers, None
        for message in self._staying(last, 1):
            step = step or step_numbers[message]
            if step_numbers[message] != step:
                return
            yield message

    def _host_in(self, message: Message) -> Part | None:
        """A result that can take a note. One that holds the user's words or an image has to stay as it is."""
        if message.role != "tool":
            return None
        for part in reversed(message.parts):
            is_users = part.user_words or part.refused or asks_user(self._context.tool_of.get(part, ""))
            has_media = part.media_tokens and part not in self._draft.parts
            if part.kind == "result" and part in self._draft.editable and not (is_users or has_media):
                return part
        return None

    def _later_host(self, fold: Fold) -> Part | None:
        """Not for the user's words, which would then come after the reply to them."""
        if f"\n{markers.QUOTE}" in fold.plain_records:
            return None
        return self._first_host(self._next_step(fold.blocks[-1].messages[-1]))

    def _first_host(self, messages: Iterable[Message]) -> Part | None:
        return next(filter(None, map(self._host_in, messages)), None)

    def _note(self, host: Part, place: Place) -> _Marker:
        """It starts with what an earlier prune noted there."""
        notes = self._notes.setdefault(host, {})
        if place not in notes:
            notes[place] = marker = _Marker()
            for note in markers.split_notes(host.text)[1]:
                if note.place == place:
                    marker.texts.append((_as_part(note), self._context.message_of[host]))
                    marker.steps += note.steps
                    marker.requests += markers.requests_behind(note.records)
                    marker.records.append(note.records)
        return notes[place]

    def _extend(self, marker: _Marker, fold: Fold, records: str, *, is_later: bool) -> None:
        marker.folds.append(fold)
        marker.steps += _steps_in(fold, self._context)
        marker.requests += _requests_in(fold)
        marker.records.insert(len(marker.records) if is_later else 0, records)

    def _end_with_gap(self, previous: Message | None) -> bool:
        last = previous.parts[-1] if previous and previous.kind == "reply" else None
        if last is None or last.kind != "text" or last not in self._draft.editable:
            return False
        text = self._draft.text_of(last)
        if not text.rstrip().endswith(GAP):
            self._draft.rewrite(last, f"{text}\n{GAP}", "marks the gap after it")
        return True

    def _join(self, said: str, reply: Sequence[Message]) -> bool:
        """Put the words at the start of the next reply, so that they are still followed by a call."""
        draft = self._draft
        for message in takewhile(lambda message: message.kind in ("thinking", "reply", "call"), reply):
            first = next((part for part in message.parts if part.kind != "thinking"), None)
            if first and first.kind == "text" and first in draft.editable:
                draft.rewrite(first, _joined(said, draft.text_of(first)), _SAID_REASON)
                return True
            if first and first.kind == "call" and first.path and self._takes_text(message):
                draft.openings[message] = PartChange(said, _SAID_REASON)
                return True
            if first:
                break
        return False

    def _takes_text(self, reply: Message) -> bool:
        spec = FORMATS.get(self._context.transcript.format)
        is_protected = self._context.importance[reply].level == "critical"
        return bool(spec and spec.add_text) and not is_protected and not reply.prose

    def _add_said(self, before: Message) -> None:
        fold = self._said.pop(before)
        self._draft.add(
            _new_message("assistant", "notice" if fold.said == GAP else "reply", fold.said), before, fold.reason
        )

    def _add_summary(self, fold: Fold, before: Message) -> None:
        ref = self._ref_of(_Marker([fold]))
        marker = markers.digest_marker(_steps_in(fold, self._context), "summarized", ref, self._references.retrieval)
        self._draft.add(_new_message("assistant", "digest", f"{marker}\n{fold.summary}"), before, fold.reason, ref)

    def _place_legend(self, tokens: int) -> Message | None:
        """The legend explains the markers, and is the way back for the bare gaps.

        It goes into a result if there is one. Otherwise this returns the message that its notice goes before.
        """
        draft, legend = self._draft, self._legend
        staying = [message for message in self._context.transcript.messages if message not in draft.removed]
        earlier_legends = [message for message in staying if any(_has_legend(part, message) for part in message.parts)]
        self._is_explaining = tokens >= _EXPLAINED_TOKENS and all(map(self._host_in, earlier_legends))
        is_way_back = bool(self._references.retrieval) and not legend.is_empty
        is_first_explanation = self._is_explaining and not earlier_legends and self._needs_explaining()
        if not (is_way_back or is_first_explanation):
            self._ref_of(legend)
            return None
        others = [*self._notices.values(), *(marker for notes in self._notes.values() for marker in notes.values())]
        if others and not (self._is_explaining or earlier_legends):  # There is no room for one more marker.
            others[0].folds += legend.folds
            others[0].texts += legend.texts
            return None

        positions = self._context.positions
        first_change = min([*draft.edited_messages(), *draft.removed], key=positions.__getitem__)
        from_there = [message for message in staying if positions[message] >= positions[first_change] - 1]
        if host := self._first_host([*earlier_legends, *from_there]):
            marker = self._note(host, "legend")
            marker.folds, marker.texts = legend.folds, [*marker.texts, *legend.texts]
            return None
        if is_way_back and not self._notices:
            step = self._context.transcript.steps[self._context.step_numbers[first_change] - 1]
            before = legend.folds[0].messages[0] if legend.folds else step.messages[0]
            self._notices[before] = _Marker()
        return next(iter(self._notices), None)

    def _needs_explaining(self) -> bool:
        """A marker that names the command explains itself. Notes, notices, bare gaps and the tools do not."""
        if not (self._draft.parts or self._draft.removed):
            return False
        return bool(self._notes or self._notices) or not self._legend.is_empty or self._references.retrieval == "tools"

    def _render(self, marker: _Marker, place: str) -> tuple[str, str | None]:
        ref, records = self._ref_of(marker), markers.without_requests_record("\n".join(filter(None, marker.records)))
        verb = ("folded" if records else "removed") + (f" {place} this call" if place else "")
        requests = markers.requests_record(marker.requests) if marker.requests else ""
        line = markers.digest_marker(marker.steps, verb, ref, self._references.retrieval)
        # A quotation must not spread a lone surrogate to another message.
        return "\n".join(filter(None, [line, requests, records])).encode(errors="replace").decode(), ref

    def _render_legend(self, marker: _Marker) -> tuple[str, str | None]:
        retrieval, ref = self._references.retrieval, self._ref_of(marker)
        explanation = markers.explanation(retrieval, self._draft.tool_prefix) if self._is_explaining else ""
        return markers.legend(ref, retrieval, explanation), ref

    def _ref_of(self, marker: _Marker) -> str | None:
        """Archives what the marker stands for, and gives the report the reason for each message that is gone."""
        if marker.is_empty:
            return None
        if self._references.is_draft:
            return self._references.of_parts(())
        folded = [(part, message) for fold in marker.folds for message in fold.messages for part in message.parts]
        parts = sorted([*marker.texts, *folded], key=lambda pair: self._context.positions[pair[1]])
        ref = self._references.of_parts(parts)
        for fold in marker.folds:
            for message in fold.messages:
                rated = f"{self._context.importance[message].reasons[-1]}; " if fold.by_importance else ""
                self._draft.removals[message] = MessageChange(message, None, rated + fold.reason, ref)
        return ref


def _joined(said: str, reply: str) -> str:
    """With no two gaps in a row."""
    if said.endswith(GAP):
        reply = reply.removeprefix(GAP).lstrip()
    return f"{said}\n\n{reply}" if reply else said


def _new_message(role: Role, kind: Kind, text: str) -> Message:
    return Message(role, kind, (Part("text", text.encode(errors="replace").decode()),))


def _as_part(note: Note) -> Part:
    return Part("result", markers.with_notes("", [note.text]))


def _has_legend(part: Part, message: Message) -> bool:
    if message.kind == "digest":
        return LEGEND_OPENING in part.text
    return part.kind == "result" and any(note.place == "legend" for note in markers.split_notes(part.text)[1])


def _are_reminders(messages: Sequence[Message]) -> bool:
    """What a client adds for the very next reply, and what memcli adds to keep the turns, leaves no gap."""
    return all(part.kind == "reminder" or part.text == GAP for message in messages for part in message.parts)


def _requests_in(fold: Fold) -> int:
    """The user's messages, with those that earlier notes and notices among its steps tell of."""
    count = 0
    for message in fold.messages:
        if message.kind == "task":
            count += 1
        elif message.kind == "digest":
            count += markers.requests_behind(message.text)
        elif message.kind == "result":
            notes = (note for part in message.parts for note in markers.split_notes(part.text)[1])
            count += sum(markers.requests_behind(note.records) for note in notes)
    return count


def _steps_in(fold: Fold, context: Context) -> int:
    """An earlier digest or note counts for the steps that it stood for, as it does in their ages."""
    blocks = [block for block in fold.blocks if block.messages[0].kind != "notice"]
    if not blocks:
        return 1
    oldest, newest = (context.ratings[block.messages[0].parts[0]].age_steps for block in (blocks[0], blocks[-1]))
    return oldest - newest + steps_counted(blocks[0].step)
