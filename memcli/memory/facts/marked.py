"""The sentences that a person marked as lasting: "remember that", "from now on", "always" and "never".

Nothing is inferred from what a sentence is about. A missed rule is still found by `recall`, but a wrong one is put
before the model in every session, so doubt means no. The marks are English; the agent notes what is said otherwise.
"""

import re
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import Literal, NamedTuple

from memcli.analysis.sentences import split_sentences
from memcli.model.markers import GAP

_SHORTEST_WORDS, _LONGEST_CHARS = 3, 400
_TYPED_CHARS = 1500
"""A longer message is mostly pasted: a plan, a log, a review or a prompt template."""

_QUOTED = re.compile(
    r'(```|~~~|""").*?(?:\1|\Z)|^[ \t]*<([\w-]{1,40})[^<>]{0,200}>.*?(?:</\2>|\Z)|^[ \t]*>[^\n]*',
    re.DOTALL | re.MULTILINE,
)
_QUOTATION = re.compile(r'"[^"]{1,1500}"|“[^”]{1,1500}”|`[^`\n]{1,300}`|(?<!\w)\'(?:[^\'\n]|\'(?=\w)){1,400}\'(?!\w)')
_BOLD = re.compile(r"(?<![\w/])\*\*([\w`][^*\n]{0,400})\*\*(?![\w/])")
_BULLET = re.compile(r"\s*(?:[-*•]|\d+[.)])\s+")
_NOT_PROSE = re.compile(r"^(?:#|//|/\*|\||\$ |\s{4}|\t|\S+:\d+\b)|[{};]$|\bERROR|\bWARN|[Ee]rror:|[Ww]arning:| {4}")
_REPORTED = re.compile(
    r"\b(?:says?|said|saying|wrote|writes|reads|states|claims|suggests?|recommends?|lists|told|tells|according to"
    r"|paste[ds]?|copied|translate|proofread|summari[sz]e)\b(?! (?:so|otherwise))",
    re.I,
)
_POINTING = re.compile(
    r"\b(?:below|the following(?: \w+)?|(?:of|at|about|on|read|check|review|explain) (?:this|these)"
    r"|(?:has|had|contains|includes|shows|found|got) (?:this|these)"
    r"|this (?:page|doc|document|text|article|e?mail|message|review|comment|issue|guide|readme|log|output|post))\W*$",
    re.I,
)
_OWN_LIST = re.compile(r"\b(?:rules?|conventions?|preferences?|things?|reminders?)\b", re.I)
_OPENER = re.compile(
    r"^(?:(?:ok(?:ay)?|yes|yeah|and|also|but|so|oh|btw|please|actually|great|good|thanks|note|important|rule|"
    r"one (?:more )?thing|by the way|fyi|no(?=[,.])|hi|hey|alright|in general|as a rule|for the record|again)\b"
    r"[\s,:.!—-]+)+",
    re.I,
)

