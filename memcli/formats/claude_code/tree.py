"""The tree that `parentUuid` makes, and the branch of it that the client resumes."""

from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple

from memcli.model import Fault, Request

_BRIDGE_SECONDS = 5
"""The client mends a missing link by itself if the record before it is at most this much older."""

NodeKind = Literal["reply", "result", "prompt", "context", "boundary", "progress"]


@dataclass(slots=True, eq=False)
class Node:
    uuid: str
    parent: str | None
    record: int
    line: int
    kind: NodeKind
    timestamp: str
    is_sidechain: bool
    reply_id: str | None = None
    call_ids: tuple[str, ...] = ()
    """The calls that the record makes or answers."""


class Preserved(NamedTuple):
    """Records from before a compaction that are still sent, after the record `anchor`."""

    anchor: str
    uuids: list[str]


@dataclass
class Tree:
    nodes: dict[str, Node] = field(default_factory=dict)
    repeats: list[Node] = field(default_factory=list)
    """Records whose uuid a later record uses again. The later one counts."""
    boundary: Node | None = None
    """The record that opens the last compaction."""
    preserved: Preserved | None = None
    pointers: list[int] = field(default_factory=list)
    """The records that name another record in some field other than `parentUuid`."""
    billed: list[tuple[int, Request]] = field(default_factory=list)
    """Each request, with the record that holds it."""
    queueing: dict[int, list[int]] = field(default_factory=dict)
    """By the record that holds a queued message, the records that put it in the queue and took it out."""
    chain: list[Node] = field(default_factory=list)
    """From the root to the newest record."""
    live: list[Node] = field(default_factory=list)
    """The chain and what the client gathers from beside it, in the order that they are sent."""
    bridges: dict[str, str] = field(default_factory=dict)
    """The record that the client goes on to from each record on the chain whose parent is missing."""
    faults: list[Fault] = field(default_factory=list)

    def add(self, node: Node) -> None:
        if node.uuid in self.nodes:
            self.repeats.append(self.nodes[node.uuid])
        self.nodes[node.uuid] = node

    def stretch(self, head: str, tail: str) -> list[str]:
        """The uuids from `head` down to `tail`, or none if the one does not lead to the other."""
        trail = {tail: None}
        while tail != head:
            node = self.nodes.get(tail)
            if not node or not node.parent or node.parent in trail:
                return []
            tail = node.parent
            trail[tail] = None
        return list(reversed(trail))

    @cached_property
    def moved(self) -> dict[str, str]:
        """The parents that the client substitutes, so that what a compaction kept comes after it."""
        if not self.preserved:
            return self._copied_results()
        anchor, uuids = self.preserved
        followers = {node.uuid: uuids[-1] for node in self.nodes.values() if node.parent == anchor}
        return followers | {child: parent for parent, child in pairwise([anchor, *uuids])}

    def _copied_results(self) -> dict[str, str]:
        """A plugin's compaction logs again what it keeps, but each result still names the first copy of its call."""
        boundary = self.boundary
        if not boundary:
            return {}
        later = [node for node in self.nodes.values() if node.record > boundary.record]
        calls = {call_id for node in later if node.kind == "reply" for call_id in node.call_ids}
        return {
            node.uuid: before.uuid
            for before, node in pairwise(later)
            if node.kind == "result"
            and not calls.isdisjoint(node.call_ids)
            and self.nodes.get(node.parent or "", node).record < boundary.record
        }

    def newest(self) -> Node | None:
        """The end of the branch that was written to last. A subagent's records count only in its own file."""
        spoken = [node for node in self.nodes.values() if node.kind != "progress"]
        candidates = [node for node in spoken if not node.is_sidechain] or spoken
        leaf = max(candidates, key=lambda node: node.record, default=None)
        # A child can be written before its parent.
        last_child = {self.moved.get(node.uuid, node.parent): node for node in candidates}
        while leaf and leaf.uuid in last_child:
            leaf = last_child.pop(leaf.uuid)
        return leaf

    def follow(self, node: Node | None) -> None:
        """Make the branch that ends in `node` the chain."""
        self.bridges, self.faults = {}, []
        first_copies = {copy.uuid: copy for copy in reversed(self.repeats)}
        moved = self.moved
        chain: dict[str, Node] = {}
        while node:
            chain[node.uuid] = node
            target = None if node.kind == "boundary" else moved.get(node.uuid, node.parent)
            # A uuid that is used again later looks like a cycle, which the way past its first use avoids.
            while target in chain and target in first_copies:
                if target := first_copies.pop(target).parent:
                    self.bridges[node.uuid] = target
            if target in chain:
                self.faults.append(Fault("broken-link", node.line, "the parent links form a cycle"))
                break
            node = (self.nodes.get(target) or self._bridge(node, chain)) if target else None
        self.chain = list(reversed(chain.values()))

    def _bridge(self, orphan: Node, chain: dict[str, Node]) -> Node | None:
        # The first record of a file that continues another has no parent here, and loses nothing.
        earlier = self._before.get(orphan.uuid)
        if not earlier:
            return None
        bridged = earlier.uuid not in chain and _seconds_between(earlier, orphan) <= _BRIDGE_SECONDS
        effect = "the client may lose" if bridged else "the client loses"
        message = f"the parent record is missing, so {effect} everything before this line"
        self.faults.append(Fault("broken-link", orphan.line, message))
        if not bridged:
            return None
        self.bridges[orphan.uuid] = earlier.uuid
        return earlier

    @cached_property
    def _before(self) -> dict[str, Node]:
        return {later.uuid: earlier for earlier, later in pairwise(self.nodes.values())}


def _seconds_between(earlier: Node, later: Node) -> float:
    try:
        gap = datetime.fromisoformat(later.timestamp) - datetime.fromisoformat(earlier.timestamp)
    except (ValueError, TypeError):
        return float("inf")
    return abs(gap.total_seconds())
