"""Which of a person's sentences still matter after the task at hand, judged by their wording.

Each rule needs words that mark a lasting intent. A missed fact is still found by `recall`,
but a wrong one is put before the model in every session, so doubt means no.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from memcli.memory.facts.phrases import kind_of

_SHORTEST_WORDS, _LONGEST_CHARS = 3, 300
_TYPED_CHARS = 1500
"""A longer message is mostly pasted: a plan, a log, a review or a prompt template."""

_QUOTED = re.compile(
    r'(```|""").*?(?:\1|\Z)|^[ \t]*<([\w-]{1,40})[^<>]{0,200}>.*?(?:</\2>|\Z)|^[ \t]*>[^\n]*', re.DOTALL | re.MULTILINE
)
_BULLET = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s+(?:\[ \] )?")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!etc\.)(?<!vs\.)\s+")
_NOT_PROSE = re.compile(r"^(?:#|//|\||\$ |\s{4}|\t)|[{};]$|\S:\d+\b|\bERROR|\bWARN|[Ee]rror:|[Ww]arning:| {4}")
_OPENER = re.compile(
    r"^(?:(?:ok(?:ay)?|yes|yeah|and|also|but|so|oh|btw|please|actually|then|great|good|thanks|note(?: that)?|important|"
    r"one more thing|by the way|remember(?=,)|change of plans?|update(?=[:,])|fyi|no(?=[,.])|hi|hello|hey|alright|sure|"
    r"well|cool|perfect|personally|honestly|in general|for the record|just so you know|heads[ -]up|correction|"
    r"on second thoughts?|scratch that|after (?:some |much )?(?:discussion|thought)|whatever you do|again|"
    r"(?:first|finally|lastly|however|wait|sorry)(?=,))\b[\s,:.!—-]*)+",
    re.I,
)
_PREAMBLE = re.compile(r"^(?:for|in|on|when|since|because)\b[^,]{3,60}, (?:please )?", re.I)
"""The rules read on from here, as in "For this project, use pnpm"."""
_DOUBT = re.compile(
    r":$|\b(?:maybe|perhaps|might|not sure|i (?:wonder|guess|think)|hm+|for now|yet|this time|right now|never ?mind"
    r"|today|at the moment|lol|haha)\b",
    re.I,
)
_DANGLING = re.compile(
    r"^(?:it|this|that|these|those|they)\b(?! (?:project|repo|codebase|team|app|service)|(?:'s| is) \w+ (?:that|to) )"
    r"|^(?:\S+ ){0,5}(?:it|this|that|these|those|them|here|there)(?: (?!project|repo|codebase)\w+)?\W*$"
    r"|\b(?:(?:option|approach) \w(?![,:] \w| \()|(?:first|second|latter|former) (?:one|option)|something)\b",
    re.I,
)
"""Such a sentence means nothing without the one before it."""

_CHANGE = (
    r"(?:(?:has |have |was )?(?:been )?(?:changed|moved|switched) (?:from .{1,60}? )?to|(?:is|are) now|will now be)"
)
_SETTING = (
    r"(?:target|url|port|host|region|branch|database|deadline|version|endpoint|provider|bucket|domain|"
    r"environment|server|framework|package manager|time ?zone|budget|stack|limit|timeout|date|language|editor|"
    r"cluster|codename|(?:project|company|team) name)"
)
_SUBJECT = re.compile(rf"^(?:the|our|my) ((?:[\w-]+ ){{0,2}}[\w-]+?) {_CHANGE} \S", re.I)
_SETTING_SUBJECT = re.compile(
    rf"^(?:(?:the|our|my) )?((?:[\w-]+ ){{0,2}}{_SETTING}) (?:{_CHANGE}|is|will be) "
    r"(?!(?:not|still|down|up|wrong|broken|missing|slow|out|being|too|so|very|really|fine|ok|great|good|back|tight)\b"
    r"|(?:flaky|awesome|awful|terrible|dead|busy|empty|full|ready|offline|unreachable|correct|unclear)\b"
    r"|\w+(?:ing|ed)\b(?<!staging)(?<!called)(?<!named))\S"
    r"|^my (name) is \S"
    r"|^(?:let'?s |we(?:'ve| have|'re| are)? )?(?:switch|chang|mov)(?:e|ed|ing)? (?:the|our) "
    rf"((?:[\w-]+ ){{0,2}}{_SETTING}) (?:from \S+ )?to \S",
    re.I,
)
_DEPLOYING = re.compile(r"^(?:let'?s|we(?:'ll| will|'re| are)?)(?: now)? deploy(?:ing)? (?:to|on) \S+(?: \S+)?$", re.I)
_HAS_VALUE = re.compile(r" is .*(?:\d|\w[./_]\w|\b[A-Z]\w)|^[Mm]y name ")
_LABEL_KINDS = {
    **dict.fromkeys(("decision", "decided", "agreed"), "decision"),
    **dict.fromkeys(("constraint", "rule", "requirement"), "constraint"),
    **dict.fromkeys(("preference", "convention"), "preference"),
    **dict.fromkeys(("todo", "to do", "to-do", "open task", "open item", "action item", "next step"), "task"),
    **dict.fromkeys(("follow-up", "reminder", "remaining", "outstanding", "still open", "pending"), "task"),
}
_LABEL = re.compile(
    r"^\W{0,4}(?:(?:an?|one|another|my|our|the|final|hard|key|ground|still|left) ){0,2}"
    rf"({'|'.join(_LABEL_KINDS)})s?(?:(?: for later)?\W{{0,2}}:\W{{0,2}}|(?<=^(?-i:TODO)))(?:\s+|$)",
    re.I,
)
_REMEMBER = re.compile(
    r"^(?:remember|(?:keep|bear) in mind|don'?t forget|for future reference)"
    r"(?: that|(?: this)?[:,]|(?= (?:my|our|we|i)\b))\s+",
    re.I,
)
_CHOOSING = re.compile("[Dd]ecision|decided|agreed|chose|opted|went with|settled on|instead of|rather than|because")
_AGENTS_DECISION = re.compile(
    r"(?P<label>\W{0,2}Decision\W{0,2}:\W{0,2})"
    r"|(?:We|I)(?:'ve| have)? (?:decided|agreed|chose|chosen|opted|went with|settled on) "
    r"|(?:We|I)(?:'ll| will|'m|'re| am| are)? (?:used?|using|go(?:ing)? with|kept|keep(?:ing)?|switch(?:ed|ing)? to) "
    r"(?!it\b|th(?:is|at)\b|\w+ing\b|.{0,40}\b(?:skill|workflow|tool)\b).{2,200}\b(?:instead of|rather than|because)\b"
)
_REASON = re.compile(
    r"(?:Th(?:is|at) (?:avoids|keeps|way|means|lets|is because)|It(?:'s| is| has| \w+s)|The reason|Because)\b"
)


