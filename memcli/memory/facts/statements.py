"""Which of a person's sentences still matter after the task at hand, judged by their wording.

Each rule needs words that mark a lasting intent. A missed fact is still found by `recall`,
but a wrong one is put before the model in every session, so doubt means no.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

_SHORTEST_WORDS, _LONGEST_CHARS = 3, 300
_TYPED_CHARS = 1500
"""A longer message is mostly pasted: a plan, a log, a review or a prompt template."""

_QUOTED = re.compile(
    r'(```|""").*?(?:\1|\Z)|^[ \t]*<([\w-]{1,40})[^<>]{0,200}>.*?(?:</\2>|\Z)|^[ \t]*>[^\n]*', re.DOTALL | re.MULTILINE
)
_BULLET = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s+")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!etc\.)(?<!vs\.)\s+")
_NOT_PROSE = re.compile(r"^(?:#|//|\||\$ |\s{4}|\t)|[{};]$|\S:\d+\b|\bERROR|\bWARN|[Ee]rror:|[Ww]arning:| {4}")
_OPENER = re.compile(
    r"^(?:(?:ok(?:ay)?|yes|yeah|and|also|but|so|oh|btw|please|actually|then|great|good|thanks|note|important|"
    r"one more thing|by the way|remember(?=,)|change of plans?|update|fyi|no(?=[,.]))\b[\s,:.!-]*)+",
    re.I,
)
_DOUBT = re.compile(
    r":$|\b(?:maybe|perhaps|might|not sure|i (?:wonder|guess|think)|hm+|for now|yet|this time|right now|never ?mind)\b",
    re.I,
)
_DANGLING = re.compile(
    r"^(?:it|this|that|these|those|they)\b(?! (?:project|repo|codebase|team|app|service))"
    r"|\b(?:it|this|that|these|those|them|here|there)(?: (?!project|repo|codebase)\w+)?\W*$"
    r"|\b(?:(?:option|approach) \w|(?:first|second|latter|former) (?:one|option)|something)\b",
    re.I,
)
"""Such a sentence means nothing without the one before it."""

_CHANGE = (
    r"(?:(?:has |have |was )?(?:been )?(?:changed|moved|switched) (?:from .{1,60}? )?to|(?:is|are) now|will now be)"
)
_SETTING = (
    r"(?:target|url|port|host|region|branch|database|deadline|version|endpoint|provider|bucket|domain|"
    r"environment|server|framework|package manager|time ?zone|budget|stack)"
)
_SUBJECT = re.compile(rf"^(?:the|our|my) ((?:[\w-]+ ){{0,2}}[\w-]+?) {_CHANGE} \S", re.I)
_SETTING_SUBJECT = re.compile(
    rf"^(?:(?:the|our|my) )?((?:[\w-]+ ){{0,2}}{_SETTING}) (?:{_CHANGE}|is|will be) "
    r"(?!not |still |down|up|wrong|broken|missing|slow|out |being |\w+(?:ing|ed)\b(?<!staging)(?<!called)(?<!named))\S"
    r"|^my (name) is \S"
    rf"|^(?:switch|change|move) (?:the|our) ((?:[\w-]+ ){{1,2}}{_SETTING}) (?:from \S+ )?to \S",
    re.I,
)
_LABEL = re.compile(
    r"^\W{0,2}(decision|constraint|preference|rule|requirement|todo|to do)\W{0,2}:\W{0,2}\s+(?=\S)", re.I
)
_LABEL_KINDS = {"rule": "constraint", "requirement": "constraint", "todo": "task", "to do": "task"}
_REMEMBER = re.compile(r"^(?:remember|keep in mind|don'?t forget|for future reference)(?: that|[:,])\s+", re.I)

