"""The tree that `parentUuid` makes, and the branch of it that the client sends."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from itertools import pairwise
from typing import Literal, NamedTuple

from memcli.model import Fault

_BRIDGE_SECONDS = 5
"""The client mends a missing link by itself if the record before it is at most this much older."""


class Node(NamedTuple):
    uuid: str
    parent: str | None
    record: int
    line: int
    kind: Literal["reply", "result", "prompt", "context", "progress"]
    reply_id: str | None
    timestamp: str
    is_sidechain: bool


class Preserved(NamedTuple):
    """Records from before a compaction that are still sent, after the record `anchor`."""

    anchor: str
    uuids: list[str]


@dataclass
class Tree:
    nodes: dict[str, Node] = field(default_factory=dict)
    repeats: list[Node] = field(default_factory=list)
    """Records whose uuid a later record uses again. The later one counts."""
    preserved: dict[str, Preserved] = field(default_factory=dict)
    """By the uuid of the compaction's boundary record."""
    pointers: list[int] = field(default_factory=list)
    """The records that name another record in some field other than `parentUuid`."""
    chain: list[Node] = field(default_factory=list)
    """From the root to the newest record."""
    bridges: dict[str, str] = field(default_factory=dict)
    """The real parent of each record on the chain whose `parentUuid` does not lead to it."""
    faults: list[Fault] = field(default_factory=list)

    def add(self, node: Node) -> None:
        if earlier := self.nodes.get(node.uuid):
            self.repeats.append(earlier)
        self.nodes[node.uuid] = node

    def live(self) -> list[Node]:
        """The records that are sent, in the order that they are sent."""
        children: defaultdict[str | None, list[Node]] = defaultdict(list)
        for node in self.nodes.values():
            children[node.parent].append(node)
        self.chain = self._with_preserved(self._walk_up(self._leaf(children)))
        seen = {node.uuid for node in self.chain}
        live: list[Node] = []
        reply: list[Node] = []
        for node in self.chain:
            if reply and (node.kind == "prompt" or (node.kind == "reply" and not _same_reply(node, reply[0]))):
                live += _gather(reply, children, seen)
                reply = []
            (reply if reply or node.kind == "reply" else live).append(node)
        return live + _gather(reply, children, seen)

    def _leaf(self, children: dict[str | None, list[Node]]) -> Node | None:
        spoken = [node for node in self.nodes.values() if node.kind != "progress"]
        main = [node for node in spoken if not node.is_sidechain] or spoken
        leaf = max(main, key=lambda node: node.record, default=None)
        seen = set()
        while leaf and leaf.uuid not in seen:  # A child can be written before its parent.
            seen.add(leaf.uuid)
            below = [
                n for n in children.get(leaf.uuid, ()) if n.kind != "progress" and n.is_sidechain == leaf.is_sidechain
            ]
            leaf = below[-1] if below else leaf
        return leaf

    def _walk_up(self, node: Node | None) -> list[Node]:
        order = list(self.nodes.values())
        before = {later.uuid: earlier for earlier, later in pairwise(order)}
        first_copies = {node.uuid: node for node in reversed(self.repeats)}
        chain: dict[str, Node] = {}
        while node:
            chain[node.uuid] = node
            target = node.parent
            # A uuid that is used again later looks like a cycle, which the way past its first use avoids.
            while target in chain and target in first_copies:
                target = first_copies.pop(target).parent
            if target in chain:
                self.faults.append(Fault("broken-link", node.line, "the parent links form a cycle"))
                break
            parent = self.nodes.get(target) if target else None
            # The first record of a file that continues another has no parent here, and loses nothing.
            if target and parent is None and (earlier := before.get(node.uuid)):
                bridged = earlier.uuid not in chain and _seconds_between(earlier, node) <= _BRIDGE_SECONDS
                effect = "the client may lose" if bridged else "the client loses"
                message = f"the parent record is missing, so {effect} everything before this line"
                self.faults.append(Fault("broken-link", node.line, message))
                parent = earlier if bridged else None
            if parent and parent.uuid != node.parent:
                self.bridges[node.uuid] = parent.uuid
            node = parent
        return list(reversed(chain.values()))

    def _with_preserved(self, chain: list[Node]) -> list[Node]:
        if not chain or not (preserved := self.preserved.get(chain[0].uuid)):
            return chain
        uuids = [node.uuid for node in chain]
        after = uuids.index(preserved.anchor) + 1 if preserved.anchor in uuids else 1
        wanted = dict.fromkeys(preserved.uuids).keys() - set(uuids)
        kept = [self.nodes[uuid] for uuid in dict.fromkeys(preserved.uuids) if uuid in wanted and uuid in self.nodes]
        return [*chain[:after], *kept, *chain[after:]]


def _same_reply(node: Node, other: Node) -> bool:
    return node.reply_id is not None and node.reply_id == other.reply_id


def _gather(reply: list[Node], children: dict[str | None, list[Node]], seen: set[str]) -> list[Node]:
    """One reply, its results, then the rest. Parallel calls fork the tree, so some lie off the chain."""
    found = list(reply)
    for node in found:
        for child in children.get(node.uuid, ()):
            belongs = child.kind in ("result", "progress") or _same_reply(child, reply[0])
            if belongs and child.uuid not in seen:
                seen.add(child.uuid)
                found.append(child)
    calls = [node for node in found if node.kind == "reply"]
    results = sorted((node for node in found if node.kind == "result"), key=lambda node: node.record)
    return [*calls, *results, *(node for node in found if node.kind == "context")]


def _seconds_between(earlier: Node, later: Node) -> float:
    try:
        return abs(
            (datetime.fromisoformat(later.timestamp) - datetime.fromisoformat(earlier.timestamp)).total_seconds()
        )
    except (ValueError, TypeError):
        return float("inf")
