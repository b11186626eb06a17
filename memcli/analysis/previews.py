"""The first words that say something, past whatever a client wraps around a tool's output."""

import re

from memcli.analysis.wrappers import opening_of
from memcli.model.clipping import fit
from memcli.model.transcript import Transcript, every_message

PREVIEW_CHARS = 160
_SPARE_CHARS = 40
"""A preview reads this much more than it shows, because white space is folded away."""

_DECORATION = re.compile(r"(?:\s+|\x1b\[[\d;]*m|[\u2500-\u257f]+|\d+[→\t]|</?(?:output|system-reminder)>)*")
_DECORATION_CHARS = 2000


def preview(text: str) -> str:
    """One short line."""
    return fit(unwrapped(text, PREVIEW_CHARS + _SPARE_CHARS), PREVIEW_CHARS)


def unwrapped(text: str, chars: int = 4000) -> str:
    """The opening of a tool's output, without the client's wrapping. The exit status of a failure is put first."""
    wrapper = opening_of(text)
    decoration = _DECORATION.match(text, wrapper.end(), wrapper.end() + _DECORATION_CHARS)
    start = (decoration or wrapper).end()
    opening = text[start : start + chars] or "(no text)"
    return opening if wrapper["code"] in (None, "0") else f"exit {wrapper['code']}: {opening}"


def title_of(transcript: Transcript) -> str:
    """The client's title, or else the first prompt."""
    prompts = (as_typed(m.prose) for m in every_message(transcript) if m.kind == "task" and m.prose.strip())
    return transcript.session.title or next(prompts, "")


def as_typed(prompt: str) -> str:
    """The prompt as the user typed it. Claude Code records a slash command as markup."""
    if not prompt.startswith(("<command-message>", "<command-name>")):
        return prompt
    typed = " ".join(prompt.partition(f"<command-{tag}>")[2].partition("</command-")[0] for tag in ("name", "args"))
    return typed + prompt.rpartition("</command-")[2].partition(">")[2]
