"""What credentials look like: detect-secrets' rules, and the token formats that are newer than those.

Its scanner is not used. That runs every rule over every line, and some rules are quadratic in a line's length.
Its entropy and IP address rules are left out too, as transcripts are full of hashes, ids and addresses.
"""

import logging
import re
import warnings
from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module
from typing import NamedTuple

from memcli.checks.secret_values import Accepts, Extent, after_user, in_url, is_scrambled, value_at

PRIVATE_KEY = "private key"
_IN_URL, _IN_HEADER, _NAMED = "URL password", "bearer token", "password or key"
BY_CONTEXT = (_IN_URL, _IN_HEADER, _NAMED)
"""The kinds that are told by what stands around them."""

_ASSIGNED = r"""(?: {0,9}["'`])?\]?(?:: ?[\w.\[\]]{1,30} (?== {0,9}["']))?[ \t]{0,9}(?:=>|:=|[:=])[ \t]{0,9}"""
"""What stands between a name and its value. That may include a type, as in `password: str = `."""
_ARGUMENT = r"""(?:[ \t]{1,20}+(?:(?<=  )\n *+)?(?!["'],)| {0,9}["'], {0,9}+(?=["']))"""
"""Between a flag and its value, on a command line or in a list of arguments."""
_NO_SWITCH = "(?!--(?:no|skip|ask|reset)-)"
"""A flag such as `--no-password` takes no value."""
_SAME_COMMAND = r"(?:[^\n|&]|&(?!&)|\n(?= ++(?:-|.?http))){0,600}?"
_FILLER = re.compile(r"x{6}|\*{3}|\.{3}|your|placeholder|redacted", re.IGNORECASE)
_MADE_UP = re.compile(r"test|dummy|fake|mock|sample|change.?(?:me|this|in)|^(?:my|new|old)?.?(?:pass|secret)", re.I)
_CODE = re.compile(r"^\\*[$%@&*~]|^\.{0,2}/\w+/|^[A-Za-z_]\w*(?:\??\.[A-Za-z_][\w-]{0,24})+!?$|^[\d.eE+-]+$|\.\w{2,4}$")
_INNER_SYMBOL = re.compile(r"\w[!#$%&(*+,;?@^~]+\w")
_WORDS = re.compile(r"(?>(?:[A-Z]?[a-z]{2,}+|[A-Z]{2,}+|[_/-]|[vV]?\d{1,3}+(?!\d))+)")
_SHORTEST_PASSWORD = 6
_SHORTEST_IN_CODE = 8
"""Where a value could also be code or a word, it has to be longer to count."""
_SHORTEST_PHRASE = 16
_SHORTEST_URL_WORD = 12
"""A value of plain letters is taken for a word if it is shorter than these: anywhere, and in a URL."""


class Pattern(NamedTuple):
    kind: str
    cues: tuple[str, ...]
    """Literal text that every match holds. The regexes are tried only there."""
    regexes: Iterable[re.Pattern[str]]
    accepts: Callable[[str], bool] = lambda value: not _FILLER.search(value)
    is_token: bool = True
    """Whether the whole match is the secret. Otherwise its group is, or what `reads` finds after it."""
    lead: int = 0
    """How many characters of a match can come before the cue."""
    any_case: bool = False
    reads: Callable[[str, int, Accepts], Extent | None] | None = None


