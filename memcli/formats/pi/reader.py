"""Reading a pi file: the branch that ends in its last entry, from the last compaction on."""

import re
from dataclasses import dataclass, field, replace

from memcli.formats.common.billing import carried_requests, recorded_request
from memcli.formats.common.content import Origin
from memcli.formats.common.format import Log
from memcli.formats.pi.entries import ROLES, entry_messages
from memcli.jsonfile.document import Document
from memcli.jsonfile.values import Json, as_count, as_dict, as_str
from memcli.model import Fault, Message, Request, Session

_SUBAGENT_NAME = re.compile(r"subagent-.+-[0-9a-f]{8}-\d+")


@dataclass(slots=True, eq=False)
class PiEntry:
    id: str
    """In version 1, which has no ids, one made from the record's index."""
    parent: str | None
    record: int
    line: int
    type: str
    target: str | int = ""
    """The entry that an edit replaces, or the first that a compaction keeps: by position in version 1."""


@dataclass
class Entries:
    header: int | None = None
    is_flat: bool = True
    by_id: dict[str, PiEntry] = field(default_factory=dict)
    branch: list[PiEntry] = field(default_factory=list)
    edits: dict[int, PiEntry] = field(default_factory=dict)
    """By the record of each edit in force, the entry whose content it holds."""
    billed: list[tuple[int, Request]] = field(default_factory=list)
    """Each request, with the record that holds it."""

    def compactions(self) -> list[PiEntry]:
        return [entry for entry in self.by_id.values() if entry.type == "compaction"]


def flat_id(record: int) -> str:
    return f"{record:08x}"


def loaded_records(document: Document) -> list[int]:
    """The records that the client loads, and that version 1 counts. It skips a line that is not one value."""
    skipped = {fault.line for fault in document.faults}
    return [index for index, line in enumerate(document.lines) if line not in skipped]


def read(document: Document, log: Log) -> None:
    entries = log.links = Entries()
    said: dict[int, list[Message]] = {}
    last: PiEntry | None = None
    unread: list[int] = []
    spoken_line = 0
    stopped: set[int] = set()
    """The line of the last message before each reply that the user stopped, which is itself never sent."""
    for index, line, record in document.records():
        if record.get("type") == "session":
            if entries.header is None:
                entries.header, entries.is_flat = index, as_count(record.get("version")) < 2
                log.session = log.session._replace(id=as_str(record.get("id")), cwd=as_str(record.get("cwd")))
            continue
        if last is None and "parentId" in record and entries.header is None:
            entries.is_flat = False
        entry = _entry(record, index, line, last, entries.is_flat)
        if not entry:
            if "message" in record:
                unread.append(line)
            continue
        entries.by_id[entry.id] = last = entry
        if entry.type == "compaction":
            log.compactions.append(line)
            if not log.wants_history:
                said.clear()
        said[index] = entry_messages(record, _origin(record, entry))
        if is_subagents(log.session):  # Its log starts as a copy of its parent's. From its naming on, the parent asks.
            said[index] = [replace(m, scripted=True) if m.kind == "task" else m for m in said[index]]
        if said[index]:
            spoken_line = line
        elif as_dict(record.get("message")).get("stopReason") == "aborted":
            stopped.add(spoken_line)
        elif entry.type == "message" and as_str(as_dict(record.get("message")).get("role")).lower() not in ROLES:
            unread.append(line)
        _note_bookkeeping(record, entry, entries, log)

    if entries.is_flat:
        loaded = loaded_records(document)
        for entry in entries.compactions():
            position = as_count(entry.target)
            entry.target = flat_id(loaded[position]) if position < len(loaded) else ""
    entries.branch = _branch(entries, last, log.faults)
    log.messages = _live_messages(document, entries, said)
    log.history = [message for messages in said.values() for message in messages] if log.wants_history else []
    log.note_strays(unread + _unlinked(entries))
    if stopped:
        for messages in (log.messages, log.history):
            messages[:] = [replace(m, interrupted=True) if m.line in stopped else m for m in messages]
    log.requests = [request for _, request in entries.billed]