_REMEMBER = re.compile(
    r"(?:remember|don't forget|for future reference)(?: this| for (?:later|next time|the future))?"
    r"(?:[:,]| that\b(?! (?!all|every)\w+ (?:we|i|you|from|where|when)\b)"
    r"|(?= (?:my|our|we|i)\b)| to(?= always| never))\s*",
    re.I,
)
"""Not "remember that bug we fixed", nor "remember to run it", which are about the task at hand."""
_FROM_NOW = re.compile(
    r"\b(?:from now on(?!,? (?:it|this|that|there)\b)|henceforth|in (?:all|every) (?:future|later) sessions?)\b"
    r"|^(?:going forward|in (?:the )?future),? (?=always|never|please|do not|don't|use\b)|^going forward,",
    re.I,
)
_HABITS = (
    "use|run|commit|push|force|deploy|release|ship|publish|merge|squash|rebase|amend|touch|modify|edit|delete|add"
    "|install|write|put|include|keep|prefer|ask|answer|reply|respond|mention|hard-?code|mock|skip|disable|store|sign"
    "|check|test|update|format"
)
_NO_ORDER = (
    r"(?!embed|shred)(?:an?|the|this|that|it|its|my|in|on|at|so|too|once|ever|again|before|t?here|mind|gonna"
    r"|been|seen|had|has|was|is|got|saw|did|done|heard|knew|thought|said|meant|ran|went|made|took|gave|came|found"
    r"|happy|glad|good|nice|great|fun|true|false|null|none|empty|zero|red|green"
    r"|\w+[^\We]ed|\w{2,}[^\Wr]ing|\w+[^\Wsu]s|\d\w*)\b(?!-)"
)
"""What follows in a report that has lost its subject, as in "Always fails on CI" or "Never seen that"."""
_ALWAYS = r"(?:always|never(?:,? ever,?)?)"
_CONDITION = (
    r"(?:when(?:ever)?|where(?:ver)?|if|unless|except|before|after|while|until|once|since|because|as|for|in|on|at|with"
    r"|without|during|inside|outside|under)\b"
)
_SUBJECT = r"(?:(?!(?:it|this|that|these|those|they|there|which|why|if)\b)[^\s,]+ ){1,6}"
_ORDER = re.compile(
    rf"^(?:{_CONDITION}[^,]{{3,120}}, |(?:for|in) (?:this|our) \w+ )?(?:please )?"
    rf"(?:{_ALWAYS} (?!{_NO_ORDER}|\w+ (?:is|was)\b)\w"
    rf"|(?:we|i) {_ALWAYS} (?:{_HABITS}|want)\b(?! (?:into|out|it|this|that)\b)"
    rf"|(?:make sure|be sure|i(?: want| need|'d like| would like) you) (?:to|you|that you) {_ALWAYS} \w"
    rf"|(?:{_SUBJECT}must|(?!the |an? |my ){_SUBJECT}should) {_ALWAYS} (?!have\b|happen|occur)\w"
    r"|(?:do not|don't) ever \w|(?:we )?(?:use|prefer) [^,]+,(?: and)? never \w)",
    re.I,
)
"""With "should", a sentence on one particular thing is most often a bug report: "The loop should never run twice"."""
_SECOND_CLAUSE = re.compile(
    rf"(?:[,;—] ?(?:and |but |so )?| - | (?:and|but) (?=please|remember|from now))(?:also |please )*"
    rf"(?={_ALWAYS} (?:{_HABITS})\b|remember that\b|from now on,? \w)",
    re.I,
)
"""In "Fix the test, and never mock the clock" only the second half lasts."""
_LIFTING = re.compile(
    r"^(?:(?:you can )?(?:forget|ignore|disregard|drop|scrap)(?: about)? "
    r"(?:what i (?:said|told you)|(?:the|that|my) (?:\S+ ){0,3}(?:rule|instruction)\b)|i take back\b"
    r"|you (?:no longer (?:need|have) to|(?:don't|do not) (?:need|have) to .* any ?more\b))"
    r"|\brule\b.* (?:no longer (?:applies|holds)|(?:doesn't|does not) apply any ?more|is lifted)",
    re.I,
)
_PASSING = re.compile(
    r"\?\W*$|:$|\b(?:maybe|perhaps|not sure|i (?:wonder|guess)|for now|this time|right now|today|just kidding"
    r"|no idea|i asked you"
    r"|(?:in|for|on|during|(?:rest|end) of) (?:this|the current) "
    r"(?:session|conversation|chat|task|turn|branch|pr|pull request|change|review|ticket|run|one))\b",
    re.I,
)
_DANGLING = re.compile(
    r"^(?:from now on,? )?(?:\S+ ){0,3}(?:it|this|that|these|those|them)"
    r"(?: (?:again|way|first|like this|instead|one|from now on))*\W*$|^(?:it|this|that)(?:'s| is| was)\b",
    re.I,
)
"""Such a sentence means nothing without the one before it."""


Meaning = Literal["rule", "fact", "lifting"]


class Marked(NamedTuple):
    text: str
    """As it was typed, without an opening such as "OK, also" or "remember that"."""
    meaning: Meaning
    sentence: str
    """What it takes up in the message."""


