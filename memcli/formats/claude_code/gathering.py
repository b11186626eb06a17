"""Parallel calls fork the tree, so the client gathers the rest of each reply from beside the chain."""

from collections import defaultdict
from operator import attrgetter

from memcli.formats.claude_code.tree import Node, Tree

_Children = dict[str | None, list[Node]]
_RANKS = {"reply": 0, "result": 1}
_LAST_RANK = 2


def gather(tree: Tree) -> list[Node]:
    """The records that are sent. Each reply is followed by its results, then by whatever came with them."""
    on_chain = set(tree.chain)
    # Of the records before a compaction, the client loads only the preserved ones.
    start = tree.chain[0].record if tree.chain and tree.chain[0].kind == "boundary" else -1
    beside: _Children = defaultdict(list)
    for node in tree.nodes.values():
        if node not in on_chain and node.record > start:
            beside[node.parent].append(node)
    live: list[Node] = []
    reply: list[Node] = []
    for node in tree.chain:
        if reply and (node.kind == "prompt" or (node.kind == "reply" and not _same_reply(node, reply[0]))):
            live += _completed(reply, beside)
            reply = []
        if reply or node.kind == "reply":
            reply.append(node)
        else:
            live.append(node)
    return live + _completed(reply, beside)


def _same_reply(node: Node, other: Node) -> bool:
    return node.reply_id is not None and node.reply_id == other.reply_id


def _completed(reply: list[Node], beside: _Children) -> list[Node]:
    """The records of one reply, with those from beside the chain, in the order that they are sent."""
    found = _off_chain(reply, beside) if beside and reply else None
    if found:
        reply = sorted([*reply, *found], key=attrgetter("record"))
    return sorted(reply, key=lambda node: _RANKS.get(node.kind, _LAST_RANK)) if len(reply) > 2 else reply


def _off_chain(reply: list[Node], beside: _Children) -> list[Node]:
    """The records of this reply that are not on the chain. They are taken out of `beside`, so none is seen twice."""
    first = reply[0]
    found = [node for node in beside.pop(first.parent, ()) if _same_reply(node, first)]
    answered = {call_id for node in reply if node.kind == "result" for call_id in node.call_ids}
    calls = {call_id for node in (*reply, *found) if node.kind == "reply" for call_id in node.call_ids}
    pending = [*reply, *found]
    for node in pending:
        for child in beside.pop(node.uuid, ()):
            if child.kind == "context":
                if calls:
                    found += _notices(child, beside)
            elif child.kind == "result":
                if calls.issuperset(child.call_ids) and answered.isdisjoint(child.call_ids):
                    answered.update(child.call_ids)
                    found.append(child)
                    pending.append(child)
            elif _same_reply(child, first):
                calls.update(child.call_ids)
                found.append(child)
                pending.append(child)
            elif child.kind == "progress":
                pending.append(child)
            elif child.kind == "reply":  # It may belong to the next reply.
                beside.setdefault(node.uuid, []).append(child)
    return found


def _notices(top: Node, beside: _Children) -> list[Node]:
    """A side branch of what hooks and tools added. If it holds a prompt or a reply, it was abandoned instead."""
    branch = [top]
    for node in branch:
        branch += beside.pop(node.uuid, ())
    return [] if any(node.kind in ("prompt", "reply") for node in branch) else branch