class Statement(NamedTuple):
    text: str
    kind: str
    key: str | None = None
    """What the sentence gives a value to, so that a later value supersedes it."""


def from_user(text: str) -> Iterator[Statement]:
    """Of a long message only the opening paragraph is taken as typed."""
    typed = _unquoted(text)
    opening = typed if len(typed) <= _TYPED_CHARS else typed.strip().partition("\n\n")[0]
    sentences = list(_sentences(opening[:_TYPED_CHARS]))
    yield from filter(None, map(_judge, sentences if len(opening) <= _TYPED_CHARS else sentences[:-1]))


def from_agent(text: str) -> Iterator[Statement]:
    """An agent repeats what tools tell it, so only what it states as a decision counts, with its reason."""
    for line in _unquoted(text).splitlines() if _CHOOSING.search(text) else ():
        for sentence, following in pairwise([*_sentences(line), ""]):
            sentence = _OPENER.sub("", sentence)
            if label := _AGENTS_DECISION.match(sentence):
                text = sentence[label.end("label") :].strip() if label["label"] else sentence
                reason = f" {following}" if _REASON.match(following) else ""
                if len(text.split()) >= _SHORTEST_WORDS and len(text) <= _LONGEST_CHARS and text[-1] not in "?:":
                    yield Statement(text + reason[:_LONGEST_CHARS], "decision")


def _unquoted(text: str) -> str:
    return _QUOTED.sub("\n", text.replace("\u2019", "'"))


def _sentences(text: str) -> Iterator[str]:
    """Each item of a list under a label such as "Constraints:" gets that label."""
    heading = ""
    for line in text.splitlines():
        if _LABEL.fullmatch(bare := line.strip()):
            heading = f"{bare} "
        elif bare and not _NOT_PROSE.search(line.rstrip()):
            item = _BULLET.sub("", bare)
            heading = heading if item != bare else ""
            yield from _SENTENCE_END.split(heading + item)


def _judge(sentence: str) -> Statement | None:
    sentence = _OPENER.sub("", sentence)
    label = _LABEL.match(sentence)
    asked = label or _REMEMBER.match(sentence)
    text = sentence[asked.end() :] if asked else sentence
    if len(text.split()) < _SHORTEST_WORDS - bool(asked) or len(text) > _LONGEST_CHARS or "?" in text.rstrip()[-2:]:
        return None
    if not asked and (_DOUBT.search(text) or _DANGLING.search(text)):
        return None
    key = _key(text, bool(asked))
    kind = _LABEL_KINDS.get(label[1].lower()) if label else kind_of(text) or kind_of(_PREAMBLE.sub("", text))
    if not kind and (key or asked):
        kind = "decision" if key and re.search(_CHANGE, text) else "fact"
    return Statement(text, kind, key) if kind else None


def _key(text: str, is_asked: bool) -> str | None:
    if _DEPLOYING.match(text):
        return "deploy-target"
    subject = _SETTING_SUBJECT.match(text) or (_SUBJECT.match(text) if is_asked else None)
    if not subject:
        return None
    words = subject[subject.lastindex or 1].lower().replace("deployment", "deploy").removeprefix("new ").split()
    # With no more than "the server is", a sentence is mostly a complaint.
    is_plain = len(words) > 1 or is_asked or re.search(rf"{_CHANGE}| to ", text) or _HAS_VALUE.search(text)
    return "-".join(words) if is_plain else None
