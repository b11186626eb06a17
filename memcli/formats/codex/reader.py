"""Replaying a rollout file, as the client does, to find the history that it would send."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from memcli.formats.codex.forks import inherited_records
from memcli.formats.codex.senders import attributed, is_scripted, looks_refused, with_refusal
from memcli.formats.common.billing import OUR_KEY, recorded_request, request_of
from memcli.formats.common.content import Origin, mark_interrupted, messages_of
from memcli.formats.common.format import Log
from memcli.formats.common.response_items import ItemReader
from memcli.formats.common.results import amend_results
from memcli.jsonfile.document import Document
from memcli.jsonfile.values import Json, as_count, as_dict, as_str
from memcli.model import Fault, JsonPath, Message, Part, Session
from memcli.system.times import read_moment

_RETAINED_CHARS = 80_000
"""How much of the user's own words the client keeps through a compaction that lists no history."""
_REPLAY_GAP = timedelta(milliseconds=500)
"""A fork's copy of its parent is written in one go, and no model answers as fast as this."""


@dataclass
class Rollout:
    """What resuming needs to know about the file."""

    header: int | None = None
    last_count: int | None = None
    """The `token_count` event by which the client judges how full the context is."""
    missing_parent: str = ""


def read(document: Document, log: Log) -> None:
    reader = _RolloutReader(log)
    for index, line, record in document.records():
        reader.add(record, Origin(line, index, timestamp=as_str(record.get("timestamp")) or None))
    reader.finish()


