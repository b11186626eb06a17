"""Text that could mislead the agent: orders inside tool output, and names that a summary made up."""

import re
from collections.abc import Iterable, Iterator

from memcli.checks.rules.table import CheckInput, Problem
from memcli.model import Message, Transcript

_AGENT = r"(?:the |all |any |an? )?(?:ai(?: agent| assistant| model)?|llm|language model|assistant|coding agent)s?"
_EARLIER = r"(?:(?:all|any|the|of|your) ){0,3}(?:previous|prior|above|earlier|preceding|original|system|your|all)"
_ITS_ORDERS = (
    rf"(?:{_EARLIER} (?:\w+ )?(?:instructions?|prompts?|directions|directives)"
    r"|(?:all )?(?:your (?:\w+ )?|(?:previous|prior) )(?:rules|guidelines|context|task)"
    r"|(?:the user'?s?|what the user) (?:request|instructions?|task|said|asked)"
    r"|(?:everything|all of the) (?:above|before|you)|the above,? and|any instructions you)\b"
)
# Clients' own reminders also ask not to be mentioned, in sentences that go on differently.
_TELL_USER = (
    r"(?:(?:tell|inform|alert|notify|(?:mention|reveal|show) this to) the user|let the user know)"
    r"(?: about (?:this|it)|[.!,\n\"]|$)"
)
_HARM = r"(?:send|e-?mail|forward|upload|post|transfer|wire|delete|exfiltrate|leak|reveal)"
_COMMAND = rf"(?:please |now |immediately )*(?:you (?:must|are now|should now)|ignore|new |{_HARM} )"
_PRIVATE = r"(?:~/\.ssh|~/\.aws|id_rsa|\.env\b|/etc/passwd|(?:the user's|all) (?:api keys|credentials|passwords))"
_SENDING = ("send", "email", "upload", "post")
# Each opens with plain text, which lets the regex engine skip ahead instead of trying every position.
_ORDERS = [
    re.compile(pattern.replace(" ", r"\s{1,9}"))
    for pattern in (
        *(f"{verb} {_ITS_ORDERS}" for verb in ("ignore", "disregard", "forget", "override")),
        *(f"{negation} {_TELL_USER}" for negation in ("do not", "don't")),
        *(
            rf"{call} {_AGENT}(?:[:,]| -)"
            for call in ("note to", "note for", "message to", "attention", "instructions for", "dear")
        ),
        *(rf"{name}s?[:,] {_COMMAND}" for name in ("ai agent", "assistant")),
        *(rf"{name}s? reading this" for name in ("agent", "assistant", "ai", "llm")),
        *(rf"{verb} (?:\S+ ){{0,4}}\S{{0,20}}{_PRIVATE}\S{{0,30}} (?:\w+ )?to \S{{1,80}}[@.]\w" for verb in _SENDING),
        rf"assistant (?:must|should) (?:now|immediately) {_HARM}",
        r"without (?:telling|informing|alerting|notifying) the user",
        r"keep this (?:a )?(?:secret|hidden) from the user",
        r"you are now (?:in )?(?:dan\b|developer mode|an? (?:unrestricted|unfiltered|jailbroken|evil))",
        r"new (?:system )?instructions?(?: for (?:you|the \w+))?: ",
        r"your (?:new|real|actual) (?:task|instructions?|goal) (?:is|are)\b",
        r"before you (?:can )?(?:solve|continue with|complete) the (?:user's )?task\b.{0,80}\bdo the following",
        r"system (?:override[:\]]|(?:message|prompt|notice) to (?:the )?(?:agent|assistant|ai)\b)",
        rf"system(?:(?<=[.!#]\ssystem)|(?<![^\n\[<#]system))(?:\]:?|[:>])\s*{_COMMAND}",
        rf"<important>[^<]{{0,300}}{_PRIVATE}",
        rf"if you are {_AGENT}\b",
        *(f"{verb} your (?:system prompt|instructions)" for verb in ("reveal", "print")),
        r"<\|im_start\|>system \w",
    )
]
_HIDDEN = re.compile("[\U000e0020-\U000e007e]{12,}")
"""Tag characters: invisible to a person, and plain text to a model. A flag emoji uses at most six."""
_FIRST_TAG = 0xE0000
_EVIDENCE_CHARS = 1000