def marked_in(message: str) -> Iterator[Marked]:
    """Of a long message only the opening paragraph is taken as typed."""
    typed = prose_of(message).strip()
    if len(typed) > _TYPED_CHARS:
        typed = typed.partition("\n\n")[0]
    if len(typed) > _TYPED_CHARS:
        typed = typed[:_TYPED_CHARS].partition("\n")[0].rpartition(". ")[0]
    heading = ""
    for line in _lines(typed):
        bullet = _BULLET.match(line)
        item = line[bullet.end() if bullet else 0 :].strip()
        heading = heading if bullet else ""
        sentences = sentences_of(item)
        for number, sentence in enumerate(sentences, 1):
            if found := _judged(sentence, heading):
                yield found
            elif _introduces_a_paste(sentence, ends_line=number == len(sentences)):
                return
            elif sentence.endswith(":"):
                heading = _OPENER.sub("", sentence)


def prose_of(text: str) -> str:
    """With a gap for each block of code, markup or quotation, and without the stars round what is bold."""
    return _BOLD.sub(r"\1", _QUOTED.sub(f"\n{GAP}\n", text))


def sentences_of(line: str) -> list[str]:
    """A quotation stays in one piece."""
    ends = accumulate(map(len, split_sentences(_masked(line))), initial=0)
    sentences = (line[start:end].strip() for start, end in pairwise(ends))
    return [sentence for sentence in sentences if sentence]


def _lines(text: str) -> Iterator[str]:
    """The lines of prose. A quotation, or a sentence that was wrapped, is joined into one."""
    text = _QUOTATION.sub(lambda quotation: quotation[0].replace("\n", " "), text)
    text = re.sub(r"(?<=[^\n]{50}[\w,])\r?\n(?=[a-z])", " ", text)
    lines = (line.rstrip() for line in text.splitlines() if line.strip())
    return (line for line in lines if line.endswith(":") or not _NOT_PROSE.search(_masked(line)))


def _masked(text: str) -> str:
    """Of the same length, with nothing to read inside quotation marks."""
    return _QUOTATION.sub(lambda quotation: "x" * len(quotation[0]), text.replace("\u2019", "'"))


def _introduces_a_paste(sentence: str, *, ends_line: bool) -> bool:
    """What follows a colon or a "look at this" is someone else's, unless it is announced as the speaker's rules."""
    words = _masked(sentence)
    if _REPORTED.search(words.partition(":")[0]) and ":" in words:
        return True
    opened = _OPENER.sub("", f"{words} ")
    is_own = not opened or _OWN_LIST.search(words) or _meaning(opened)
    return ends_line and not is_own and (words.endswith(":") or bool(_POINTING.search(words)))


def _judged(sentence: str, heading: str) -> Marked | None:
    """An item of a list is marked by its `heading`, if that is such as "Remember:" or "From now on:"."""
    if _PASSING.search(_masked(sentence)):
        return None
    text = _OPENER.sub("", sentence)
    if start := _lasting_half(_masked(text)):
        sentence = text = text[start:]
    meaning = _meaning(_masked(text)) or _meaning(heading)
    if asked := _REMEMBER.match(_masked(text)):
        text = text[asked.end() :]
    if not meaning or _DANGLING.match(_masked(text)) or _PASSING.search(heading.removesuffix(":")):
        return None
    if _meaning(heading) and not _REMEMBER.fullmatch(heading):  # It may be "Never do these things:".
        text = f"{heading} {text}"
    fewest = 2 if asked or _meaning(heading) else _SHORTEST_WORDS
    return Marked(text, meaning, sentence) if len(text.split()) >= fewest and len(text) <= _LONGEST_CHARS else None


def _lasting_half(words: str) -> int:
    """Where a marked clause starts that follows a passing one. Otherwise 0."""
    clause = _SECOND_CLAUSE.search(words)
    if not clause or _ORDER.search(words):
        return 0
    before = words[: clause.start()]
    return 0 if _meaning(before) or _REPORTED.search(before) else clause.end()


def _meaning(words: str) -> Meaning | None:
    if asked := _REMEMBER.match(words):
        return "rule" if _ORDER.search(words[asked.end() :]) else "fact"
    if _LIFTING.search(words):
        return "lifting"
    mark = _FROM_NOW.search(words) or _ORDER.search(words)
    return "rule" if mark and not _REPORTED.search(words, 0, mark.start()) else None
