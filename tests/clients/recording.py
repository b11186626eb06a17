"""Making a real client write a genuine session, with the mock playing the model.

Such files hold the vendors' system prompts, so they are made afresh and never committed.
"""

import json

from tests.clients.sandbox import UUID

FILES = ("alpha", "beta", "gamma", "delta")


def reply(*parts, **options):
    return {"parts": list(parts), **options}


def shell(box, command):
    if box.name == "codex":
        return {"call": "exec", "input": f"text(await tools.exec_command({json.dumps({'cmd': command})}))"}
    return {"call": "Bash" if box.name == "claude" else "bash", "input": {"command": command}}


def read(box, name):
    if box.name == "claude":
        return {"call": "Read", "input": {"file_path": str(box.work / f"{name}.txt")}}
    return shell(box, f"cat {name}.txt")


def record(box, last_input_tokens=1000):
    """Play three turns: one call; three parallel calls; a failing call and a long input. Returns the log."""
    for name in FILES:
        (box.work / f"{name}.txt").write_text("".join(f"{name.upper()}_BODY line {n}\n" for n in range(200)))
    turns = {
        "PROMPT_1 read alpha.txt": [
            reply({"think": "THINK_1"}, {"text": "SAY_1 reading it"}, read(box, "alpha")),
            reply({"text": "ANSWER_1"}),
        ],
        "PROMPT_2 read the other three": [
            reply({"think": "THINK_2"}, *(read(box, name) for name in FILES[1:])),
            reply({"think": "THINK_3"}, {"text": "ANSWER_2"}),
        ],
        "PROMPT_3 try a missing file, then echo": [
            reply(shell(box, "cat missing.txt")),
            reply({"think": "THINK_4"}, shell(box, "echo LONG_INPUT " + "filler " * 40)),
            reply({"text": "ANSWER_3"}, input_tokens=last_input_tokens),
        ],
    }
    path = None
    for prompt, script in turns.items():
        run = box.turn(prompt, path and session_id(path), script=script)
        assert (run.status, len(run.requests)) == (0, len(script)), f"{prompt!r} went off script: {run.err}"
        (path,) = box.sessions()
    return path


def session_id(path):
    return UUID.search(path.name).group()
