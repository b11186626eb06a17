"""Answering a client's compaction with a prune, unless its own summary would serve the user better."""

import json
from dataclasses import replace
from importlib import import_module
from typing import NamedTuple

from memcli.analysis import weights
from memcli.clients.base import Client
from memcli.jsonfile.source import Source
from memcli.jsonfile.values import Json, compact_bytes
from memcli.live.activity import Activity
from memcli.live.handover import handover
from memcli.live.hook_event import HookEvent
from memcli.memory.archive import archive_cuts
from memcli.memory.store import Store
from memcli.model.markers import archived_note
from memcli.pruning import engine
from memcli.pruning.references import References
from memcli.pruning.selection.digests import read_digest
from memcli.pruning.settings import PruneSettings
from memcli.pruning.strategies.table import choose_strategies
from memcli.pruning.view import View
from memcli.reading import read_one

_ESSENTIAL = (
    weights.REQUEST,
    weights.USER_WORDS,
    weights.INSTRUCTIONS,
    weights.ANSWER,
    weights.QUESTION,
    weights.FINDING,
)
_ESSENTIAL_SHARE = 0.9
"""The rest of a budget is the least that markers and records need."""
_LEAST_SAVING = 0.1
_HANDOVER_CHARS = 20_000


class Answer(NamedTuple):
    reply: Json
    """With `history` if the client should use that, and else with a `note` to put after its own summary."""
    activity: Activity


def compact(client: Client, event: HookEvent, budget: int, store: Store) -> Answer:
    """Whatever comes of it, the history is archived first."""
    history = import_module(f"{type(client).__module__}.history")
    session = event.session_id
    data = b"".join(compact_bytes(record) + b"\n" for record in history.to_records(event.history, event.request))
    transcript = read_one(Source.of_bytes(data, f"{client.title} session {session}"), history.FORMAT)
    # The model decides whether the thinking of an open tool loop stays.
    transcript = replace(transcript, session=transcript.session._replace(model=event.model))
    settings = PruneSettings(store=store, strategies=choose_strategies("balanced"), retrieval="tools")
    view = settings.view_of(transcript)
    total, needed = view.context.total, int(_essential_tokens(view) / _ESSENTIAL_SHARE)
    activity = Activity(client.name, session, "pruned", tokens_before=total)
    # A small history can still fill the window, with images or the client's own prompt, or the user may just ask.
    budget = min(budget, max(total // 2, needed))
    if event.instructions:
        activity = activity._replace(reason="the user gave instructions for the summary")
    elif needed > budget:
        activity = activity._replace(reason=f"what was said and the newest step need {needed:,} of {budget:,} tokens")
    elif budget > total * (1 - _LEAST_SAVING):
        activity = activity._replace(reason="there is next to nothing to cut")
    else:
        try:
            pruned = engine.prune(view, replace(settings, budget=budget))
            archive_cuts(store, pruned.cuts)
            records = [json.loads(pruned.document.raw(index)) for index in range(len(pruned.document.starts))]
            reply = history.from_records(event.history, records, handover(transcript, _HANDOVER_CHARS, len))
            return Answer({"history": reply}, activity._replace(tokens_after=pruned.after.total))
        except Exception as error:  # The client can always summarise instead.
            activity = activity._replace(outcome="failed", reason=str(error))
    if event.is_optional:
        return Answer({}, activity if activity.outcome == "failed" else activity._replace(outcome="left alone"))
    references = References(view.context, None, "tools", is_draft=False)
    ref = references.of_messages(transcript.messages)
    archive_cuts(store, references.cuts)
    return Answer(
        {"note": archived_note(ref)},
        activity if activity.outcome == "failed" else activity._replace(outcome="summarised"),
    )


def _essential_tokens(view: View) -> int:
    """The user's words, the agent's prose and what is protected. If these do not fit, a summary holds more."""
    context, total = view.context, view.least_tokens
    for message in context.transcript.messages:
        for part in () if message in view.critical else message.parts:
            if message.kind == "digest":
                total += sum(context.tokens.of_texts([e for e in read_digest(part.text)[0] if isinstance(e, str)]))
            elif part.kind != "call" and (rating := context.ratings.get(part)) and rating.purpose in _ESSENTIAL:
                total += context.tokens.of_part(part) - part.media_tokens
    return total
