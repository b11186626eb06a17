"""Reading a Claude Code file in one pass."""

from bisect import bisect_left

from memcli.formats.claude_code.gathering import gather
from memcli.formats.claude_code.queue import Queue, with_queued
from memcli.formats.claude_code.records import record_messages, without_thinking
from memcli.formats.claude_code.refusals import looks_refused, with_refusal
from memcli.formats.claude_code.strays import stray_lines
from memcli.formats.claude_code.tree import Node, Preserved, Tree
from memcli.formats.common.billing import OUR_KEY, carried_requests, recorded_request
from memcli.formats.common.format import Log
from memcli.formats.common.results import amend_results
from memcli.jsonfile.document import Document
from memcli.jsonfile.values import Json, as_dict, as_list, as_str
from memcli.model import Fault, Message, Request, Session

_SPEAKING_TYPES = ("assistant", "user", "attachment", "system")


def read(document: Document, log: Log) -> None:
    reader = _Reader(log)
    for index, line, record in document.records():
        reader.add(record, index, line)
    reader.finish(document)


def _branch(record: Json) -> str:
    """The client writes HEAD where there is no branch."""
    branch = as_str(record.get("gitBranch"))
    return "" if branch == "HEAD" else branch


class _Reader:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._tree = Tree()
        self._said: dict[int, list[Message]] = {}
        """The messages of each record. Those before a compaction are forgotten, and read again if they are live."""
        self._billed: dict[object, tuple[int, Request]] = {}
        self._queue = Queue()
        self._titles: dict[str, str] = {}
        self._summaries: dict[str, str] = {}
        """The titles of older versions, by the record that each is for, which may be in another session."""
        self._thinking_resets: set[int] = set()
        self._compaction: Json = {}
        self._bookmark = ""
        """The record that the last `last-prompt` names."""
        self._rewound = False
        """Whether the user went back to the bookmark, and nothing has been said since."""
        self._newest: Json = {}
        self._cwd = self._model = ""
        self._reply_line = 0

    def add(self, record: Json, index: int, line: int) -> None:
        record_type, uuid = record.get("type"), record.get("uuid")
        if not uuid or not isinstance(uuid, str):
            self._add_bookkeeping(as_str(record_type), record, index)
            if record_type == "queue-operation":
                self._queue.add(record, index, line)
            return
        parent, timestamp = as_str(record.get("parentUuid")) or None, as_str(record.get("timestamp"))
        node = Node(uuid, parent, index, line, "progress", timestamp, record.get("isSidechain") is True)
        self._tree.add(node)
        if record_type not in _SPEAKING_TYPES:
            return
        self._newest, self._rewound = record, False
        self._cwd = self._cwd or as_str(record.get("cwd"))
        self._said[index] = messages = record_messages(record, line, index)
        node.kind = "context"
        if self._log.compactions and self._log.wants_history and self._is_copy(record):
            self._log.copies.add(line)
        if record_type == "assistant":
            self._add_reply(node, record)
        elif record_type == "user":
            if messages and messages[0].kind != "notice":
                node.kind = "result" if messages[0].kind == "result" else "prompt"
                if messages[0].kind == "task":
                    self._queue.note_prompt(self._reply_line)
        elif record.get("subtype") == "compact_boundary":
            self._add_boundary(node, record)
        elif as_dict(record.get("attachment")).get("type") == "thinking_stripped":
            self._thinking_resets.add(index)
        if messages and messages[0].kind in ("call", "result"):
            node.call_ids = tuple([part.call_id for part in messages[0].parts if part.call_id])
        if OUR_KEY in record:
            for number, request in enumerate(carried_requests(record, line)):
                self._billed[uuid, number] = index, request

    def _is_copy(self, record: Json) -> bool:
        """Whether a plugin's compaction wrote this record, to repeat an earlier one."""
        return record.get("rowSource") == "hook" or as_str(record.get("copyOf")) in self._tree.nodes

    def _add_bookkeeping(self, record_type: str, record: Json, index: int) -> None:
        if record_type in ("custom-title", "ai-title"):
            self._titles[record_type] = as_str(record.get("customTitle") or record.get("aiTitle"))
        if leaf := as_str(record.get("leafUuid")):
            self._tree.pointers.append(index)
            if record_type == "last-prompt":
                self._bookmark, self._rewound = leaf, record.get("explicit") is True
            elif record_type == "summary":
                self._summaries[leaf] = as_str(record.get("summary"))

    def _add_reply(self, node: Node, record: Json) -> None:
        message = as_dict(record.get("message"))
        node.kind, node.reply_id = "reply", as_str(message.get("id")) or None
        self._reply_line = node.line
        if request := recorded_request(record, message.get("usage"), node.line, message.get("model")):
            # Every record of a reply repeats its usage, and only the last is sure to be final.
            self._billed[node.reply_id or node.uuid] = node.record, request
            self._model = request.model

    def _add_boundary(self, node: Node, record: Json) -> None:
        node.kind = "boundary"
        self._log.compactions.append(node.line)
        self._tree.pointers.append(node.record)
        if not node.is_sidechain:
            self._tree.boundary = node
            self._compaction = as_dict(record.get("compactMetadata"))
            self._bookmark = ""
        if not self._log.wants_history:
            self._said.clear()

    def finish(self, document: Document) -> None:
        log, tree, said = self._log, self._tree, self._said
        tree.preserved = self._preserved()
        self._choose_branch()
        stripped = 0
        for node in tree.live:
            if node.record in said:
                log.messages += said.pop(node.record)
            elif node.kind != "progress":
                log.messages += record_messages(document.value(node.record), node.line, node.record)
            if node.record in self._thinking_resets:
                stripped = len(log.messages)
        log.messages[:stripped] = without_thinking(log.messages[:stripped])
        if log.wants_history:
            repeated = {node.record for node in tree.repeats}
            log.history = [m for index, messages in said.items() if index not in repeated for m in messages]
        amend_results(
            log,
            looks_refused,
            lambda part, tool, message: with_refusal(part, tool, document.value(message.record or 0)),
        )
        if queued := self._queue.unlogged(log):
            self._place(queued)
        tree.queueing, log.branch = self._queue.records_of, _branch(self._newest)
        summary = next((text for leaf, text in reversed(self._summaries.items()) if leaf in tree.nodes), "")
        title = self._titles.get("custom-title") or self._titles.get("ai-title") or summary
        log.session = Session(as_str(self._newest.get("sessionId")), self._cwd, title, self._model)
        tree.billed = list(self._billed.values())
        log.requests, log.links = [request for _, request in tree.billed], tree
        log.faults += tree.faults
        log.note_strays(stray_lines(tree, document))

    def _place(self, queued: list[Message]) -> None:
        """Add queued messages to the log. One from before the last compaction, or from a branch left, is history."""
        log, tree = self._log, self._tree
        start = max(log.compactions, default=tree.chain[0].line if tree.chain else 0)
        live = {node.line for node in tree.live}
        lines = sorted(node.line for node in tree.nodes.values() if node.kind != "progress")
        sent = []
        for message in queued:
            following = bisect_left(lines, message.line)
            if message.line > start and not live.isdisjoint(lines[max(following - 1, 0) : following + 1]):
                sent.append(message)
            elif log.wants_history:
                log.history.append(message)
        log.messages = with_queued(log.messages, sent)

    def _choose_branch(self) -> None:
        """The newest branch, unless the bookmark says that the user left it."""
        tree = self._tree
        bookmark = tree.nodes.get(self._bookmark)
        tree.follow(bookmark if bookmark and self._rewound else tree.newest())
        tree.live = gather(tree)
        if bookmark and bookmark not in tree.live:
            tree.follow(bookmark)
            tree.live = gather(tree)

    def _preserved(self) -> Preserved | None:
        """Newer files list the preserved records, and older ones give the two ends of a stretch."""
        tree = self._tree
        if listed := as_dict(self._compaction.get("preservedMessages")):
            uuids = list(dict.fromkeys(map(as_str, as_list(listed.get("uuids")))))
        elif listed := as_dict(self._compaction.get("preservedSegment")):
            uuids = tree.stretch(as_str(listed.get("headUuid")), as_str(listed.get("tailUuid")))
        else:
            return None
        anchor = as_str(listed.get("anchorUuid"))
        if all(uuid in tree.nodes for uuid in (anchor, *uuids)):
            return Preserved(anchor, uuids) if uuids else None
        assert tree.boundary
        message = "a record that this compaction preserved is missing, so the client loses all of them"
        self._log.faults.append(Fault("broken-link", tree.boundary.line, message))
        return None
