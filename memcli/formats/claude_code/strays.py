"""Messages that are not sent, although no compaction, rewind or subagent accounts for that."""

from memcli.formats.claude_code.tree import Node, Tree
from memcli.jsonfile.document import Document

_MESSAGES = ("prompt", "reply", "result")


def stray_lines(tree: Tree, document: Document) -> list[int]:
    live = set(tree.live)
    if tree.faults or not tree.chain:  # A broken link is a reason, and is reported as such.
        return []
    if len(tree.nodes) <= 2 * sum(node.kind in _MESSAGES for node in live):  # Too few are left out to matter.
        return []
    start = tree.boundary.record if tree.boundary else -1
    session = document.value(tree.chain[-1].record).get("sessionId")
    explained: set[str | None] = set()
    strays: dict[str | None, Node] = {}
    for node in tree.nodes.values():
        if node in live or node.record < start:
            continue
        if node.parent is None:
            has_reason = document.value(node.record).get("sessionId") != session
        else:  # The user went back and typed something else.
            has_reason = node.parent in explained or (node.kind == "prompt" and node.parent not in strays)
        if has_reason or node.is_sidechain:
            explained.add(node.uuid)
        elif node.kind in _MESSAGES or node.parent in strays:
            strays[node.uuid] = node
    # Some logs write their history again under new uuids.
    sent = {name for node in live for name in (node.reply_id, *node.call_ids) if name}
    messages = (node for node in strays.values() if node.kind in _MESSAGES)
    return [node.line for node in messages if sent.isdisjoint((node.reply_id, *node.call_ids))]
