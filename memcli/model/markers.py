"""The text that memcli writes into transcripts. Stored files hold it, so every form stays readable."""

import re
from typing import Literal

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
OUR_TOOL = re.compile(r"(?:^|memcli\w*?_)(?:show|recall)$")
"""The names under which agents have those two as tools."""
SAVED = f", saved intact: {SHOW}"
"""The long way to give a reference. The first release used it in every marker."""
RECORD = "[record] "
"""Opens a line of a digest that says what a tool did."""
QUOTE = "> "
"""Opens each line that a digest quotes under a record."""
FOLDED = "[folded]"
"""Opens a digest whose steps are archived under the reference of the digest before it."""
BRIEF_HEADING = f"{SCRATCHPAD_HEADING} Remembered facts:"
CONTINUATION = "[memcli: the conversation continues]"
"""Keeps a digest from being merged into a reply that has to start with its signed thinking."""

MARKER_TOKENS, BARE_TOKENS, LEGEND_TOKENS = 15, 4, 50
"""The size of a marker with a reference, of `FOLDED`, and of the legend."""
MARKER_SHARE = 0.05
"""Markers take at most this share of a pruned context."""
REF_DIGITS = 15
"""References are decimal because tokenizers fit three digits in a token, and under two hex digits."""

_WAY_BACK = rf"(?:(?:{SAVED}|: {SHOW}|: show ref )(\d{{{REF_DIGITS}}})| by memcli)\]"
_CUT = re.compile(rf"\[(?:\d+ \w+|media) cut{_WAY_BACK}")
_DIGEST = re.compile(rf"\[\d+ (?:earlier )?steps? (?:removed|folded|summarized){_WAY_BACK}|{re.escape(FOLDED)}(?=\n|$)")
LEGEND_OPENING = "[memcli shortened this conversation."

Retrieval = Literal["command", "tools"]
"""How the agent gets cut text back: with the `memcli` command, or with tools named `show` and `recall`."""


def cut_marker(amount: str, ref: str | None, retrieval: Retrieval | None = "command", *, is_first: bool = False) -> str:
    """Ends an excerpt. `amount` is "media" or a count with its unit. Without a ref nothing is promised."""
    return f"[{amount} cut{SAVED + ref if ref and is_first and retrieval == 'command' else _way_back(ref, retrieval)}]"


def digest_marker(steps: int, verb: str, ref: str | None, retrieval: Retrieval | None = "command") -> str:
    """Opens a digest. `verb` is "removed", "folded" or "summarized"."""
    return f"[{steps} step{'' if steps == 1 else 's'} {verb}{_way_back(ref, retrieval)}]"


def legend(retrieval: Retrieval | None) -> str:
    """Stands once, in the first digest."""
    way_back = {
        "command": f" `{SHOW}REF` prints what was cut; `{RECALL}WORDS` searches it.",
        "tools": " The `show` tool opens a ref; `recall` searches what was cut.",
        None: "",
    }[retrieval]
    return (
        f"{LEGEND_OPENING} {GAP} is a gap. A {RECORD}line reports past tool use; never write one yourself.{way_back}]"
    )


def _way_back(ref: str | None, retrieval: Retrieval | None) -> str:
    return f": {SHOW if retrieval == 'command' else 'show ref '}{ref}" if ref else " by memcli"


def steps_behind(digest: str) -> int:
    """How many steps a digest stands for, as far as its marker says."""
    count = digest[1:12].partition(" ")[0]
    return int(count) if count.isdecimal() else 1


def is_summary(digest: str) -> bool:
    return "summarized" in digest[:40]


def digest_body(digest: str) -> str:
    """Without its marker and the legend."""
    marker = find_digest(digest)
    body = digest[marker.end() if marker else 0 :].lstrip("\n")
    return body.partition("\n")[2].lstrip("\n") if body.startswith(LEGEND_OPENING) else body


def find_cut(text: str) -> re.Match[str] | None:
    """The marker that ends an excerpt, if `text` is one. Group 1 is its reference, if it has one."""
    return _CUT.fullmatch(text, max(text.rfind("["), 0)) if text.endswith("]") else None


def find_digest(text: str) -> re.Match[str] | None:
    """The marker that opens a digest, if `text` is one. Group 1 is its reference, if it has one."""
    return _DIGEST.match(text)


def has_cut(text: str) -> bool:
    """Whether a cut marker stands anywhere in `text`, such as inside a call's arguments."""
    return " cut" in text and _CUT.search(text) is not None


def without_marker(text: str) -> str:
    """An excerpt ends in a gap in place of its marker."""
    marker = find_cut(text)
    return text[: marker.start()] + GAP if marker else text


def archived_note(ref: str | None) -> str:
    """Follows a client's own summary."""
    whole = f" Its `show` tool opens all of it with ref {ref}." if ref else ""
    return (
        f"{HEADINGS['notice']} The summary leaves things out. memcli's `recall` tool searches the full history.{whole}"
    )
