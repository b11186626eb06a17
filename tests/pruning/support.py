"""Pruning in this process, and the promises that every result is held to."""

from collections import Counter

import memcli
from memcli.analysis.context import Context
from memcli.formats.common.text_calls import split_call
from memcli.jsonfile.source import Source
from memcli.memory.store import Store
from memcli.model.markers import GAP, is_summary, notice, without_marker
from memcli.operations.restore import restore
from memcli.operations.show import sections_of, whole_text
from memcli.pruning.settings import PruneSettings
from memcli.pruning.strategies.table import choose_strategies
from tests.support import assistant, exchange, user


def log(name, count=120):
    """Distinct, unremarkable output."""
    return "\n".join(f"{name} processed batch {n} of the nightly queue without trouble" for n in range(count))


def work(steps=8, count=120):
    """A task, some actions with long results, and a final answer."""
    actions = [exchange(f"c{n}", "run", {"command": f"job {n}"}, log(f"job{n}", count)) for n in range(steps)]
    return [
        user("Run the nightly jobs."),
        *(message for action in actions for message in action),
        assistant("All done."),
    ]


def settings_for(strategy, **others):
    return PruneSettings(store=Store.default(), strategies=choose_strategies(strategy), **others)


def text_of(result):
    return "\n".join(message.text for message in result.transcript.messages)


def shown(ref):
    return whole_text(sections_of(ref, Store.default(), is_scoped=False))


def restored(path):
    return b"".join(restore(Source.open(path), Store.default()).source.saved_chunks())


def assert_promises(before, path):
    """`before` is the transcript that was pruned, and `path` holds the output."""
    old, new = Context(before), Context(memcli.load(path))
    assert new.transcript.format == before.format or {before.format, new.transcript.format} == {
        "anthropic",
        "openai-chat",
    }
    assert new.total <= old.total
    assert not Counter(f.code for f in new.faults) - Counter(f.code for f in old.faults)
    kept = Counter(part.text for message in new.transcript.messages for part in message.parts)
    for message, rating in old.importance.items():
        if rating.level == "critical":
            assert all(kept[part.text] for part in message.parts if not part.signed)
    assert not _open_calls(new) - _open_calls(old)
    _assert_verbatim(old, new)


def _open_calls(context):
    return Counter(outcome.exchange.call.tool for outcome in context.outcomes if outcome.exchange.result is None)


def _assert_verbatim(old, new):
    """Everyone keeps their voice: each text is made of pieces of what that same role held, and calls are whole."""
    originals = {}
    for message in old.transcript.messages:
        for part in message.parts:
            originals.setdefault(message.role, []).append(part.text)
    assert not _calls(new) - _calls(old)
    for message in new.transcript.messages:
        for part in message.parts:
            if part.kind == "reminder" or (message.kind == "digest" and is_summary(part.text)):
                continue
            if part.text in originals.get(message.role, ()):
                continue
            if message.kind == "digest":
                assert message.role == "user"
                assert all(line.startswith(("[", "> ")) for line in part.text.split("\n") if line), part.text
            elif message.role == "assistant":  # The words of a step that is gone open the next reply.
                pieces = [line.strip() for piece in part.text.split(GAP) for line in piece.split("\n\n")]
                assert _in_order(pieces, "\n".join(originals["assistant"])), part.text
            else:
                pieces = [piece.strip() for piece in without_marker(part.text).removeprefix(notice("")).split(GAP)]
                assert any(_in_order(pieces, original) for original in originals[message.role]), part.text


def _calls(context):
    calls = (outcome.exchange.call for outcome in context.outcomes)
    return Counter((call.tool, str(split_call(call.text)[1]) if call.kind == "text" else call.text) for call in calls)


def _in_order(pieces, original):
    position = 0
    for piece in pieces:
        position = original.find(piece, position)
        if position < 0:
            return False
        position += len(piece)
    return True
