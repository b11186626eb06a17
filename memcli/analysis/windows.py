"""How large a session's context window is, when the user has not said."""

import re
from typing import Literal, NamedTuple

_RECORDED = re.compile(rb'"model_context_window": ?([1-9]\d{0,9})')
_CLAUDE, _CLAUDE_LONG = 200_000, 1_000_000


class Window(NamedTuple):
    tokens: int
    basis: Literal["given", "recorded", "assumed", "listed"]


def window_of(model: str, log_end: bytes, largest_prompt: int) -> Window | None:
    """The size that the log records, or else the model's.

    A Claude model has the long window only on some plans, and no log says which, unless a prompt outgrew the short one.
    """
    if recorded := _RECORDED.findall(log_end):
        return Window(int(recorded[-1]), "recorded")
    if "claude" in model.lower():
        return Window(_CLAUDE_LONG if largest_prompt > _CLAUDE or "[1m]" in model else _CLAUDE, "assumed")
    if not model:
        return None
    from genai_prices import Usage, calc_price

    try:
        tokens = calc_price(Usage(), model.rpartition("/")[2]).model.context_window
    except LookupError:
        return None
    return Window(tokens, "listed") if tokens else None
