"""What a text lays down, by its English wording: the values of settings, and what is required or forbidden."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memcli.analysis.sentences import split_sentences

_LONGEST_LINE = 2000

_NOUNS = (
    "target|port|region|branch|version|timeout|limit|budget|deadline|model|database|host|url|endpoint|environment"
    "|language|format|framework|provider|bucket|directory|folder|level|size|threshold|temperature|currency|timezone"
    "|retries|manager|server|cluster|namespace|domain|theme|mode|runtime|indentation|length|date|meeting|interval"
)
_IDENTIFIER = r"[a-z][a-z0-9]{0,30}(?:_[a-z0-9]{1,30}){1,5}|(?-i:[a-z]{2,20}(?:[A-Z][a-z]{1,20}){1,4})"
_KEY = rf"(?P<key>(?:[a-z]{{2,20}} ){{0,2}}(?:{_NOUNS})|{_IDENTIFIER}|(?:my|project) name)"
_UNIT = r"ms|milliseconds?|sec(?:ond)?s?|min(?:ute)?s?|hours?|days?|weeks?|[kmg]b|[ap]m"
_VALUE = (
    r"(?:the )?[`\"']?(?P<value>(?:[$€£]?\d++(?>(?:,\d{3})+)|[\w/~$€£][\w./:@+-]{0,200}+)"
    rf"(?: (?:{_UNIT})\b|(?-i: (?:[A-Z]\w|[a-z-]{{0,20}}\d)[\w.-]{{0,30}}))?)"
)
_CHANGED = r"(?:has |was )?(?:been )?(?:changed|moved|switched) (?:from \S+(?: \S+)? )?to"
_BECOMES = rf"(?:is now|is set to|is|(?:should|must|will) (?:now )?be|{_CHANGED})(?: (?:at|on)(?= \d| \w+day))?"
_SET = r"set|(?:chang|mov|updat|rais|increas|reduc)ed?|(?:switch|lower|bump)(?:ed)?"
_SETTINGS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"\b{_KEY}`? {_BECOMES} {_VALUE}",
        rf"\b(?:{_SET}) (?:the |our |my )?`?{_KEY}`?(?: from \S+)? to {_VALUE}",
        rf"\bmake (?:the|our) {_KEY} (?=\W?\d){_VALUE}",
        rf"\buse {_VALUE}[`\"']? (?:as|for) (?:the |our )?{_KEY}\b",
        rf"\b(?:use|on) (?P<key>port|python|node|region) (?=\S*\d){_VALUE}",
        rf"^(?:[-*] |set |export )?{_KEY}(?: ?= ?|: ){_VALUE}[`\"']?\.?$",
        rf"\bset `?(?P<key>(?-i:[A-Z]{{2,30}})) ?(?:=|to) ?{_VALUE}",
        rf"(?:^|\b(?:we|we're|we'll|let's|please|now|always|actually),? )(?P<key>deploy)(?:ing)? (?:it )?to {_VALUE}",
        rf"(?:^|\b(?:on|please|always|only),? )(?P<key>answer|reply|respond) (?:only )?in (?=(?-i:[A-Z])){_VALUE}",
        r"(?<!never )(?<!n't )(?<!not )\b(?P<key>use|prefer) (?:\d[ -])?(?P<value>tabs|spaces)\b",
    )
]
_SAME_SUBJECT = {
    **dict.fromkeys(("deploy", "deployment target"), "deploy target"),
    **dict.fromkeys(("answer", "reply", "respond"), "language of replies"),
    **dict.fromkeys(("use", "prefer"), "indentation"),
}
_NAMES_A_SETTING = re.compile(f"{_NOUNS}|_|deploy|python|node|name|set |answer|reply|respond|tabs|spaces")
"""Spares most sentences the slower patterns above."""
_CAMEL_HUMP = re.compile("(?<=[a-z]{2})(?=[A-Z][a-z])")
_ORDER = re.compile(
    r"(?:^|[:,] |\b(?:and|you|please) )(?:(?P<forbidden>never|must not|do not|don't)|always|must|(?<=you )(?:can|may))"
    r" (?=(?P<action>.{3,80}))|^(?:we |now,? |please )?(?=(?P<bare>(?:use|push|commit|run|edit) .{2,80}))",
    re.IGNORECASE,
)
_REPLACED = re.compile(
    r"\b(?:use \S+,? (?:instead of|rather than|not)|(?:switch|mov|migrat)\w* from|stop using|no longer use) ([\w.+-]+)",
    re.IGNORECASE,
)
_CLAUSE_END = re.compile(r"[,;:(]| (?:and|but|because|since|from now on|any ?more|again|instead|rather)\b")
_SUPPOSING = re.compile(
    r"\b(?:if|when|unless|whether|e\.g|example(?!\.\w)|suppose|(?:ensure|verify|check)(?=.* (?:is|are|be) ))\b|\?$",
    re.IGNORECASE,
)
_FILLERS = frozenset(
    {"the", "our", "my", "your", "a", "an", "new", "current", "now", "that", "and", "but", "so", "actually"}
)
_NOT_VALUE = re.compile(
    r"(?:a|an|the|not|no|now|too|very|still|also|in|on|at|to|for|it|this|that|what|just|only|up|down|wrong|fine|ok|good"
    r"|bad|broken|correct|ready|slow|empty|same|different|available|already|present|important|large|small|high|low"
    r"|open|huge|great|offline|online|tight|busy|full|fast|flaky|dead|back|out|over|so|quite|pretty|way|much|gone"
    r"|better|worse|nice|close|near|unreachable|unavailable|invalid|stale|old|(?!july|italy)[a-z]{3,}(?:ed|ly)"
    r"|(?!staging|testing|warning)[a-z]+ing)"
)


class Claim(NamedTuple):
    subject: str
    value: str
    sentence: str


def claims_in(text: str) -> Iterator[Claim]:
    for sentence in _sentences(text.replace("\u2019", "'")):
        for subject, value in (*_settings(sentence), *_orders(sentence)):
            yield Claim(subject, value, sentence)


def _sentences(text: str) -> Iterator[str]:
    for prose in text.split("```")[::2]:
        for line in prose.splitlines():
            if len(line) <= _LONGEST_LINE and not line.startswith(("    ", "\t", ">")):
                yield from _stated(line)


def _stated(line: str) -> Iterator[str]:
    """A clause after a semicolon stands by itself. One that only supposes or asks states nothing."""
    for sentence in split_sentences(line):
        for clause in map(str.strip, sentence.split("; ")):
            if clause and not _SUPPOSING.search(clause):
                yield clause


def _settings(sentence: str) -> Iterator[tuple[str, str]]:
    if not _NAMES_A_SETTING.search(sentence.lower()):
        return
    for pattern in _SETTINGS:
        for match in pattern.finditer(sentence):
            words = _CAMEL_HUMP.sub(" ", match["key"]).lower().replace("_", " ").split()
            start = max((index + 1 for index, word in enumerate(words[:-1]) if word in _FILLERS), default=0)
            subject, value = " ".join(words[start:]), match["value"].rstrip(".:")
            if value and not _NOT_VALUE.fullmatch(value.split()[0].lower()):
                yield _SAME_SUBJECT.get(subject, subject), value


def _orders(sentence: str) -> Iterator[tuple[str, str]]:
    for match in _ORDER.finditer(sentence):
        action = (match["action"] or match["bare"]).lower().rstrip(".!;")
        words = [word for word in _CLAUSE_END.split(action)[0].split() if word not in _FILLERS]
        if len(words) > 1:
            yield " ".join(words), "forbidden" if match["forbidden"] else "asked for"
    for match in _REPLACED.finditer(sentence):
        yield f"use {match[1].lower().rstrip('.')}", "forbidden"