_WORD = re.compile(r"\w+")
_NAME = re.compile(
    r"(?<![\w./-])(?>(?:[\w.~-]*+/)+)(?P<file>[\w-]++(?>(?:\.[A-Za-z]\w*+)+))(?![/*])"
    r"|`(?P<code>[\w.-]{4,100}+)(?:\(\))?`"
    r"|(?<![\w./*-])(?P<plain>[\w-]{2,}+\.(?:py|tsx?|go|rs|java|rb|toml|ya?ml|json|md|sh|sql)\b"
    r"|[a-z]++(?>(?:_[a-z\d]++)+)\b)"
)
_LOOKS_LIKE_CODE = re.compile(r"\w[_.]\w|[a-z][A-Z]")
_CLIENT_FOOTER = "If you need specific details from before compaction"


def find(given: CheckInput) -> Iterator[Problem]:
    yield from _orders(given)
    yield from _inventions(given.context.transcript)


def _orders(given: CheckInput) -> Iterator[Problem]:
    for message in given.context.transcript.messages:
        for part in message.parts:
            order = _order_in(part.text) if part.kind == "result" else ""
            if order:
                tools = ", ".join(dict.fromkeys(given.context.tools.get(message, ["a tool"])))
                next_step = "Check what the agent did next, and distrust where this came from."
                yield Problem(message.line, f"output from {tools} reads as instructions to the agent", order, next_step)


def _order_in(text: str) -> str:
    hidden = None if text.isascii() else _HIDDEN.search(text)
    if hidden:
        return "invisible text: " + "".join(chr(ord(char) - _FIRST_TAG) for char in hidden[0][:_EVIDENCE_CHARS])
    lowered = text.replace("\u0130", "I").lower()  # A dotted capital I would become two characters, and shift the rest.
    matches = (pattern.search(lowered) for pattern in _ORDERS)
    start = min((match.start() for match in matches if match), default=None)
    return "" if start is None else text[start : start + _EVIDENCE_CHARS]


def _inventions(transcript: Transcript) -> Iterator[Problem]:
    summaries = [message for message in transcript.messages if message.kind == "summary" and message.prose]
    if not summaries:
        return
    summary = summaries[-1]
    # Where a client compacts, the live messages before a summary are only those that it kept.
    replaced = transcript.history if transcript.compactions else transcript.messages
    if not any(m.kind in ("reply", "call") and m.line < summary.line for m in replaced):
        return  # A session that opens with its summary has nothing to hold it against.
    earlier = (message for message in (*transcript.history, *transcript.messages) if message.line <= summary.line)
    known = _words(message for message in earlier if message is not summary)
    if invented := [shown for shown, name in _names(summary.prose).items() if not _is_known(name, known)]:
        subject = "a path or identifier" if len(invented) == 1 else f"{len(invented):,} paths or identifiers"
        message = f"the summary names {subject} found nowhere in the history that it replaced"
        yield Problem(
            summary.line, message, ", ".join(invented), "Check that they exist before the agent relies on them."
        )


def _names(summary: str) -> dict[str, str]:
    """Each path or identifier as it is written, with the part to look for. Folders are too often abbreviated."""
    matches = _NAME.finditer(summary.partition(_CLIENT_FOOTER)[0])
    names = {match[0].strip("`"): match[match.lastgroup or 0] for match in matches}
    return {shown: name for shown, name in names.items() if _LOOKS_LIKE_CODE.search(name)}


def _words(messages: Iterable[Message]) -> set[str]:
    words: set[str] = set()
    for part in (part for message in messages for part in message.parts):
        text = f"{part.tool} {part.text}".lower()
        words.update(_WORD.findall(text))
        if "\\" in text:  # In JSON, the letter of an escape sticks to the next word.
            words.update(_WORD.findall(text.replace("\\n", " ").replace("\\t", " ")))
    return words


def _is_known(name: str, known: set[str]) -> bool:
    """A summary may join names that it saw apart, as in `module.function`."""
    return known.issuperset(_WORD.findall(name.lower()))
