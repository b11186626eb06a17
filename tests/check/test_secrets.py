import base64
import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memcli.checks.secrets import find_secrets, redact_text
from tests.check.support import GITHUB, KEY_LINES, PASSWORD, PRIVATE_KEY, TOKENS, scrambled


@pytest.mark.parametrize("kind", TOKENS)
def test_a_token_is_found_whole(kind):
    assert redact_text(f"İ got {TOKENS[kind]}, at last") == f"İ got [redacted {kind}], at last"


@pytest.mark.parametrize(
    "template",
    [
        "DB_PASSWORD={}",
        'export AWS_SECRET_ACCESS_KEY="{}"',
        '{{"apiKey": "{}"}}',
        "client_secret: {}\n",
        "postgres://app:{}@db.internal/app",
        "redis://:{}@cache:6379",
        "curl -H 'Authorization: Bearer {}0a'",
        "密码 password={}。然后",
    ],
)
@pytest.mark.parametrize("depth", range(4))
def test_a_password_is_told_by_its_place_at_any_depth_of_quoting(template, depth):
    text, expected = template.format(PASSWORD), redact_text(template.format(PASSWORD))
    assert PASSWORD not in expected
    for _ in range(depth):
        text, expected = json.dumps(text), json.dumps(expected)
    assert redact_text(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "password = os.environ['DB_PASSWORD2']",
        "token = base64.b64encode(raw)",
        "api_key=settings.oauth2_key",
        "secret: ${{ secrets.DEPLOY_KEY2 }}",
        'API_KEY="your-api-key-123"',
        "password: 'testpass123'",
        '"input_tokens": 123456789, "token": 1234567890e12',
        "private_key = /etc/ssl/site2.pem",
        "postgres://user:password@localhost/db",
        "gh" + "p_" + "x" * 36,
        "commit 3f786850e387550fdab836ed7e6dc881de23001b",
        "if line == '-----BEGIN " + "PRIVATE KEY-----': pass",
    ],
)
def test_code_and_stand_ins_are_not_credentials(text):
    assert find_secrets(text) == []


def test_ciphertext_is_left_alone_whatever_it_spells():
    blob = base64.urlsafe_b64encode(random.Random(1).randbytes(3000)).decode()
    assert find_secrets(f"{blob}-{GITHUB}{blob}") == []


def test_escapes_inside_a_credential_go_with_it():
    escaped = json.dumps({"secret": f"{scrambled(20)}/{scrambled(9)}+9"}).replace("/", "\\/").replace("+", "\\u002B")
    assert json.loads(redact_text(escaped)) == {"secret": "[redacted password or key]"}


@pytest.mark.parametrize(
    "shown",
    [
        PRIVATE_KEY,
        "\n".join(f"{number:6}→{line}" for number, line in enumerate(PRIVATE_KEY.splitlines(), 1)),
        [f"+{line}" for line in PRIVATE_KEY.splitlines()],
    ],
    ids=["plain", "numbered", "as a diff's lines"],
)
def test_a_private_key_loses_every_line(shown):
    redacted = redact_text(json.dumps({"key file": shown, "next": "stays"}))
    assert not any(line in redacted for line in KEY_LINES)
    assert json.loads(redacted)["next"] == "stays"


PIECES = [GITHUB, PASSWORD, PRIVATE_KEY, "token=", "://a:", "@", "\\", '"', "\n", "\b", "/", "é", " ", "n", "u0041"]


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=12).map("".join), max_size=6), st.booleans())
def test_json_keeps_its_shape(texts, escape):
    assert len(json.loads(redact_text(json.dumps(texts, ensure_ascii=escape)))) == len(texts)


def test_redacted_text_holds_no_more_credentials():
    text = " ".join([*TOKENS.values(), PRIVATE_KEY, f"token={PASSWORD} https://a:{PASSWORD}@b"])
    assert find_secrets(redact_text(text)) == []
