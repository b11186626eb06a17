"""Answering a client's compaction with a prune, unless its own summary would serve the user better."""

import json
from dataclasses import replace

from memcli.analysis import weights
from memcli.errors import BudgetError, StoreError
from memcli.jsonfile.values import Json
from memcli.live.handover import handover
from memcli.live.hook_event import HookEvent
from memcli.live.running import RunningSession
from memcli.live.thresholds import USUAL_WINDOW, Thresholds
from memcli.memory.activity import Activity, record
from memcli.memory.archive import archive_cuts
from memcli.memory.store import Store
from memcli.model import Message, Transcript
from memcli.model.markers import archived_note
from memcli.operations.limits import Limits, shrink
from memcli.pruning.engine import Pruned
from memcli.pruning.references import References
from memcli.pruning.selection.digests import read_digest
from memcli.pruning.view import View
from memcli.system.quantities import short_tokens

_ESSENTIAL = (
    weights.REQUEST,
    weights.USER_WORDS,
    weights.INSTRUCTIONS,
    weights.TEMPLATE,
    weights.INTERRUPTION,
    weights.ANSWER,
    weights.QUESTION,
    weights.FINDING,
)
_ESSENTIAL_SHARE = 0.9
"""The rest of a budget is the least that markers and records need."""
_LEAST_SAVING = 0.1
_HANDOVER_CHARS = 20_000
_LEAST_EXCESS = 1.25
"""A history below this multiple of the budget is not worth the prompt cache that a prune costs."""
_FEWEST_REPLIES = 4
"""Between two prunes. Claude Code ends a turn whose context refills within three replies, three times in a row."""
_FULL_SHARE = 0.8
"""From this share of the window on, the client may need the compaction itself."""
_CLIENT_TOKENS_PER_OURS = 2
"""The most tokens that a client counts for one of ours."""


class _NoPruneError(Exception):
    """The history is not to be pruned. The message says why."""


def compact(event: HookEvent, store: Store) -> Json:
    """The answer to a script's Compact event.

    It has `history` if the client should use that. Otherwise the client summarises and adds the `note`, unless it is
    told to `skip`. `message` is for the screen, and `above` is the size of the context at which to come back.
    """
    session = RunningSession.of(event, store)
    view = session.settings.view_of(session.transcript)
    total = view.context.total
    thresholds = Thresholds.of(event, store, total)
    tokens = _context_tokens(event, view)
    is_optional = event.is_optional or (event.is_early and _is_only_ours(event, tokens, thresholds))
    activity = Activity(event.client, event.session_id, "pruned", "", total, agent=event.agent_id, next_above=0)
    reply: Json = {}
    may_archive = not is_optional
    try:
        if event.instructions:
            raise _NoPruneError("the user gave instructions for the summary")
        if is_optional:
            _require_growth(view, tokens, thresholds)
        pruned = _prune(session, view, thresholds.budget)
        records = [json.loads(pruned.document.raw(index)) for index in range(len(pruned.document.starts))]
        reply["history"] = session.history.replaced_by(records, handover(session.transcript, _HANDOVER_CHARS, len))
        activity = activity._replace(tokens_after=pruned.after.total, replies=_replies(pruned.after.transcript))
    except (_NoPruneError, BudgetError) as error:
        activity = activity._replace(outcome="left alone" if is_optional else "summarised", reason=str(error))
    except Exception as error:  # The client can always summarise instead.
        activity = activity._replace(outcome="failed", reason=str(error))
        may_archive = may_archive and not isinstance(error, StoreError)
    if "history" not in reply and is_optional:
        reply["skip"] = True
        activity = activity._replace(next_above=thresholds.put_off(tokens))
    elif "history" not in reply and may_archive:
        references = References(view.context, None, "tools", is_draft=False)
        ref = references.of_messages(session.transcript.messages)
        archive_cuts(store, references.cuts)
        reply["note"] = archived_note(ref, session.settings.tool_prefix)
    record(store, activity)
    return reply | {"message": _message(activity, is_optional), "above": thresholds._replace(last=activity).current}


def _context_tokens(event: HookEvent, view: View) -> int:
    """A high estimate. The client's count is that of its last request, and for a subagent there is none."""
    context = view.context
    if event.agent_id or event.tokens is None:
        return _CLIENT_TOKENS_PER_OURS * context.total
    return event.tokens + _CLIENT_TOKENS_PER_OURS * sum(context.sizes[message] for message in _newest_messages(view))


