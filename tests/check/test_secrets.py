import base64
import json
import random
import re

import pytest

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


def at_every_depth(text, expected):
    """Pairs of a text and what it should become, as they stand and inside one to three layers of JSON."""
    for escape in (True, False):
        pair = text, expected
        for _ in range(4):
            yield pair
            pair = tuple(json.dumps([side, "next"], ensure_ascii=escape) for side in pair)


def assert_redacted_whole(template, value):
    for text, expected in at_every_depth(template.replace("@@", value), template.replace("@@", "GONE")):
        assert re.sub(r"\[redacted [^\]]*\]", "GONE", redact_text(text)) == expected


@pytest.mark.parametrize(
    "template",
    [
        "curl -sS -u deploy:@@ https://example.org",
        "curl 'https://example.org?a=1&b=2' \\\n  -X POST \\\n  --user 'me@example.org:@@'",
        "curl -udeploy:@@",
        '["curl", "-u", "deploy:@@"]',
        "tool --password @@ --verbose",
        "tool --db-password '@@' --api-key @@; echo done",
        '["tool", "--token", "@@"]',
        "mysql -h db -u root -p@@ shop",
        "sshpass -p @@ ssh host",
        "<password>@@</password><user>me</user>",
        '<wsse:Password Type="text">@@</wsse:Password>',
        "<ApiKey><![CDATA[@@]]></ApiKey>",
        "authorization: bearer @@",
        '{"authorization": "basic @@"}',
        "https://example.org/?token=@@&page=2",
        "\x1b[01;31m\x1b[KPASSWORD\x1b[m\x1b[K=\x1b[1m@@\x1b[0m",
        "password:\t@@",
        "tool --password \\\n  @@",
        "keytool -storepass @@",
        "redis-cli -h cache -a @@ ping",
        "<password>\n  @@\n</password>",
        '<property name="db.password" value="@@"/>',
        "CREATE USER app IDENTIFIED BY '@@';",
        "passphrase: @@",
    ],
)
def test_a_password_goes_and_what_is_around_it_stays(template):
    assert_redacted_whole(template, PASSWORD + "0a")


@pytest.mark.parametrize("value", ["BlueHorseBattery", "Sommer!Regen#Wolke", "83749201"])
@pytest.mark.parametrize("template", ["tool --password @@ -v", "tool --password='@@'", "<password>@@</password>"])
def test_where_only_a_password_can_stand_it_needs_no_letter_and_digit(template, value):
    assert_redacted_whole(template, value)


@pytest.mark.parametrize("value", ["Grüße&Küsse", "&Xk29fjq7Lm", "$Xk29fjq7Lm"])
def test_a_quoted_password_may_have_a_symbol_first_or_in_place_of_a_digit(value):
    assert_redacted_whole('password = "@@"', value)


@pytest.mark.parametrize(
    "before",
    [
        "\x1b[32m",
        "ok\x1b[1;38;5;2m",
        "\x1b[38:5:196m",
        "\x1b(B\x1b[m",
        "\\033[32m",
        "\\e[0m",
        "\x9b32m",
        "^[[0m",
        "key%3D",
    ],
)
def test_a_token_is_found_after_a_code_that_ends_in_a_letter(before):
    assert_redacted_whole(before + "@@\x1b[0m", GITHUB)


@pytest.mark.parametrize("char", [*"&;,()[]<>|{}#@/ü密😀` ", '\\"', "\\\\"])
@pytest.mark.parametrize("head", ["k9", PASSWORD])
@pytest.mark.parametrize("template", ['password = "@@"', "{'secret': '@@', 'n': 1}", 'curl -u "me:@@" -v'])
def test_a_quoted_password_goes_whole(template, head, char):
    assert_redacted_whole(template, f"{head}{char}Zq81xLw4")


@pytest.mark.parametrize("value", ["k9&Zq81xLw4", f"{PASSWORD};Zq81", f"{PASSWORD}üZq", f"Ü{PASSWORD}"])
def test_a_password_without_quotes_goes_whole(value):
    assert_redacted_whole("DB_PASSWORD=@@\nDB_HOST=db", value)


