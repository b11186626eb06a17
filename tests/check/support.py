"""Invented credentials, put together at run time so that the repository holds none, and a quick way to check."""

import base64
import random
import string

from memcli.operations.check import CheckSettings
from memcli.reading import load
from tests.support import exchange, write


def scrambled(length, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(alphabet, k=length))


def _segment(text):
    return base64.urlsafe_b64encode(text.encode()).decode().rstrip("=")


GITHUB = "gh" + "p_" + scrambled(36)
PASSWORD = scrambled(14) + "7"
TOKENS = {
    "AWS access key": "AK" + "IA" + scrambled(16, string.ascii_uppercase),
    "Anthropic key": "sk-" + "ant-api03-" + scrambled(90),
    "GitHub token": GITHUB,
    "GitLab token": "gl" + "pat-" + scrambled(20),
    "Google key": "AI" + "za" + scrambled(35),
    "Hugging Face token": "hf" + "_" + scrambled(34),
    "JSON web token": ".".join([_segment('{"alg":"HS256"}'), _segment('{"sub":"1"}'), scrambled(43)]),
    "Mailchimp key": scrambled(32, "0123456789abcdef") + "-us" + "12",
    "OpenAI key": "sk-" + "proj-" + scrambled(120),
    "Slack token": "xo" + "xb-1234567890-1234567890123-" + scrambled(24),
    "Stripe key": "sk_" + "live_" + scrambled(99),
    "Telegram token": "1234567890:" + "AA" + scrambled(33),
}
KEY_LINES = [scrambled(64), scrambled(65)[1:], scrambled(18) + "=="]
PRIVATE_KEY = "\n".join(["-----BEGIN RSA " + "PRIVATE KEY-----", *KEY_LINES, "-----END RSA " + "PRIVATE KEY-----"])


def findings(rule, records, **limits):
    return CheckSettings([rule], **limits).check(load(write(records), history=True)).findings


def calls(*triples):
    """An exchange for each (tool, arguments, result)."""
    return [message for number, triple in enumerate(triples) for message in exchange(f"c{number}", *triple)]


def words(number):
    return " ".join(f"word{index}" for index in range(number))


def claude_code(*turns):
    """A linked Claude Code log. A turn is (role, content) or (role, content, fields); None is a compaction."""
    records = []
    for number, turn in enumerate(turns):
        record = {"uuid": f"u{number}", "parentUuid": f"u{number - 1}" if number else None, "sessionId": "s"}
        if turn is None:
            record |= {"type": "system", "subtype": "compact_boundary", "parentUuid": None}
        else:
            role, content, *fields = turn
            record |= {"type": role, "message": {"id": f"m{number}", "role": role, "content": content}, **dict(*fields)}
        records.append(record)
    return records


def tool_use(call_id, name, arguments):
    return {"type": "tool_use", "id": call_id, "name": name, "input": arguments}


def tool_result(call_id, text, failed=False):
    return {"type": "tool_result", "tool_use_id": call_id, "content": text, "is_error": failed}
