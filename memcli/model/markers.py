"""The text that memcli writes into transcripts. Stored files hold it, so every form stays readable."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple, cast

from memcli.model.messages import Kind, Message

GAP = "[…]"
"""Stands for text left out of an excerpt."""
UNMARKED_CHARS = 150
"""A remark of the agent's that is this short, and stands beside a call, only announces it. It may go without a gap."""

ERROR_PREFIX = "Error: "
SCRATCHPAD_HEADING = "[memcli scratchpad]"
HEADINGS: dict[Kind, str] = {
    "scratchpad": SCRATCHPAD_HEADING,
    "notice": "[memcli notice]",
    "summary": "[memcli summary]",
}
"""The first line of a text that memcli has written in a format with no other way to say what it is."""
NO_RESULT = "[memcli: no result was recorded]"
SHOW = "memcli show "
RECALL = "memcli recall "
OUR_TOOL = re.compile(r"(?:^|memcli\w*?_)(?:show|recall)$")
"""The names under which agents have `show` and `recall` as tools."""
SAVED = f", saved intact: {SHOW}"
"""The long way to give a reference. The first release used it in every marker."""
RECORD = "[record] "
"""Opens a line of a note that says what a folded call did."""
QUOTE = "> "
"""Opens each line that a note quotes under a record."""
BRIEF_HEADING = f"{SCRATCHPAD_HEADING} Remembered facts:"
FACTS_HEADING = f"{HEADINGS['notice']} Remembered facts for the request below:"
BRIEF_OPENING = "Notes from earlier work, with their dates"
"""Opens a brief. It cannot be a heading in brackets: Codex takes a hook's output for JSON if it starts with `[`."""
HANDOVER_OPENING = "Earlier in this session, word for word"
"""Opens the record of its requests that a session gets back after a compaction."""
CONTINUATION = "[memcli: the conversation continues]"
"""Stands in the user's role between two replies that must not be merged."""

MARKER_TOKENS = 15
"""The size of a marker with a reference."""
REF_DIGITS = 15
"""References are decimal because tokenizers fit three digits in a token, and under two hex digits."""

_WAY_BACK = rf"(?:(?:{SAVED}|: {SHOW}|: show ref )(\d{{{REF_DIGITS}}})| by memcli)\]"
_CUT = re.compile(rf"\[(?:\d+ \w+|media) cut{_WAY_BACK}")
LEGEND_OPENING = "[memcli shortened this conversation."
_LEGEND = rf"{re.escape(LEGEND_OPENING)}[^\n]*? is a gap"
_FOLD = r"(?:earlier )?steps? (?:removed|folded|summarized)"
_NOTICE_OPENING = f"{HEADINGS['notice']}\n"
_DIGEST = re.compile(
    rf"(?:(?:{re.escape(_NOTICE_OPENING)})?\[\d+ {_FOLD}|{re.escape(_NOTICE_OPENING)}{_LEGEND})(?:{_WAY_BACK}|\.\])"
    r"|\[folded\](?=\n|$)"
)
_NOTE = re.compile(
    rf"(?:\[(?P<steps>\d{{1,9}}) {_FOLD} (?P<place>before|after) this call|{_LEGEND})(?:{_WAY_BACK}|\.\])"
    rf"(?P<records>(?:\n(?:{re.escape(RECORD)}|{QUOTE})[^\n]*)*)"
)
_REQUESTS = re.compile(rf"^{re.escape(RECORD)}Among them, messages from the user: (\d{{1,6}})$\n?", re.MULTILINE)
_STEPS = re.compile(r"\[(\d{1,9}) ")

Retrieval = Literal["command", "tools"]
"""How the agent gets cut text back: with the `memcli` command, or with tools named `show` and `recall`."""

Place = Literal["before", "after", "legend"]


class Note(NamedTuple):
    """What memcli says at the end of a result: that steps are gone from before or after its call, or the legend."""

    text: str
    place: Place
    steps: int
    ref: str | None
    records: str


def cut_marker(amount: str, ref: str | None, retrieval: Retrieval | None = "command", *, is_first: bool = False) -> str:
    """Ends an excerpt. `amount` is "media" or a count with its unit. Without a ref nothing is promised."""
    if ref and is_first and retrieval == "command":
        return f"[{amount} cut{SAVED}{ref}]"
    return f"[{amount} cut{_way_back(ref, retrieval)}]"


def digest_marker(steps: int, verb: str, ref: str | None, retrieval: Retrieval | None = "command") -> str:
    """Stands for steps that are gone. `verb` is "removed", "folded" or "summarized", and may go on to say where."""
    return f"[{steps} step{'' if steps == 1 else 's'} {verb}{_way_back(ref, retrieval)}]"


