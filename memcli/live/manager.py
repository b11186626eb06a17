"""An agent loop's working memory: steps go in, and messages within a budget come out."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

from memcli.analysis.tokens import Tokens, encoding_for
from memcli.errors import NotTranscriptError, UsageError
from memcli.formats.steps import HEADER, step_records
from memcli.jsonfile.values import compact_bytes
from memcli.memory.archive import archive_cuts
from memcli.memory.store import Store
from memcli.model import ActionStep, Message, Step, SystemPromptStep, Transcript
from memcli.pruning import engine
from memcli.pruning.settings import PruneSettings
from memcli.pruning.strategies.table import AnyStrategy, choose_strategies
from memcli.pruning.view import View
from memcli.reading import load
from memcli.system.files import atomic_write
from memcli.system.quantities import parse_tokens

S = TypeVar("S", bound=Step)


class MemoryStats(NamedTuple):
    steps: int
    steps_by_type: dict[str, int]
    tokens: int
    prunes: int
    """How many prunes have cut something."""
    tokens_saved: int


class MemoryManager:
    """Holds steps. Once they pass `max_tokens`, it prunes them to `target_tokens`, by default half as many.

    The gap between the two is what spares the provider's prompt cache: nothing changes between prunes.
    """

    def __init__(
        self,
        strategy: AnyStrategy | Sequence[AnyStrategy] = "balanced",
        *,
        max_tokens: int | str | None = None,
        target_tokens: int | str | None = None,
        step_callbacks: Iterable[Callable[[Step], object]] = (),
        archive: bool = True,
        model: str | None = None,
        tokenizer: str | None = None,
    ) -> None:
        max_tokens = None if max_tokens is None else parse_tokens(max_tokens)
        target_tokens = None if target_tokens is None else parse_tokens(target_tokens, max_tokens)
        if target_tokens is not None and (max_tokens is None or not 0 <= target_tokens <= max_tokens):
            raise UsageError("target_tokens needs a max_tokens that is at least as large")
        self.max_tokens = max_tokens
        self.target_tokens = max_tokens // 2 if max_tokens and target_tokens is None else target_tokens
        self.step_callbacks = list(step_callbacks)
        """Each is called with every step that is added, before any pruning."""
        self._settings = PruneSettings(store=Store.default(), strategies=choose_strategies(strategy), archive=archive)
        self._tokens = Tokens(encoding_for(model, tokenizer))
        self._prunes = self._tokens_saved = 0
        self._hold([])

    @property
    def steps(self) -> list[Step]:
        """Numbered from 1, in their present order."""
        return list(self._steps)

    @property
    def action_count(self) -> int:
        return len(self.get_steps_by_type(ActionStep))

    @property
    def stats(self) -> MemoryStats:
        by_type = dict(Counter(type(step).__name__ for step in self._steps))
        return MemoryStats(len(self._steps), by_type, self._size, self._prunes, self._tokens_saved)

    def add(self, step: S) -> S:
        """Returns the step as it is held: numbered, and with an id for each call that had none."""
        if not isinstance(step, Step):
            raise UsageError(f"add takes a step, such as TaskStep or ActionStep, not {type(step).__name__}")
        held = copy(step)
        held._fill(self._with_unused_ids(step.messages), len(self._steps) + 1)
        self._steps.append(held)
        self._size += self._tokens.total(held.messages)
        for callback in self.step_callbacks:
            callback(held)
        if self.max_tokens is not None and self._size > self.max_tokens:
            budget, least = self.target_tokens or 0, self._view().least_tokens
            # If a large new result puts the target out of reach, aim halfway between it and the maximum.
            self.prune(budget=budget if least < budget else (least + self.max_tokens) // 2, best_effort=True)
        return held

    def get_steps_by_type(self, step_type: type[S]) -> list[S]:
        return [step for step in self._steps if isinstance(step, step_type)]

    def to_messages(self) -> list[dict[str, Any]]:
        """The steps as OpenAI chat messages."""
        return [message for step in self._steps for message in step.to_messages()]

    def prune(
        self,
        strategy: AnyStrategy | Sequence[AnyStrategy] | None = None,
        budget: int | str | None = None,
        *,
        best_effort: bool = False,
    ) -> dict[str, Any]:
        """Prune now, by default with the manager's own strategy. Returns what `prune --report` writes."""
        strategies = self._settings.strategies if strategy is None else choose_strategies(strategy)
        settings = replace(self._settings, strategies=strategies, budget=budget, best_effort=best_effort)
        pruned = engine.prune(self._view(), settings)
        if pruned.report.edits:
            if pruned.cuts:
                archive_cuts(settings.store, pruned.cuts)
            self._prunes += 1
            self._tokens_saved += pruned.before.total - pruned.after.total
            self._hold(pruned.after.transcript.steps)
        return pruned.report.to_json()

    def clear(self, *, keep_system_prompt: bool = False) -> None:
        self._prunes = self._tokens_saved = 0
        kept = self.get_steps_by_type(SystemPromptStep) if keep_system_prompt else []
        self._hold(Transcript([message for step in kept for message in step.messages]).steps)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a step file, which every command reads."""
        with atomic_write(Path(path)) as file:
            file.writelines(compact_bytes(record) + b"\n" for record in step_records(self._steps))

    @classmethod
    def load(cls, path: str | os.PathLike[str], **options: Any) -> Self:
        """A manager with the steps of a transcript in any format. `options` are those of the constructor."""
        manager = cls(**options)
        try:
            manager._hold(load(path, strict=True).steps)
        except NotTranscriptError:
            if Path(path).read_bytes().strip() != compact_bytes(HEADER):  # What an empty manager saves.
                raise
        return manager

    def _view(self) -> View:
        transcript = Transcript([message for step in self._steps for message in step.messages], source="memory")
        return self._settings.view_of(transcript, self._tokens)

    def _hold(self, steps: Sequence[Step]) -> None:
        self._steps = list(steps)
        self._tokens = Tokens(self._tokens.encoding)  # The old one remembers every part that was cut.
        messages = [message for step in steps for message in step.messages]
        self._size = self._tokens.total(messages)
        self._call_ids = {part.call_id for message in messages for part in message.parts}

    def _with_unused_ids(self, messages: Sequence[Message]) -> list[Message]:
        """Steps number their own calls from 1, and providers want every id once."""
        calls = [part.call_id for message in messages for part in message.parts if part.kind == "call"]
        fresh = (f"call_{n}" for n in count(len(self._call_ids) + 1))
        unused = (name for name in fresh if name not in self._call_ids and name not in calls)
        renamed = {name: next(unused) for name in calls if name and name in self._call_ids}
        self._call_ids.update(calls, renamed.values())
        return [
            replace(m, parts=tuple(replace(p, call_id=renamed.get(p.call_id or "", p.call_id)) for p in m.parts))
            for m in messages
        ]