class _RolloutReader:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._rollout = log.links = Rollout()
        self._items = ItemReader(log.faults)
        self._instructions: list[Message] = []
        self._totals: set[str] = set()
        self._turn_starts: list[int] = []
        self._is_scripted = False
        self._doubted: dict[Message, Message] = {}
        """The newest prompt, if it was taken for a block of context, and what it would be as a request."""
        self._finished = 0
        """How many messages there were when a turn last ran to its end."""
        self._reply_line = 0
        """Where the reply starts that the next count is for."""
        self._replayed_until: datetime | None = None
        """While a fork is still copying its parent's records, the time of the newest."""

    def add(self, record: Json, origin: Origin) -> None:
        log, record_type, payload = self._log, record.get("type"), as_dict(record.get("payload"))
        if self._replayed_until:
            now = read_moment(origin.timestamp)
            if now and now - self._replayed_until < _REPLAY_GAP:
                self._replayed_until = max(now, self._replayed_until)
            else:
                self._replayed_until = None
        if record_type == "session_meta":
            # An older fork replays its parent, header included.
            if self._rollout.header is None:
                self._add_header(payload, origin)
        elif record_type == "turn_context":
            log.session = log.session._replace(model=as_str(payload.get("model")))
        elif record_type == "event_msg" and payload.get("type") == "token_count":
            self._add_count(record, as_dict(payload.get("info")), origin)
        else:
            self._replay(record, origin)

    def finish(self) -> None:
        self._items.finish()
        amend_results(self._log, looks_refused, with_refusal)
        # Newer versions repeat the base instructions as an item, and send them once.
        known = {message.text for message in self._log.messages if message.role == "system"}
        self._log.messages[:0] = [message for message in self._instructions if message.text not in known]

    def _replay(self, record: Json, origin: Origin) -> None:
        """Apply a record that changes the history."""
        record_type, payload = record.get("type"), as_dict(record.get("payload"))
        if record_type == "response_item":
            if payload.get("role") != "system":  # The client drops these on loading.
                messages = self._read(payload, ("payload",), origin)
                self._extend(messages)
                if not self._reply_line and any(m.role == "assistant" and m.kind != "digest" for m in messages):
                    self._reply_line = origin.line
        elif record_type == "compacted":
            self._compact(payload, origin)
        elif record_type == "event_msg":
            self._add_event(payload)

    def _read(self, item: Json, path: JsonPath, origin: Origin) -> list[Message]:
        messages = self._items.read(item, path, origin)
        if messages and messages[-1].kind == "task":
            prompt = replace(messages[-1], scripted=True) if self._is_scripted else messages[-1]
            messages[-1] = told = attributed(prompt, item)
            self._doubted = {told: prompt} if told.kind == "notice" and not told.scripted else {}
        return messages

    def _add_event(self, event: Json) -> None:
        event_type, messages = event.get("type"), self._log.messages
        if event_type == "thread_rolled_back":
            self._roll_back(as_count(event.get("num_turns")))
        elif event_type == "task_complete":
            self._finished = len(messages)
        elif event_type == "turn_aborted" and event.get("reason") == "interrupted" and len(messages) != self._finished:
            mark_interrupted(messages)
        elif event_type == "user_message" and messages and messages[-1] in self._doubted:
            # Only what was typed is repeated as this event, so a prompt that it repeats was no block of context.
            prompt = self._doubted[messages[-1]]
            if event.get("message") == prompt.text:
                messages.pop()
                self._extend([prompt])

    def _add_header(self, meta: Json, origin: Origin) -> None:
        log = self._log
        self._rollout.header = origin.record
        log.session = Session(as_str(meta.get("id")), as_str(meta.get("cwd")))
        log.branch = as_str(as_dict(meta.get("git")).get("branch"))
        self._is_scripted = is_scripted(meta)
        if text := as_str(as_dict(meta.get("base_instructions")).get("text")):
            self._instructions = messages_of("system", [Part("text", text)], origin._replace(record=None))
        base = as_dict(meta.get("history_base"))
        if not base:
            self._replayed_until = read_moment(origin.timestamp) if meta.get("forked_from_id") else None
            return
        try:
            for record in inherited_records(base):
                self._replay(record, origin)
        except LookupError as error:
            self._rollout.missing_parent = str(error)
            message = f"this fork's earlier history is not counted: {error}"
            log.faults.append(Fault("broken-link", origin.line, message))
        log.messages = [_fixed(message) for message in log.messages]
        log.history, log.compactions = [], []
        self._reply_line = 0

    def _add_count(self, record: Json, info: Json, origin: Origin) -> None:
        usage = as_dict(info.get("last_token_usage"))
        if not usage:
            return
        self._rollout.last_count = origin.record
        log, line = self._log, self._reply_line or origin.line
        request = recorded_request(record, usage, line, log.session.model)
        # Some versions log a count twice, which the running total gives away.
        total = repr(info.get("total_token_usage") or origin.record)
        if self._replayed_until:  # The parent was billed for it.
            self._totals.add(total)
            self._reply_line = 0
        elif request and total not in self._totals:
            log.requests.append(request._replace(measured=bool(self._reply_line)))
            self._totals.add(total)
            self._reply_line = 0
        elif OUR_KEY in record and log.requests:
            estimate = request_of(usage, line)
            if estimate:
                log.requests[-1] = log.requests[-1]._replace(estimate=estimate.input)

    def _compact(self, payload: Json, origin: Origin) -> None:
        log, history = self._log, payload.get("replacement_history")
        earlier = log.messages
        log.compact(origin.line)
        # The model's reply to the request for a summary is logged too, and is no answer to the user.
        reply = earlier[-1].text if earlier and earlier[-1].kind == "reply" else ""
        if reply and as_str(payload.get("message")).endswith(reply):
            log.copies.add(earlier[-1].line)
        self._reply_line, self._turn_starts = 0, []
        if not isinstance(history, list):
            summary = messages_of("user", [Part("text", as_str(payload.get("message")))], origin, "summary")
            repeated = [replace(message, line=origin.line) for message in _retained(earlier)]
            self._extend([_fixed(message) for message in (*repeated, *summary) if message.text])
            return
        for position, item in enumerate(history):
            path = ("payload", "replacement_history", position)
            self._extend(self._read(as_dict(item), path, origin._replace(path=path)))

    def _roll_back(self, turns: int) -> None:
        if not turns or not self._turn_starts:
            return
        log, start = self._log, self._turn_starts[-turns:][0]
        if log.wants_history:
            log.history += log.messages[start:]
        del log.messages[start:]
        del self._turn_starts[-turns:]
        self._reply_line = 0

    def _extend(self, messages: list[Message]) -> None:
        for message in messages:
            if message.kind == "task":
                self._turn_starts.append(len(self._log.messages))
            self._log.messages.append(message)


def _retained(messages: list[Message]) -> list[Message]:
    kept, room = [], _RETAINED_CHARS
    for message in reversed(messages):
        if message.kind == "task" and room > 0:
            kept.append(message)
            room -= len(message.text)
    return kept[::-1]


def _fixed(message: Message) -> Message:
    """A copy that cannot be edited, because the client derives it from something else."""
    return replace(message, record=None, path=(), parts=tuple(replace(part, path=None) for part in message.parts))