def legend(ref: str | None, retrieval: Retrieval | None, explanation: str) -> str:
    """Explains the gaps of a pruned conversation. `ref` is the way back for every gap that has no marker."""
    return f"{LEGEND_OPENING}{explanation} {GAP} is a gap{_way_back(ref, retrieval) if ref else '.'}]"


def explanation(retrieval: Retrieval | None, tool_prefix: str = "") -> str:
    """The sentence of the legend that tells the agent how to get cut text back."""
    if retrieval == "tools":
        return f" The `{tool_prefix}show` tool opens a ref; `{tool_prefix}recall` searches what was cut."
    return f" `{SHOW}REF` prints what was cut; `{RECALL}WORDS` searches it." if retrieval else ""


def notice(text: str) -> str:
    return _NOTICE_OPENING + text


def _way_back(ref: str | None, retrieval: Retrieval | None) -> str:
    if not ref:
        return " by memcli"
    return f": {SHOW}{ref}" if retrieval == "command" else f": show ref {ref}"


def split_notes(result: str) -> tuple[str, list[Note]]:
    """What the tool returned, and the notes that memcli put after it. Each note is a paragraph."""
    notes: list[Note] = []
    end = len(result)
    while _may_end_in_marker(result, end):
        blank = result.rfind("\n\n", 0, end)
        match = _NOTE.fullmatch(result, blank + 2, end) if blank >= 0 else None
        if not match:
            break
        place = cast(Place, match["place"] or "legend")
        notes.insert(0, Note(match[0], place, int(match["steps"] or 0), match[3], match["records"].lstrip("\n")))
        end = blank
    return result[:end], notes


def with_notes(result: str, notes: Iterable[str]) -> str:
    return "\n\n".join([result, *notes])


def without_notes(result: str) -> str:
    return split_notes(result)[0]


def steps_behind(digest: str) -> int:
    """How many steps a digest stands for, as far as its marker says."""
    count = _STEPS.match(digest.removeprefix(_NOTICE_OPENING))
    return int(count[1]) if count else 1


def requests_record(count: int) -> str:
    """The line of a note that counts the user's messages among the removed steps, which are not all the agent's."""
    return f"{RECORD}Among them, messages from the user: {count}"


def requests_behind(text: str) -> int:
    """How many of the user's messages were removed, according to the notes or the notice in `text`."""
    return sum(map(int, _REQUESTS.findall(text)))


def without_requests_record(records: str) -> str:
    return _REQUESTS.sub("", records).strip("\n")


def is_summary(digest: str) -> bool:
    return "summarized" in digest[:40]


def digest_body(digest: str) -> str:
    """The text of a digest without its marker and the legend."""
    marker = find_digest(digest)
    body = without_notes(digest)[marker.end() if marker else 0 :].lstrip("\n")
    return body.partition("\n")[2].lstrip("\n") if body.startswith(LEGEND_OPENING) else body


def find_cut(text: str) -> re.Match[str] | None:
    """The marker that ends an excerpt, if `text` is one. Group 1 is its reference, if it has one."""
    text = without_notes(text)
    return _CUT.fullmatch(text, max(text.rfind("["), 0)) if text.endswith("]") else None


def find_digest(text: str) -> re.Match[str] | None:
    """The marker that opens a digest, if `text` is one. Group 1 is its reference, if it has one."""
    return _DIGEST.match(text)


def has_cut(text: str) -> bool:
    """Whether a cut marker stands anywhere in `text`."""
    return " cut" in text and _CUT.search(text) is not None


def shows_prune(message: Message) -> bool:
    """Whether memcli wrote or changed it. The first release put markers inside the arguments of calls too."""
    for part in message.parts:
        if part.kind == "call":
            if has_cut(part.text):
                return True
        elif _may_end_in_marker(part.text, len(part.text)) and without_marker(part.text) != part.text:
            return True
    return message.kind == "digest"


def _may_end_in_marker(text: str, end: int) -> bool:
    """A quick test of whether the text up to `end` could end in a marker or a note. Nearly every text fails it."""
    if text.endswith("]", 0, end):
        return True
    last_line = text.rfind("\n", 0, end) + 1
    return text.startswith((RECORD, QUOTE), last_line, end)


def without_marker(text: str) -> str:
    """The text without its notes, and with a plain gap in place of a cut marker at its end."""
    marker = find_cut(text)
    return text[: marker.start()] + GAP if marker else without_notes(text)


def archived_note(ref: str | None, tool_prefix: str = "") -> str:
    """The notice that follows a client's own summary, and tells the agent where the full history is."""
    whole = f" Its `{tool_prefix}show` tool opens all of it with ref {ref}." if ref else ""
    search = f"memcli's `{tool_prefix}recall` tool searches the full history."
    return f"{HEADINGS['notice']} The summary leaves things out. {search}{whole}"
