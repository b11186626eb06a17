"""What a strategy sees: the rated transcript, what it may touch, and what any proposal would cost."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from memcli.analysis.context import Context
from memcli.editing.thinking import kept_thinking
from memcli.jsonfile.document import Document
from memcli.model import Message, Part, Step, SystemPromptStep
from memcli.pruning.edits import Block, Brief, DropThinking, Edit, Fold, Shorten, runs
from memcli.pruning.plan import Plan, make_plan
from memcli.pruning.references import References

_EDITABLE = ("text", "reminder", "call", "result", "media")


@dataclass(frozen=True, eq=False)
class View:
    context: Context
    archives: bool = True
    """Whether markers can promise the text back."""
    resumes: bool = False
    """Whether a new prompt will follow, which closes any open tool loop."""
    document: Document | None = None
    """The file that the messages came from, for the references alone."""

    @cached_property
    def critical(self) -> set[Message]:
        return {message for message, rating in self.context.importance.items() if rating.level == "critical"}

    @cached_property
    def editable(self) -> set[Part]:
        messages = (message for message in self.context.transcript.messages if message not in self.critical)
        return {part for m in messages for part in m.parts if part.path is not None and part.kind in _EDITABLE}

    @cached_property
    def kept_thinking(self) -> set[Part]:
        return kept_thinking(self.context.transcript, self.resumes)

    @cached_property
    def blocks(self) -> list[Block]:
        """The whole transcript, in order."""
        groups: list[tuple[Step, list[Message]]] = []
        for step in self.context.transcript.steps:
            for messages in _groups(step):
                # One record can hold results and then the user's words, and no marker fits between them.
                if groups and _share_a_record(groups[-1][1][-1], messages[0]):
                    groups[-1][1].extend(messages)
                else:
                    groups.append((step, messages))
        spoken = [messages for step, messages in groups if not isinstance(step, SystemPromptStep)]
        # The history has to open with the user, and to end where the agent stopped.
        anchors = {m for messages in spoken[:1] for m in messages if m.role == "user"}
        anchors.update(*(step.messages for step, messages in groups if spoken and messages is spoken[-1]))
        # Some messages are read from a file without being records of it, and no edit can take them out.
        anchors.update(
            message for message in self.context.transcript.messages if message.record is None and message.line
        )
        fixed = self.critical | anchors
        return [Block(step, tuple(messages), fixed.isdisjoint(messages)) for step, messages in groups]

    def plan(self, edits: Iterable[Edit], *, draft: bool = False) -> Plan:
        """Apply the edits that are allowed. A draft has the right size, but no real references."""
        allowed = [edit for edit in edits if self._allows(edit)]
        references = References(self.context, self.document, archives=self.archives, is_draft=draft)
        return make_plan(self.context, allowed, self.kept_thinking, references)

    def size_after(self, edits: Iterable[Edit]) -> int:
        return self.plan(edits, draft=True).tokens

    @cached_property
    def least_tokens(self) -> int:
        """The size that no edit can get below."""
        return self.size_after(self.deepest_cut())

    def deepest_cut(self) -> list[Edit]:
        """The edits that leave only what is protected."""
        reason = "only protected messages fit"
        stubs = (part for block in self.blocks if not block.is_removable for m in block.messages for part in m.parts)
        return [
            *(Fold(run, reason) for run in runs(self.blocks, lambda block: True)),
            *(Shorten(part, {(): ""}, reason) for part in stubs if part.kind != "call"),
            *self.drop_thinking(reason),
        ]

    def drop_thinking(self, reason: str) -> list[Edit]:
        """Edits that remove the signed thinking, oldest first."""
        return [DropThinking(part, reason) for part in self.context.signed if part not in self.kept_thinking]

    def _allows(self, edit: Edit) -> bool:
        if isinstance(edit, Fold):
            return all(block.is_removable for block in edit.blocks)
        if isinstance(edit, Shorten):
            return edit.part in self.editable and bool(edit.kept)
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
