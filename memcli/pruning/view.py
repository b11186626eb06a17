"""What a strategy sees: the rated transcript, what it may touch, and what any proposal would cost."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from memcli.analysis.context import Context
from memcli.editing.links import Links, links_in
from memcli.editing.thinking import kept_thinking
from memcli.jsonfile.document import Document
from memcli.model import Message, Part, Step, SystemPromptStep
from memcli.model.markers import Retrieval, split_notes
from memcli.pruning.alternation import must_alternate, separators
from memcli.pruning.draft import Draft, MessageChange
from memcli.pruning.edits import Block, Brief, DropThinking, Edit, Fold, Shorten, ShortenNote, is_outside_records, runs
from memcli.pruning.plan import Plan, make_plan
from memcli.pruning.references import References

_EDITABLE = ("text", "reminder", "result", "media")


@dataclass(frozen=True, eq=False)
class View:
    context: Context
    retrieval: Retrieval | None = "command"
    """How markers say that text can be had back. None if nothing is archived."""
    resumes: bool = False
    """Whether a new prompt will follow, which closes any open tool loop."""
    document: Document | None = None
    """The file that the messages came from, for the references alone."""
    first: "View | None" = None
    """The view before any edit, if this is a later one."""
    tool_prefix: str = ""
    """What the agent's client puts before the names of our tools."""
    focus: str | None = None
    """The ranker favours what bears on this text."""

    @cached_property
    def links(self) -> Links:
        return self.first.links if self.first else links_in(self.context.transcript)

    @cached_property
    def alternates(self) -> bool:
        return self.first.alternates if self.first else must_alternate(self.context.transcript)

    @cached_property
    def critical(self) -> set[Message]:
        return {message for message, rating in self.context.importance.items() if rating.level == "critical"}

    @cached_property
    def editable(self) -> set[Part]:
        messages = (message for message in self.context.transcript.messages if message not in self.critical)
        return {part for m in messages for part in m.parts if part.path and part.kind in _EDITABLE and not part.sealed}

    def can_shorten(self, part: Part) -> bool:
        return part in self.editable and not part.tool

    def own_tokens(self, part: Part) -> int:
        """Without what earlier prunes noted at its end."""
        return self.context.tokens.of_part(part) - self._noted_tokens.get(part, 0)

    @cached_property
    def _noted_tokens(self) -> dict[Part, int]:
        notes = {part: split_notes(part.text)[1] for part in self.editable if part.kind == "result"}
        return {part: sum(self.context.tokens.of_texts([n.text for n in own])) for part, own in notes.items() if own}

    @cached_property
    def kept_thinking(self) -> set[Part]:
        return kept_thinking(self.context.transcript, self.resumes)

    @cached_property
    def _groups(self) -> list[tuple[Step, list[Message]]]:
        groups: list[tuple[Step, list[Message]]] = []
        for step in self.context.transcript.steps:
            for messages in _groups(step):
                # One record can hold results and then the user's words, and no marker fits between them.
                if groups and _share_a_record(groups[-1][1][-1], messages[0]):
                    groups[-1][1].extend(messages)
                else:
                    groups.append((step, messages))
        return groups

    @cached_property
    def blocks(self) -> list[Block]:
        """The whole transcript, in order."""
        groups = self._groups
        spoken = [(step, messages) for step, messages in groups if not isinstance(step, SystemPromptStep)]
        fixed = self.critical | self.needed
        if spoken:  # The history has to open with the user, and to end where the agent stopped.
            (_, opening), (last_step, _) = spoken[0], spoken[-1]
            fixed.update(message for message in opening if message.role == "user")
            fixed.update(last_step.messages)
        fixed.update(filter(is_outside_records, self.context.transcript.messages))
        return [
            Block(step, tuple(messages), fixed.isdisjoint(messages), "call" in [message.kind for message in messages])
            for step, messages in groups
        ]

    @cached_property
    def needed(self) -> set[Message]:
        """The messages that the provider needs in place, whatever their importance."""
        messages = self.context.transcript.messages
        group_of = {message: number for number, (_, group) in enumerate(self._groups) for message in group}
        needed: set[Message] = set()
        by_record: dict[int | None, list[Message]] = {}
        calls: dict[str | None, Message] = {}
        for message in messages:
            by_record.setdefault(message.record, []).append(message)
            for part in message.parts:
                if part.kind == "call":
                    calls[part.call_id] = message
                if (part.flaw and part.kind != "thinking") or (part.sealed and part.kind == "opaque"):
                    needed.add(message)
                elif part.caller:
                    caller = calls.get(part.caller)
                    if caller is None:
                        needed.add(message)
                    elif group_of[caller] != group_of[message]:
                        needed.update((message, caller))
        for records in self.links.values():
            ends = [message for record in records for message in by_record.get(record, ())]
            if len({group_of[message] for message in ends}) > 1:
                needed.update(ends)
        if opening := next((m for m in messages if not self.kept_thinking.isdisjoint(m.parts)), None):
            # A digest here would need a user message after it, which would start a turn with no thinking.
            needed.update(messages[messages.index(opening) :] if self.alternates else [opening])
        return needed

    def plan(self, edits: Iterable[Edit], *, draft: bool = False) -> Plan:
        """Apply the edits that are allowed. A draft has the right size, but no real references."""
        allowed = [edit for edit in edits if self._allows(edit)]
        references = References(self.context, self.document, self.retrieval, is_draft=draft)
        plan = make_plan(Draft(self.context, self.editable, references, self.tool_prefix), allowed, self.kept_thinking)
        return self._in_turns(plan) if self.alternates else plan

    def _in_turns(self, plan: Plan) -> Plan:
        messages, total = self.context.transcript.messages, self.context.total
        added = separators(messages, plan.messages)
        if not added:
            return plan
        tokens = plan.tokens + self.context.tokens.fresh().total(added.values())
        if plan.tokens <= total < tokens:  # The edits saved less than they cost.
            return replace(plan, messages=list(messages), tokens=total, changes=[], cuts=[])
        changes = [MessageChange(None, message, "the user and the model take turns") for message in added.values()]
        in_turns = [one for message in plan.messages for one in (added.get(message), message) if one]
        return replace(plan, messages=in_turns, tokens=tokens, changes=[*plan.changes, *changes])

    def size_after(self, edits: Iterable[Edit]) -> int:
        return self.plan(edits, draft=True).tokens

    @cached_property
    def least_tokens(self) -> int:
        """The size that no edit can get below."""
        return self.size_after(self.deepest_cut())

    def deepest_cut(self) -> list[Edit]:
        """The edits that leave only what is protected."""
        reason = "only protected messages fit"
        stubs = [part for block in self.blocks if not block.is_removable for m in block.messages for part in m.parts]
        return [
            *(Fold(run, reason) for run in runs(self.blocks, lambda block: True)),
            *(Shorten(part, "", reason) for part in stubs),
            *(ShortenNote(part, note, "") for part in stubs for note in split_notes(part.text)[1]),
            *self.drop_thinking(reason),
        ]

    def drop_thinking(self, reason: str) -> list[Edit]:
        """Edits that remove the signed thinking, oldest first."""
        return [DropThinking(part, reason) for part in self.context.signed if part not in self.kept_thinking]

    def _allows(self, edit: Edit) -> bool:
        if isinstance(edit, Fold):
            return all(block.is_removable for block in edit.blocks)
        if isinstance(edit, Shorten | ShortenNote):
            return self.can_shorten(edit.part)
        return isinstance(edit, Brief) or edit.part not in self.kept_thinking


def _groups(step: Step) -> Iterator[list[Message]]:
    core = [message for message in step.messages if message.kind != "notice"]
    for message in step.messages:
        if message.kind == "notice":
            yield [message]
        elif message is core[0]:
            yield core


def _share_a_record(first: Message, second: Message) -> bool:
    return first.record is not None and (first.record, first.path) == (second.record, second.path)
