"""A setting or an instruction that is given another value while the first is still in the context."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from memcli.analysis.rules.base import Case, Hit
from memcli.model import Message

_SPEAKERS = ("system", "task", "scratchpad", "summary")
"""Tool output and replies describe things, where these decide them."""
_LONGEST_LINE = 2000

_NOUNS = (
    "target|port|region|branch|version|timeout|limit|budget|deadline|model|database|host|url|endpoint|environment"
    "|language|format|framework|provider|bucket|directory|folder|level|size|threshold|temperature|currency|timezone"
    "|retries|manager|server|cluster|namespace|domain|theme|mode|runtime|indentation|length"
)
_KEY = rf"(?P<key>(?:[a-z]{{2,20}} ){{0,2}}(?:{_NOUNS})|[a-z][a-z0-9]{{0,30}}(?:_[a-z0-9]{{1,30}}){{1,5}})"
_VALUE = r"(?:the )?[`\"']?(?P<value>[\w/~][\w./:@+-]{0,200}+(?-i: [A-Z\d][\w.]{0,30})?)"
_BECOMES = r"is now|is set to|is|(?:should|must|will) (?:now )?be|(?:has |was )?(?:changed|moved|switched) to"
_SETTINGS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"\b{_KEY}`? (?:{_BECOMES}) {_VALUE}",
        rf"\b(?:set|change|switch|move|update|raise|lower) (?:the |our |my )?`?{_KEY}`?(?: from \S+)? to {_VALUE}",
        rf"\buse {_VALUE}[`\"']? (?:as|for) (?:the |our )?{_KEY}\b",
        rf"\b(?:use|on) (?P<key>port|python|node|region) (?=\S*\d){_VALUE}",
        rf"^(?:[-*] |set |export )?{_KEY}(?: ?= ?|: ){_VALUE}[`\"']?\.?$",
        rf"(?:^|\b(?:we|please|now|always|actually),? )(?P<key>deploy) (?:it )?to {_VALUE}",
    )
]
_NAMES_A_SETTING = re.compile(f"{_NOUNS}|_|deploy|python|node")
"""Spares most sentences the slower patterns above."""
_ORDER = re.compile(
    r"(?:^|[:,] |\b(?:and|you|please) )(always|must(?! not)|never|must not|do not|don't) (.{3,80})", re.IGNORECASE
)
_CLAUSE_END = re.compile(r"[,;:(]| (?:and|but|because|since|from now on|any ?more|again)\b")
_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+")
_SUPPOSING = re.compile(r"\b(?:if|when|unless|whether|e\.g|example|suppose|ensure|verify|check)\b|\?$", re.IGNORECASE)
_FILLERS = frozenset(
    {"the", "our", "my", "your", "a", "an", "new", "current", "now", "that", "and", "but", "so", "actually"}
)
_NOT_VALUE = re.compile(
    r"(?:a|an|the|not|no|now|too|very|still|also|in|on|at|to|for|it|this|that|what|just|only|up|down|wrong|fine|ok|good"
    r"|bad|broken|correct|ready|slow|empty|same|different|available|already|present|important|large|small|high|low"
    r"|[a-z]{3,}(?:ed|ly)|(?!staging|testing)[a-z]+ing)"
)


class _Statement(NamedTuple):
    subject: str
    value: str
    sentence: str
    message: Message


def find(case: Case) -> Iterator[Hit]:
    current: dict[str, _Statement] = {}
    for message in case.context.transcript.messages:
        for new in _statements(message) if message.kind in _SPEAKERS else ():
            old = current.get(new.subject)
            current[new.subject] = new
            if old and not _agree(old.value, new.value):
                yield _hit(old, new, case.context.step_numbers)


def _hit(old: _Statement, new: _Statement, steps: Mapping[Message, int]) -> Hit:
    values = " and ".join(f"{said.value} at step {steps[said.message]}" for said in (old, new))
    evidence = f'line {old.message.line}: "{old.sentence}", then "{new.sentence}"'
    next_step = "Remove the old one, or keep the new one in view with `memcli remember`."
    return Hit(new.message.line, f'"{new.subject}" is {values}', evidence, next_step)


def _agree(first: str, second: str) -> bool:
    """A name agrees with a longer form of it, as Cloudflare does with Cloudflare Pages."""
    return all(a == b for a, b in zip(first.lower().split(), second.lower().split(), strict=False))


def _statements(message: Message) -> list[_Statement]:
    """A subject with several values in one message is being listed or compared, not set."""
    by_subject: dict[str, list[_Statement]] = {}
    for sentence in _sentences(message.prose):
        for subject, value in (*_settings(sentence), *_orders(sentence)):
            by_subject.setdefault(subject, []).append(_Statement(subject, value, sentence, message))
    return [first for first, *rest in by_subject.values() if all(_agree(first.value, s.value) for s in rest)]


def _sentences(text: str) -> Iterator[str]:
    for prose in text.split("```")[::2]:
        for line in prose.splitlines():
            if len(line) <= _LONGEST_LINE and not line.startswith(("    ", "\t", ">")):
                yield from (s for s in _SENTENCE_END.split(line.strip()) if s and not _SUPPOSING.search(s))


def _settings(sentence: str) -> Iterator[tuple[str, str]]:
    for pattern in _SETTINGS if _NAMES_A_SETTING.search(sentence.lower()) else ():
        for match in pattern.finditer(sentence):
            words = match["key"].lower().replace("_", " ").split()
            start = max((index + 1 for index, word in enumerate(words[:-1]) if word in _FILLERS), default=0)
            subject, value = " ".join(words[start:]), match["value"].rstrip(".:")
            if not _NOT_VALUE.fullmatch(value.split()[0].lower()):
                yield "deploy target" if subject in ("deploy", "deployment target") else subject, value


def _orders(sentence: str) -> Iterator[tuple[str, str]]:
    for match in _ORDER.finditer(sentence):
        words = _CLAUSE_END.split(match[2].lower().rstrip(".!;"))[0].split()
        if len(words := [word for word in words if word not in _FILLERS]) > 1:
            yield " ".join(words), "required" if match[1].lower() in ("always", "must") else "forbidden"
