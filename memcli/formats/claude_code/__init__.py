"""Claude Code session files: a tree of records, of which one branch is sent."""

from memcli.formats.claude_code.links import add_results, insert, relink
from memcli.formats.claude_code.reader import read
from memcli.formats.common.format import Format, Sample


def detect(sample: Sample) -> bool:
    return any("uuid" in r and "type" in r and ("parentUuid" in r or "sessionId" in r) for r in sample.records)


FORMAT = Format(
    "claude-code",
    "Claude Code",
    detect,
    read,
    insert,
    add_results,
    relink,
    unique_call_ids=True,
    checks_signatures=True,
    link_keys=("uuid", "parentUuid"),
)