@pytest.mark.parametrize(
    "value", ["p@ssW0rd", "@k9@Zq81", "k9&Zq(81", "grün4711", "k9/Zq81xLw4", "k9#Zq:81", "P@k9#1?x", "a@c,k9Z="]
)
def test_a_password_in_a_url_goes_whole(value):
    assert_redacted_whole("amqp://me@example.org:@@@db.internal:5672/app?from=a@b", value)


@pytest.mark.parametrize(
    "text",
    [
        "password = os.environ['DB_PASSWORD2']",
        r'ssh host "mysql -u root -p\$MYSQL_ROOT_PW2 db"',
        r'grep -rn "secret=foo\|s3_bucket" .',
        "amqp://guest:guest@rabbit/vhost?notify=ops@example.com",
        "psql --no-password mydb2024",
        "wget --askpassword https://example.com/v1/file",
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
        "curl -s example.org | docker run -u 100000:100000 image",
        'curl -u "$USER:$TOKEN2" example.org',
        "curl -u user:password example.org",
        "--password PASSWORD  the password; --password-file /run/secret1; --token --sha256sum",
        'password="$dbPass2" password: "Password:" --password argument <password>YourPassword</password>',
        "<password>${env.DB_PASS1}</password>",
        "http://localhost:8080?email=me@example.org http://localhost:4873/@scope/name2@1.0",
        '{"password": "must have at least 8 characters"}',
        '["Enter the password:", 123456, true, "x9"]',
        'print("token:", sha256(data), "done")',
        'url = f"?token={token2}&page=1"',
        "API_TOKEN=\nAPI_URL=https://api.example.org/v1",
        "if line == '-----BEGIN " + "PRIVATE KEY-----': pass",
    ],
)
def test_code_and_stand_ins_are_not_credentials(text):
    assert [quoted for quoted, _ in at_every_depth(text, "") if find_secrets(quoted)] == []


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
PIECES += ["password: ", "'", ",", "\x1b[1m", "curl -u a:", "--password ", ">", "</password>", "&", "\\u0022"]


def test_json_keeps_its_shape():
    def shape(values):
        return [str if isinstance(value, str) else value for value in values]

    chance = random.Random(1)
    for _ in range(3000):
        texts = ["".join(chance.choices(PIECES, k=chance.randrange(8))) for _ in range(3)]
        values = [*texts[:2], chance.choice([123456789, texts[2]]), True]
        text = json.dumps(values, ensure_ascii=chance.random() < 0.5, separators=chance.choice([None, (",", ":")]))
        assert shape(json.loads(redact_text(text))) == shape(values), text
        assert shape(json.loads(json.loads(redact_text(json.dumps(text))))) == shape(values), text


def test_redacted_text_holds_no_more_credentials():
    text = " ".join([*TOKENS.values(), PRIVATE_KEY, f"token={PASSWORD} https://a:{PASSWORD}@b"])
    assert find_secrets(redact_text(text)) == []


@pytest.mark.parametrize(
    ("template", "value"),
    [
        ("tool --password @@ -v", r"Zq7vK2\!mXp9Lw"),
        ("DB_PASSWORD=@@", r"Zq7vK2\$mXp9Lw"),
        ("postgres://bob:@@@db.test/x", "Zq7vab@K2mX/p9Lw"),
        ("https://bob:@@@localhost/reset?email=bob@example.com", PASSWORD),
        ("token: @@ => expired", PASSWORD),
        *(('password = "@@"', value) for value in ("&Zq7v;K2mXp9Lw", "Zq7vK2mXp9.Lw", "Zq7vab{K2mX}p9Lw")),
        *((template, PASSWORD) for template in ("tool --db_password @@", "tool --adminPassword @@")),
        *((template, PASSWORD) for template in ('password: str = "@@"', '{"authorization": ["Bearer @@"]}')),
    ],
)
def test_escapes_generated_values_and_other_spellings_of_the_place(template, value):
    assert_redacted_whole(template, value)
