"""What credentials look like: detect-secrets' rules, and the token formats that are newer than those.

Its scanner is not used. That runs every rule over every line, and some rules are quadratic in a line's length.
Its entropy and IP address rules are left out too, as transcripts are full of hashes, ids and addresses.
"""

import re
from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module
from typing import NamedTuple

PRIVATE_KEY = "private key"
BY_CONTEXT = _IN_URL, _IN_HEADER, _NAMED = "URL password", "bearer token", "password or key"
"""The kinds that are told by what stands around them."""

_ASSIGNED = (
    r"""(?:[_-]?key)? {0,9}["']?\]? {0,9}(?:=>|:=|[:=]) {0,9}["'`]?"""
    r"""([^\s"'`,;&<>(){}\[\]|]{8,}+)(?![(\[<])"""
)
_FILLER = re.compile(r"x{6}|\*{3}|\.{3}|your|placeholder|redacted", re.IGNORECASE)
_MADE_UP = re.compile(r"test|dummy|fake|mock|sample|change.?(?:me|this|in)|^(?:my|new|old)?.?(?:pass|secret)", re.I)
_CODE = re.compile(r"^[$%@&*~]|^\.{0,2}/\w+/|^[A-Za-z_]\w*(?:\??\.[A-Za-z_][\w-]{0,24})+!?$|^[\d.eE+-]+$|\.\w{2,4}$")
_WORDS = re.compile(r"(?:[A-Z]?[a-z]{2,}+|[A-Z]{2,}+|[_/-]|[vV]?\d{1,3}+(?!\d))++")


class Pattern(NamedTuple):
    kind: str
    cues: tuple[str, ...]
    """Literal text that every match holds. The regexes are tried only there."""
    regexes: Iterable[re.Pattern[str]]
    accepts: Callable[[str], bool] = lambda value: not _FILLER.search(value)
    is_token: bool = True
    """Whether the whole match is the secret. Otherwise its first group is."""
    lead: int = 0
    """How many characters of a match can come before the cue."""
    any_case: bool = False


@cache
def patterns() -> list[Pattern]:
    """The most specific first. Built on first use, since detect-secrets takes 0.3 s to import."""
    from detect_secrets.plugins.jwt import JwtTokenDetector
    from detect_secrets.plugins.keyword import DENYLIST

    def is_jwt(token: str) -> bool:
        return JwtTokenDetector.is_formally_valid(token.rpartition(".")[0] if token.count(".") > 1 else token)

    def theirs(plugin: str, detector: str) -> list[re.Pattern[str]]:
        return list(getattr(import_module(f"detect_secrets.plugins.{plugin}"), f"{detector}Detector").denylist)

    def ours(regex: str) -> list[re.Pattern[str]]:
        return [re.compile(regex, re.ASCII)]

    names = "|".join([*DENYLIST, "token", "access_?key", "_pass"]).replace("_?", "[_-]?")
    name_cues = tuple(sorted({name.partition("_?")[0] for name in DENYLIST} | {"token", "access", "_pass"}))
    assignment = [re.compile(f"(?:{names}){_ASSIGNED}", re.IGNORECASE)]
    private_key = theirs("private_key", "PrivateKey") + ours("BEGIN ENCRYPTED PRIVATE KEY")
    github = theirs("github_token", "GitHubToken") + ours(r"github_pat_\w{36}")
    url = theirs("basic_auth", "BasicAuth") + ours(r"://[\w.%-]*+:([\w%!$*+=.~^-]++)@")
    header = ours(r"(?:Bearer|ion: Basic) ([\w.~+/=-]{16,})")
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
        Pattern(_IN_URL, ("://",), url, _is_url_password, False),
        Pattern(_IN_HEADER, ("Bearer ", "ion: Basic "), header, _looks_real, False),
        Pattern(_NAMED, name_cues, assignment, _looks_real, False, any_case=True),
    ]


def is_distinctive(value: str) -> bool:
    """Whether the same text anywhere else is the same credential. A UUID may also be the id of a record."""
    from detect_secrets.filters.heuristic import is_potential_uuid

    return len(value) >= 8 and _looks_real(value) and not is_potential_uuid(value)


def _looks_real(value: str) -> bool:
    """Whether a value could be a real credential, and is not a name, a path, an expression or a stand-in."""
    if not (any(map(str.isdigit, value)) and any(map(str.isalpha, value))):
        return False
    return not (_FILLER.search(value) or _MADE_UP.search(value) or _CODE.search(value) or _is_name(value))


def _is_name(value: str) -> bool:
    """Words and small numbers, such as `sha256_digest`. People's passwords mostly end in their digits."""
    return _WORDS.fullmatch(value) is not None and not value[-2:].isdigit()


def _is_url_password(value: str) -> bool:
    """Here the place says that it is a password, so any value counts that is not a stand-in."""
    if any(char in value for char in '"{}<>') or value.startswith(("$", "%")):
        return False
    is_word = value.isalpha() and (value.islower() or value.isupper()) and len(value) < 12
    return len(value) >= 6 and not (is_word or _FILLER.search(value) or re.search(r"^\w*pass(word)?$", value, re.I))
