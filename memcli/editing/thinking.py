"""The providers' rules for signed thinking.

A block is bound to everything before it, so any edit invalidates every later block. Blocks may be removed
from the front or from the back, never from the middle, and are never altered.
"""

import re
from collections.abc import Collection, Sequence
from itertools import takewhile

from memcli.analysis.context import Context
from memcli.model import ActionStep, Message, Part, Step, Transcript
from memcli.model.transcript import newest_step

_MODEL_VERSION = re.compile(r"(opus|sonnet|haiku|fable|mythos)-(\d{1,2})(?!\d)(?:[-.](\d)(?!\d))?")
_BINDS_FROM = {"fable": (5, 1), "mythos": (5, 2)}
_OTHERS_BIND_FROM = (5, 5)


def kept_thinking(transcript: Transcript, resumes: bool) -> set[Part]:
    """The thinking of a tool loop that is still open, which the provider needs to carry on with it.

    Models that check what came before a block would refuse it after any edit, so there it goes too.
    """
    newest = newest_step(transcript)
    if resumes or not isinstance(newest, ActionStep) or newest.is_final or _binds(transcript.session.model):
        return set()
    return _signed(newest) or _signed(_opening(transcript.steps, newest))


def _opening(steps: Sequence[Step], newest: ActionStep) -> Step:
    """The first reply of the loop. A model that does not think between calls has thought only there."""
    opening = newest
    for step in reversed(steps[: steps.index(newest)]):
        if isinstance(step, ActionStep) and not step.is_final:
            opening = step
        elif step.messages[0].kind != "digest":
            break
    return opening


def _signed(step: Step) -> set[Part]:
    return {part for message in step.messages for part in message.parts if part.signed}


def invalid_thinking(
    context: Context, changed: Collection[Message], removed: Collection[Part], kept: Collection[Part]
) -> list[Part]:
    """The blocks that have to go as well, once `changed` are edited and the thinking in `removed` is gone."""
    signed = context.signed
    if not changed and all(part in removed for part in signed[: len(removed)]):
        return []
    untouched = takewhile(lambda message: message not in changed, context.transcript.messages)
    first_edit = sum(part.signed for message in untouched for part in message.parts)
    first = next((index for index, part in enumerate(signed) if index == first_edit or part in removed), len(signed))
    return [part for part in signed[0 if kept else first :] if part not in kept and part not in removed]


def _binds(model: str) -> bool:
    match = _MODEL_VERSION.search(model)
    return match is not None and (int(match[2]), int(match[3] or 0)) >= _BINDS_FROM.get(match[1], _OTHERS_BIND_FROM)