def _newest_messages(view: View) -> tuple[Message, ...]:
    steps = view.context.transcript.steps
    return steps[-1].messages if steps else ()


def _is_only_ours(event: HookEvent, tokens: int, thresholds: Thresholds) -> bool:
    """Whether nothing but memcli's threshold explains a compaction, and not the window or a refused request."""
    if event.agent_id:  # Its model may have a smaller window than the session's.
        return max(tokens, thresholds.current) < _FULL_SHARE * USUAL_WINDOW
    full = _FULL_SHARE * (event.window or USUAL_WINDOW)
    return _FULL_SHARE * thresholds.current <= tokens < full


def _require_growth(view: View, tokens: int, thresholds: Thresholds) -> None:
    total, last = view.context.total, thresholds.last
    if total < _LEAST_EXCESS * thresholds.budget:
        above, history = short_tokens(thresholds.above), short_tokens(total)
        if tokens - total < thresholds.budget:
            raise _NoPruneError(f"a history of {history} is close to the budget already")
        raise _NoPruneError(
            f"the client's own prompt and tools keep the context over {above}, with a history of only {history}; "
            "raise --above"
        )
    if last and last.outcome == "pruned" and _replies(view.context.transcript) - last.replies < _FEWEST_REPLIES:
        raise _NoPruneError(f"the context is over {short_tokens(thresholds.above)} again right after a prune")


def _replies(transcript: Transcript) -> int:
    return sum(any(message.role == "assistant" for message in step.messages) for step in transcript.steps)


def _prune(session: RunningSession, view: View, budget: int) -> Pruned:
    """The cuts are archived. What is protected comes on top of the budget, if it does not fit in it."""
    settings, total = session.settings, view.context.total
    unprotected = replace(settings, pins=(), keep_first=0, keep_last=0).view_of(session.transcript, view.context.tokens)
    said = int(_essential_tokens(unprotected) / _ESSENTIAL_SHARE)
    needed = int(_essential_tokens(view) / _ESSENTIAL_SHARE)
    if said > budget:
        raise _NoPruneError(f"what was said needs {said:,} tokens, and the budget is {budget:,}")
    most = int(total * (1 - _LEAST_SAVING))
    # A small history can still fill the window, with images or the client's own prompt, or the user may just ask.
    target = max(min(budget, total // 2), needed)
    if target > min(2 * budget, most):
        newest = _newest_result_tokens(replace(settings, keep_last=0).view_of(session.transcript, view.context.tokens))
        if newest > budget:  # With a lower target than they need, they are excerpted.
            target = min(target, needed - int(newest / _ESSENTIAL_SHARE) + budget)
    if target > most:
        raise _NoPruneError("there is next to nothing to cut")
    pruned, _ = shrink(session.transcript, Limits(target, target), settings, view.context.tokens)
    if pruned.after.total > most:
        raise _NoPruneError("the strategy cuts next to nothing")
    return pruned


def _newest_result_tokens(view: View) -> int:
    """The tokens of the newest step's results, except those that are pinned."""
    parts = (part for message in _newest_messages(view) for part in message.parts)
    return sum(view.context.tokens.of_part(part) for part in parts if part.kind == "result" and part in view.editable)


def _message(activity: Activity, is_optional: bool) -> str:
    if activity.outcome == "pruned":
        return f"memcli pruned {short_tokens(activity.tokens_before)} to {short_tokens(activity.tokens_after)}"
    return f"memcli {'did not prune' if is_optional else 'left this to a summary'}: {activity.reason}"


def _essential_tokens(view: View) -> int:
    """The user's words, the agent's prose and what is protected. If these do not fit, a summary holds more."""
    context, total = view.context, view.least_tokens
    for message in context.transcript.messages:
        if message in view.critical:
            continue
        for part in message.parts:
            rating = context.ratings.get(part)
            if message.kind == "digest":
                prose = [entry for entry in read_digest(part.text)[0] if isinstance(entry, str)]
                total += sum(context.tokens.of_texts(prose))
            elif part.kind != "call" and rating and rating.purpose in _ESSENTIAL:
                total += context.tokens.of_part(part) - part.media_tokens
    return total
