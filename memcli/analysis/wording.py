"""English words that give a sentence away. Text in other languages is judged by its place and its shape alone."""

import re

ERROR_LINE = re.compile(
    r"\b(?:[Ee]rror|ERROR|FAIL(?:ED|URE)?|[Ff]ailed|[Ff]atal|FATAL|CRITICAL|CONFLICT|panic|denied|refused"
    r"|not found|No such|[Cc]annot|timed out)\b|\w(?:Error|Exception)\b"
)
FAILURES = re.compile(r"\b(?:[1-9]\d* (?:failed|failing|errors?)|FAIL(?:ED)?)\b")
DECISION = re.compile(
    r"\b(?:decided?|decision|chose|instead|because|since|root cause|the (?:issue|problem|bug|fix|cause) (?:is|was)"
    r"|turns out|going with|agreed|switch(?:ed|ing) to|changed to|let's use|we'll use)\b",
    re.IGNORECASE,
)
CONSTRAINT = re.compile(
    r"\b(?:must|never|always|don'?t|do not|should(?:n'?t| not)|avoid|prefer|make sure|only use|at most|at least"
    r"|no more than|from now on|going forward)\b",
    re.IGNORECASE,
)
ABOUT_ONESELF = re.compile(r"\b(?:I|[Mm]y|me|[Oo]ur)\b")
CORRECTION = re.compile(r"\b(?:actually|wait|turns out|I was wrong|the real|not the cause|ruled? out)\b", re.IGNORECASE)
_INTENT = re.compile(
    r"(?:\w+(?: \w+)?[.!,] )?(?:(?:now|next|first|then|finally),? )?"
    r"(?:let me|let['\u2019]s|I['\u2019]ll|I will|I need to|I['\u2019]m (?:now |also )?\w+ing)\b"
    r"|(?:(?:now|next),? (?!(?:I|we|you|it|they|there|this|that|all|everything)\b)|(?!\w*thing)\w{3,}ing\b)"
    r"(?!.*\b(?:is|are|has|have|was|were|pass(?:es|ed)?|fail(?:s|ed)?|works?|shows?|gives?)\b)",
    re.IGNORECASE,
)
_ANNOUNCEMENT_CHARS = 200
_CHATTER_BYTES = 20


def only_announces(sentence: str, is_last: bool) -> bool:
    """Whether a sentence that comes before a call says no more than that the call is coming."""
    sentence = sentence.strip()
    leads_on = is_last and sentence.endswith((":", "\uff1a", "...", "\u2026"))
    if len(sentence.encode(errors="replace")) < _CHATTER_BYTES and sentence.endswith(("!", "\uff01")):
        return True
    is_intent = len(sentence) <= _ANNOUNCEMENT_CHARS and (leads_on or _INTENT.match(sentence))
    return bool(is_intent) and not DECISION.search(sentence)