_ACTIONS = "use|commit|push|deploy|touch|modify|edit|change|delete|remove|add|install|merge|run|store|log|upgrade"
_ORDER = r"(?:never|always) (?!\w\w+[^e](?:ed|ing)\b|(?:been|seen|had|got|saw|heard|know|t?here|happy|glad|good)\b)\w"
_GUESS = r"(?:have been|have had|feel|really|be (?:an?|the|some\w*|so|such|quite|really|very|wrong|broken|missing))\b"
_RULES = {
    "constraint": (
        rf"(?:^(?:you |we )?|[,:;] (?:and |but |so |please )*){_ORDER}",
        rf"\band (?:never|do not|don'?t) (?:{_ACTIONS}) ",
        rf"^(?:do not|don'?t) (?:ever|{_ACTIONS}) ",
        rf"^(?!`)(?:\S+ ){{1,8}}(?<!\bit )(?<!that )(?<!\ba )must(?:n'?t)? (?!{_GUESS})",
        r"(?<!that )\bshould (?:never|always)\b|\bunder no circumstances|\b(?:is|are) (?:not allowed|forbidden)\b",
        r"^(?:we|you) (?:can ?not|can'?t) use\b|^only (?:ever )?use\b|^we (?:need|have) to (?:support|stay)\b",
        r"^(?:no|i (?:don'?t|do not) want any) (?:new|more|external|breaking) \w+\W*$",
        r"^(?:make sure|remember|i (?:want|need) you) (?:to |you )(?:always|never)\b",
        r"^(?:i am|i'm) (?:allergic|vegetarian|vegan)\b",
    ),
    "preference": (
        r"^(?:i|we)(?:'d| would| really| strongly| generally| usually| always| much)* (?:prefer|rather|hate|dislike)\b",
        r"^(?:i|we) (?:always|never) (?:use|want)\b",
        r"^(?:i|we) (?:really |generally |usually )?like (?!your |th|what|how|\w+ing\b)",
        r"^we (?:explicitly |really )?(?:don'?t|do not) (?:want|use|support|allow)\b",
        r"^prefer \w|^my (?:preference|preferred|favou?rite)\b|^call me \w",
        r"(?:^|you to )keep (?:your |the |all )?(?:answers|replies|responses|commits|commit messages|comments)\b",
        r"^use \S+(?: \S+){0,3}? (?:everywhere|throughout|(?:for|in) (?:all|every))\b",
        r"\b(?:from now on|going forward|in (?:the )?future,|by convention|our convention)",
    ),
    "decision": (
        r"^(?:we|i)(?:'ve| have)? (?:decided|agreed|settled on|chose|chosen)\b",
        r"^(?:let'?s|we(?:'ll| will| are going to|'re going to)) (?:go with|stick (?:with|to)|switch to|use)\b",
        r"^we(?:'re| are|'ve| have)? (?:going with|using|switch\w+|moving to|migrat\w+ to|deprecated|no longer)\b",
        r"^(?:we (?:use|deploy)|(?:this|our|the) (?:project|repo|team) uses)\b",
        r"^use \S+(?: \S+){0,3}?,? (?:instead of|rather than|not) \w",
    ),
}
_PATTERNS = {kind: re.compile("|".join(rules), re.I) for kind, rules in _RULES.items()}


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
    """An agent repeats what tools tell it, so only what it states as a decision counts."""
    for sentence in _sentences(_unquoted(text)) if re.search("[Dd]ecision|decided|agreed", text) else ():
        is_stated = re.match(r"\W{0,2}Decision\W{0,2}:|We(?:'ve| have)? (?:decided|agreed) ", sentence)
        if is_stated and (statement := _judge(sentence)):
            yield statement


def _unquoted(text: str) -> str:
    return _QUOTED.sub("\n", text.replace("\u2019", "'"))


def _sentences(text: str) -> Iterator[str]:
    for line in text.splitlines():
        if not _NOT_PROSE.search(line.rstrip()):
            yield from _SENTENCE_END.split(_BULLET.sub("", line).strip())


def _judge(sentence: str) -> Statement | None:
    sentence = _OPENER.sub("", sentence)
    label = _LABEL.match(sentence)
    asked = label or _REMEMBER.match(sentence)
    text = sentence[asked.end() :] if asked else sentence
    if len(text.split()) < _SHORTEST_WORDS - bool(asked) or len(text) > _LONGEST_CHARS or "?" in text.rstrip()[-2:]:
        return None
    if not asked and (_DOUBT.search(text) or _DANGLING.search(text)):
        return None
    subject = _SETTING_SUBJECT.match(text) or (_SUBJECT.match(text) if asked else None)
    key = "-".join(subject[subject.lastindex or 1].lower().split()) if subject else None
    if key and "-" not in key and key != "name" and not asked and not re.search(_CHANGE, text):
        key = None  # "The server is" mostly opens a complaint.
    kind = next((kind for kind, pattern in _PATTERNS.items() if pattern.search(text)), None)
    if label:
        kind = _LABEL_KINDS.get(label[1].lower(), label[1].lower())
    elif not kind and (key or asked):
        kind = "decision" if key and re.search(_CHANGE, text) else "fact"
    return Statement(text, kind, key) if kind else None
