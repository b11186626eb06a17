"""Where a password ends, once its name or place has shown where it starts.

The text may be JSON at any depth of quoting, so a quote can follow any number of backslashes.
"""

import re
from collections.abc import Callable

Extent = tuple[int, int]
Accepts = Callable[[str], bool]

_MOST_CHARS = 8192
_MOST_DOUBTFUL_CHARS = 256
_FEWEST_RUNS = 7
_OPENING = re.compile(r"""(\\*+)(["'`])""")
_QUOTE_OR_BREAK = re.compile(r"""(\\*+)(?:(["'`])|(?<=\\)[nr]|[\r\n])""")
_AFTER_STRING = re.compile(r"\s*+(?:[,:}\]]|$)")
_BETWEEN_STRINGS = re.compile(r"[,:)}\]](?:.*\s.*|(?>(?:[,:{}\[\]\d.eE+-]|true|false|null|NaN|Infinity)*))|\s.*")
"""What follows a quote that closed a string, and only seemed to open one."""
_TEMPLATE = re.compile(r"\$[{(][A-Za-z_]|\{\{|\{[\w.\[\]]+\}|^<.*>$|^\+.*\+$")

_ENDS_WORD = r"""\s"'`\\\x00-\x1f\u2000-\U0010ffff"""
"""From U+2000 on come punctuation, drawing and scripts that are written without spaces."""
_ESCAPED = r"\\++[!$&#;*?]"
"""As a shell needs these in a value without quotes."""
_HEAD = re.compile(rf"(?>(?:[^{_ENDS_WORD},;&<>(){{}}\[\]|]|{_ESCAPED})+)(?![(\[<])")
_WHOLE = re.compile(rf"(?>(?:(?![,;&|][\w.-]++[=:]|&&|\|\||</|&\w++;|\d?>[&>/])[^{_ENDS_WORD}]|{_ESCAPED})+)")
"""Up to the next parameter, shell operator, tag or entity."""
_BRACKET = re.compile(r"[<>(){}\[\]]")

_USER = re.compile(rf"([^{_ENDS_WORD}:]{{0,200}}+):(?!//)")
_HOST_THEN_MORE = r"[\w-]++(?:[.:][\w.:-]++[?,]|\?\w++=)"
_URL_PASSWORD = re.compile(rf"""([^\s/@"'`\\]*+(?>(?:@(?!{_HOST_THEN_MORE})[^\s/@"'`\\]*+(?=@))*))@(?=[\w\[$<{{])""")
_WITH_SLASH = re.compile(r"""(?!\d*/)([^\s@"'`\\]++)(?<!/)@(?=\w)""")
_AFTER_FALSE_HOST = re.compile(r"""@(?=\w*[A-Z])\w++/[^\s/@?="'`\\]*+(?=@[a-z][\w-]*+[.:])""")
_RUN = re.compile(r"[a-z]+|[A-Z]+|\d+")
_PORT = re.compile(r"\d+[?#,;&)|]")


def value_at(text: str, at: int, accepts: Accepts) -> Extent | None:
    """The whole of a value that may be quoted, if `accepts` holds for it or for a part of it."""
    if opening := _OPENING.match(text, at):
        return _quoted(text, opening, opening.end(), accepts)
    return _bare(text, at, accepts)


def after_user(text: str, at: int, accepts: Accepts) -> Extent | None:
    """The password of `user:password`, where the quotes may stand around both."""
    opening = _OPENING.match(text, at)
    user = _USER.match(text, opening.end() if opening else at)
    if user is None:
        return None
    span = _quoted(text, opening, user.end(), accepts) if opening else value_at(text, user.end(), accepts)
    return span if span and text[slice(*span)] != user[1] else None


def in_url(text: str, at: int, accepts: Accepts) -> Extent | None:
    """The password of a URL, which runs up to the last `@` before the host."""
    end = at + _MOST_CHARS
    match = _URL_PASSWORD.match(text, at, end)
    if match is None:
        match = _WITH_SLASH.match(text, at, end)
        if not (match and any(map(str.isdigit, match[1]))):
            return None
    more = _AFTER_FALSE_HOST.match(text, match.end(1), end)
    end = more.end() if more else match.end(1)
    return (at, end) if accepts(text[at:end]) and not _PORT.match(match[1]) else None


def is_scrambled(value: str) -> bool:
    """Whether cases and digits alternate as in a generated password, and in no name or expression."""
    runs = _RUN.findall(value)
    is_mixed = not (value.islower() or value.isupper()) and any(map(str.isdigit, runs))
    has_short_runs = len(runs) >= _FEWEST_RUNS and sum(map(len, runs)) < 2 * len(runs)
    return is_mixed and has_short_runs and not re.search(r"[\s/]|\$\{", value)


def _quoted(text: str, opening: re.Match[str], start: int, accepts: Accepts) -> Extent | None:
    end = _closing(text, opening, start)
    value = text[start:end] if end else ""
    if end and _BETWEEN_STRINGS.fullmatch(value):
        return None
    if end and (not _TEMPLATE.search(value) or is_scrambled(value)):
        # Words that are apart are judged apart, or any sentence with a number would count.
        words = value.replace("\\", "").split()
        if any(map(accepts, words)) or _bare(text, start, accepts):
            return start, end
    return _bare(text, start, accepts)


def _closing(text: str, opening: re.Match[str], start: int) -> int | None:
    """Where the quote that matches `opening` starts, if it is on the same line and in the same JSON string."""
    depth, quote = len(opening[1]), opening[2]
    for found in _QUOTE_OR_BREAK.finditer(text, start, start + _MOST_CHARS):
        backslashes, mark = len(found[1]), found[2]
        # At this depth of quoting, a backslash of the value itself is written as 2 * depth + 2 of them.
        if mark == quote and backslashes % (2 * depth + 2) == depth:
            return found.end() - 1 - depth
        if mark is None or (mark == quote and backslashes < depth):
            return None
        if mark == '"' and quote != '"' and _AFTER_STRING.match(text, found.end()):
            return None
    return None


def _bare(text: str, at: int, accepts: Accepts) -> Extent | None:
    """Without quotes, a value with brackets is most often code, so there its first part has to convince."""
    head = _HEAD.match(text, at, at + _MOST_CHARS)
    convinces = head is not None and accepts(head[0])
    match = _WHOLE.match(text, at, at + (_MOST_CHARS if convinces else _MOST_DOUBTFUL_CHARS))
    if match is None or text.startswith((",", ":", "]", "}"), at):
        return None
    whole = match[0].rstrip(",;&|<>)]}")
    is_plain = len(match[0]) < _MOST_DOUBTFUL_CHARS and not _BRACKET.search(whole)
    return (at, at + len(whole)) if convinces or (is_plain and accepts(whole)) else None
