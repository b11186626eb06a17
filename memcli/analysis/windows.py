"""How large a session's context window is, when the user has not said."""

import re
from typing import Literal, NamedTuple

_RECORDED = re.compile(rb'"model_context_window": ?([1-9]\d{0,9})')
_CLAUDE = 200_000
_CLAUDE_LONG = 1_000_000
_CLAUDE_VERSION = re.compile(r"claude-(?:[a-z]+-)?(\d{1,2})(?:[-.](\d{1,2}))?(?!\d)")
_FIRST_LONG = (4, 6)
"""From this version on, every Claude model has the long window. Some earlier ones have it as an option."""


class WindowSize(NamedTuple):
    tokens: int
    basis: Literal["given", "recorded", "assumed", "listed"]


def window_of(model: str, log_end: bytes, largest_prompt: int) -> WindowSize | None:
    """The size that the log records, or else the model's."""
    # Claude Code's stream ends with the window of each model that it has used.
    by_model = re.compile(
        rb'"%s(?:\[1m\])?": ?\{[^{}]*"contextWindow": ?([1-9]\d{0,9})' % re.escape(model.encode(errors="replace"))
    )
    if recorded := _RECORDED.findall(log_end) or by_model.findall(log_end):
        return WindowSize(int(recorded[-1]), "recorded")
    if "claude" in model.lower():  # The price list knows these too, but it is slow to load.
        version = _CLAUDE_VERSION.search(model.lower())
        is_current = version and (int(version[1]), int(version[2] or 0)) >= _FIRST_LONG
        is_chosen = "[1m]" in model or f"{model}[1m]".encode(errors="replace") in log_end
        return WindowSize(_CLAUDE_LONG if is_current or is_chosen or largest_prompt > _CLAUDE else _CLAUDE, "assumed")
    if not model:
        return None
    from genai_prices import Usage, calc_price

    try:
        tokens = calc_price(Usage(), model.rpartition("/")[2]).model.context_window
    except LookupError:
        return None
    return WindowSize(tokens, "listed") if tokens else None
