"""The text that memcli writes into transcripts. Stored files hold it, so every form stays readable."""

import re

from memcli.model.messages import Kind

GAP = "[…]"
"""Stands for text left out of an excerpt."""

ERROR_PREFIX = "Error: "
SCRATCHPAD_HEADING = "[memcli scratchpad]"
HEADINGS: dict[Kind, str] = {
    "scratchpad": SCRATCHPAD_HEADING,
    "notice": "[memcli notice]",
    "summary": "[memcli summary]",
}
"""The first line of a text that memcli has written in a format with no other way to say what it is."""
NO_RESULT = "[memcli: no result was recorded]"
SHOW, RECALL = "memcli show ", "memcli recall "
SAVED = f", saved intact: {SHOW}"
BRIEF_HEADING = f"{SCRATCHPAD_HEADING} Remembered facts:"
CONTINUATION = "[memcli: the conversation continues]"
"""Keeps a digest from being merged into a reply that has to start with its signed thinking."""

REF_DIGITS = 15
"""References are decimal because tokenizers fit three digits in a token, and under two hex digits."""

_WAY_BACK = rf"(?:{SAVED}(\d{{{REF_DIGITS}}})| by memcli)\]"
_CUT = re.compile(rf"\[(?:\d+ \w+|media) cut{_WAY_BACK}")
_DIGEST = re.compile(rf"\[\d+ earlier steps? (?:removed|folded|summarized){_WAY_BACK}")


def cut_marker(amount: str, ref: str | None) -> str:
    """Ends an excerpt. `amount` is "media" or a count with its unit. Without a ref nothing is promised."""
    return f"[{amount} cut{_way_back(ref)}]"


def digest_marker(steps: int, verb: str, ref: str | None) -> str:
    """Opens a digest. `verb` is "removed", "folded" or "summarized"."""
    return f"[{steps} earlier step{'' if steps == 1 else 's'} {verb}{_way_back(ref)}]"


def _way_back(ref: str | None) -> str:
    return SAVED + ref if ref else " by memcli"


def find_cut(text: str) -> re.Match[str] | None:
    """The marker that ends an excerpt, if `text` is one. Group 1 is its reference, if it has one."""
    return _CUT.fullmatch(text, max(text.rfind("["), 0)) if text.endswith("]") else None


def find_digest(text: str) -> re.Match[str] | None:
    """The marker that opens a digest, if `text` is one. Group 1 is its reference, if it has one."""
    return _DIGEST.match(text)


def has_cut(text: str) -> bool:
    """Whether a cut marker stands anywhere in `text`, such as inside a call's arguments."""
    return "memcli" in text and _CUT.search(text) is not None