@cache
def patterns() -> list[Pattern]:
    """The most specific first. Built on first use, since detect-secrets takes 0.3 s to import."""
    show_warning = warnings.showwarning
    from detect_secrets.plugins.jwt import JwtTokenDetector
    from detect_secrets.plugins.keyword import DENYLIST

    if warnings.showwarning is not show_warning:  # The import sends all of the program's warnings to a silent log.
        logging.captureWarnings(False)

    def is_jwt(token: str) -> bool:
        return JwtTokenDetector.is_formally_valid(token.rpartition(".")[0] if token.count(".") > 1 else token)

    def theirs(plugin: str, detector: str) -> list[re.Pattern[str]]:
        return list(getattr(import_module(f"detect_secrets.plugins.{plugin}"), f"{detector}Detector").denylist)

    def ours(regex: str) -> list[re.Pattern[str]]:
        return [re.compile(regex, re.ASCII)]

    def placed(kind: str, cues: tuple[str, ...], regex: str, accepts: Accepts, lead: int = 0) -> Pattern:
        """A value that follows `regex`, or is its group."""
        compiled = re.compile(regex, re.IGNORECASE)
        reads = None if compiled.groups else value_at
        return Pattern(kind, cues, [compiled], accepts, is_token=False, lead=lead, any_case=True, reads=reads)

    names = "|".join([*DENYLIST, "token", "access_?key", "_pass", "passphrase"]).replace("_?", "[_-]?")
    name_cues = tuple(
        sorted({name.partition("_?")[0] for name in DENYLIST} | {"token", "access", "_pass", "passphrase"})
    )
    names = f"(?:{names})(?:[_-]?key)?"
    passwords = "(?:pass(?:word|wd|phrase)?|pwd)"
    flag_cues = ("-pass", "-token", "-secret", "-key", "-apikey")
    tag_cues = ("word>", "wd>", "pass>", "secret>", "token>", "key>")
    element = r""">(?:<!\[CDATA\[([^"\n]{6,200}?)\]\]>|\s{0,40}+([^<"\n]{6,200})(?<! )\s{0,40}+)</[\w:.-]{0,30}?"""
    private_key = theirs("private_key", "PrivateKey") + ours("BEGIN ENCRYPTED PRIVATE KEY")
    github = theirs("github_token", "GitHubToken") + ours(r"github_pat_\w{36}")
    header = r"""authorization[ "'\]]{0,12}[:=,][ "'\[]{0,12}(?:bearer|basic|token) {1,9}"""
    header += r"|bearer {1,9}(?=[\w.~+/=|%:-]{16})"
    curl = rf"""curl\b{_SAME_COMMAND}[ "'](?:-[a-zA-Z]{{0,6}}[uU]|--(?:proxy-)?user)(?:=|{_ARGUMENT}|(?=\w+:))"""
    short_flag = rf"(?:mysql|mariadb)\w* {_SAME_COMMAND}(?<= )-p|(?:sshpass|docker login{_SAME_COMMAND}) -p {{0,9}}"
    short_flag += rf"|redis-cli{_SAME_COMMAND} -a {{1,9}}"
    flag_name = rf"--?(?:\w+-){{0,3}}(?:store|key)?{passwords}|--[\w.-]{{1,30}}?(?:[_.]p|(?-i:P))assw(?:or)?d"
    flag = rf"(?<![\w-]){_NO_SWITCH}(?:{flag_name})(?:=|{_ARGUMENT})"
    in_sql = r"(?:identified by|password) {1,9}(?=')"
    attribute = rf"""{passwords} {{0,9}}["'] {{1,9}}value= {{0,9}}(?=["'])"""
    return [
        Pattern(PRIVATE_KEY, ("BEGIN ", "PuTTY-"), private_key, is_token=False),
        Pattern("AWS access key", ("AKIA", "ASIA", "ABIA", "ACCA", "A3T"), theirs("aws", "AWSKey")),
        Pattern("Azure storage key", ("AccountKey=",), theirs("azure_storage_key", "AzureStorageKey")),
        Pattern("GitHub token", ("gh", "github_pat_"), github),
        Pattern("GitLab token", ("gl", "GR1348941"), theirs("gitlab_token", "GitLabToken")),
        Pattern("Anthropic key", ("sk-ant-",), ours(r"sk-ant-[\w-]{24}")),
        Pattern("OpenAI key", ("sk-",), theirs("openai", "OpenAI") + ours(r"sk-(?:proj|svcacct|admin)-[\w-]{24}")),
        Pattern("API key", ("sk-", "gsk_", "xai-"), ours(r"(?:sk-(?:or-v1-)?|gsk_|xai-)[A-Za-z0-9]{32}")),
        Pattern("Google key", ("AIza", "GOCSPX-"), ours(r"AIza[\w-]{35}|GOCSPX-[\w-]{28}")),
        Pattern("Hugging Face token", ("hf_",), ours(r"hf_[A-Za-z0-9]{34}")),
        Pattern("npm token", ("npm_",), ours(r"npm_[A-Za-z0-9]{36}")),
        Pattern("PyPI token", ("pypi-",), theirs("pypi_token", "PypiToken")),
        Pattern("SendGrid key", ("SG.",), theirs("sendgrid", "SendGrid")),
        Pattern("Slack token", ("xox", "https://hooks.slack"), theirs("slack", "Slack")),
        Pattern("Stripe key", ("sk_live_", "rk_live_"), theirs("stripe", "Stripe")),
        Pattern("Twilio key", ("SK",), theirs("twilio", "TwilioKey")),
        Pattern("Mailchimp key", ("-us",), theirs("mailchimp", "Mailchimp"), lead=32),
        Pattern("Telegram token", (":AA",), theirs("telegram_token", "TelegramBotToken"), lead=10),
        # Their pattern stops before the signature, which is the part that must not leak.
        Pattern("JSON web token", ("eyJ",), ours(r"eyJ[\w=-]++\.[\w=-]++\.[\w-]{16}"), is_jwt),
        Pattern(_IN_URL, ("://",), ours(r"""://[^\s:/?#"'\[\]]{0,200}+:"""), _is_url_password, False, reads=in_url),
        Pattern(_NAMED, ("curl",), ours(curl), _is_url_password, False, reads=after_user),
        placed(_IN_HEADER, ("bearer ", "authorization"), header, _looks_real),
        placed(_NAMED, name_cues, names + _ASSIGNED, _looks_real),
        placed(_NAMED, ("pass", "pwd"), rf"""{passwords}{_ASSIGNED}(?= {{0,9}}["'])""", _is_literal),
        placed(_NAMED, ("pass", "pwd"), attribute, _is_given),
        placed(_NAMED, ("identified by", "password '"), in_sql, _is_password),
        placed(_NAMED, ("-pass", "passw", "-storepass", "-keypass"), flag, _is_given, lead=40),
        placed(_NAMED, flag_cues, rf"{_NO_SWITCH}--(?:\w+-){{0,3}}{names}{_ARGUMENT}", _looks_real, lead=40),
        placed(_NAMED, ("mysql", "mariadb", "sshpass", "docker login", "redis-cli"), short_flag, _is_password),
        placed(_NAMED, tag_cues, f"{element}{passwords}>", _is_given, lead=250),
        placed(_NAMED, tag_cues, f"{element}{names}>", _looks_real, lead=250),
    ]