def is_subagents(session: Session) -> bool:
    return bool(session.title) and _SUBAGENT_NAME.fullmatch(session.title) is not None


def _unlinked(entries: Entries) -> list[int]:
    """The lines of messages with neither parent nor child. The user can leave any branch, but these are on none."""
    roots = [entry for entry in entries.by_id.values() if entry.parent is None and entry.type == "message"]
    if len(roots) <= 1:
        return []
    parents = {entry.parent for entry in entries.by_id.values()}
    return [entry.line for entry in roots if entry.id not in parents and entry is not entries.branch[-1]]


def _entry(record: Json, index: int, line: int, last: PiEntry | None, is_flat: bool) -> PiEntry | None:
    entry_type = as_str(record.get("type"))
    if is_flat:
        position = as_count(record.get("firstKeptEntryIndex"))
        return PiEntry(flat_id(index), last.id if last else None, index, line, entry_type, position)
    entry_id = as_str(record.get("id"))
    if not entry_id:
        return None
    target = as_str(record.get("firstKeptEntryId") or record.get("targetId"))
    return PiEntry(entry_id, as_str(record.get("parentId")) or None, index, line, entry_type, target)


def _origin(record: Json, entry: PiEntry) -> Origin:
    return Origin(entry.line, entry.record, timestamp=as_str(record.get("timestamp")) or None)


def _note_bookkeeping(record: Json, entry: PiEntry, entries: Entries, log: Log) -> None:
    message = as_dict(record.get("message"))
    holder = message if message.get("role") == "assistant" else record
    model = as_str(message.get("model") or record.get("modelId"))
    if model and model != log.session.model:
        log.session = log.session._replace(model=model)
    if entry.type == "session_info":
        log.session = log.session._replace(title=as_str(record.get("name")))
    if request := recorded_request(record, holder.get("usage"), entry.line, holder.get("model", log.session.model)):
        entries.billed.append((entry.record, request if holder is message else request._replace(measured=False)))
    entries.billed += [(entry.record, request) for request in carried_requests(record, entry.line)]


def _branch(entries: Entries, entry: PiEntry | None, faults: list[Fault]) -> list[PiEntry]:
    branch: dict[PiEntry, None] = {}
    while entry:
        branch[entry] = None
        parent = entries.by_id.get(entry.parent or "")
        if parent in branch:
            faults.append(Fault("broken-link", entry.line, "the parent links form a cycle"))
            break
        if entry.parent and not parent and entry is not next(iter(entries.by_id.values())):
            message = "the parent entry is missing, so the client loses everything before this line"
            faults.append(Fault("broken-link", entry.line, message))
        entry = parent
    return list(reversed(branch))


def _live_messages(document: Document, entries: Entries, said: dict[int, list[Message]]) -> list[Message]:
    """The messages that are sent. They are taken out of `said`, or read again if a compaction cleared it."""
    branch = entries.branch
    compaction = next((entry for entry in reversed(branch) if entry.type == "compaction"), None)
    kept: list[PiEntry] = []
    if compaction:
        end = branch.index(compaction)
        start = next((at for at in range(end) if branch[at].id == compaction.target), end)
        kept = [entry for entry in branch[start:end] if entry.type != "compaction"]
        branch = [compaction, *kept, *branch[end + 1 :]]
    edits = {entry.target: entry for entry in branch if entry.type == "context_edit"}
    before_compaction = set(kept)
    live: list[Message] = []
    for entry in branch:
        edit = edits.get(entry.id)
        messages = None if edit else said.pop(entry.record, None)
        if messages is None:
            record = document.value(entry.record)
            origin = _origin(record, entry)._replace(record=(edit or entry).record)
            messages = entry_messages(record, origin, document.value(edit.record) if edit else None)
        if edit:
            entries.edits[edit.record] = entry
        if entry in before_compaction:  # A compaction holds the whole system prompt, in place of earlier changes.
            messages = [message for message in messages if message.role != "system"]
        live += messages
    return live
