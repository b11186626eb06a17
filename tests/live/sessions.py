"""Invented sessions of the current folder, and the briefs that follow them."""

import json
from datetime import timedelta
from pathlib import Path

from memcli.live.events import serve
from tests.clients.logs import ClaudeLog
from tests.clients.test_sessions import install, uuid


def session(day, *turns, folder=None, **fields):
    """A log of that day in January. Requests and answers take turns, with a call between them."""
    log = ClaudeLog(folder or Path.cwd(), uuid(f"{day:04}"))
    log.clock += timedelta(days=day - 1)
    for number, words in enumerate(turns):
        if number % 2:
            log.reply(words, **fields)
        else:
            log.user(words, **fields)
            log.exchange(str(number), "TOOL_TEXT from the kiln")
    install(log)
    return log


def hook(name="SessionStart", log=None, **fields):
    own = {"transcript_path": str(install(log)), "session_id": log.session_id} if log else {}
    return serve(json.dumps({"hook_event_name": name, "cwd": str(Path.cwd()), **own, **fields}).encode())


def section(brief, heading):
    """The text under the heading that starts so."""
    return brief.partition(f"\n## {heading}")[2].partition("\n")[2].partition("\n\n")[0]


def rules(brief):
    entries = section(brief, "What the user said").splitlines()
    return [entry.partition("] ")[2].rpartition(" (#")[0] for entry in entries]


def history(brief):
    return section(brief, "Latest sessions").split("- [")[1:]