def is_distinctive(value: str) -> bool:
    """Whether the same text anywhere else is the same credential. A UUID may also be the id of a record."""
    from detect_secrets.filters.heuristic import is_potential_uuid

    return _looks_real(value) and '"' not in value and not is_potential_uuid(value)


def _looks_real(value: str) -> bool:
    """Whether a value could be a real credential, and is not a name, a path, an expression or a stand-in."""
    return len(value) >= _SHORTEST_IN_CODE and _is_password(value) and not _is_name(value)


def _is_password(value: str) -> bool:
    """For a place that holds no code, where `hunter2` is not the name of something."""
    if len(value) < _SHORTEST_PASSWORD or value.startswith("--") or " " in value:
        return False
    if not (any(map(str.isdigit, value)) and any(map(str.isalpha, value))):
        return False
    return not _is_stand_in(value)


def _is_literal(value: str) -> bool:
    """For a password in quotes, which is not code: a symbol can do for a digit, and can come first."""
    if value.startswith(tuple("$%@&*~")):
        return value[1:].isalnum() and not (value.isupper() or value.islower()) and _looks_real(value[1:])
    if len(value) < _SHORTEST_IN_CODE or value.endswith(tuple(",;)")):
        return False
    return _INNER_SYMBOL.search(value) is not None and not _is_stand_in(value)


def _is_given(value: str) -> bool:
    """For a place that holds only a password or its description, where `BlueHorseBattery` is not a name."""
    if any(map(_is_password, value.split())) or (" " not in value and _is_literal(value)):
        return True
    has_inner_capital = value.isalpha() and not (value.isupper() or value[1:].islower())
    is_unusual = has_inner_capital or (value.isalpha() and len(value) >= _SHORTEST_PHRASE)
    return len(value) >= _SHORTEST_IN_CODE and (value.isdecimal() or (is_unusual and not _is_stand_in(value)))


def _is_stand_in(value: str) -> bool:
    return bool(_FILLER.search(value) or _MADE_UP.search(value) or (_CODE.search(value) and not is_scrambled(value)))


def _is_name(value: str) -> bool:
    """Words and small numbers, such as `sha256_digest`. People's passwords mostly end in their digits."""
    return _WORDS.fullmatch(value) is not None and not value[-2:].isdigit()


def _is_url_password(value: str) -> bool:
    """Here the place says that it is a password, so any value counts that is not a stand-in."""
    if re.search(r"\{.*\}|<.*>|^\[.*\]$|\$\(|^[$%]", value) and not is_scrambled(value):
        return False
    is_word = value.isalpha() and (value.islower() or value.isupper()) and len(value) < _SHORTEST_URL_WORD
    if len(value) < _SHORTEST_PASSWORD or is_word:
        return False
    return not (_FILLER.search(value) or re.search(r"^\w*pass(word)?$", value, re.I))
