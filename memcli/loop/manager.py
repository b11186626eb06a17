"""An agent loop's working memory: steps go in, and messages within a budget come out."""

import os
import sys
import threading
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

from memcli.analysis.tasks import Task, final_answer, group_tasks
from memcli.analysis.tokens import DEFAULT_ENCODING, Tokens, encoding_for
from memcli.api.prune import retrieval_for
from memcli.errors import NotTranscriptError, UsageError
from memcli.formats.steps import HEADER, step_records
from memcli.jsonfile.values import Json, as_dict, compact_bytes, try_parse
from memcli.memory.store import Location, Store
from memcli.model import ActionStep, Message, Part, Step, SystemPromptStep, Transcript
from memcli.model.markers import SCRATCHPAD_HEADING
from memcli.model.transcript import group_steps
from memcli.operations.limits import Limits, shrink
from memcli.pruning import engine
from memcli.pruning.settings import PruneSettings
from memcli.pruning.strategies.table import AnyStrategy, choose_strategies
from memcli.reading import FileTranscript, load
from memcli.system.awaiting import awaited, finish, in_thread
from memcli.system.files import atomic_write
from memcli.tools.calling import library_tools

S = TypeVar("S", bound=Step)

_SAVED_OPTIONS = ("max_tokens", "target_tokens", "tokenizer", "scope")
_NONE_OPEN = sys.maxsize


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
    Threads can share one manager.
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
        scope: str | None = None,
        store: Location | None = None,
    ) -> None:
        if max_tokens is None and target_tokens is not None:
            raise UsageError("target_tokens needs a max_tokens that is at least as large")
        limits = None if max_tokens is None else Limits.of(max_tokens, target_tokens)
        self.max_tokens = limits.most if limits else None
        self.target_tokens = limits.target if limits else None
        self.step_callbacks = list(step_callbacks)
        """Each is called with every step that is added, before any pruning. They may be async."""
        self._scope, self._lock = scope, threading.RLock()
        self._settings = PruneSettings(
            store=Store.default(scope, store),
            strategies=choose_strategies(strategy),
            best_effort=True,
            archive=archive,
            retrieval=retrieval_for(scope),
        )
        self._tokens = Tokens(encoding_for(model, tokenizer))
        self._prunes = self._tokens_saved = self._size = 0
        self._first_open = _NONE_OPEN
        """After a prune, the place of that task. A digest does not tell whether its steps ended with an answer."""
        self._hold([])

    def __getstate__(self) -> dict[str, Any]:
        """A lock can be neither copied nor pickled."""
        with self._lock:
            return {name: value for name, value in vars(self).items() if name != "_lock"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.RLock())

    @property
    def steps(self) -> list[Step]:
        """Numbered from 1, in their present order."""
        with self._lock:
            return list(self._steps)

    @property
    def tasks(self) -> list[Task]:
        """Each request of the user's with its steps, oldest first. `is_completed` tells those that are open."""
        with self._lock:
            tasks = group_tasks(self._steps)
            for task in tasks[self._first_open :]:
                task.is_completed = False
        return tasks

    @property
    def tools(self) -> list[Callable[..., str]]:
        """`recall` and `show`, for the agent to get back what was cut in this scope."""
        return library_tools(lambda: self._settings.store) if self._settings.archive else []

    @property
    def action_count(self) -> int:
        return len(self.get_steps_by_type(ActionStep))

    @property
    def stats(self) -> MemoryStats:
        with self._lock:
            by_type = dict(Counter(type(step).__name__ for step in self._steps))
            return MemoryStats(len(self._steps), by_type, self._size, self._prunes, self._tokens_saved)

    def add(self, step: S) -> S:
        """Returns the step as it is held: numbered, and with an id for each call that had none.

        In an event loop an async callback becomes a task of that loop. `aadd` waits for it.
        """
        with self._lock:
            held = self._append(step)
            results = [callback(held) for callback in self.step_callbacks]
        for result in results:  # Without the lock, since one may wait for a thread that uses the manager.
            finish(result)
        self._keep_within_limits()
        return held

    async def aadd(self, step: S) -> S:
        """Like `add`, but it awaits async callbacks, and counts and prunes in a thread."""
        held = await in_thread(lambda: self._append(step))
        for callback in self.step_callbacks:
            await awaited(callback(held))
        await in_thread(self._keep_within_limits)
        return held

    def get_steps_by_type(self, step_type: type[S]) -> list[S]:
        return [step for step in self.steps if isinstance(step, step_type)]

    def to_messages(self) -> list[dict[str, Any]]:
        """The steps as OpenAI chat messages."""
        return [message for step in self.steps for message in step.to_messages()]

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
        with self._lock:
            pruned = engine.prune(settings.view_of(self._transcript(), self._tokens), settings)
            pruned.archive(settings.store)
            self._take(pruned.after.transcript)
        return pruned.report.to_json()

    def clear(self, *, keep_system_prompt: bool = False) -> None:
        with self._lock:
            self._prunes = self._tokens_saved = 0
            kept = self.get_steps_by_type(SystemPromptStep) if keep_system_prompt else []
            self._hold([message for step in kept for message in step.messages])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a step file, which every command reads. It also holds the limits, the tokenizer and the scope."""
        tokenizer = None if self._tokens.encoding == DEFAULT_ENCODING else self._tokens.encoding
        values = zip(_SAVED_OPTIONS, (self.max_tokens, self.target_tokens, tokenizer, self._scope), strict=True)
        header, *records = step_records(self.steps)
        if options := {name: value for name, value in values if value is not None}:
            header["manager"] = options
        with atomic_write(Path(path)) as file:
            file.writelines(compact_bytes(record) + b"\n" for record in (header, *records))

    @classmethod
    def load(cls, path: str | os.PathLike[str], **options: Any) -> Self:
        """A manager with the steps of a transcript in any format.

        `options` are those of the constructor, and win over what `save` wrote.
        """
        header: Json = {}
        messages: Sequence[Message] = ()
        try:
            messages = (transcript := load(path, strict=True)).messages
            if isinstance(transcript, FileTranscript) and transcript.format == "steps":
                header = as_dict(transcript.document.value(0))
        except NotTranscriptError:
            header = as_dict(try_parse(Path(path).read_bytes()))
            if not HEADER.items() <= header.items():  # An empty manager saves only its header.
                raise
        manager = cls(**_saved_options(header, options) | options)
        manager._hold(messages)
        return manager

    def _append(self, step: S) -> S:
        if not isinstance(step, Step):
            raise UsageError(f"add takes a step, such as TaskStep or ActionStep, not {type(step).__name__}")
        held = copy(step)
        with self._lock:
            held._fill(self._with_unused_ids(list(map(_prunable, step.messages))), len(self._steps) + 1)
            self._size += self._tokens.total(held.messages) + self._heading_tokens(held.messages)
            self._steps.append(held)
            if final_answer(held):
                self._first_open = _NONE_OPEN
        return held

    def _keep_within_limits(self) -> None:
        with self._lock:
            if self.max_tokens is None or self._size <= self.max_tokens:
                return
            transcript = self._transcript()
            headings = self._heading_tokens(transcript.messages)
            limits = Limits(max(self.max_tokens - headings, 0), max((self.target_tokens or 0) - headings, 0))
            pruned, error = shrink(transcript, limits, self._settings, self._tokens)
            self._take(pruned.after.transcript)
        if error and error.protected:  # With no-pruning, being over the maximum is what was asked for.
            note = f"; the notes' headings take the other {headings:,}" if headings else ""
            warnings.warn(f"{error}{note}", RuntimeWarning, stacklevel=3)

    def _heading_tokens(self, messages: Iterable[Message]) -> int:
        """What `to_messages` puts before the notes."""
        notes = [m for m in messages if m.kind == "scratchpad" and not m.text.startswith(SCRATCHPAD_HEADING)]
        return len(notes) * self._tokens.of_text(f"{SCRATCHPAD_HEADING}\n") if notes else 0

    def _transcript(self) -> Transcript:
        return Transcript([message for step in self._steps for message in step.messages], source="memory")

    def _take(self, pruned: Transcript) -> None:
        if list(pruned.messages) != self._transcript().messages:
            before = self._size
            unanswered = [task.request for task in self.tasks if task.status == "open"]
            self._hold(pruned.messages)
            tasks = self.tasks
            self._first_open = len(tasks) - sum(task.request in unanswered for task in tasks[::-1][: len(unanswered)])
            self._prunes += 1
            self._tokens_saved += before - self._size

    def _hold(self, messages: Iterable[Message]) -> None:
        messages = list(map(_prunable, messages))
        self._steps = group_steps(messages)
        self._first_open = _NONE_OPEN
        self._tokens = self._tokens.fresh()  # The old one remembers every part that was cut.
        self._size = self._tokens.total(messages) + self._heading_tokens(messages)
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


def _prunable(message: Message) -> Message:
    """Pruning edits only a text that has a place in its record, and those that were built by hand have none."""
    if message.line or (message.parts and all(part.path for part in message.parts)):
        return message
    parts = message.parts or (Part("text", ""),)  # An empty reply.
    return replace(message, parts=tuple(replace(part, path=("parts", at)) for at, part in enumerate(parts)))


def _saved_options(header: Json, given: dict[str, Any]) -> dict[str, Any]:
    """A saved target belongs to the saved maximum, and a saved tokenizer would win over a model."""
    outdated = ("target_tokens" if "max_tokens" in given else "", "tokenizer" if "model" in given else "")
    saved = as_dict(header.get("manager"))
    return {name: saved[name] for name in _SAVED_OPTIONS if name in saved and name not in outdated}
